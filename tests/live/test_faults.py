"""The cluster and the network fail. Every write is recorded exactly once, or lies in a gap."""

import json
import secrets
import sys

import pytest
import yaml

from forensics.evidence.observations import Access, EventType
from forensics.kube.times import now
from forensics.sources.cluster.connection import PAGE_SIZE
from tests.lab import Cluster, objects
from tests.lab.injector import FaultInjector
from tests.lab.workload import Scene, coverage, gaps, names, versions
from tests.support.cli import forensics_json

pytestmark = pytest.mark.live
MAPS = "/configmaps?watch"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("faults")) as cluster:
        yield cluster


@pytest.fixture
def scene(cluster, tmp_path):
    return Scene(cluster, tmp_path)


@pytest.fixture
def injector(cluster):
    with FaultInjector(cluster) as injector:
        yield injector


@pytest.fixture
def injected(scene, injector):
    """A recorder that is watching through the fault injector, and has stored a first write."""
    with scene.record("--kubeconfig", injector.kubeconfig(scene.folder)) as recorder:
        scene.stored(scene.write())
        yield recorder


def fates(scene, name, kind="ConfigMap"):
    return [version.type for version in versions(scene.path, kind, name)]


def test_the_api_server_is_killed_and_restarted(scene, cluster):
    with scene.record():
        for _ in range(2):
            scene.write(20)
            cluster.restart()
        scene.stored(scene.write(20))
    scene.missed()


def test_what_happened_while_the_server_was_out_of_reach_lies_in_a_gap(
    scene, cluster, injector, injected
):
    for name in ("deleted", "replaced"):
        cluster.create(objects.config_map(name, scene.namespace))
    scene.stored(scene.write())
    injector.fail(503)
    injector.cut()
    scene.write(5)
    for name in ("deleted", "replaced"):
        cluster.api.request("DELETE", cluster.path(f"configmap/{name}", scene.namespace))
    cluster.create(objects.config_map("replaced", scene.namespace))
    cluster.restart()  # It forgets the recent changes, so the 410 is the server's own.
    injector.mend()
    injected.wait_for("A gap in")
    scene.stored(scene.write())
    injected.stop()
    assert scene.missed() >= 6
    assert fates(scene, "deleted") == [EventType.ADDED, EventType.VANISHED]
    assert fates(scene, "replaced") == [EventType.ADDED, EventType.VANISHED, EventType.ADDED]


def test_the_api_server_is_frozen_and_thawed(scene, cluster):
    with scene.record() as recorder:
        scene.stored(scene.write())
        cluster.freeze()
        try:
            recorder.wait_for("Now unreachable")
        finally:
            cluster.thaw()
        scene.stored(scene.write())
    assert scene.missed() == 0
    assert not gaps(scene.path)


def test_cut_connections_lose_nothing(scene, cluster, injector, injected):
    with scene.writing():
        for _ in range(4):
            cluster.until(lambda: injector.watching(MAPS), "a watch")
            injector.cut(MAPS)
    scene.stored(scene.write())
    injected.stop()
    assert (scene.missed(), gaps(scene.path)) == (0, [])


def test_a_stalled_connection_is_replaced(scene, injector):
    patient = "from forensics.sources.cluster.stream import PATIENCE as p; p.watch, p.grace = 4, 1"
    with scene.record("--kubeconfig", injector.kubeconfig(scene.folder), startup=patient):
        scene.cluster.until(lambda: injector.watching(MAPS), "a watch")
        injector.stall(MAPS)
        scene.stored(scene.write())
    assert (scene.missed(), gaps(scene.path)) == (0, [])


@pytest.mark.parametrize("reachable", [True, False])
def test_stopping_during_a_stall_catches_up_or_states_a_gap(scene, injector, reachable):
    with scene.record("--kubeconfig", injector.kubeconfig(scene.folder), startup=""):
        scene.cluster.until(lambda: injector.watching(MAPS), "a watch")
        injector.stall(MAPS)
        if not reachable:
            injector.fail(503, MAPS)
        scene.write(3)
    assert scene.missed() == (0 if reachable else 3)


@pytest.mark.parametrize("as_event", [False, True], ids=["status", "event"])
def test_410_starts_a_new_list_and_a_gap(scene, injector, injected, as_event):
    injector.fail(503, "/configmaps")
    injector.cut(MAPS)
    last = scene.write(4)
    injector.fail(410, MAPS, times=1, as_event=as_event)
    del injector.faults[0]
    scene.stored(last)
    scene.stored(scene.write())
    injected.stop()
    assert scene.missed() == 3
    (gap,) = gaps(scene.path)
    assert (gap.kind.kind, gap.namespace) == ("ConfigMap", scene.namespace)
    assert "410" in gap.reason


@pytest.mark.parametrize(("code", "as_event"), [(429, False), (504, False), (504, True)])
def test_throttling_and_timeouts_lose_nothing(scene, injector, injected, code, as_event):
    fault = injector.fail(code, MAPS, times=2, as_event=as_event)
    injector.cut(MAPS)
    scene.stored(scene.write())
    injected.stop()
    assert (fault.served, scene.missed(), gaps(scene.path)) == (2, 0, [])


def test_an_expired_continue_token_restarts_the_list(scene, cluster, injector):
    wanted = {f"map-{number}" for number in range(PAGE_SIZE + 20)}
    cluster.create(*(objects.config_map(name, scene.namespace) for name in wanted))
    fault = injector.fail(410, "continue=", times=1)
    with scene.record("--kubeconfig", injector.kubeconfig(scene.folder)):
        assert names(scene.path, "ConfigMap") == {"counter", *wanted}
    assert (fault.served, scene.missed()) == (1, 0)


