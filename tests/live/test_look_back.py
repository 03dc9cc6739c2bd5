"""`why` explains what happened while nothing was recording."""

import shlex
import time
from collections import Counter

import pytest
import requests

from forensics.evidence.secrets import SecretTokens
from forensics.kube.identity import CONFIG_MAP
from forensics.sources.cluster.config import find_contexts
from forensics.sources.cluster.connection import Connection
from forensics.sources.cluster.look_back import LookBack
from tests.lab import Cluster, objects, scenes
from tests.lab.incidents.incident import named
from tests.lab.scenes import ENABLED, nested, undone
from tests.support.cli import forensics, forensics_json

pytestmark = pytest.mark.live

# The server remembers other tests too, so these have names of their own.
SETTING = ["cm/settings", "data.mode", "-n", "past-prod"]
ROOTED = ["Application/past-prod", "ApplicationSet/past", "Application/past-root"]
#: The watch cache grows rather than drop an event that is under 75 s old.
FRESH = 77


@pytest.fixture(scope="module", autouse=True)
def aging(tmp_path_factory):
    """A bare cluster with a revert and a deletion, which grow old while the other tests run."""
    with Cluster(tmp_path_factory.mktemp("aging")) as bare:
        bare.apply(*(objects.config_map(name, mode="normal") for name in ("gone", "busy")))
        edit_and_undo(bare, "settings")
        for number in range(20):
            bare.merge("cm/busy", nested("data.mode", f"early-{number}"))
        bare.kubectl("delete", "cm/gone")
        yield bare, time.monotonic()


def why(lab, *args, user="recorder"):
    return forensics_json("why", *args, env=lab.env(user))


def reverts(answer):
    return [
        (each["mechanism"], list(map(named, each["chain"])), each["confidence"])
        for each in answer["reverts"]
    ]


def limits(answer):
    return {horizon["name"]: horizon["limit"] for horizon in answer["scope"]["horizons"]}


def saved(lab, answer, folder, user="recorder"):
    """Runs the command that `why` printed. Returns the recording, and what was printed."""
    folder = folder / str(len(list(folder.iterdir())))
    folder.mkdir()
    done = forensics(*shlex.split(answer["save"])[1:], env=lab.env(user), cwd=folder)
    return folder / "now.rec", done


def edit_and_undo(bare, name):
    bare.apply(objects.config_map(name, mode="normal"))
    bare.patch(f"cm/{name}", nested("data.mode", "debug"))
    bare.merge(f"cm/{name}", nested("data.mode", "normal"))


def compact(bare):
    revision = bare.merge("cm/busy", nested("data.mode", str(time.time())))["metadata"]
    with requests.Session() as etcd:
        etcd.trust_env = False
        url = f"http://127.0.0.1:{bare.port + 1}/v3/kv/compaction"
        body = {"revision": revision["resourceVersion"], "physical": True}
        etcd.post(url, json=body).raise_for_status()


def assert_it_cannot_see_that_far(bare, name):
    answer = why(bare, f"cm/{name}")
    assert (answer["reverts"], limits(answer)) == ([], {name: "compaction"})
    text = forensics("why", f"cm/{name}", "-v", env=bare.env("recorder")).stdout
    assert "It cannot see further back" in " ".join(text.split())


def after_the_first_sync():
    time.sleep(2)  # Whole seconds cannot tell a self-heal from a sync that has only just ended.


