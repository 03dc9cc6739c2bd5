"""`--redact` leaves no trace of what is private, and the findings stay the same."""

import base64
import json

import pytest

from forensics.api.export import export
from forensics.api.import_ import import_files
from forensics.evidence.observations import Cluster
from forensics.kube.schema import LAST_APPLIED
from forensics.recording import file
from forensics.recording.writer import RecordingWriter
from tests.support import saved
from tests.support.answers import exported, exported_lines, findings
from tests.support.cli import RECORDINGS, forensics
from tests.support.objects import held, manifest, numbered
from tests.support.saved import audit_event, lines, save

CONTROLLER = "system:serviceaccount:argocd:argocd-application-controller"
PRIVATE = (
    *("alice", "bob@corp.example", "carol", "dave", "erin", "frank", "corp.example"),
    *("192.0.2.7", "10.1.2.3", "10-4-5-6", "fd00::17", "hunter", "swordfish", "marlin"),
    *("tuna steak", "pollock", "herring", "sardine", "in-a-url"),
)


def thing(kind, name, version=1, api="v1", annotations=None, **fields):
    metadata = {"annotations": annotations or {}}
    return numbered(manifest(api, kind, name, metadata=metadata, **fields), version)


def web(version, value, manager):
    container = {"name": "app", "image": "images.corp.example/web:1"}
    container["env"] = [{"name": "MODE", "value": value}]
    obj = saved.deployment(version, 1, manager)
    obj["spec"]["template"] = {"spec": {"containers": [container]}}
    obj["metadata"]["annotations"] = {LAST_APPLIED: json.dumps({"spec": obj["spec"]}) + "\n"}
    fields = {'k:{"name":"app"}': {"f:env": {'k:{"name":"MODE"}': {"f:value": {}}}}}
    fields = {"f:spec": {"f:template": {"f:spec": {"f:containers": fields}}}}
    obj["metadata"]["managedFields"][0]["fieldsV1"] = fields
    return obj


def others():
    source = {"repoURL": "https://ci:in-a-url@git.corp.example/shop.git"}
    source["helm"] = {"values": "mode: swordfish\n"}
    application = thing(
        "Application",
        "shop",
        api="argoproj.io/v1alpha1",
        spec={"sources": [source, {"repoURL": "git@ssh.corp.example:shop.git"}]},
        operation={"initiatedBy": {"username": "carol"}},
        status={"conditions": [{"message": "dial git.corp.example (10.1.2.3:443) for carol"}]},
    )
    pod = thing("Pod", "web-1", spec={"nodeName": "ip-10-4-5-6.ec2.internal"})
    pod["status"] = {"podIPs": [{"ip": "fd00::17"}]}
    pod = held(pod, "kubelet", {'k:{"ip":"fd00::17"}': {}}, 1)
    address = base64.b64encode(b"https://edge.corp.example").decode()
    cluster = thing("Secret", "edge", data={"server": address})
    cluster["metadata"]["labels"] = {"argocd.argoproj.io/secret-type": "cluster"}
    settings = {"application.resourceTrackingMethod": "label", "oidc.config": "id: sardine"}
    return [
        *(application, pod, cluster),
        thing("ConfigMap", "menu", data={"dish": "tuna steak"}),
        thing("ConfigMap", "argocd-cm", data=settings),
        thing("Event", "e1", message="dave updated application spec"),
        thing("Event", "e2", annotations={"user": "erin"}, message='erin set "tuna steak"'),
        thing("Event", "e3", message="patch failed: MODE=hunter2, by alice"),
    ]


@pytest.fixture
def recording(tmp_path):
    path = tmp_path / "x.rec"
    with file.writing(path) as db:
        RecordingWriter(db).add(Cluster("prod", "u", ("alice@prod",), "https://api.corp.example"))
    history = [
        web(1, "swordfish", "argocd-controller"),
        web(2, "hunter2", "kubectl-set"),
        web(3, "swordfish", "argocd-controller"),
    ]
    patch = [
        {"op": "add", "path": "/spec/template/spec/containers/0/env/0/value", "value": "marlin"}
    ]
    bare = {"responseObject": None, "impersonatedUser": {"username": "frank"}}
    log = [
        *(
            audit_event(obj, user)
            for obj, user in zip(history, (CONTROLLER, "alice", CONTROLLER), strict=True)
        ),
        audit_event(
            saved.deployment(7, 1, name="a"), "bob@corp.example", requestObject=patch, **bare
        ),
        audit_event(thing("ConfigMap", "b", 8), requestObject={"data": {"k": "pollock"}}, **bare),
        audit_event(
            thing("ConfigMap", "c", 9),
            requestObject=[{"path": "/data/0", "value": "herring"}],
            **bare,
        ),
    ]
    stream = lines(saved.event(obj) for obj in (*history, *others()))
    import_files(path, [save(tmp_path, stream, "alice.jsonl"), save(tmp_path, lines(log))])
    return path


def traces(raw):
    encoded = base64.b64encode(b"https://edge.corp.example").decode()
    return {word for word in (*PRIVATE, encoded) if word.encode() in raw}


def test_no_trace_is_left_in_any_format(tmp_path, recording):
    assert traces(exported(recording)) >= set(PRIVATE) - {"in-a-url"}
    forensics("export", recording, "--redact", "--out", tmp_path / "part.rec")
    assert not traces((tmp_path / "part.rec").read_bytes())
    assert not traces(exported(tmp_path / "part.rec"))
    for options in ({}, {"format": "csv"}, {"format": "csv", "table": "findings"}):
        assert not traces(exported(recording, redact=True, **options))


def test_a_credential_in_a_url_is_in_no_export(recording):
    assert b"in-a-url" not in exported(recording)


