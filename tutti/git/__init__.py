"""Everything that Tutti does to a repository."""
