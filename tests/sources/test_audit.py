"""Which audit events are writes, in Kubernetes' own log and in each provider's."""

import json
from dataclasses import asdict

import pytest

from forensics.api.import_ import import_files
from forensics.errors import InputError
from forensics.evidence.observations import EventType
from tests.support import saved
from tests.support.answers import exported
from tests.support.objects import stamp
from tests.support.saved import CANARY, audit_event, audit_log, imported, lines, skipped, versions

WEB = {"apiGroup": "apps", "resource": "deployments", "namespace": "shop", "name": "web"}
POD = {"resource": "pods", "namespace": "shop", "name": "web-1"}


def read(tmp_path, **changes):
    return imported(tmp_path, lines([audit_event(versions()[1]) | changes]))


def test_a_write_keeps_who_and_how(tmp_path):
    mutation = json.dumps({"configuration": "c", "webhook": "cap.example.com", "mutated": True})
    idle = json.dumps({"configuration": "c", "webhook": "idle.example.com", "mutated": False})
    _, (seen,), (write,) = read(
        tmp_path,
        verb="update",
        impersonatedUser={"username": "bob"},
        objectRef=WEB | {"resourceVersion": "1"},
        requestObject=versions()[1],
        annotations={
            "mutation.webhook.admission.k8s.io/round_0_index_0": idle,
            "mutation.webhook.admission.k8s.io/round_0_index_1": mutation,
        },
    )
    assert (write.user, write.impersonated, write.source_ip) == ("alice", "bob", "192.0.2.7")
    assert (write.manager, write.mutators) == ("kubectl-patch", ["cap.example.com"])
    assert (write.prior_version, write.resource_version, write.uid) == (
        "1",
        "2",
        "Deployment-shop-web",
    )
    assert write.request["spec"]["replicas"] == 5
    assert "managedFields" not in write.request["metadata"]
    assert (seen.type, seen.time) == (EventType.MODIFIED, write.completed)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"verb": "watch"}, "reads"),
        ({"stage": "RequestReceived"}, "stages"),
        ({"responseStatus": {"code": 409}}, "failed"),
        ({"responseStatus": None}, "no logged outcome"),
        ({"requestURI": "/apis/apps/v1/deployments/web?force=true&dryRun=All"}, "dry runs"),
        ({"verb": "delete", "requestObject": {"dryRun": ["All"]}}, "dry runs"),
        ({"verb": "create", "objectRef": POD | {"subresource": "exec"}}, "write no object"),
        ({"verb": "create", "objectRef": POD | {"subresource": "binding"}}, "write no object"),
        ({"objectRef": {"resource": "pods"}, "responseObject": None}, "name no object"),
    ],
)
def test_what_is_no_write_is_counted_with_its_reason(tmp_path, changes, reason):
    report, observations, writes = read(tmp_path, **changes)
    assert (observations, writes) == ([], [])
    assert [reason in why for why in skipped(report)] == [True]
    assert "holds no write" in report.warnings[0]


@pytest.mark.parametrize("kind", ["Scale", "PartialObjectMetadata"])
def test_a_partial_response_is_no_version(tmp_path, kind):
    response = {"kind": kind, "metadata": {"name": "web", "uid": "u", "resourceVersion": "9"}}
    _, observations, (write,) = read(tmp_path, responseObject=response)
    assert not observations
    assert (write.uid, write.resource_version, write.partial_response) == ("u", "9", response)


def test_a_deletion_takes_its_uid_from_the_status(tmp_path):
    status = {"kind": "Status", "status": "Success", "details": {"name": "web", "uid": "u"}}
    (write,) = read(tmp_path, verb="delete", responseObject=status)[2]
    assert (write.verb, write.uid, write.request) == ("delete", "u", None)


def test_an_eviction_is_a_deletion(tmp_path):
    target, status = POD | {"subresource": "eviction"}, {"kind": "Status"}
    (write,) = read(tmp_path, verb="create", objectRef=target, responseObject=status)[2]
    assert (write.verb, write.name, write.subresource) == ("delete", "web-1", "eviction")


def test_deleting_a_collection_deletes_each_item(tmp_path):
    items = [{"metadata": {"name": n, "namespace": "shop", "uid": f"uid-{n}"}} for n in "ab"]
    response = {"apiVersion": "apps/v1", "kind": "DeploymentList", "items": items}
    target = WEB | {"name": None}
    writes = read(tmp_path, verb="deletecollection", objectRef=target, responseObject=response)[2]
    assert {(w.verb, w.name, w.uid) for w in writes} == {("delete", n, f"uid-{n}") for n in "ab"}


def test_a_generated_name_comes_from_the_response(tmp_path):
    _, (seen,), (write,) = read(tmp_path, verb="create", objectRef=WEB | {"name": None})
    assert (write.name, seen.type) == ("web", EventType.ADDED)


