"""A sample repository and the scripted agent that works on it."""
