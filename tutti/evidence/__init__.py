"""Read-only projections of all work, and the one oracle of its status."""
