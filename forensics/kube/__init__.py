"""Kubernetes' own notions: identity, field paths, diffs, managedFields and field tables."""
