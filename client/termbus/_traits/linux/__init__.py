"""What Linux adds to POSIX."""
