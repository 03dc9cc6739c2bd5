"""A recording's changes and findings as flat rows, for SQL and spreadsheets."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any, NamedTuple, TypeAlias

from forensics.analysis.findings.explain import explain
from forensics.analysis.writes.author import Author
from forensics.analysis.writes.stream import writes
from forensics.evidence.query import Query
from forensics.kube.paths import format_path
from forensics.kube.times import maybe_datetime
from forensics.kube.values import ABSENT, show
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import CHATTER
from forensics.results.document import ObjectRef
from forensics.results.findings import FieldWrite
from forensics.results.timeline import Action

Row: TypeAlias = dict[str, Any]


class Table(NamedTuple):
    columns: dict[str, type]
    #: A column that a row leaves out is null.
    rows: Callable[[Estate], Iterator[Row]]


def _text(*names: str) -> dict[str, type]:
    return dict.fromkeys(names, str)


def _write_columns(side: str) -> dict[str, type]:
    names = (f"{side}_{name}" for name in ("resource_version", "manager", "username", "value"))
    return {f"{side}_at": datetime, **_text(*names)}


_OBJECT = _text("cluster", "api_group", "kind", "namespace", "name", "uid")


def _changes(view: Estate) -> Iterator[Row]:
    objects = tuple(
        identity for identity in view.identities() if identity.group_kind not in CHATTER
    )
    for write in writes(view, Query(objects=objects)):
        version = write.version
        row = _object(ObjectRef.of(version)) | {
            "resource_version": version.resource_version or None,
            "observed_at": maybe_datetime(version.time),
        }
        if write.action is Action.CREATED or write.delta.starts_deletion:
            change = "created" if write.action is Action.CREATED else "deleted"
            yield row | {"change": change} | _author(write.author())
        elif write.action is Action.VANISHED:
            yield row | {"change": "vanished"}
        for field in write.changes:
            yield {
                **row,
                "change": "changed",
                "field": format_path(field.path),
                "old_value": _json(field.old),
                "new_value": _json(field.new),
                **_author(write.author(field.path)),
            }


def _author(author: Author) -> Row:
    writer = author.writer
    return {
        "manager": writer.manager,
        "manager_inferred": writer.manager_inferred,
        "username": writer.user,
        "mechanism": author.mechanism.value,
        "audit_id": writer.audit_id,
    }


def _findings(view: Estate) -> Iterator[Row]:
    found = explain(view, fixes=False)
    for sort, undoings in (("revert", found.reverts), ("overwrite", found.overwrites)):
        for undoing in undoings:
            yield {
                **_finding(sort, undoing.id, undoing.object, undoing.field),
                **_write("edit", undoing.edit),
                **_write("revert", undoing.revert),
                "mechanism": undoing.mechanism.value,
                "confidence": undoing.confidence.value,
                "lasted_seconds": undoing.lasted_seconds,
                "reconcilers": _named(undoing.chain),
                "revision": undoing.revision,
            }
    for fight in found.fights:
        yield {
            **_finding("fight", fight.id, fight.object, fight.field),
            **_write("edit", fight.rounds[0]),
            **_write("revert", fight.rounds[-1]),
            "confidence": fight.confidence.value,
            "rounds": len(fight.rounds),
            "reconcilers": _named(fight.parties),
        }
    for request in found.never_took_effect:
        row = _finding("never-took-effect", request.id, request.object, request.field)
        yield row | _write("edit", request.request)
    for lead in found.leads:
        yield _finding("lead", lead.id, lead.object, lead.field) | {"summary": lead.summary}


def _finding(sort: str, id: str, subject: ObjectRef, field: str | None) -> Row:
    return {"finding": sort, "id": id, "field": field, **_object(subject)}


def _object(ref: ObjectRef) -> Row:
    values = ref.cluster, ref.group, ref.kind, ref.namespace, ref.name, ref.uid
    return dict(zip(_OBJECT, values, strict=True))


def _write(side: str, write: FieldWrite) -> Row:
    value = _json(write.value.raw) if write.value else None
    values = write.time, write.resource_version, write.manager, write.user, value
    return dict(zip(_write_columns(side), values, strict=True))


def _named(refs: list[ObjectRef]) -> str:
    return show(["/".join(filter(None, (ref.kind, ref.namespace, ref.name))) for ref in refs])


def _json(value: Any) -> str | None:
    return None if value is ABSENT else show(value)


TABLES = {
    "changes": Table(
        {
            **_OBJECT,
            "resource_version": str,
            "observed_at": datetime,
            **_text("change", "field", "old_value", "new_value", "manager"),
            "manager_inferred": bool,
            **_text("username", "mechanism", "audit_id"),
        },
        _changes,
    ),
    "findings": Table(
        {
            **_text("finding", "id"),
            **_OBJECT,
            **_text("field", "mechanism", "confidence"),
            **_write_columns("edit"),
            **_write_columns("revert"),
            "lasted_seconds": float,
            "rounds": int,
            **_text("reconcilers", "revision", "summary"),
        },
        _findings,
    ),
}
