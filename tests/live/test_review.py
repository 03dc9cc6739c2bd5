"""`review` is held against what a real Argo CD sync then does."""

import copy
import json

import pytest
import yaml

from forensics.kube.diff import diff
from forensics.kube.paths import format_path, overlap, parse_path
from tests.lab import dig, eventually, objects
from tests.lab.objects import config_map, deployment
from tests.support.cli import ROOT, forensics, forensics_json

pytestmark = pytest.mark.live

KINDS = ["Deployment", "StatefulSet", "CronJob", "Service", "ServiceAccount", "ConfigMap", "Secret"]
KINDS += ["NetworkPolicy", "RoleBinding", "ClusterRole", "Namespace"]
KINDS += ["CustomResourceDefinition", "Application"]
BOOKKEEPING = ("last-applied-configuration", "deployment.kubernetes.io/revision")


class Release:
    """An Application that is synced by hand."""

    def __init__(self, lab, folder, name, manifests, options=(), **spec):
        self.lab, self.name, self.record = lab, name, folder / "review.json"
        self.home = lab.namespace(name)
        self.repo = lab.repo(name, {"app/all.yaml": manifests})
        lab.create(objects.application(name, self.repo, "app", name, None, options, **spec))
        assert self.sync() == "Succeeded"

    def sync(self):
        target, revision = f"application/{self.name}", self.repo.head()
        self.lab.refresh(self.name)
        options = self.lab.value(target, "spec.syncPolicy.syncOptions") or []
        request = {"sync": {"revision": revision, "prune": True, "syncOptions": options}}
        self.lab.merge(target, {"operation": request, "status": {"operationState": None}})
        self.lab.until(lambda: "operation" not in self.lab.get(target), "the sync to end")
        self.lab.refresh(self.name)
        return self.lab.value(target, "status.operationState.phase")

    def review(self, manifests, *flags):
        revision = self.repo.commit({"app/all.yaml": manifests})
        args = ["review", self.name, "-f", "-", "--revision", revision, *flags]
        options = {"stdin": yaml.safe_dump_all(manifests), "env": self.lab.env()}
        print(forensics(*args, **options).stdout)
        forensics(*args, "-o", "json", "--out", self.record, **options)
        return json.loads(self.record.read_text())

    def check(self):
        print(forensics("review", "--check", self.record, env=self.lab.env()).stdout)
        done = forensics("review", "--check", self.record, "-o", "json", env=self.lab.env())
        return json.loads(done.stdout)

    def snapshot(self):
        return {
            (kind, dig(obj, "metadata.namespace"), dig(obj, "metadata.name")): obj
            for kind in KINDS
            for obj in self.lab.list(kind)
            if dig(obj, "metadata.name") not in (self.name, "default", "kube-root-ca.crt")
            # An earlier test's namespaces may still be emptying.
            and home_of(obj).startswith((self.name, "argocd"))
        }

    def sync_as(self, record):
        """Syncs, and holds the record against the objects before and after."""
        before = self.snapshot()
        assert self.sync() == "Succeeded"
        after = self.snapshot()
        assert after.keys() - before.keys() == keys(record["additions"])
        assert before.keys() - after.keys() == keys(
            r for r in record["removals"] if r["wouldDelete"]
        )
        changed = {key: fields(before[key], after[key]) for key in before.keys() & after.keys()}
        planned = {key_of(item): item["changes"] for item in record["modifications"]}
        assert {key for key, paths in changed.items() if paths} == planned.keys()
        for key, changes in planned.items():
            paths = [parse_path(change["field"]) for change in changes]
            assert unmatched(changed[key], paths) == unmatched(paths, changed[key]) == []


def home_of(obj):
    is_namespace = "phase" in obj.get("status", {}) and "namespace" not in obj["metadata"]
    return dig(obj, "metadata.name" if is_namespace else "metadata.namespace") or "argocd"


def key_of(item):
    return item["kind"], item["namespace"], item["name"]


def keys(items):
    return set(map(key_of, items))


