"""Evidence in the forms that people save, samples for the parsers, and what importing gives."""

import copy
import json

import yaml

from forensics.api.evidence import open_recording
from forensics.api.import_ import import_files
from forensics.evidence.observations import AuditWrite, Observation
from tests.support.objects import held, manifest, numbered, stamp

CANARY = "canary-5f1e9a"
BODILESS = {"level": "Metadata", "requestObject": None, "responseObject": None}


def deployment(version, replicas, manager="kubectl-patch", name="web", **metadata):
    """Version n is written at second n."""
    metadata |= {"generation": version, "creationTimestamp": stamp(0)}
    metadata["annotations"] = {"note": "café", "since": "2026-03-01"}
    spec = {"replicas": replicas, "paused": False}
    obj = numbered(manifest("apps/v1", "Deployment", name, metadata=metadata, spec=spec), version)
    return held(obj, manager, {"f:spec": {"f:replicas": {}}}, version)


def secret(version=1, value=CANARY):
    return numbered(manifest("v1", "Secret", "db", stringData={"k": value}), version)


def versions():
    """Alice scales to five, and Bob puts it back."""
    return [deployment(1, 3, "creator"), deployment(2, 5), deployment(3, 3, "kubectl-edit")]


def event(obj, seconds=None, type="MODIFIED"):
    seconds = int(obj["metadata"]["resourceVersion"]) if seconds is None else seconds
    return {"observedAt": stamp(seconds), "type": type, "object": obj}


def stream():
    return [event(obj, type="MODIFIED" if n else "ADDED") for n, obj in enumerate(versions())]


def audit_event(obj, user="alice", verb="patch", **changes):
    metadata, group = obj["metadata"], obj["apiVersion"].rpartition("/")[0]
    version, resource = int(metadata["resourceVersion"]), obj["kind"].lower() + "s"
    manager = metadata.get("managedFields", [{}])[-1].get("manager", "kubectl")
    return {
        "kind": "Event",
        "apiVersion": "audit.k8s.io/v1",
        "level": "RequestResponse",
        "auditID": f"id-{metadata['name']}-{version}",
        "stage": "ResponseComplete",
        "requestURI": f"/apis/{obj['apiVersion']}/{resource}?fieldManager={manager}",
        "verb": verb,
        "user": {"username": user},
        "sourceIPs": ["192.0.2.7"],
        "userAgent": f"{manager}/v1.34.0",
        "objectRef": {
            "apiGroup": group,
            "resource": resource,
            "namespace": metadata.get("namespace"),
            "name": metadata["name"],
        },
        "responseStatus": {"code": 201 if verb == "create" else 200},
        "requestObject": {"spec": copy.deepcopy(obj.get("spec"))},
        "responseObject": obj,
        "requestReceivedTimestamp": stamp(version - 0.01),
        "stageTimestamp": stamp(version),
    } | changes


def audit_log():
    first, second, third = versions()
    return [audit_event(first, "bob", "create"), audit_event(second), audit_event(third, "bob")]


def lines(documents):
    return "".join(json.dumps(document, ensure_ascii=False) + "\n" for document in documents)


def as_yaml(*documents):
    return yaml.safe_dump_all(json.loads(json.dumps(documents)), allow_unicode=True)


def listed(items):
    return {"apiVersion": "v1", "items": items, "kind": "List", "metadata": {"resourceVersion": ""}}


def save(folder, content, name="file"):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def imported(folder, content, **options):
    """The report on one file, and the observations and audit writes that it gave."""
    recording = folder / "imported.rec"
    recording.unlink(missing_ok=True)
    (report,) = import_files(recording, [save(folder, content)], **options).files
    with open_recording(recording) as view:
        pieces = list(view.tables.everything())
        observations = [piece for piece in pieces if isinstance(piece, Observation)]
        for observation in observations:
            observation.body = observation.object
    return report, observations, [piece for piece in pieces if isinstance(piece, AuditWrite)]


def objects_in(folder, content):
    return [observation.object for observation in imported(folder, content)[1]]


def skipped(report):
    return {entry.reason: entry.count for entry in report.skipped}
