"""Conversations with one agent: activation, submit claims, turns and messages."""
