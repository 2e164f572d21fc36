"""Runs and solo tasks on other machines, through Temporal."""
