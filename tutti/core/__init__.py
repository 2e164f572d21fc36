"""What every layer shares: errors, time, the state folder and settings."""
