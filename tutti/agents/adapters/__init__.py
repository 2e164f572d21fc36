"""One module per provider, each an `Adapter`. They run inside a job, never in the daemon."""