def test_stand_ins_are_consistent_and_controllers_stay_known(tmp_path, recording):
    part = save(tmp_path, exported(recording, redact=True), "part")
    (revert,) = findings(part)["reverts"]
    assert revert["field"].endswith("env[name=MODE].value")
    assert revert["before"] == revert["revert"]["value"] != revert["edit"]["value"]
    assert revert["revert"]["user"] == CONTROLLER
    objects = {
        x["object"]["metadata"]["name"]: x["object"] for x in exported_lines(part) if "object" in x
    }
    edit = revert["edit"]
    assert (
        objects["e3"]["message"]
        == f"patch failed: MODE={edit['value']['value']}, by {edit['user']}"
    )
    assert objects["argocd-cm"]["data"]["application.resourceTrackingMethod"] == "label"


@pytest.mark.parametrize("word", ["kubectl", "spec", "Deployment", "web", "apps"])
def test_a_user_or_value_that_is_an_everyday_word_breaks_nothing(tmp_path, word):
    history = [web(1, word, "an-operator"), web(2, "x", "kubectl-set"), web(3, word, "an-operator")]
    users = (CONTROLLER, word, CONTROLLER)
    log = save(tmp_path, lines(map(audit_event, history, users)))
    (before,) = findings(log)["reverts"]
    (after,) = findings(save(tmp_path, exported(log, redact=True), "part"))["reverts"]
    assert (after["field"], after["mechanism"]) == (before["field"], before["mechanism"])
    assert after["edit"]["user"] == "user-1"


def redacted_object(tmp_path, obj):
    stream = save(tmp_path, lines([saved.event(obj)]))
    return exported(stream, redact=True).decode()


@pytest.mark.parametrize(
    "fields",
    [
        {"spec": {"ranges": ["2a01:ace::/64", "2a01:ace:1:2:3:4:5::/112", "::ffff:81.2.69.1"]}},
        {"message": "dial 2a01:ace::7: refused"},
        {"spec": {"images": ["web=acme.example/web:2", "old.acme.io/web=new.acme.io/web"]}},
        {"spec": {"images": [{"name": "web", "newName": "acme.azurecr.io/web"}]}},
        {"spec": {"image": "acme:5000/web:1"}, "status": {"imageID": "acme.io/web@sha256:abc"}},
        {"spec": {"hostnames": ["*.acme.plumbing"], "hosts": ["shop/a.acme.bank"]}},
        {"spec": {"routes": [{"match": "Host(`acme.plumbing`) && Path(`/`)"}]}},
        {"annotations": {"external-dns.alpha.kubernetes.io/hostname": "a.acme.de,*.acme.com."}},
        {"annotations": {"argocd-image-updater.argoproj.io/image-list": "web=acme.io/web"}},
        {"message": "lookup db.acme.plumbing on 10.0.0.10:53; then mq.acme.bank:5672 failed"},
        {"message": 'Failed to pull image "registry.acme.net/web:1"'},
        {"subjects": [{"kind": "Group", "name": "acme-oncall"}], "note": "for acme-oncall"},
        {"spec": {"roles": [{"name": "dev", "groups": ["acme:developers"]}]}},
    ],
)
def test_networks_hosts_and_groups_go_wherever_they_stand(tmp_path, fields):
    text = redacted_object(tmp_path, thing("Thing", "a", **fields))
    assert not [word for word in ("acme", "2a01:ace", ".69.1") if word in text]


def test_what_only_looks_like_a_host_stays(tmp_path):
    message = (
        "fluxcd.io, things.example.io, deployment.apps/web in networking.k8s.io: spec.replicas in "
        'values.yaml:12, main.go:40, admission webhook "check.kyverno.svc", team.io/owner, ::/0'
    )
    subjects = [{"kind": "Group", "name": "system:masters"}]
    fields = {"annotations": {"team.io/owner": "a"}, "message": message, "subjects": subjects}
    text = redacted_object(tmp_path, thing("Thing", "a", api="example.io/v1", **fields))
    assert json.dumps(message) in text and "system:masters" in text


def test_one_value_under_two_keys_is_still_no_change(tmp_path):
    for number in (1, 2):
        seen = saved.event(web(number, "postgres://app:hunter2@db", "kubectl-set"))
        import_files(tmp_path / "x.rec", [save(tmp_path, lines([seen]), f"{number}.jsonl")])
    assert b",changed," not in exported(tmp_path / "x.rec", format="csv", redact=True)


def test_it_ends_by_saying_what_it_kept(recording):
    said = " ".join(forensics("export", recording, "--redact").stderr.split())
    assert "Helm values, in Application/shop" in said and "patches" not in said


def essence(recording):
    keys = ("id", "object", "field", "mechanism", "chain", "parties", "confidence", "revision")
    return {
        sort: [{key: finding.get(key) for key in keys} for finding in found]
        for sort, found in findings(recording).items()
        if isinstance(found, list)
    }


@pytest.mark.parametrize("shipped", sorted(RECORDINGS.glob("*.rec")), ids=lambda path: path.stem)
def test_real_findings_stay_the_same(tmp_path, shipped):
    export(shipped, tmp_path / "part.rec", redact=True)
    assert essence(tmp_path / "part.rec") == essence(shipped)
    assert b"alice" not in exported(tmp_path / "part.rec")


def test_an_address_is_replaced_whatever_the_script_of_its_domain(story):
    address = "grace@例え.テスト"
    story.create(manifest("v1", "Service", "web", metadata={"labels": {"owner": address}}))
    export(story.save(), out := story.file().with_name("out.jsonl"), redact=True)
    assert '"owner":"user-' in out.read_text() and "grace" not in out.read_text()
