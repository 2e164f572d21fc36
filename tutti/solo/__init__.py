"""Solo tasks: one agent, one worktree and branch, with review and follow-ups."""
