"""Read-only records of all work, with their evidence and their search."""
