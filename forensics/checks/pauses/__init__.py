"""What is paused across a cluster, and what lifting it would wipe."""