def test_a_namespace_lies_in_no_namespace(tmp_path):
    target = {"resource": "namespaces", "namespace": "shop", "name": "shop"}
    (write,) = read(tmp_path, objectRef=target, responseObject=None)[2]
    assert (write.namespace, write.name) == ("", "shop")


def test_no_token_or_secret_value_is_stored(tmp_path):
    token = {"apiVersion": "authentication.k8s.io/v1", "metadata": {"name": "x"}}
    token |= {"kind": "TokenRequest", "spec": {"token": CANARY}, "status": {"token": CANARY}}
    bodies = {"verb": "create", "requestObject": token, "responseObject": token}
    account = {"resource": "serviceaccounts", "name": "x", "subresource": "token"}
    review = {"apiGroup": "authentication.k8s.io", "resource": "tokenreviews"}
    secrets = {"apiVersion": "v1", "kind": "SecretList", "items": [saved.secret(7)]}
    del secrets["items"][0]["kind"]
    log = [
        audit_event(saved.secret(1), objectRef=account, **bodies),
        audit_event(saved.secret(2), objectRef=review, **bodies),
        audit_event(saved.secret(3), requestObject={"stringData": {"k": CANARY}}),
        audit_event(saved.secret(4), requestObject=[{"path": "/stringData/k", "value": CANARY}]),
        audit_event(saved.secret(5), verb="deletecollection", responseObject=secrets),
    ]
    _, observations, writes = imported(tmp_path, lines(log))
    assert (len(observations), len(writes)) == (2, 3)
    assert CANARY.encode() not in exported(tmp_path / "imported.rec")


def cloudwatch(event):
    return {"logStreamName": "kube-apiserver-audit-1", "timestamp": 1, "message": json.dumps(event)}


def aks(event, cluster="prod"):
    place = f"/SUBSCRIPTIONS/1/MANAGEDCLUSTERS/{cluster}"
    return {"category": "kube-audit", "resourceId": place, "properties": {"log": json.dumps(event)}}


def aks_row(event, dynamic=lambda value: value):
    columns = ("user", "objectRef", "responseStatus", "requestObject", "responseObject")
    return {
        "AuditId": event["auditID"],
        "Stage": event["stage"],
        "Verb": event["verb"],
        "UserAgent": event["userAgent"],
        "RequestUri": event["requestURI"],
        "RequestReceivedTime": event["requestReceivedTimestamp"],
        "StageReceivedTime": event["stageTimestamp"],
        "SourceIps": dynamic(event["sourceIPs"]),
    } | {name[0].upper() + name[1:]: dynamic(event[name]) for name in columns}


def aks_table(log):
    rows = [aks_row(event, json.dumps) for event in log]
    columns = [{"name": name} for name in rows[0]]
    return {"tables": [{"columns": columns, "rows": [[*row.values()] for row in rows]}]}


def gke(event, resource="apps/v1/namespaces/shop/deployments/web", **changes):
    floats = json.loads(json.dumps(event["responseObject"]), parse_int=float)
    return {
        "insertId": event["auditID"],
        "operation": {"id": event["auditID"], "first": True, "last": True},
        "resource": {"labels": {"cluster_name": "prod"}},
        "timestamp": event["stageTimestamp"],
        "protoPayload": {
            "serviceName": "k8s.io",
            "methodName": f"io.k8s.apps.v1.deployments.{event['verb']}",
            "resourceName": resource,
            "authenticationInfo": {"principalEmail": event["user"]["username"]},
            "requestMetadata": {
                "callerIp": event["sourceIPs"][0],
                "callerSuppliedUserAgent": event["userAgent"],
            },
            "request": {"@type": "k8s.io/Patch", **event["requestObject"]},
            "response": {"@type": "apps.k8s.io/v1.Deployment", **floats},
            "status": {},
        }
        | changes,
    }


