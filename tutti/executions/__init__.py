"""Issues under way: tasks, Runs, checkpoints, the merge queue and Goal Review."""
