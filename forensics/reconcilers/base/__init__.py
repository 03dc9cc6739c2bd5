"""The interface of a reconciler."""

from forensics.reconcilers.base.applies import Apply, Reapplies
from forensics.reconcilers.base.deletions import DeletionClaim
from forensics.reconcilers.base.edits import (
    UNSPECIFIED,
    ActivePause,
    Edit,
    Provenance,
    Remedy,
    SourceEdit,
    origin,
)
from forensics.reconcilers.base.profile import ParentKind, Profile, Watch
from forensics.reconcilers.base.protocols import (
    Activity,
    Declares,
    Deletes,
    Delivers,
    DeliveryPath,
    DriftRules,
    Fixable,
    Interprets,
    Inventory,
    Lists,
    Proxy,
    Reading,
    Renders,
    Syncs,
)
from forensics.reconcilers.base.reconciler import Claim, Link, Reconciler, Stance
from forensics.reconcilers.base.removal import Consequence, Prunes, Recreates
from forensics.reconcilers.base.writes import Write

__all__ = [
    "UNSPECIFIED",
    "ActivePause",
    "Activity",
    "Apply",
    "Claim",
    "Consequence",
    "Declares",
    "Deletes",
    "DeletionClaim",
    "Delivers",
    "DeliveryPath",
    "DriftRules",
    "Edit",
    "Fixable",
    "Interprets",
    "Inventory",
    "Link",
    "Lists",
    "ParentKind",
    "Profile",
    "Provenance",
    "Proxy",
    "Prunes",
    "Reading",
    "Reapplies",
    "Reconciler",
    "Recreates",
    "Remedy",
    "Renders",
    "SourceEdit",
    "Stance",
    "Syncs",
    "Watch",
    "Write",
    "origin",
]
