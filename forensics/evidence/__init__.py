"""Observations, their order, and the one view through which they are read."""
