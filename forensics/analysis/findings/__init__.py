"""Reverts, overwrites, fights and leads."""
