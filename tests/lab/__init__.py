"""Real Kubernetes, Argo CD and Flux as processes on loopback. See docs/contributing/lab.md."""

from tests.lab.cluster import Cluster
from tests.lab.flux import FluxLab
from tests.lab.lab import Lab
from tests.lab.waiting import claiming, dig, eventually, stays, until

__all__ = ["Cluster", "FluxLab", "Lab", "claiming", "dig", "eventually", "stays", "until"]
