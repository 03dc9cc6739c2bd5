"""The cluster and the network fail. Every write is recorded exactly once, or lies in a gap."""

import json
import secrets
import sys
from contextlib import contextmanager

import pytest
import yaml

from forensics.api.evidence import open_recording
from forensics.evidence.observations import Access, EventType
from forensics.kube.times import now
from forensics.sources.cluster.connection import PAGE_SIZE
from tests.lab import Cluster, eventually, objects
from tests.lab.injector import FaultInjector
from tests.lab.workload import Workload, coverage, gaps, names
from tests.support.cli import forensics_json

pytestmark = pytest.mark.live
MAPS = "/configmaps?watch"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("faults")) as cluster:
        yield cluster


@pytest.fixture
def workload(cluster, tmp_path):
    return Workload(cluster, tmp_path)


@pytest.fixture
def injector(cluster):
    with FaultInjector(cluster) as injector:
        yield injector


@pytest.fixture
def injected(workload, injector):
    """A recorder that is watching through the fault injector, and has stored a first write."""
    with workload.record("--kubeconfig", injector.kubeconfig(workload.folder)) as recorder:
        workload.stored(workload.write())
        yield recorder


@contextmanager
def losing_the_watch(injector, as_event=False):
    """The 410 is the injector's: the server itself still has what is written meanwhile."""
    injector.fail(503, "/configmaps")
    injector.cut(MAPS)
    yield
    injector.fail(410, MAPS, times=1, as_event=as_event)
    del injector.faults[0]


def fates(workload, name, kind="ConfigMap"):
    with open_recording(workload.path) as view:
        found = (i for i in view.identities(name=name) if i.kind == kind)
        return [version.type for identity in found for version in view.history(identity)]


def test_the_api_server_is_killed_and_restarted(workload, cluster):
    with workload.record():
        for _ in range(2):
            workload.write(20)
            cluster.restart()
        workload.stored(workload.write(20))
    workload.missed()


def test_what_happened_while_the_server_was_out_of_reach_is_recalled_and_stays_a_gap(
    workload, cluster, injector, injected
):
    for name in ("deleted", "replaced"):
        cluster.create(objects.config_map(name, workload.namespace))
    workload.stored(workload.write())
    injector.fail(503)
    injector.cut()
    workload.write(5)
    for name in ("deleted", "replaced"):
        cluster.api.request("DELETE", cluster.path(f"configmap/{name}", workload.namespace))
    cluster.create(objects.config_map("replaced", workload.namespace))
    cluster.restart()  # It forgets the recent changes, so the 410 is the server's own.
    injector.mend()
    injected.wait_for("A gap in")
    workload.stored(workload.write())
    injected.stop()
    # The new watch cache is empty, but etcd still has the replaced versions.
    assert workload.missed() == 0
    assert fates(workload, "deleted") == [EventType.ADDED, EventType.DELETED]
    assert fates(workload, "replaced") == [EventType.ADDED, EventType.DELETED, EventType.ADDED]
    assert "ConfigMap" in {gap.kind.kind for gap in gaps(workload.path)}


def test_the_api_server_is_frozen_and_thawed(workload, cluster):
    with workload.record() as recorder:
        workload.stored(workload.write())
        cluster.freeze()
        try:
            recorder.wait_for("Now unreachable")
        finally:
            cluster.thaw()
        workload.stored(workload.write())
    assert workload.missed() == 0
    assert not gaps(workload.path)


def test_cut_connections_lose_nothing(workload, cluster, injector, injected):
    with workload.writing():
        for _ in range(4):
            eventually(lambda: injector.watching(MAPS), "a watch")
            injector.cut(MAPS)
    workload.stored(workload.write())
    injected.stop()
    assert (workload.missed(), gaps(workload.path)) == (0, [])


def test_a_stalled_connection_is_replaced(workload, injector):
    patient = "from forensics.sources.cluster.stream import PATIENCE as p; p.watch, p.grace = 4, 1"
    with workload.record("--kubeconfig", injector.kubeconfig(workload.folder), startup=patient):
        eventually(lambda: injector.watching(MAPS), "a watch")
        injector.stall(MAPS)
        workload.stored(workload.write())
    assert (workload.missed(), gaps(workload.path)) == (0, [])


@pytest.mark.parametrize("reachable", [True, False])
def test_stopping_during_a_stall_catches_up_or_states_a_gap(workload, injector, reachable):
    with workload.record("--kubeconfig", injector.kubeconfig(workload.folder), startup=""):
        eventually(lambda: injector.watching(MAPS), "a watch")
        injector.stall(MAPS)
        if not reachable:
            injector.fail(503, MAPS)
        workload.write(3)
    assert workload.missed() == (0 if reachable else 3)


