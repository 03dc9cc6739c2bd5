"""How controllers behave. The names here are what a reconciler of your own needs."""

from forensics.kube.identity import GroupKind as GroupKind
from forensics.reconcilers.base import *  # noqa: F403
from forensics.reconcilers.declared import sent_by as sent_by
from forensics.results.causes import Declaration as Declaration
from forensics.results.causes import Mechanism as Mechanism
from forensics.results.causes import SourceRef as SourceRef
from forensics.results.deletions import DeletionCause as DeletionCause
from forensics.results.governance import Timing as Timing
from forensics.results.governance import Verdict as Verdict
from forensics.results.graph import EdgeKind as EdgeKind
from forensics.results.status import Health as Health
from forensics.results.status import Sync as Sync
