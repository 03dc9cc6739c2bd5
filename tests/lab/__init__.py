"""Real Kubernetes and real Argo CD as processes on loopback. See docs/lab.md."""

from tests.lab.cluster import Cluster
from tests.lab.lab import Lab
from tests.lab.waiting import claiming, dig, eventually, stays, until

__all__ = ["Cluster", "Lab", "claiming", "dig", "eventually", "stays", "until"]