def fields(old, new):
    paths = [change.path for change in diff(old, new, status=False)]
    return [path for path in paths if not str(path[-1]).endswith(BOOKKEEPING)]


def unmatched(paths, others):
    return [format_path(p) for p in paths if not any(overlap(p, other) for other in others)]


def annotated(manifest, **annotations):
    marks = {f"argocd.argoproj.io/{k.replace('_', '-')}": v for k, v in annotations.items()}
    return manifest | {"metadata": manifest["metadata"] | {"annotations": marks}}


def warned(record):
    return {(w["kind"], w["object"]["name"], w["field"]) for w in record["warnings"]}


@pytest.mark.parametrize("name", ["client-side", "server-side", "by-label"])
def test_the_three_sets_equal_what_a_sync_with_pruning_does(lab, tmp_path, name):
    options = ["ServerSideApply=true"] if name == "server-side" else []
    if name == "by-label":
        lab.configure({"application.resourceTrackingMethod": "label"})
    elsewhere = lab.namespace(f"{name}-new")
    chart = list(yaml.safe_load_all((ROOT / "tests/checks/workloads.yaml").read_text()))
    role = objects.manifest("rbac.authorization.k8s.io/v1", "ClusterRole", f"{name}-reader")
    kept = annotated(config_map("kept", a="1"), sync_options="Prune=false")
    old = [
        config_map("moves", a="1"),
        config_map("old-name", b="2"),
        deployment("gone"),
        role,
        kept,
    ]
    release = Release(lab, tmp_path, name, [*chart, *old], options)
    lab.create(config_map("adopted", name, a="1"), config_map("bystander", name, a="1"))
    lab.kubectl("set", "env", "-n", name, "deployment/web", "MODE=hotfix", "DEBUG=1")

    chart = copy.deepcopy(chart)
    web, settings, secret = (
        next(m for m in chart if m["kind"] == kind)
        for kind in ("Deployment", "ConfigMap", "Secret")
    )
    container = web["spec"]["template"]["spec"]["containers"][0]
    container["image"] = "registry.example.com/web:2.0"
    container["env"] = [variable for variable in container["env"] if variable["name"] != "NODE"]
    del container["readinessProbe"], container["resources"]["limits"]["memory"]
    del settings["data"]["blank"]
    secret["stringData"]["password"] = "battery-staple"
    new = [config_map("moves", elsewhere, a="1"), config_map("new-name", b="2")]
    record = release.review(
        [*chart, *new, config_map("adopted", a="1")], "--approve-removal", "cm/moves"
    )

    assert "battery-staple" not in release.record.read_text()
    assert {(m["kind"], m["removed"]["name"], m["added"]["name"]) for m in record["moves"]} == {
        ("namespace-move", "moves", "moves"),
        ("rename", "old-name", "new-name"),
    }
    removals = {removal["name"]: removal for removal in record["removals"]}
    assert [name for name, r in removals.items() if r["decision"] == "approved"] == ["moves"]
    assert record["removal_decision"] == "not-approved"
    assert {ref["kind"] for ref in removals["gone"]["collected"]} == {"ReplicaSet", "Pod"}
    (hotfix,) = (warning for warning in record["warnings"] if warning["kind"] == "hotfix")
    assert hotfix["field"].endswith("env[name=MODE].value")
    assert [writer["manager"] for writer in hotfix["writers"]] == ["kubectl-set"]
    assert release.check()["moved"] is False

    release.sync_as(record)
    check = release.check()
    assert {
        i["object"]["name"]: i["outcome"] for i in check["items"] if i["outcome"] != "applied"
    } == {"kept": "untouched"}
    unapproved = {"old-name", "gone", f"{name}-reader"}
    assert {departure["object"]["name"] for departure in check["departures"]} == unapproved


