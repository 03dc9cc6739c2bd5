"""Two real API servers and one Argo CD."""

import base64
import json

import pytest

from forensics.api.cluster import open_live
from forensics.api.evidence import open_recording
from forensics.evidence.observations import Access
from forensics.evidence.view import Presence
from forensics.kube.identity import NAMESPACE
from tests.lab import eventually, objects
from tests.lab.workload import gaps, names, started_with, versions
from tests.support.cli import forensics_json

pytestmark = pytest.mark.live
BOTH = ["--context", "lab", "--context", "bare"]


def merged(*clusters):
    return {"KUBECONFIG": ":".join(str(cluster.kubeconfig("recorder")) for cluster in clusters)}


def register(hub, spoke):
    """Tells Argo CD about the spoke, under the name `edge`."""
    config = {
        "bearerToken": spoke.tokens["argocd-application-controller"],
        "tlsClientConfig": {"caData": base64.b64encode(spoke.authority.read_bytes()).decode()},
    }
    data = {"name": "edge", "server": spoke.server, "config": json.dumps(config)}
    secret = objects.manifest("v1", "Secret", "edge", "argocd", stringData=data)
    secret["metadata"]["labels"] = {"argocd.argoproj.io/secret-type": "cluster"}
    hub.create(secret)


@pytest.mark.parametrize(
    ("by", "flags"),
    [
        ("server", []),
        ("name", []),
        ("name", ["--exclude", "secrets", "--destination", "edge=bare"]),
    ],
    ids=["server", "cluster Secret", "by hand"],
)
def test_a_chain_crosses_from_the_spoke_to_the_hub(lab, bare, tmp_path, by, flags):
    register(lab, bare)
    account = objects.manifest("v1", "ServiceAccount", "web")
    repo = lab.repo("edge", {"web/web.yaml": [objects.deployment(replicas=2), account]})
    application = objects.application("edge-web", repo, "web", "default")
    address = {"server": bare.server, "name": "edge"}[by]
    application["spec"]["destination"] = {by: address, "namespace": "default"}
    lab.create(application)
    lab.synced("edge-web")
    path = tmp_path / "fleet.rec"
    with lab.record(path, *BOTH, *flags, env=merged(lab, bare)) as recorder:
        bare.patch("deployment/web", {"spec": {"replicas": 5}})
        recorder.wait_for("Application/edge-web")
    (revert,) = forensics_json("explain", path)["reverts"]
    assert (revert["object"]["cluster"], revert["mechanism"]) == ("bare", "self-heal")
    assert [(link["cluster"], link["name"]) for link in revert["chain"]] == [("lab", "edge-web")]
    assert {version.identity.cluster for version in versions(path, "ServiceAccount")} == {"bare"}
    config = lab.value("secret/edge", "data.config")
    assert config not in json.dumps([version.object for version in versions(path, "Secret")])


def test_an_unreachable_cluster_stops_no_other_and_is_joined_when_it_answers(lab, bare, tmp_path):
    path, env = tmp_path / "fleet.rec", merged(lab, bare) | started_with(tmp_path)

    def write(cluster, name):
        cluster.create(objects.config_map(name))
        eventually(lambda: name in names(path, "ConfigMap"), f"{name} to be recorded")

    bare.kill()
    with lab.record(path, *BOTH, env=env) as recorder:
        write(lab, "while-the-spoke-is-down")
        bare.restart()
        write(bare, "once-it-is-up")
        bare.freeze()
        write(lab, "while-it-is-frozen")
    assert "unreachable in bare" in recorder.stderr
    assert any(gap.cluster == "bare" and gap.kind is None for gap in gaps(path))
    assert not any(gap.cluster == "lab" for gap in gaps(path))
    with open_recording(path) as view:
        assert {c.name: bool(c.uid) for c in view.clusters()} == {"lab": True, "bare": True}


def test_a_live_view_of_a_fleet_states_the_cluster_that_it_lacks(lab, bare, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", merged(lab, bare)["KUBECONFIG"])
    with open_live(["lab", "bare"]) as view:
        found = view.find(NAMESPACE, name="default")
        assert [namespace.identity.cluster for namespace in found] == ["bare", "lab"]
    bare.kill()
    with open_live(["lab", "bare"]) as view:
        found = view.find(NAMESPACE, name="default")
        assert (found.presence, len(found.observations)) == (Presence.NOT_RECORDED, 1)
        assert ("bare", Access.UNREACHABLE) in {(c.cluster, c.access) for c in view.coverage()}
