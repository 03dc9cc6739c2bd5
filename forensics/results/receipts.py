"""What `verify` writes: one in-toto Statement for each predicate."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum

from pydantic import Field

from forensics.results.document import Document, FieldValue, ObjectRef, Scope

RECEIPT_FORMAT = 1
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:gitops-forensics:receipt"


class PredicateName(StrEnum):
    OBJECT_SET_MATCHES = "object-set-matches"
    PREREQUISITES_MET = "prerequisites-met"
    WORKLOADS_CONVERGED = "workloads-converged"


class ReceiptVerdict(StrEnum):
    """From best to worst."""

    PASS = "PASS"
    WATCH = "WATCH"
    INCONCLUSIVE = "INCONCLUSIVE"
    BLOCK = "BLOCK"

    @classmethod
    def worst(cls, verdicts: Iterable["ReceiptVerdict"]) -> "ReceiptVerdict":
        return max(verdicts, key=list(cls).index, default=cls.PASS)


class Difference(Document):
    field: str
    authored: FieldValue
    live: FieldValue
    managers: list[str]
    """Who holds the live field. Empty if it is absent or managedFields does not say."""


class Omission(Document):
    """Something that a verdict does not cover."""

    object: ObjectRef | None = None
    field: str | None = None
    reason: str


class CheckResult(Document):
    """One object or one prerequisite."""

    object: ObjectRef
    verdict: ReceiptVerdict
    summary: str
    resource_version: str | None = None
    evidence: list[str] = []
    fields_compared: list[str] = []
    differences: list[Difference] = []
    not_authored: list[Difference] = []
    """List items and keys that only the live object has, such as a sidecar. They are no drift."""


class Delivery(Document):
    """How some of the objects reach the cluster."""

    path: str
    """`files`, `kubectl`, `helm`, `argocd`, `flux`, or the name of another reconciler."""
    by: ObjectRef | None
    config_hub: bool
    """The objects also carry ConfigHub's marks."""
    description: str
    green_means: str
    pruning: str
    conflicts: str
    objects: list[ObjectRef] = []


class Predicate(Document):
    format_version: int = RECEIPT_FORMAT
    predicate_name: PredicateName
    verdict: ReceiptVerdict
    summary: str
    observed_at: datetime | None
    """When the state was seen, not when the command ran. Null if the evidence has no times."""
    expires_at: datetime | None
    source: str
    """`live` or `recording`."""
    cluster: str
    input_digest: str
    """Of the manifests, whatever their order and layout, with Secret values left out."""
    results: list[CheckResult]
    extras: list[ObjectRef] = []
    left_out: list[Omission] = []
    does_not_cover: str
    delivery: list[Delivery]
    scope: Scope
    checksum: str = ""
    """Of the whole statement without this key. It shows damage, not forgery."""


class Subject(Document):
    name: str
    digest: dict[str, str]


class Receipt(Document):
    type: str = Field(default=STATEMENT_TYPE, alias="_type")
    subject: list[Subject]
    predicate_type: str = PREDICATE_TYPE
    predicate: Predicate


class Verification(Document):
    receipts: list[Receipt]


class ReceiptState(StrEnum):
    CURRENT = "current"
    EXPIRED = "expired"
    #: Its evidence had no times, so it cannot be shown to be current.
    UNDATED = "undated"
    CORRUPT = "corrupt"


class ReceiptCheck(Document):
    predicate_name: str | None
    state: ReceiptState
    verdict: ReceiptVerdict | None = None
    """Null if the receipt is corrupt."""
    observed_at: datetime | None = None
    expires_at: datetime | None = None


class ReceiptChecks(Document):
    checked_at: datetime
    checks: list[ReceiptCheck]
