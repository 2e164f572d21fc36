"""Autopilot: a labelled ticket becomes a validated, reviewed draft request."""
