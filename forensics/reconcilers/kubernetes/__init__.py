"""Kubernetes' own loops."""