@pytest.mark.parametrize("as_event", [False, True], ids=["status", "event"])
def test_410_starts_a_new_list_and_a_gap(workload, injector, as_event):
    with workload.record("--kubeconfig", injector.kubeconfig(workload.folder), look_back=False):
        workload.stored(workload.write())
        with losing_the_watch(injector, as_event):
            last = workload.write(4)
        workload.stored(last)
        workload.stored(workload.write())
    assert workload.missed() == 3
    (gap,) = gaps(workload.path)
    assert (gap.kind.kind, gap.namespace) == ("ConfigMap", workload.namespace)
    assert "410" in gap.reason


def test_a_gap_is_filled_in_and_its_revert_is_announced(workload, cluster, injector):
    where = "-n", workload.namespace, "configmap/counter"

    def edit_and_revert():
        for manager, value in (("kubectl-patch", "edited"), ("deploy-script", "0")):
            patch = json.dumps({"data": {"value": value}})
            cluster.kubectl("patch", *where, "--field-manager", manager, "-p", patch)
        return cluster.value(where[2], "metadata.resourceVersion", workload.namespace)

    before = edit_and_revert()
    flags = "--kubeconfig", injector.kubeconfig(workload.folder), "-o", "jsonl"
    with workload.record(*flags) as recorder:
        recorder.wait_for("from before the start")
        with losing_the_watch(injector):
            during = edit_and_revert()
        recorder.wait_for(f'"resourceVersion":"{during}"')
    assert (workload.missed(), gaps(workload.path)) == (0, [])
    alerted = [json.loads(line)["finding"]["revert"] for line in recorder.stdout.splitlines()]
    assert before not in [write["resourceVersion"] for write in alerted]
    assert f" {len(alerted)} revert" in recorder.stderr
    found = forensics_json("explain", workload.path)["reverts"]
    assert {before, during} <= {each["revert"]["resourceVersion"] for each in found}


@pytest.mark.parametrize(("code", "as_event"), [(429, False), (504, False), (504, True)])
def test_throttling_and_timeouts_lose_nothing(workload, injector, injected, code, as_event):
    fault = injector.fail(code, MAPS, times=2, as_event=as_event)
    injector.cut(MAPS)
    workload.write()  # It may still get through before the cut.
    eventually(lambda: fault.served == 2, "both faults to be served", 60)
    workload.stored(workload.write())
    injected.stop()
    assert (workload.missed(), gaps(workload.path)) == (0, [])


def test_an_expired_continue_token_restarts_the_list(workload, cluster, injector):
    wanted = {f"map-{number}" for number in range(PAGE_SIZE + 20)}
    cluster.create(*(objects.config_map(name, workload.namespace) for name in wanted))
    fault = injector.fail(410, "continue=", times=1)
    with workload.record("--kubeconfig", injector.kubeconfig(workload.folder)):
        assert names(workload.path, "ConfigMap") == {"counter", *wanted}
    assert (fault.served, workload.missed()) == (1, 0)


def test_a_crd_is_deleted_and_installed_again(workload, cluster):
    definition = objects.definition("example.com/v1", "Widget")

    def widget(name):
        cluster.create(objects.manifest("example.com/v1", "Widget", name, workload.namespace))
        patched = cluster.merge(f"widget/{name}", {"spec": {"size": 2}}, workload.namespace)
        workload.stored(patched["metadata"]["resourceVersion"], "Widget")

    cluster.define(definition)
    with workload.record("--include", "widget"):
        widget("first")
        cluster.kubectl("delete", "crd", "widgets.example.com")
        eventually(
            lambda: Access.NOT_SERVED in {s.access for s in coverage(workload.path, "Widget")},
            "the kind to be missed",
        )
        cluster.define(definition)
        widget("second")
    workload.missed("Widget", "example.com")
    assert fates(workload, "first", "Widget")[-1] is EventType.DELETED
    assert [gap for gap in gaps(workload.path) if gap.kind.kind == "Widget"]


