"""Who holds each field of an object, and who wrote it."""

from datetime import datetime
from typing import Any

from forensics.results.causes import Origin
from forensics.results.document import Document, FieldValue, ObjectRef, Scope
from forensics.results.findings import FieldWrite
from forensics.results.timeline import Action


class Holder(Document):
    """An entry of managedFields."""

    manager: str
    operation: str
    subresource: str | None
    time: datetime | None
    """When the manager last changed any of its fields, which need not be this one."""


class BlamedField(Document):
    field: str
    value: Any
    holders: list[Holder]
    last_write: FieldWrite | None = None
    """The write that left this value, where the evidence holds it."""
    origin: Origin | None = None


class PastWrite(FieldWrite):
    field: str | None
    """Null where the whole object came or went."""
    action: Action
    uid: str | None
    before: FieldValue | None
    after_gap: bool = False
    forgotten: bool = False
    """managedFields no longer names this manager for this field."""
    origin: Origin | None = None
    """Only where a field was named."""


class Blame(Document):
    object: ObjectRef
    resource_version: str | None
    deleted: bool = False
    """The object is gone, so this is the last version that was seen."""
    field: str | None = None
    body: dict[str, Any]
    """The object without managedFields, or only the way to `field`."""
    fields: list[BlamedField] = []
    history: list[PastWrite] = []
    """Oldest first. A live cluster keeps none."""
    scope: Scope = Scope()