def test_an_applicationset_and_self_heal_with_few_requests_and_any_rights(lab, tmp_path):
    scenes.three_loops(lab, "past")
    after_the_first_sync()
    undone(lab, "cm/settings", "data.mode", "debug", "past-prod")
    lab.synced("past-prod")
    undone(lab, "app/past-prod", ENABLED, False)

    answer = why(lab, "app/past-prod", ENABLED)
    assert reverts(answer) == [("applicationset", ROOTED[1:], "proven")]
    [found] = answer["reverts"]
    assert (found["edit"]["manager"], found["lastedSeconds"]) == ("kubectl-patch", None)
    assert found["edit"]["time"] == found["edit"]["bounds"]["latest"] <= found["revert"]["time"]
    assert answer["save"] == f"forensics record now.rec --once --context {lab.context} -n argocd"
    path, done = saved(lab, answer, tmp_path)
    assert "Application/past-prod" in done.stdout.partition("Before the start")[2]
    assert "0 reverts" in done.stderr
    assert reverts(forensics_json("why", "app/past-prod", "--from", path)) == reverts(answer)

    mark = lab.audit_mark()
    assert reverts(why(lab, *SETTING)) == [("self-heal", ROOTED, "proven")]
    sent = {e["auditID"]: e for e in lab.audit(mark) if e["user"]["username"] == "recorder"}
    verbs = Counter(e["verb"] for e in sent.values() if e["requestURI"] != "/version")
    assert set(verbs) == {"get", "list", "watch"}
    assert verbs["watch"] <= 8
    assert verbs.total() <= 40 + 16  # Up to 16 seek an earlier object of the name.
    text = forensics("why", *SETTING, env=lab.env("recorder")).stdout
    assert text.startswith("REVERTED")
    assert " later" not in text

    mark = lab.audit_mark()
    answer = why(lab, *SETTING, "--no-look-back")
    assert (answer["reverts"], answer["scope"]["horizons"], answer["save"]) == ([], [], None)
    assert not any(event["verb"] == "watch" for event in lab.audit(mark))

    lab.grant("past-prod")
    answer = why(lab, *SETTING, user="unprivileged")
    path, _ = saved(lab, answer, tmp_path, "unprivileged")
    assert reverts(forensics_json("explain", path)) == reverts(answer)
    [found] = answer["reverts"]
    assert (found["revert"]["manager"], found["confidence"]) == ("argocd-controller", "unknown")
    lab.grant("argocd")
    answer = why(lab, *SETTING, user="unprivileged")
    assert reverts(answer) == [("self-heal", ROOTED, "proven")]
    path, _ = saved(lab, answer, tmp_path, "unprivileged")
    assert reverts(forensics_json("explain", path, *SETTING)) == reverts(answer)


def test_the_log_and_the_graph(lab):
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "runner"}}
    files = scenes.web() | {"web/account.yaml": account}
    repo = scenes.standalone(lab, "told", files, automated=objects.SELF_HEAL | {"prune": True})
    after_the_first_sync()
    lab.kubectl("-n", "told", "scale", "deploy/web", "--replicas", "4")
    lab.wait("deploy/web", "spec.replicas", 1, "told")
    lab.synced("told")
    time.sleep(4)  # So that only the release can have caused the rollout.
    scenes.release(lab, repo, "told", scenes.web("web:1.1") | {"web/account.yaml": None}, "Release")
    lab.until(lambda: not lab.get("sa/runner", "told"), "the prune")

    for question in (["--app", "told"], ["-n", "told"]):
        changes = forensics_json("log", *question, env=lab.env("recorder"))["changes"]
        edit, revert, release = (c for c in changes if c["field"] and c["object"]["name"] == "web")
        assert (edit["time"], edit["findings"][0]["role"]) == (None, "edit")
        assert (revert["mechanism"], release["revision"]) == ("self-heal", repo.head())
        [pruned] = (c for c in changes if c["mechanism"] == "prune")
        assert (pruned["object"]["name"], pruned["revision"]) == ("runner", repo.head())
    rollout = {c["object"]["kind"] for c in changes if c["follows"] == release["group"]}
    assert rollout == {"ReplicaSet"}
    assert not any(c["follows"] in (edit["group"], revert["group"]) for c in changes)

    drawn = forensics_json("graph", "app/told", "--incident", env=lab.env("recorder"))
    findings = {(edge["kind"], edge["mechanism"]) for edge in drawn["edges"] if edge["mechanism"]}
    assert findings == {("revert", "self-heal"), ("deletion", "prune")}


def test_an_autoscaler(lab, tmp_path):
    past = lab.namespace("scaled")
    lab.apply(objects.deployment(namespace=past, replicas=3), objects.autoscaler(namespace=past))
    least = lab.value("hpa/web", "spec.minReplicas", past)
    lab.wait("deploy/web", "spec.replicas", least, past)
    lab.kubectl("-n", past, "scale", "deploy/web", "--replicas", "1")
    lab.wait("deploy/web", "spec.replicas", least, past)
    answer = why(lab, "deploy/web", "spec.replicas", "-n", past)
    path, _ = saved(lab, answer, tmp_path)
    assert reverts(forensics_json("explain", path, "-n", past)) == reverts(answer)
    [found] = answer["reverts"]
    assert (found["mechanism"], found["edit"]["value"]["value"]) == ("autoscaler", 1)
    assert list(map(named, found["chain"])) == ["HorizontalPodAutoscaler/web"]


