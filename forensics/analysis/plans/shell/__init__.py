"""Scripts that need only a POSIX shell and kubectl. They are printed, never run."""
