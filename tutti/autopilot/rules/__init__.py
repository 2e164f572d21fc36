"""What a project does with each message. Nothing here does I/O."""
