"""SQLite with one writer, and the outbox of effects."""
