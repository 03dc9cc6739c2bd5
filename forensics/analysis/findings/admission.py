"""Requests that succeeded, although the value that they asked for was never stored."""

from collections.abc import Iterator
from typing import Any

from forensics.analysis.findings.describe import finding_id
from forensics.analysis.findings.leads import is_automatic
from forensics.analysis.writes.author import logged
from forensics.analysis.writes.history import History
from forensics.evidence.observations import Observation
from forensics.kube import lists, managed
from forensics.kube.paths import Path, format_path, get, overlap, parse_pointer
from forensics.kube.quantities import same_quantity
from forensics.kube.times import Time
from forensics.kube.tokens import maybe_same
from forensics.kube.values import ABSENT, Object, string
from forensics.reconcilers.registry import Registry
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.findings import NeverTookEffect


def never_took_effect(history: History) -> Iterator[tuple[Time, Path, NeverTookEffect]]:
    registry = history.view.registry
    asked = [
        write
        for write in history.requests
        if write.request and write.resource_version and not write.subresource
        if write.verb != "delete"
        and not write.partial_response
        and not is_automatic(write, registry)
    ]
    versions = {d.after.resource_version: d.after for d in history.deltas} if asked else {}
    for write in asked:
        if (version := versions.get(write.resource_version)) is None:
            continue
        for path, wanted, stored in not_stored(registry, write.request, version):
            request = logged(write)
            request.value = FieldValue.of(wanted)
            yield (
                write.completed,
                path,
                NeverTookEffect(
                    id=finding_id("admission", write.audit_id, format_path(path)),
                    object=ObjectRef.of(version),
                    field=format_path(path),
                    request=request,
                    stored=FieldValue.of(stored),
                    rewritten_by=write.mutators,
                ),
            )


def not_stored(
    registry: Registry, request: Any, version: Observation
) -> Iterator[tuple[Path, Any, Any]]:
    """Each field of a manifest or a patch that a version lacks, as asked for and as stored."""
    for path, wanted in _requested(request, version.object):
        stored = get(version.object, path)
        is_own = path[0] != "metadata" or path[1:2] in (("labels",), ("annotations",))
        is_own &= not registry.is_bookkeeping(version.identity.group_kind, path)
        if is_own and not _took(path, wanted, stored):
            yield path, wanted, stored


def _took(path: Path, wanted: Any, stored: Any) -> bool:
    """The server itself drops empty values, defaults them, and rewrites quantities."""
    if wanted in ("", None) or (not wanted and stored is ABSENT):
        return True
    return maybe_same(wanted, stored) or same_quantity(path, wanted, stored)


def _requested(request: Any, stored: Object) -> Iterator[tuple[Path, Any]]:
    entries = managed.entries(stored)
    if isinstance(request, dict):
        body = {k: v for k, v in request.items() if k != "stringData"}
        yield from _leaves((), body, entries)
        return
    operations = [op for op in request if isinstance(op, dict) and op.get("op") != "test"]
    pointers = [parse_pointer(string(op, "path")) for op in operations]
    for number, (op, pointer) in enumerate(zip(operations, pointers, strict=True)):
        # A later operation may overwrite this one, or shift the list that it points into.
        later = any(overlap(pointer, other[:-1]) for other in pointers[number + 1 :])
        if op.get("op") in ("add", "replace") and pointer and "-" not in pointer and not later:
            yield from _leaves(lists.canonical(stored, pointer), op.get("value"), entries)


def _leaves(path: Path, value: Any, entries: list[managed.Entry]) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict):
        if value.get("$patch") != "delete":
            for name, item in value.items():
                if not name.startswith("$"):
                    yield from _leaves((*path, name), item, entries)
    elif isinstance(value, list):
        # A list without keys is merged or defaulted by rules that only the server's schema has.
        for key, item in (lists.keyed(value, lists.key_names(path, entries)) or {}).items():
            yield from _leaves((*path, key), item, entries)
    elif path:
        yield path, value