def test_a_deletion_that_was_undone_and_one_that_stood_and_a_prune(lab, tmp_path):
    extra = {"config/extra.yaml": objects.config_map("extra", mode="on")}
    automated = objects.SELF_HEAL | {"prune": True}
    repo = scenes.standalone(lab, "lost", scenes.settings() | extra, automated=automated)
    after_the_first_sync()
    lab.kubectl("-n", "lost", "delete", "cm/settings")
    lab.wait("cm/settings", "data.mode", "normal", "lost")
    lab.synced("lost")
    answer = why(lab, "cm/settings", "-n", "lost")
    assert reverts(answer) == [("self-heal", ["Application/lost"], "inferred")]
    assert answer["reverts"][0]["field"] is None

    lab.apply(objects.config_map("scratch", "lost", mode="on"))
    lab.kubectl("-n", "lost", "delete", "cm/scratch")
    for where in (["-n", "lost"], []):
        answer = why(lab, "cm/scratch", "data.mode", *where)
        assert (answer["gone"], answer["object"]["namespace"]) == (True, "lost")
        assert answer["deletion"]["deleter"]["bounds"]
        assert answer["deletion"]["cause"] == "unknown"

    scenes.release(lab, repo, "lost", {"config/extra.yaml": None}, "Drop extra")
    pruned = why(lab, "cm/extra", "-n", "lost")["deletion"]
    assert (pruned["cause"], pruned["revision"]) == ("pruned", repo.head())

    lab.save(path := tmp_path / "app.rec", "--app", "lost")
    found = forensics_json("explain", path, "-n", "lost")
    assert [(named(x["object"]), x["cause"]) for x in found["deletions"]] == [
        ("ConfigMap/extra", "pruned")
    ]
    assert reverts(found) == [("self-heal", ["Application/lost"], "inferred")]


def test_it_sees_past_the_watch_cache_but_not_past_a_compaction(aging, tmp_path):
    bare, edited = aging
    expected = why(bare, "cm/settings")
    assert [each["edit"]["manager"] for each in expected["reverts"]] == ["kubectl-patch"]

    time.sleep(max(edited + FRESH - time.monotonic(), 0))
    for number in range(120):
        bare.merge("cm/busy", nested("data.mode", str(number)))
    mark = bare.audit_mark()
    assert why(bare, "cm/settings")["reverts"] == expected["reverts"]
    assert any("resourceVersionMatch=Exact" in event["requestURI"] for event in bare.audit(mark))
    assert why(bare, "cm/gone")["deletion"]
    found = forensics_json("explain", saved(bare, expected, tmp_path)[0], "cm/settings")
    assert [each["id"] for each in found["reverts"]] == [x["id"] for x in expected["reverts"]]
    path, _ = saved(bare, why(bare, "cm/gone"), tmp_path)
    assert forensics_json("why", "cm/gone", "--from", path)["deletion"]

    bare.restart()
    connection = Connection(find_contexts((), bare.kubeconfig("recorder"))[0])
    past = LookBack(connection, connection.served(CONFIG_MAP), SecretTokens()).of_kind("default")
    [history] = (found for each, found in past.histories.items() if each.name == "settings")
    assert [version.object["data"]["mode"] for version in history] == ["normal", "debug", "normal"]
    assert why(bare, "cm/settings")["reverts"] == expected["reverts"]

    compact(bare)
    assert_it_cannot_see_that_far(bare, "settings")
    text = forensics("explain", saved(bare, expected, tmp_path)[0], "cm/settings").stdout
    assert "REVERTED" not in text
    assert "Earlier writes may be missing" in " ".join(text.split())


def test_a_restart_loses_what_only_the_watch_cache_had(aging):
    bare, _ = aging
    edit_and_undo(bare, "cached")
    compact(bare)
    assert len(why(bare, "cm/cached")["reverts"]) == 1
    bare.restart()
    assert_it_cannot_see_that_far(bare, "cached")


def test_a_server_with_no_watch_cache_and_an_account_that_may_only_get(aging):
    bare, _ = aging
    bare.flags.append("--watch-cache=false")
    bare.restart()
    edit_and_undo(bare, "uncached")
    assert len(why(bare, "cm/uncached")["reverts"]) == 1

    role, binding = objects.read_rights("unprivileged", "default", ["configmaps"], [""])
    role["rules"][0]["verbs"] = ["get"]
    bare.create(role, binding)
    answer = why(bare, "cm/uncached", "data.mode", user="unprivileged")
    assert (answer["value"]["value"], answer["reverts"]) == ("normal", [])
    [note] = answer["scope"]["notes"]
    assert note.startswith("It cannot look back on ConfigMap: the API server answered 403")

    compact(bare)
    assert_it_cannot_see_that_far(bare, "uncached")
