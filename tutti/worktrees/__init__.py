"""What every kind of work needs of a repository: a base, worktrees, checks, and room to run."""