def test_replace_ignore_rules_custom_resources_and_order(lab, tmp_path):
    def child(**spec):
        app = objects.application("child", empty, "app", "default", None, **spec)
        return annotated(app, note="child")

    empty = lab.repo("empty", {"app/README": "nothing"})
    replaced = annotated(config_map("replaced", a="1"), sync_options="Replace=true")
    definition = objects.definition("example.com/v1", "Gadget")
    info = [{"name": "a", "value": "1"}, {"name": "b", "value": "2"}]
    release = Release(
        lab,
        tmp_path,
        "modes",
        [
            replaced,
            definition,
            child(info=info),
            deployment("scaled"),
            deployment(env={"A": "1", "B": "2"}),
        ],
        ["RespectIgnoreDifferences=true"],
        ignoreDifferences=[
            {"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}
        ],
    )
    lab.patch("configmap/replaced", {"data": {"by-hand": "1"}}, "modes")
    lab.kubectl("scale", "-n", "modes", "deployment/scaled", "--replicas=0")
    record = release.review(
        [replaced, child(info=info[:1]), deployment("scaled"), deployment(env={"B": "2", "A": "1"})]
    )
    assert warned(record) >= {("replace", "replaced", None), ("hotfix", "replaced", "data.by-hand")}
    release.sync_as(record)


def test_a_new_destination_moves_everything_and_a_recording_agrees(lab, tmp_path):
    secret = objects.manifest("v1", "Secret", "db", stringData={"password": "correct-horse"})
    role = objects.manifest("rbac.authorization.k8s.io/v1", "ClusterRole", "moving-reader")
    hook = annotated(config_map("hook"), hook="PreSync", hook_delete_policy="HookSucceeded")
    staying = secret | {"metadata": {"name": "db", "namespace": "moving"}}
    manifests = [config_map("settings", a="1"), staying, role, hook]
    release = Release(lab, tmp_path, "moving", manifests, ["CreateNamespace=true"])
    lab.merge("application/moving", {"spec": {"destination": {"namespace": "moving-on"}}})

    def recorded():
        check = forensics_json("review", "--check", release.record, "--from", tmp_path / "all.rec")
        return {item["outcome"] for item in check["items"]}

    with lab.record(tmp_path / "all.rec", "-A"):
        record = release.review(manifests, "--approve-removal", "cm/settings")
        assert warned(record) == {("hook", "hook", None)}
        release.sync_as(record)
        eventually(lambda: recorded() == {"applied"}, lambda: f"the recording: {recorded()}")
    check = release.check()
    assert {item["outcome"] for item in check["items"]} == {"applied"}
    assert check["departures"] == []


def test_check_reports_a_partly_failed_sync(lab, tmp_path):
    def later(manifest):
        return annotated(manifest, sync_wave="1")

    # A wave waits for the one before to be healthy, which in the lab means wanting no Pods.
    first = [deployment(replicas=0), config_map("early", a="1"), later(config_map("late", a="1"))]
    release = Release(
        lab, tmp_path, "partly", [*first, config_map("old"), later(config_map("last"))]
    )
    web = deployment(replicas=0)
    web["spec"]["selector"]["matchLabels"]["tier"] = "front"
    web["spec"]["template"]["metadata"]["labels"]["tier"] = "front"
    second = [web, config_map("early", a="2"), later(config_map("late", a="2"))]
    record = release.review([*second, config_map("new", b="1"), later(config_map("newer", c="1"))])
    assert ("immutable-field", "web", "spec.selector.matchLabels.tier") in warned(record)

    before = release.snapshot()
    assert release.sync() == "Failed"
    after, check = release.snapshot(), release.check()
    outcomes = {item["object"]["name"]: item["outcome"] for item in check["items"]}
    touched = {
        key[2]
        for key in before.keys() | after.keys()
        if key not in before or key not in after or fields(before[key], after[key])
    }
    assert {name for name, outcome in outcomes.items() if outcome == "applied"} == touched
    assert touched >= {"early", "new"}
    assert (outcomes["web"], outcomes["late"], outcomes["newer"]) == (
        "failed",
        "untouched",
        "untouched",
    )
    assert check["sync"]["phase"] == "Failed"
    forensics("review", "--check", release.record, "--fail-on", "failed", env=lab.env(), status=1)
