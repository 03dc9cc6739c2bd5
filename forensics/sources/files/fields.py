"""An audit event whose keys a log store flattened or renamed, as Kubernetes wrote it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from forensics.kube.values import Object, dig, mapping, string
from forensics.sources.files.audit import target_of
from forensics.sources.files.embedded import decoded

_BODIES = ("requestObject", "responseObject")
_TARGET = ("resource", "namespace", "name", "apiGroup", "resourceVersion", "subresource")
# Each field, and its other names. Those are Azure's columns and Datadog's standard attributes.
_FIELDS: dict[str, tuple[str, ...]] = {
    "auditID": (),
    "stage": (),
    "verb": ("http.method",),
    "requestURI": ("http.url",),
    "userAgent": ("http.useragent",),
    "sourceIPs": ("SourceIps.0", "network.client.ip"),
    "requestReceivedTimestamp": ("RequestReceivedTime", "timestamp"),
    "stageTimestamp": ("StageReceivedTime",),
    "user.username": ("usr.name", "usr.id"),
    "impersonatedUser.username": (),
    "responseStatus.code": ("http.status_code",),
    "annotations": (),
    **{f"objectRef.{name}": () for name in _TARGET},
    **dict.fromkeys(_BODIES, ()),
}
_NOT_A_NAME = re.compile(r"[^a-z0-9]")
_API_PATH = re.compile(r"/(?:api|apis/([^/?]+))/([^?]+)")
_HOLDERS = {
    *("user", "impersonateduser", "objectref", "responsestatus", "usr", "http", "sourceips"),
    *("network", "networkclient", "responseobject", "responseobjectmetadata"),
}
_EMPTY = (None, "", "-")


def names_the_id(key: str) -> bool:
    return _plain(key).endswith("auditid")


def rebuilt(record: Object) -> Object | None:
    """None unless the record's own keys give a request's ID, its verb and what it was sent to."""
    for key in filter(names_the_id, record):
        start = _plain(key).removesuffix("auditid")
        own = ((_plain(k), v) for k, v in record.items())
        cells = dict(_cells({k.removeprefix(start): v for k, v in own if k.startswith(start)}))
        event = _event(cells)
        if string(event, "verb") and ("objectRef" in event or "requestURI" in event):
            return event
    return None


def shortcomings(event: Object) -> Iterator[str]:
    """What an event that was rebuilt cannot show."""
    response = mapping(event, "responseObject")
    if "kind" not in response and response.get("metadata"):
        yield (
            "Its bodies were flattened or split into fields, so it shows who wrote, but not what. "
            "Export each entry's original text."
        )
    if "requestURI" not in event:
        yield "It lacks requestURI, so a dry run may be taken for a write."
    if "user" not in event and dig(event, "responseStatus", "code") != 401:
        yield "It lacks user.username, so it names nobody."


def is_reshaped(event: Object) -> bool:
    """Whether keys such as `app.kubernetes.io/name` were split at their dots."""
    metadata = mapping(event, "responseObject", "metadata")
    maps = (mapping(metadata, "labels"), mapping(metadata, "annotations"))
    return any(isinstance(value, dict) for each in maps for value in each.values())


def _event(cells: Object) -> Object:
    event: Object = {}
    for field, others in _FIELDS.items():
        found = [cells[name] for name in map(_plain, (field, *others)) if name in cells]
        if found:
            outer, _, inner = field.partition(".")
            (event.setdefault(outer, {}) if inner else event)[inner or outer] = found[0]
    if isinstance(event.get("sourceIPs"), str):
        event["sourceIPs"] = re.split(r"[,\s]+", event["sourceIPs"])
    # In a column every number is text. Inside an object, it shows that all were turned into text.
    code = _whole(string(event, "responseStatus", "code"))
    if code and "code" not in mapping(cells, "responsestatus"):
        event["responseStatus"]["code"] = int(code)
    if "objectref" not in cells and (path := _API_PATH.match(string(event, "requestURI"))):
        # A column that was left out must not turn a write to `status` into one to the object.
        event["objectRef"] = target_of(f"{path[1] or 'core'}/{path[2]}") | mapping(
            event, "objectRef"
        )
    return event | _bodies(event, cells)


def _bodies(event: Object, cells: Object) -> Object:
    """What can be trusted of them. A flattened body has lost its types and the dots in its keys."""
    kept: Object = {}
    if "requestobject" not in cells and "requestobjectdryrun" in cells:
        kept["requestObject"] = {"dryRun": ["All"]}
    response = event.get("responseObject")
    if is_reshaped(event):
        kept["requestObject"] = response = None
    if response is None:
        stamps = ("name", "uid", "resourceVersion")
        found = {name: cells.get(_plain(f"responseObject.metadata.{name}")) for name in stamps}
        found["resourceVersion"] = _whole(found["resourceVersion"])
        kept["responseObject"] = {"metadata": {k: str(v) for k, v in found.items() if v}}
    return kept


def _whole(cell: Any) -> str | None:
    """A whole number's digits, unless a spreadsheet has rounded them away."""
    found = re.fullmatch(r"([0-9]{1,40})(?:\.0+)?", str(cell))
    return found[1] if found else None


def _cells(record: Object, start: str = "") -> Iterator[tuple[str, Any]]:
    for key, cell in record.items():
        name = start + _plain(key)
        is_json = isinstance(cell, str) and cell.startswith(("{", "[", '"'))
        value = whole if is_json and (whole := decoded(cell)) is not None else cell
        if isinstance(value, list) and len(value) == 1 and name != "requestobject":
            value = value[0]
        if name != start and value not in _EMPTY:
            yield name, value
            if isinstance(value, dict) and name in _HOLDERS:
                yield from _cells(value, name)


@lru_cache(maxsize=4096)
def _plain(key: str) -> str:
    return _NOT_A_NAME.sub("", key.lower())
