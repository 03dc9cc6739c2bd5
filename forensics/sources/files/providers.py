"""What the logs of GKE, EKS and AKS say beyond the audit events in them.

Only GKE rewrites an event, so only its entries have a reader.
"""

from typing import Any, NamedTuple

from forensics.kube.values import Object, dig, mapping, mappings, string
from forensics.sources.files.audit import target_of
from forensics.sources.files.faults import check_depth, turned_into_text
from forensics.sources.files.objects import whole_numbers

PLAIN = "audit log"
_GKE_DRY_RUN = "command.gke.io/dryRun"


class Unwrapped(NamedTuple):
    form: str
    #: None if the entry holds no audit event, or only a part of one.
    event: Object | None
    #: The provider's name for the cluster, where it gives one.
    site: str = ""
    cut: bool = False
    #: It was put together from a store's own fields.
    rebuilt: bool = False
    #: It was read from the text that the API server wrote.
    original: bool = False


def origin_of(entry: Object) -> tuple[str, str]:
    """The form of a provider's entry and its name for the cluster. Both are empty for others."""
    if "logName" in entry:
        return "GKE audit log", ""
    if "AuditId" in entry or "log_s" in entry or ("category" in entry and "properties" in entry):
        names = (string(entry, key) for key in ("_ResourceId", "resourceId", "ResourceId"))
        return "AKS audit log", next(filter(None, names), "").lower()
    if "@message" in entry or ("message" in entry and isinstance(entry.get("timestamp"), int)):
        return "EKS audit log", ""
    return "", ""


def from_gke(entry: Object) -> Unwrapped | None:
    if "protoPayload" not in entry:
        return None
    if string(entry, "protoPayload", "serviceName") not in ("k8s.io", ""):
        return Unwrapped("GKE audit log", None)
    labels = mapping(entry, "resource", "labels")
    place = (string(labels, name) for name in ("project_id", "location", "cluster_name"))
    return Unwrapped("GKE audit log", _from_gke(entry), "/".join(filter(None, place)))


def table_rows(table: Object) -> list[Object] | None:
    """The rows of a query's answer, by the names of its columns."""
    names = [string(column, "name") for column in mappings(table, "columns")]
    rows = table.get("rows", table.get("values"))
    if not (names and isinstance(rows, list)):
        return None
    return [dict(zip(names, row, strict=False)) for row in rows if isinstance(row, list)]


def insights_row(cells: list[Any]) -> Object | None:
    """A result of CloudWatch Logs Insights, which is a list of fields."""
    if cells and all(string(cell, "field") for cell in cells):
        return {cell["field"]: cell.get("value") for cell in cells}
    return None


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
    target = target_of(string(payload, "resourceName"))
    if verb == "update":
        target["resourceVersion"] = string(request, "metadata", "resourceVersion")
        if target["resourceVersion"] == dig(response, "metadata", "resourceVersion"):
            # A no-op or a dry run. With no URL to say which, the body may never have been stored.
            request, response = None, {"metadata": response["metadata"]}
    # GKE logs no URL, and gives this one parameter as a label.
    rehearsed = {"requestURI": "?dryRun=All"} if dig(entry, "labels", _GKE_DRY_RUN) else {}
    return {
        **rehearsed,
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


def _gke_body(body: Any) -> Any:
    if not isinstance(body, dict):
        return body
    return whole_numbers({key: value for key, value in body.items() if key != "@type"}) or None
