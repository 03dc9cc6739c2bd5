"""The Applications that an ApplicationSet generates, worked out as Argo CD 3.4 does."""
