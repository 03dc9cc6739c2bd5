"""The running recorder: storing, alerts and metrics."""
