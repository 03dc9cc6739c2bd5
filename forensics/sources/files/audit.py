"""Turns a Kubernetes audit event into the write it records, and the version that it made."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs

import orjson

from forensics.evidence.observations import AuditWrite, EventType, Evidence, Observation, Source
from forensics.kube.identity import GroupKind
from forensics.kube.kinds import KindInfo
from forensics.kube.leases import LEASE
from forensics.kube.times import parse_time
from forensics.kube.values import Object, dig, mapping, mappings, string
from forensics.sources.files.faults import check_depth, turned_into_text
from forensics.sources.files.objects import as_object
from forensics.sources.files.tally import Tally

_KEYS = {
    *("kind", "apiVersion", "level", "auditID", "stage", "requestURI", "verb", "user"),
    *("impersonatedUser", "authenticationMetadata", "sourceIPs", "userAgent", "objectRef"),
    *("responseStatus", "requestObject", "responseObject", "annotations"),
    *("requestReceivedTimestamp", "stageTimestamp"),
}
_NAMESPACE_SUBRESOURCES = ("status", "finalize")
_WRITES = ("create", "update", "patch", "delete", "deletecollection")
_READS = ("get", "list", "watch")
_REVIEW_GROUPS = ("authentication.k8s.io", "authorization.k8s.io")
_ACTIONS = ("attach", "binding", "exec", "log", "portforward", "proxy", "token")
_PARTIAL = ("Scale", "PartialObjectMetadata", "Status")
_MUTATIONS = ("mutation.webhook.admission.k8s.io/", "patch.webhook.admission.k8s.io/")


def is_native(record: Object) -> bool:
    """Whether it is an audit event with nothing added or renamed."""
    return "auditID" in record and "verb" in record and record.keys() <= _KEYS


def target_of(resource_name: str) -> Object:
    """From `GROUP/VERSION[/namespaces/NAMESPACE]/RESOURCE[/NAME[/SUBRESOURCE]]`."""
    group, *rest = resource_name.split("/")
    rest, namespace = rest[1:], ""
    if len(rest) > 2 and rest[0] == "namespaces" and rest[2] not in _NAMESPACE_SUBRESOURCES:
        namespace, rest = rest[1], rest[2:]
    named = dict(zip(("resource", "name", "subresource"), rest, strict=False))
    return {"apiGroup": "" if group == "core" else group, "namespace": namespace, **named}


def read_event(event: Object, cluster: str, origin: str, tally: Tally) -> Iterator[Evidence]:
    if reason := _why_no_write(event):
        tally.skip(reason)
        return
    received = parse_time(event.get("requestReceivedTimestamp"))
    completed = parse_time(event.get("stageTimestamp")) or received
    if completed is None or not string(event, "auditID"):
        tally.skip("audit events with no time or no ID")
        tally.warn("Some writes have no RFC 3339 time or no ID, so they were not read.")
        return
    check_depth(event)
    write = _write(event, cluster, received or completed, completed)
    response = mapping(event, "responseObject")
    if write.verb != "deletecollection":
        yield from _answered(write, response, origin, tally)
        return
    items = mappings(response, "items")
    if not items:
        tally.skip("requests that name no object")
    kind = string(response, "kind").removesuffix("List")
    for item in items:
        whole = {"apiVersion": response.get("apiVersion"), "kind": kind, **item}
        for piece in _answered(replace(write, verb="delete"), whole, origin, tally):
            # The response lists the objects as they were before, so the request made no version.
            if isinstance(piece, AuditWrite):
                yield replace(piece, resource_version="")


def _why_no_write(event: Object) -> str | None:
    if event.get("verb") not in _WRITES:
        return "reads" if event.get("verb") in _READS else "requests with other verbs"
    if event.get("stage", "ResponseComplete") != "ResponseComplete":
        return "stages other than ResponseComplete"
    target = mapping(event, "objectRef")
    if (
        not string(target, "resource")
        or target.get("apiGroup") in _REVIEW_GROUPS
        or target.get("subresource") in _ACTIONS
        or (target["resource"] == "bindings" and not target.get("apiGroup"))
    ):
        return "requests that write no object (exec, tokens, access reviews)"
    code = dig(event, "responseStatus", "code")
    if isinstance(code, str):
        raise turned_into_text()
    if not isinstance(code, int | float):
        return "requests with no logged outcome"
    if not 200 <= code < 300:
        return "failed requests"
    request = mapping(event, "requestObject")
    options = mapping(request, "deleteOptions") or request
    deletes = event["verb"].startswith("delete") or target.get("subresource") == "eviction"
    if "dryRun" in _parameters(event) or (deletes and options.get("dryRun")):
        return "dry runs"
    return "Lease renewals" if _renews_a_lease(event, target, request) else None


def _renews_a_lease(event: Object, target: Object, request: Object) -> bool:
    """Holders renew by `update`. With no body, a change of holder looks the same."""
    if (target.get("apiGroup"), target["resource"]) != (LEASE.group, "leases"):
        return False
    spec = mapping(request, "spec")
    if event["verb"] == "patch":
        return request.keys() == {"spec"} and spec.keys() == {"renewTime"}
    changes_hands = spec and spec.get("acquireTime") == spec.get("renewTime")
    by_hand = string(event, "userAgent").startswith("kubectl")
    return event["verb"] == "update" and not (changes_hands or by_hand)


def _parameters(event: Object) -> dict[str, list[str]]:
    query = string(event, "requestURI").partition("?")[2]
    return parse_qs(query) if query else {}


def _write(event: Object, cluster: str, received: int, completed: int) -> AuditWrite:
    target, verb = mapping(event, "objectRef"), event["verb"]
    group, resource = string(target, "apiGroup"), target["resource"]
    subresource = string(target, "subresource")
    addresses = event.get("sourceIPs")
    address = addresses[0] if isinstance(addresses, list) and addresses else ""
    keeps_request = verb in ("update", "patch") and subresource != "status"
    return AuditWrite(
        cluster=cluster,
        audit_id=event["auditID"],
        verb="delete" if subresource == "eviction" else verb,
        group=group,
        resource=resource,
        # The log gives a Namespace as lying inside itself.
        namespace="" if (group, resource) == ("", "namespaces") else string(target, "namespace"),
        name=string(target, "name"),
        subresource=subresource,
        received=received,
        completed=completed,
        user=string(event, "user", "username"),
        impersonated=string(event, "impersonatedUser", "username"),
        user_agent=string(event, "userAgent"),
        source_ip=address if isinstance(address, str) else "",
        field_manager=_parameters(event).get("fieldManager", [""])[0],
        code=int(event["responseStatus"]["code"]),
        prior_version=string(target, "resourceVersion") if verb == "update" else "",
        request=_request(event.get("requestObject")) if keeps_request else None,
        mutators=_mutators(mapping(event, "annotations")),
    )


def _answered(write: AuditWrite, response: Object, origin: str, tally: Tally) -> Iterator[Evidence]:
    kind, metadata = GroupKind.of(response), mapping(response, "metadata")
    named = mapping(response, "details") if kind.kind == "Status" else metadata
    write.name = string(named, "name") or write.name
    if not write.name:
        tally.skip("requests that name no object")
        return
    write.uid, write.resource_version = string(named, "uid"), string(named, "resourceVersion")
    if kind.kind in _PARTIAL:
        write.partial_response = response
    elif kind.kind and kind.group == write.group and (obj := as_object(response)):
        created = write.verb == "create" or write.code == 201
        if created and not write.resource_version:
            # Some providers log no URL. An object that was never stored has no resourceVersion.
            tally.skip("dry runs")
            return
        yield KindInfo(kind, write.resource, bool(string(metadata, "namespace")))
        yield Observation.of(
            obj,
            cluster=write.cluster,
            source=Source.AUDIT,
            type=EventType.ADDED if created else EventType.MODIFIED,
            time=write.completed,
            origin=origin,
        )
    yield write


def _request(body: Any) -> Any:
    if not isinstance(body, dict):
        return body if isinstance(body, list) else None
    metadata = mapping(body, "metadata")
    if "managedFields" not in metadata:
        return body
    return {**body, "metadata": {k: v for k, v in metadata.items() if k != "managedFields"}}


def _mutators(annotations: Object) -> list[str]:
    names = []
    for key, text in sorted(annotations.items()):
        if key.startswith(_MUTATIONS):
            try:
                note = orjson.loads(text)
            except orjson.JSONDecodeError:
                continue
            if dig(note, "mutated") or dig(note, "patch"):
                names.append(string(note, "webhook") or string(note, "configuration"))
    return [name for name in dict.fromkeys(names) if name]
