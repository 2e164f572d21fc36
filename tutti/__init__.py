"""Tutti has coding agents carry out a plan that a person approved."""
