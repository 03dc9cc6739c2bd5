"""`forensics record` and the live view, against real Kubernetes and Argo CD."""

import json
import os
import pty
import signal
import subprocess

import pytest

from forensics.api.cluster import open_live
from forensics.api.evidence import open_recording
from forensics.evidence.observations import Access
from forensics.evidence.view import Presence
from forensics.kube.identity import CONFIG_MAP, EVENT, SECRET, GroupKind, Identity
from tests.lab import eventually, objects
from tests.lab.workload import coverage, gaps, names, versions
from tests.support.cli import COMMAND, forensics, forensics_json

pytestmark = pytest.mark.live
ENABLED = "spec.syncPolicy.automated.enabled"
OFF = {"spec": {"syncPolicy": {"automated": {"enabled": False}}}}
VALUE = "a-value-that-must-not-be-kept"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "incident.rec"


def deploy(lab):
    """An ApplicationSet with two Applications, each with a Deployment in its own namespace."""
    places = [lab.namespace(f"{name}-{lab.audit_mark()}") for name in ("prod", "dev")]
    repo = lab.repo("shop", {f"{e}/web.yaml": objects.deployment(e) for e in ("prod", "dev")})
    template = objects.application("shop-{{.env}}", repo, "{{.env}}", "{{.place}}")
    elements = [{"env": place.partition("-")[0], "place": place} for place in places]
    lab.create(objects.application_set("shop", template, elements))
    lab.synced("shop-prod", "shop-dev")
    lab.until(lambda: all(lab.list("Pod", place) for place in places), "the Pods")
    return repo, *places


def test_a_revert_is_printed_at_once_and_nothing_is_written(lab, path):
    deploy(lab)
    mark = lab.audit_mark()
    with lab.record(path) as recorder:
        lab.patch("application/shop-prod", OFF)
        recorder.wait_for("ApplicationSet/shop")
    for words in (ENABLED, "kubectl-patch", "argocd-applicationset-controller"):
        assert words in recorder.stdout
    assert "1 revert" in recorder.stderr
    requests = [event for event in lab.audit(mark) if event["user"]["username"] == "recorder"]
    assert {event["verb"] for event in requests} == {"get", "list", "watch"}


def test_json_lines_carry_the_findings_of_explain_even_when_stopped_at_once(lab, path):
    deploy(lab)
    with lab.record(path, "-o", "jsonl") as recorder:
        lab.patch("application/shop-prod", OFF)
        lab.wait("application/shop-prod", ENABLED, True)
        recorder.stop(signal.SIGTERM)
    (alert,) = map(json.loads, recorder.stdout.splitlines())
    (revert,) = forensics_json("explain", path)["reverts"]
    assert (alert["type"], alert["finding"]["id"]) == ("revert", revert["id"])
    assert alert["finding"]["chain"][0]["uid"] == lab.value("appset/shop", "metadata.uid")


def test_kinds_that_appear_later_are_followed_and_secret_values_are_not_kept(lab, path):
    repo, prod, _ = deploy(lab)
    with lab.record(path) as recorder:
        assert not names(path, "Secret")
        lab.define(objects.definition("example.com/v1", "Gadget"))
        late = [
            objects.manifest("example.com/v1", "Gadget", "late", spec={"size": 1}),
            objects.manifest("v1", "Secret", "late", stringData={"key": VALUE}),
        ]
        revision = repo.commit({"prod/late.yaml": late}, "Add a Gadget and a Secret")
        lab.refresh("shop-prod")
        lab.synced("shop-prod", revision=revision)
        eventually(lambda: all("late" in names(path, k) for k in ("Gadget", "Secret")), "both")
        lab.patch("gadget/late", {"spec": {"size": 9}}, prod)
        recorder.wait_for(r"Gadget/late")
    assert {"Gadget", "Secret"} <= {gap.kind.kind for gap in gaps(path)}
    kept = json.dumps([version.object for version in versions(path, "Secret")])
    assert VALUE not in kept and lab.value("secret/late", "data.key", prod) not in kept


def test_narrowing_still_follows_the_owners_above(lab, tmp_path):
    _, prod, _ = deploy(lab)

    def recorded(*flags):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.rec"
        forensics("record", path, "--once", "--no-look-back", *flags, env=lab.env("recorder"))
        with open_recording(path) as view:
            found = {}
            for identity in view.identities():
                name = identity.name
                generated = identity.kind in ("Pod", "ReplicaSet")
                found.setdefault(identity.kind, set()).add(
                    name.split("-")[0] if generated else name
                )
        return found

    for flags in (["-n", prod], ["--app", "shop-prod"], ["-l", "app=prod"]):
        found = recorded(*flags)
        assert [found[k] for k in ("Pod", "ReplicaSet", "Deployment")] == [{"prod"}] * 3, flags
        assert found["ApplicationSet"] == {"shop"}
        assert "argocd-cm" in found["ConfigMap"]
        assert "shop-prod" in found["Application"]
        assert ("shop-dev" in found["Application"]) == (flags[0] != "--app")
        assert any(name.startswith("shop-prod.") for name in found["Event"])
    found = recorded("--kind", "pods")
    assert found["Deployment"] == {"prod", "dev"} and "Service" not in found
    found = recorded("--exclude", "po,events", "--include", "sa")
    assert "ServiceAccount" in found and not {"Pod", "Event"} & set(found)