@pytest.mark.parametrize("source", ["tokenFile", "exec"])
def test_a_token_stops_working_and_is_rotated(workload, cluster, source):
    token = workload.folder / "token"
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
    (workload.folder / "config").write_text(json.dumps(config))
    with workload.record("--kubeconfig", workload.folder / "config") as recorder:
        workload.stored(workload.write())
        old, new = cluster.tokens["recorder"], secrets.token_hex(16)
        for file in (cluster.folder / "tokens.csv", cluster.kubeconfig("recorder")):
            file.write_text(file.read_text().replace(old, new))
        cluster.tokens["recorder"] = new
        cluster.restart()
        workload.write()
        recorder.wait_for("Now unreachable")
        token.write_text(new)
        workload.stored(workload.write())
    workload.missed()
    assert old not in recorder.output and new not in recorder.output


def test_rights_are_withdrawn_and_given_back(workload, cluster):
    role, binding = objects.read_rights("unprivileged", workload.namespace, ["*"], ["*"])
    cluster.create(role, binding)
    with workload.record(user="unprivileged") as recorder:
        workload.stored(workload.write())
        cluster.kubectl("delete", "rolebinding", "--all", "-n", workload.namespace)
        eventually(
            lambda: any(
                (span.access, span.namespace) == (Access.FORBIDDEN, workload.namespace)
                for span in coverage(workload.path, "ConfigMap")
            ),
            "the hole to be stated",
        )
        last = workload.write(4)
        cluster.create(binding)
        workload.stored(last)
        workload.stored(workload.write())
    assert workload.missed() == 0
    assert "Now forbidden" in recorder.stderr


def test_leaving_a_selector_is_no_deletion(workload, cluster):
    def label(value):
        patch = {"metadata": {"labels": {"tier": value}}}
        return cluster.merge("configmap/counter", patch, workload.namespace)["metadata"]

    label("web")
    with workload.record("-l", "tier=web"):
        workload.stored(label("db")["resourceVersion"])
        workload.stored(label("web")["resourceVersion"])
        cluster.kubectl("delete", "configmap/counter", "-n", workload.namespace)
    assert fates(workload, "counter") == [
        *(EventType.ADDED, EventType.MODIFIED, EventType.LEFT),
        *(EventType.ADDED, EventType.DELETED),
    ]
    assert forensics_json("explain", workload.path)["reverts"] == []


@pytest.mark.parametrize("look_back", [False, True])
def test_leaving_a_selector_between_runs_is_no_deletion(workload, cluster, look_back):
    cluster.create(objects.config_map("other", workload.namespace))
    cluster.kubectl("label", "configmap", "--all", "tier=web", "-n", workload.namespace)
    with workload.record("-l", "tier=web", look_back=look_back):
        pass
    cluster.kubectl("label", "configmap/counter", "tier-", "-n", workload.namespace)
    cluster.kubectl("delete", "configmap/other", "-n", workload.namespace)
    with workload.record("-l", "tier=web", look_back=look_back):
        pass
    begun = [EventType.ADDED, *[EventType.MODIFIED] * look_back]
    gone = EventType.DELETED if look_back else EventType.VANISHED
    assert fates(workload, "counter") == [*begun, EventType.LEFT]
    assert fates(workload, "other") == [*begun, gone]


def test_what_a_gap_hides_is_not_claimed(workload, cluster):
    def scale(name, replicas, manager):
        patch = json.dumps({"spec": {"replicas": replicas}})
        flags = ["-n", workload.namespace, "--field-manager", manager, "-p", patch]
        cluster.kubectl("patch", f"deployment/{name}", *flags)

    cluster.create(*(objects.deployment(name, workload.namespace) for name in ("seen", "unseen")))
    with workload.record():
        scale("seen", 5, "kubectl-patch")
    between = now()
    scale("seen", 1, "deploy-script")
    scale("unseen", 5, "kubectl-patch")
    scale("unseen", 1, "deploy-script")
    with workload.record(look_back=False):
        pass
    assert any(gap.kind is None and gap.start < between < gap.end for gap in gaps(workload.path))
    found = forensics_json("explain", workload.path)
    (revert,) = found["reverts"]
    assert revert["object"]["name"] == "seen"
    assert revert["confidence"] != "proven"
    assert [lead["object"]["name"] for lead in found["leads"]] == ["unseen"]

    with workload.record() as recorder:
        pass
    assert "Deployment/unseen" in recorder.stdout.partition("Before the start")[2]
    found = forensics_json("explain", workload.path)
    assert sorted(revert["object"]["name"] for revert in found["reverts"]) == ["seen", "unseen"]
    assert found["leads"] == []


def test_a_restart_fills_its_gap_in_every_kind_but_events(workload):
    for _ in range(3):
        with workload.record():
            workload.write()
        workload.write()
    with workload.record():
        pass
    assert workload.missed() == 0
    assert {gap.kind.kind for gap in gaps(workload.path)} == {"Event"}
