"""The audit logs of GKE, EKS and AKS, as the Kubernetes audit events that they were made from."""

from typing import Any, NamedTuple

import orjson

from forensics.kube.values import Object, dig, mapping, mappings, string
from forensics.sources.files.faults import check_depth, turned_into_text
from forensics.sources.files.objects import whole_numbers

_AKS_COLUMNS = {
    "AuditId": "auditID",
    "Stage": "stage",
    "Verb": "verb",
    "RequestUri": "requestURI",
    "UserAgent": "userAgent",
    "RequestReceivedTime": "requestReceivedTimestamp",
    "StageReceivedTime": "stageTimestamp",
}
# These arrive as JSON or as text that holds JSON, depending on the tool that ran the query.
_AKS_DYNAMIC_COLUMNS = {
    "User": "user",
    "ImpersonatedUser": "impersonatedUser",
    "SourceIps": "sourceIPs",
    "ObjectRef": "objectRef",
    "ResponseStatus": "responseStatus",
    "RequestObject": "requestObject",
    "ResponseObject": "responseObject",
    "Annotations": "annotations",
}
_NAMESPACE_SUBRESOURCES = ("status", "finalize")


class Unwrapped(NamedTuple):
    form: str
    #: The audit event, if the entry holds one; its text, if that is not whole JSON.
    event: Any
    #: The provider's name for the cluster, where it gives one.
    site: str = ""


def unwrap(entry: Object) -> Unwrapped | None:
    """What a provider's log entry holds, or None if this is no such entry."""
    if "protoPayload" in entry or "logName" in entry:
        if string(entry, "protoPayload", "serviceName") not in ("k8s.io", ""):
            return Unwrapped("GKE audit log", None)
        labels = mapping(entry, "resource", "labels")
        place = (string(labels, name) for name in ("project_id", "location", "cluster_name"))
        return Unwrapped("GKE audit log", _from_gke(entry), "/".join(filter(None, place)))
    site = string(entry, "_ResourceId") or string(entry, "resourceId")
    site = (site or string(entry, "ResourceId")).lower()
    if "AuditId" in entry:
        event = {name: entry[column] for column, name in _AKS_COLUMNS.items() if column in entry}
        for column, name in _AKS_DYNAMIC_COLUMNS.items():
            if isinstance(value := _embedded(entry.get(column)), dict | list):
                event[name] = value
        return Unwrapped("AKS audit log", event, site)
    if log := dig(_embedded(entry.get("properties")), "log") or entry.get("log_s"):
        return Unwrapped("AKS audit log", _embedded(log), site)
    if "@message" in entry or ("message" in entry and "timestamp" in entry):
        message = entry.get("@message") or entry.get("message")
        return Unwrapped("EKS audit log", _embedded(message))
    return None


def table_rows(record: Object) -> list[Object] | None:
    """The rows of an answer from Azure's query API."""
    tables = [table for table in mappings(record, "tables") if isinstance(table.get("rows"), list)]
    return [
        dict(zip((string(c, "name") for c in mappings(table, "columns")), row, strict=False))
        for table in tables
        for row in table["rows"]
        if isinstance(row, list)
    ] or None


def insights_row(cells: list[Any]) -> Object | None:
    """A result of CloudWatch Logs Insights, which is a list of fields."""
    if cells and all(string(cell, "field") for cell in cells):
        return {cell["field"]: cell.get("value") for cell in cells}
    return None


def _embedded(value: Any) -> Any:
    try:
        return orjson.loads(value) if isinstance(value, str) else value
    except orjson.JSONDecodeError:
        return value


def _from_gke(entry: Object) -> Object | None:
    payload = mapping(entry, "protoPayload")
    if not string(payload, "methodName"):
        return None
    check_depth(payload)
    verb = payload["methodName"].rpartition(".")[2]
    # The code is gRPC's, where success is 0 and is often left out.
    code = dig(payload, "status", "code")
    if isinstance(code, str):
        raise turned_into_text()
    failed = code or dig(payload, "response", "status") == "Failure"
    finished = "operation" not in entry or dig(entry, "operation", "last")
    request, response = _gke_body(payload.get("request")), _gke_body(payload.get("response"))
    target = _gke_target(string(payload, "resourceName"))
    if verb == "update":
        target["resourceVersion"] = string(request, "metadata", "resourceVersion")
        if target["resourceVersion"] == dig(response, "metadata", "resourceVersion"):
            # A no-op or a dry run. With no URL to say which, the body may never have been stored.
            request, response = None, {"metadata": response["metadata"]}
    return {
        "auditID": string(entry, "operation", "id") or string(entry, "insertId"),
        "stage": "ResponseComplete" if finished else "RequestReceived",
        "verb": verb,
        "user": {"username": string(payload, "authenticationInfo", "principalEmail")},
        "impersonatedUser": {
            "username": string(payload, "authenticationInfo", "authoritySelector")
        },
        "userAgent": string(payload, "requestMetadata", "callerSuppliedUserAgent"),
        "sourceIPs": [string(payload, "requestMetadata", "callerIp")],
        "objectRef": target,
        "responseStatus": {"code": 500 if failed else 201 if verb == "create" else 200},
        "requestObject": request,
        "responseObject": response,
        "stageTimestamp": entry.get("timestamp"),
        "annotations": mapping(entry, "labels"),
    }


def _gke_target(resource_name: str) -> Object:
    """From `GROUP/VERSION[/namespaces/NAMESPACE]/RESOURCE[/NAME[/SUBRESOURCE]]`."""
    group, *rest = resource_name.split("/")
    rest, namespace = rest[1:], ""
    if len(rest) > 2 and rest[0] == "namespaces" and rest[2] not in _NAMESPACE_SUBRESOURCES:
        namespace, rest = rest[1], rest[2:]
    named = dict(zip(("resource", "name", "subresource"), rest, strict=False))
    return {"apiGroup": "" if group == "core" else group, "namespace": namespace, **named}


def _gke_body(body: Any) -> Any:
    if not isinstance(body, dict):
        return body
    return whole_numbers({key: value for key, value in body.items() if key != "@type"}) or None