def test_one_application_is_followed_as_it_grows(lab, path):
    _, prod, dev = deploy(lab)
    with lab.record(path, "--app", "argocd/shop-prod") as recorder:
        for name, place in (("dev", dev), ("prod", prod)):
            lab.kubectl("set", "image", f"deployment/{name}", "app=web:hotfix", "-n", place)
        recorder.wait_for("Deployment/prod")
    assert names(path, "Deployment") == {"prod"}
    assert len(names(path, "ReplicaSet")) == 2
    assert "Deployment/dev" not in recorder.stdout


def test_rights_in_one_namespace_are_enough_to_record_it(bare, path):
    for place in ("default", bare.namespace("shop"), bare.namespace("private")):
        bare.create(objects.config_map(f"in-{place}", place))
    bare.grant("default")
    bare.grant("shop")
    with bare.record(path, user="unprivileged") as recorder:
        pass
    assert names(path, "ConfigMap") == {"in-default"}
    assert "forbidden across namespaces" in recorder.stderr
    assert {(span.namespace, span.access) for span in coverage(path, "Pod")} == {
        ("", Access.FORBIDDEN),
        ("default", Access.WATCHED),
    }
    with bare.record(path, "-n", "shop", user="unprivileged"):
        pass
    assert names(path, "ConfigMap") == {"in-default", "in-shop"}
    assert not any(version.gone for version in versions(path, "ConfigMap"))
    assert forensics_json("explain", path)["scope"]["holes"]


def test_a_terminal_shows_live_counts_until_the_time_is_up(bare, path):
    ours, theirs = pty.openpty()
    command = [*COMMAND, "record", path, "--for", "2s"]
    env = bare.environment("recorder") | {"TERM": "xterm"}
    assert subprocess.run(command, env=env, stderr=theirs, timeout=60).returncode == 0
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours), os.close(theirs)
    assert "observations, 0 reverts. Ctrl-C stops." in shown
    before = path.read_bytes()
    assert (
        "No kind is called"
        in forensics("record", path, "--kind", "deploymint", env=bare.env(), status=2).stderr
    )
    assert path.read_bytes() == before


def test_the_live_view_tells_found_absent_and_forbidden_apart(bare):
    place = bare.namespace("shop")
    subject = {"kind": "ConfigMap", "name": "mine", "namespace": "default"}
    bare.create(
        objects.config_map("mine", "default"),
        objects.config_map("theirs", place),
        objects.manifest("v1", "Secret", "key", "default", stringData={"key": VALUE}),
        objects.manifest("v1", "Event", "mine.1", "default", involvedObject=subject),
    )
    bare.grant("default")
    mine = Identity("bare", *CONFIG_MAP, "default", "mine")
    with open_live(kubeconfig=bare.kubeconfig("unprivileged")) as view:
        listing = view.find(CONFIG_MAP)
        assert (listing.presence, [o.identity for o in listing]) == (Presence.FORBIDDEN, [mine])
        assert view.get(mine._replace(name="none")).presence is Presence.ABSENT
        assert view.get(mine._replace(namespace=place)).presence is Presence.FORBIDDEN
        assert view.find(GroupKind("example.com", "Unserved")).presence is Presence.FOUND
        assert [event.identity.name for event in view.referrers(mine, EVENT)] == ["mine.1"]
        (secret,) = view.find(SECRET, namespace="default", name="key")
        assert secret.object["data"]["key"].startswith("secret-token:")
        assert any(span.access is Access.FORBIDDEN for span in view.coverage())
    with open_live(kubeconfig=bare.kubeconfig("recorder")) as view:
        assert view.clusters()[0].uid == bare.value("namespace/kube-system", "metadata.uid")
        assert [o.identity.namespace for o in view.find(CONFIG_MAP, name="theirs")] == [place]


def test_a_kubeconfig_that_impersonates_is_obeyed(bare, tmp_path):
    config = tmp_path / "config"
    config.write_text(
        bare.kubeconfig().read_text().replace("token:", "as: unprivileged\n    token:")
    )
    with open_live(kubeconfig=config) as view:
        assert view.find(CONFIG_MAP).presence is Presence.FORBIDDEN
