"""Plan documents and their review."""
