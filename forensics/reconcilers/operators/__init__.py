"""The reconcilers that catalog entries stand for."""
