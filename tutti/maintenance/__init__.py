"""Upkeep across all aggregates: recovery, diagnosis, backups and cleaning."""
