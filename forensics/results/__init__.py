"""The documents that commands return."""