def test_a_crd_is_deleted_and_installed_again(scene, cluster):
    definition = objects.definition("example.com/v1", "Widget")

    def widget(name):
        cluster.create(objects.manifest("example.com/v1", "Widget", name, scene.namespace))
        patched = cluster.merge(f"widget/{name}", {"spec": {"size": 2}}, scene.namespace)
        scene.stored(patched["metadata"]["resourceVersion"], "Widget")

    cluster.define(definition)
    with scene.record("--include", "widget"):
        widget("first")
        cluster.kubectl("delete", "crd", "widgets.example.com")
        cluster.until(
            lambda: Access.NOT_SERVED in {span.access for span in coverage(scene.path, "Widget")},
            "the kind to be missed",
        )
        cluster.define(definition)
        widget("second")
    scene.missed("Widget", "example.com")
    assert fates(scene, "first", "Widget")[-1] is EventType.DELETED
    assert [gap for gap in gaps(scene.path) if gap.kind.kind == "Widget"]


@pytest.mark.parametrize("source", ["tokenFile", "exec"])
def test_a_token_stops_working_and_is_rotated(scene, cluster, source):
    token = scene.folder / "token"
    token.write_text(cluster.tokens["recorder"])
    plugin = (
        "import json, sys; print(json.dumps({'apiVersion': 'client.authentication.k8s.io/v1', "
        "'kind': 'ExecCredential', 'status': {'token': open(sys.argv[1]).read()}}))"
    )
    command = {"command": sys.executable, "args": ["-I", "-c", plugin, str(token)]}
    sources = {"tokenFile": str(token)}
    sources["exec"] = {"apiVersion": "client.authentication.k8s.io/v1", **command}
    config = yaml.safe_load(cluster.kubeconfig("recorder").read_text())
    config["users"][0]["user"] = {source: sources[source]}
    (scene.folder / "config").write_text(json.dumps(config))
    with scene.record("--kubeconfig", scene.folder / "config") as recorder:
        scene.stored(scene.write())
        old, new = cluster.tokens["recorder"], secrets.token_hex(16)
        for file in (cluster.folder / "tokens.csv", cluster.kubeconfig("recorder")):
            file.write_text(file.read_text().replace(old, new))
        cluster.tokens["recorder"] = new
        cluster.restart()
        scene.write()
        recorder.wait_for("Now unreachable")
        token.write_text(new)
        scene.stored(scene.write())
    scene.missed()
    assert old not in recorder.output and new not in recorder.output


def test_rights_are_withdrawn_and_given_back(scene, cluster):
    role, binding = objects.read_rights("unprivileged", scene.namespace, ["*"], ["*"])
    cluster.create(role, binding)
    with scene.record(user="unprivileged") as recorder:
        scene.stored(scene.write())
        cluster.kubectl("delete", "rolebinding", "--all", "-n", scene.namespace)
        cluster.until(
            lambda: any(
                (span.access, span.namespace) == (Access.FORBIDDEN, scene.namespace)
                for span in coverage(scene.path, "ConfigMap")
            ),
            "the hole to be stated",
        )
        last = scene.write(4)
        cluster.create(binding)
        scene.stored(last)
        scene.stored(scene.write())
    assert scene.missed() == 3
    assert "Now forbidden" in recorder.stderr


def test_leaving_a_selector_is_no_deletion(scene, cluster):
    def label(value):
        patch = {"metadata": {"labels": {"tier": value}}}
        return cluster.merge("configmap/counter", patch, scene.namespace)["metadata"]

    label("web")
    with scene.record("-l", "tier=web"):
        scene.stored(label("db")["resourceVersion"])
        scene.stored(label("web")["resourceVersion"])
        cluster.kubectl("delete", "configmap/counter", "-n", scene.namespace)
    assert fates(scene, "counter") == [
        *(EventType.ADDED, EventType.LEFT),
        *(EventType.ADDED, EventType.DELETED),
    ]
    assert forensics_json("explain", scene.path)["reverts"] == []


def test_leaving_a_selector_between_runs_is_no_deletion(scene, cluster):
    cluster.create(objects.config_map("other", scene.namespace))
    cluster.kubectl("label", "configmap", "--all", "tier=web", "-n", scene.namespace)
    with scene.record("-l", "tier=web"):
        pass
    cluster.kubectl("label", "configmap/counter", "tier-", "-n", scene.namespace)
    cluster.kubectl("delete", "configmap/other", "-n", scene.namespace)
    with scene.record("-l", "tier=web"):
        pass
    assert fates(scene, "counter") == [EventType.ADDED, EventType.LEFT]
    assert fates(scene, "other") == [EventType.ADDED, EventType.VANISHED]


def test_what_a_gap_hides_is_not_claimed(scene, cluster):
    def scale(name, replicas, manager):
        patch = json.dumps({"spec": {"replicas": replicas}})
        flags = ["-n", scene.namespace, "--field-manager", manager, "-p", patch]
        cluster.kubectl("patch", f"deployment/{name}", *flags)

    cluster.create(*(objects.deployment(name, scene.namespace) for name in ("seen", "unseen")))
    with scene.record():
        scale("seen", 5, "kubectl-patch")
    between = now()
    scale("seen", 1, "deploy-script")
    scale("unseen", 5, "kubectl-patch")
    scale("unseen", 1, "deploy-script")
    with scene.record():
        pass
    assert any(gap.kind is None and gap.start < between < gap.end for gap in gaps(scene.path))
    found = forensics_json("explain", scene.path)
    (revert,) = found["reverts"]
    assert revert["object"]["name"] == "seen"
    assert revert["confidence"] != "proven"
    assert [lead["object"]["name"] for lead in found["leads"]] == ["unseen"]
