"""The interface of a reconciler."""

from forensics.reconcilers.base.edits import (
    UNSPECIFIED,
    ActivePause,
    Edit,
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
    Syncs,
)
from forensics.reconcilers.base.reconciler import Claim, Link, Reconciler, Stance
from forensics.reconcilers.base.writes import Write

__all__ = [
    "UNSPECIFIED",
    "ActivePause",
    "Activity",
    "Claim",
    "Declares",
    "Deletes",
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
    "Proxy",
    "Reading",
    "Reconciler",
    "Remedy",
    "SourceEdit",
    "Stance",
    "Syncs",
    "Watch",
    "Write",
    "origin",
]
