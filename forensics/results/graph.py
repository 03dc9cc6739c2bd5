"""Who owns each object, and what the findings did to it."""

from datetime import datetime
from enum import StrEnum

from forensics.evidence.view import Presence
from forensics.results.causes import Mechanism
from forensics.results.deletions import DeletionCause
from forensics.results.document import Document, FieldValue, ObjectRef, Scope
from forensics.results.findings import Confidence, TimeBounds, known_by
from forensics.results.sync_loops import LoopCause


class NodeType(StrEnum):
    OBJECT = "object"
    RELEASE = "release"
    #: One that runs by itself, and that no object stands for.
    PROGRAM = "program"
    SOURCE = "source"
    MANAGER = "manager"
    WRITER = "writer"


class EdgeKind(StrEnum):
    CONTROLLER = "controller"
    OWNER = "owner"
    #: An ownerReference whose name now belongs to another UID, or to nothing.
    STALE_OWNER = "stale-owner"
    DANGLING_OWNER = "dangling-owner"
    TRACKING = "tracking"
    #: An Application lists the object, but the object's mark names another or none.
    CONTENDER = "claim"
    HELM = "helm"
    FLUX = "flux"
    AUTOSCALER = "autoscaler"
    OPERATOR = "operator"
    LISTED = "listed"
    SOURCE = "source"
    MANAGER = "manager"
    RECREATED = "recreated"
    EDIT = "edit"
    REVERT = "revert"
    OVERWRITE = "overwrite"
    FIGHT = "fight"
    SYNC_LOOP = "sync-loop"
    CHANGED_BACK = "changed-back"
    DELETION = "deletion"
    #: The target was deleted because the source was.
    COLLECTED = "collected"


#: The edges that say what happened, not who owns what.
FINDING_EDGES = frozenset({EdgeKind.REVERT, EdgeKind.OVERWRITE, EdgeKind.FIGHT}) | {
    EdgeKind.SYNC_LOOP,
    EdgeKind.CHANGED_BACK,
    EdgeKind.DELETION,
}
INCIDENT_EDGES = FINDING_EDGES | {EdgeKind.EDIT}
#: The owner that is named no longer exists.
ORPHANED = (EdgeKind.STALE_OWNER, EdgeKind.DANGLING_OWNER)


class Node(Document):
    """One incarnation of an object, something outside the cluster, or a fold of like siblings."""

    id: str
    type: NodeType
    kind: str
    name: str
    object: ObjectRef | None = None
    presence: Presence = Presence.FOUND
    """At the graph's moment. An incarnation that was deleted is `absent`."""
    conflict: bool = False
    """More than one Application claims it."""
    focus: bool = False
    """The graph was asked about this object."""
    count: int = 1
    """More than 1 for a fold, whose `name` is its first member's."""
    members: list[ObjectRef] = []


class EdgeWrite(Document):
    """A write or a deletion that an edge stands for."""

    time: datetime | None = None
    bounds: TimeBounds | None = None
    """Where it is only known to lie between two times."""
    field: str | None = None
    old: FieldValue | None = None
    """Null where the evidence does not show it."""
    new: FieldValue | None = None

    @property
    def known_by(self) -> datetime | None:
        return known_by(self.time, self.bounds)


class Edge(Document):
    """Points from what governs or writes to what is governed or written."""

    source: str
    target: str
    kind: EdgeKind
    evidence: str
    label: str | None = None
    """For an `operator` edge, what its reconciler calls it."""
    verified: bool = True
    """False where the tie rests on a name or a mark that could not be checked."""
    conflict: bool = False
    path: str | None = None
    revision: str | None = None
    count: int = 1
    """How many edges it stands for in a folded graph."""
    fields: list[str] = []
    findings: list[str] = []
    """The IDs that `explain` gives."""
    rounds: int = 0
    writes: list[EdgeWrite] = []
    """The first and the last write to each field."""
    mechanism: Mechanism | None = None
    cause: LoopCause | DeletionCause | None = None
    confidence: Confidence | None = None
    """The weakest among its findings."""


class Graph(Document):
    moment: datetime | None = None
    save: str | None = None
    """The command that saves the findings' evidence, where only the API server has it."""
    searched: str = "every object"
    nodes: list[Node] = []
    edges: list[Edge] = []
    scope: Scope = Scope()
