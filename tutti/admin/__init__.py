"""What looks across all features: any work's progress, recovery, doctor, gc and backup."""
