"""Child processes that outlive the daemon."""
