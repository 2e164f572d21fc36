"""What the agent commands do."""
