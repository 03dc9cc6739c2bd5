"""The base of everything that is printed as JSON, and the pieces that all results share."""

from datetime import datetime
from functools import cache
from typing import Any, Self

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from forensics.evidence.horizons import Limit
from forensics.evidence.observations import Observation
from forensics.kube.identity import Identity
from forensics.kube.values import ABSENT

SECRETS_LEFT_OUT = "Not all Secrets were recorded: `record --include secret` adds them."


class Document(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        populate_by_name=True,
        serialize_by_alias=True,
        json_schema_serialization_defaults_required=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    def model_post_init(self, context: Any, /) -> None:
        # Each instance's own set of assigned fields would be half the memory of a large result.
        object.__setattr__(self, "__pydantic_fields_set__", _every_field(type(self)))


@cache
def _every_field(model: type[BaseModel]) -> set[str]:
    return set(model.model_fields)


class ObjectRef(Document):
    cluster: str
    group: str
    kind: str
    namespace: str | None
    name: str
    uid: str | None

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"

    @classmethod
    def of(cls, subject: Observation | Identity, uid: str | None = None) -> Self:
        if isinstance(subject, Observation):
            uid, subject = subject.uid, subject.identity
        cluster, group, kind, namespace, name = subject
        return cls(
            cluster=cluster,
            group=group,
            kind=kind,
            namespace=namespace or None,
            name=name,
            uid=uid or None,
        )

    @property
    def identity(self) -> Identity:
        return Identity(self.cluster, self.group, self.kind, self.namespace or "", self.name)


class FieldValue(Document):
    """A field's value. An absent field is not a null one."""

    present: bool
    value: Any = None

    @classmethod
    def of(cls, value: Any) -> Self:
        return cls(present=False) if value is ABSENT else cls(present=True, value=value)

    @property
    def raw(self) -> Any:
        return self.value if self.present else ABSENT


class GapSpan(Document):
    cluster: str
    kind: str | None
    """Null is every kind."""
    namespace: str | None
    start: datetime
    end: datetime
    reason: str


class HorizonSpan(Document):
    """How far back the API server's memory reached. Silence before that point shows nothing."""

    cluster: str
    kind: str
    namespace: str | None
    name: str | None
    """Null is every object of the kind."""
    since: datetime | None
    """Every write after this second was read. Null if nothing dates that point."""
    versions: int
    limit: Limit
    reason: str
    """Why it ends there."""
    until: datetime | None = None
    """In a recording: when the recorder listed the kind, and looked back from there."""
    narrowing: str | None = None
    """In a recording: why only some objects of the kind were kept."""


class Scope(Document):
    """What an answer rests on, and what it could not see."""

    start: datetime | None = None
    end: datetime | None = None
    clusters: list[str] = []
    observations: int = 0
    objects: int = 0
    audit_writes: int = 0
    gaps: list[GapSpan] = []
    horizons: list[HorizonSpan] = []
    holes: list[str] = []
    """Kinds that were forbidden or out of reach."""
    notes: list[str] = []