EXPORTS = {
    "EventList": lambda log: json.dumps({"kind": "EventList", "items": log}),
    "filter-log-events": lambda log: json.dumps({"events": [*map(cloudwatch, log)]}, indent=4),
    "subscription": lambda log: "".join(json.dumps({"logEvents": [cloudwatch(e)]}) for e in log),
    "aws logs tail": lambda log: "".join(
        f"2026-03-01T08:00:00.000+00:00 kube-apiserver-audit-1 {json.dumps(e)}\n" for e in log
    ),
    "Logs Insights": lambda log: json.dumps(
        {"results": [[{"field": "@message", "value": json.dumps(e)}] for e in log]}
    ),
    "AKS lines": lambda log: lines(map(aks, log)),
    "AKS records": lambda log: json.dumps({"records": [*map(aks, log)]}),
    "AzureDiagnostics": lambda log: json.dumps([{"log_s": json.dumps(e)} for e in log]),
    "AKSAudit": lambda log: lines(map(aks_row, log)),
    "AKSAudit from az": lambda log: json.dumps([aks_row(e, json.dumps) for e in log]),
    "AKSAudit from the API": lambda log: json.dumps(aks_table(log)),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_each_providers_export_gives_the_native_writes(tmp_path, export):
    native = [asdict(write) for write in imported(tmp_path, lines(audit_log()))[2]]
    _, observations, writes = imported(tmp_path, EXPORTS[export](audit_log()))
    assert [asdict(write) for write in writes] == native and len(native) == 3
    assert [seen.object for seen in observations] == versions()


@pytest.mark.parametrize("write", [json.dumps, lambda entries: saved.as_yaml(*entries)])
def test_gke_entries_give_the_same_writes(tmp_path, write):
    def essence(write):
        return asdict(write) | {"received": None, "field_manager": write.manager}

    native = imported(tmp_path, lines(audit_log()))[2]
    _, observations, writes = imported(tmp_path, write([*map(gke, audit_log())]))
    assert [*map(essence, writes)] == [*map(essence, native)]
    assert json.dumps([o.object for o in observations], sort_keys=True) == json.dumps(
        versions(), sort_keys=True
    )


@pytest.mark.parametrize(
    ("resource", "target"),
    [
        ("apps/v1/namespaces/shop/deployments/web/scale", ("apps", "deployments", "shop", "scale")),
        ("core/v1/namespaces/web/finalize", ("", "namespaces", "", "finalize")),
        ("core/v1/namespaces/web/namespaces/web", ("", "namespaces", "", "")),
        ("core/v1/nodes/web/status", ("", "nodes", "", "status")),
    ],
)
def test_gke_resource_names(tmp_path, resource, target):
    (write,) = imported(tmp_path, lines([gke(audit_log()[1], resource, response=None)]))[2]
    assert (write.group, write.resource, write.namespace, write.subresource) == target
    assert write.name == "web"


def test_gke_failures_and_other_services_are_skipped(tmp_path):
    event = audit_log()[1]
    entries = [gke(event, status={"code": 10}), gke(event, serviceName="compute.googleapis.com")]
    report, _, writes = imported(tmp_path, lines(entries))
    assert not writes and sorted(skipped(report).values()) == [1, 1]


def test_a_gke_code_that_became_text_is_refused(tmp_path):
    with pytest.raises(InputError, match="turned into text"):
        imported(tmp_path, lines([gke(audit_log()[1], status={"code": "0"})]))


def test_a_gke_update_that_moved_no_version_gives_no_body(tmp_path):
    unstored = saved.deployment(2, 99)
    entry = gke(audit_event(unstored, verb="update", requestObject=unstored))
    assert not imported(tmp_path, lines([entry]))[1]


@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
def test_a_gke_dry_run_is_told_by_its_body(tmp_path, order):
    rehearsal = audit_event(saved.deployment(2, 3), "flux", auditID="x", stageTimestamp=stamp(2.5))
    first, second, third = audit_log()
    entries = [*map(gke, (first, second, rehearsal, third))][::order]
    report, observations, writes = imported(tmp_path, lines(entries))
    assert [seen.object for seen in observations][::order] == versions()
    assert [write.user for write in writes] == ["bob", "alice", "bob"]
    assert skipped(report) == {"dry runs": 1}


@pytest.mark.parametrize("verb", ["create", "patch", "delete"])
@pytest.mark.parametrize("bodies", [{}, {"request": None, "response": None}])
def test_a_gke_dry_run_is_told_by_its_label(tmp_path, verb, bodies):
    entry = gke(audit_event(saved.deployment(2, 3), verb=verb), **bodies)
    entry["labels"] = {"command.gke.io/dryRun": "All"}
    report, observations, writes = imported(tmp_path, lines([entry]))
    assert (observations, writes, skipped(report)) == ([], [], {"dry runs": 1})


def test_what_a_provider_left_out_is_said(tmp_path):
    first, second, _ = audit_log()
    cut = cloudwatch(first) | {"message": json.dumps(first)[:300]}
    too_big = aks_row(second) | {"ResponseObject": "skipped-too-big-size-object"}
    report, observations, (write,) = imported(tmp_path, lines([cut, too_big]))
    assert not observations and write.user == "alice"
    assert "writes may be missing" in report.warnings[0]
    assert "no response body" in report.notes[0]


def test_logs_of_two_clusters_are_never_mixed(tmp_path):
    prod, test = aks(audit_log()[0]), aks(audit_log()[1], "test")
    with pytest.raises(InputError, match=r"line 2, is from the cluster \S+test"):
        imported(tmp_path, lines([prod, test]))
    files = [saved.save(tmp_path, lines([e]), name) for e, name in ((prod, "a"), (test, "b"))]
    with pytest.raises(InputError, match="--cluster"):
        import_files(tmp_path / "x.rec", files)
