"""One adapter per provider, and the catalog of what they offer."""
