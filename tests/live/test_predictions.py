"""Each prediction against what Argo CD then did. All rows are played at once, and each
Application heals at most once, so self-heal's backoff never comes into it.
"""

import json

import pytest

from forensics.api.evidence import Where
from forensics.api.predict import predict
from forensics.kube.paths import parse_path, put
from tests.lab import eventually
from tests.lab.objects import (
    application,
    application_set,
    config_map,
    deployment,
    manifest,
    project,
)
from tests.live.edits import CHILDREN, HOLDS, NEXT_SYNC, NOW, REMOVE, WORKLOADS

pytestmark = pytest.mark.live

SKIP = "argocd.argoproj.io/skip-reconcile"
DEADLINE = "spec.progressDeadlineSeconds"


def predicted(lab, target, namespace, edit, manager="kubectl-patch"):
    change = {"remove": True} if edit.value is REMOVE else {"to": edit.value}
    where = Where(kubeconfig=lab.kubeconfig("recorder"))
    change["field_manager"] = manager
    return predict(target, edit.field, namespace=namespace, where=where, **change)


def manifests(deadline):
    spec = {"env": {"LOG_LEVEL": "info"}, "minReadySeconds": 5, "progressDeadlineSeconds": deadline}
    files = {}
    for row in WORKLOADS:
        # A sync waits for its hooks to be healthy, and the lab runs no Pod.
        web = deployment(row.name, replicas=0 if row.annotations else 1, **spec)
        web["metadata"] |= {"annotations": row.annotations} if row.annotations else {}
        # A change to a hook alone starts no sync.
        beside = [config_map(row.name, deadline=str(deadline))] if row.annotations else []
        files[f"{row.name}/web.yaml"] = [web, *beside]
    return files


def window_projects(lab, row):
    own, windows = project(row.name), {"syncWindows": [row.window | {"applications": ["*"]}]}
    if not row.inherited:
        return [project(row.name, **windows)]
    own["metadata"]["labels"] = {"tier": row.name}
    selector = {"matchExpressions": [{"key": "tier", "operator": "In", "values": [row.name]}]}
    lab.configure(
        {"globalProjects": json.dumps([{"labelSelector": selector, "projectName": "all"}])}
    )
    return [project("all", **windows), own]


def set_windows(lab, *, on):
    """An invalid window blocks manual syncs too, so windows stand only while the edits are made."""
    for row in (row for row in WORKLOADS if row.window):
        for each in window_projects(lab, row):
            windows = each["spec"].get("syncWindows") if on else None
            # Argo CD keeps a project, merged with its global ones, until the project changes.
            spec = {"syncWindows": windows, "description": f"Windows: {on}"}
            lab.merge(f"appproject/{each['metadata']['name']}", {"spec": spec})


def make_edit(lab, row):
    if row.manager == "kubectl-client-side-apply":
        own = manifest("apps/v1", "Deployment", row.name, "table")
        lab.apply(put(own, parse_path(row.edit.field), row.edit.value))
        return lab.get(f"deploy/{row.name}", "table")
    kind = "json" if row.edit.operation else "merge"
    options = [
        "--type",
        kind,
        "--patch",
        json.dumps(row.edit.patch),
        "--field-manager",
        row.manager,
    ]
    return json.loads(
        lab.kubectl("-n", "table", "patch", f"deploy/{row.name}", *options, "-o", "json")
    )


def ask_for_sync(lab, name):
    operation = {"initiatedBy": {"username": "bob"}, "sync": {"revision": "main"}}
    options = lab.value(f"app/{name}", "spec.syncPolicy.syncOptions")
    operation["sync"]["syncOptions"] = options
    lab.merge(f"app/{name}", {"operation": operation})


def syncs_itself(row):
    return row.automated and row.automated.get("enabled") is not False


def settle(lab, names):
    """After a comparison, any sync that Argo CD decided on has been asked for. Waits for those."""
    lab.refresh(*names)
    for name in names:
        lab.wait(f"app/{name}", "operation", None)


def deploy(lab):
    repo = lab.repo("table", manifests(600))
    lab.namespace("table")
    lab.create(*(each for row in WORKLOADS if row.window for each in window_projects(lab, row)))
    set_windows(lab, on=False)
    for row in WORKLOADS:
        spec = {"ignoreDifferences": [row.rule]} if row.rule else {}
        spec |= {"project": row.name} if row.window else {}
        app = application(row.name, repo, row.name, "table", row.automated, row.options, **spec)
        lab.create(app)
        if not syncs_itself(row):
            ask_for_sync(lab, row.name)
    lab.synced(*(row.name for row in WORKLOADS))
    set_windows(lab, on=True)
    for row in (row for row in WORKLOADS if row.new_source):
        lab.merge(f"app/{row.name}", {"spec": {"source": row.new_source}})
    lab.refresh(*(row.name for row in WORKLOADS if row.window or row.new_source))
    return repo


def skip_reconcile(lab, value):
    for row in WORKLOADS:
        if row.skip_reconcile:
            lab.merge(f"app/{row.name}", {"metadata": {"annotations": {SKIP: value}}})


@pytest.fixture(scope="module")
def workloads(running_lab):
    """For each row, the prediction and the outcome."""
    lab = running_lab

    def standing():
        found = {each["metadata"]["name"]: each for each in lab.list("Deployment", "table")}
        return {row.name for row in WORKLOADS if row.edit.stands_in(found[row.name])}

    try:
        repo = deploy(lab)
        skip_reconcile(lab, "true")
        said = {
            row.name: predicted(lab, f"deploy/{row.name}", "table", row.edit, row.manager)
            for row in WORKLOADS
        }
        for row in reversed(WORKLOADS):
            assert row.edit.stands_in(make_edit(lab, row))
        # The first row was edited last. Once it is healed, Argo CD has seen every edit.
        eventually(lambda: WORKLOADS[0].name not in standing(), "the last edit to be healed")
        settle(lab, [row.name for row in WORKLOADS if not row.skip_reconcile])
        at_once = standing()

        repo.commit(manifests(900), "Change another field of every Deployment")
        set_windows(lab, on=False)
        skip_reconcile(lab, None)
        lab.refresh(*(row.name for row in WORKLOADS))
        for row in WORKLOADS:
            if not syncs_itself(row):
                ask_for_sync(lab, row.name)
        for row in WORKLOADS:
            lab.wait(f"deploy/{row.name}", DEADLINE, 900, "table")
        after_sync = standing()
    finally:
        lab.reset()
    return {
        name: (said[name], HOLDS if name in after_sync else NEXT_SYNC if name in at_once else NOW)
        for name in said
    }


@pytest.fixture(scope="module")
def children(running_lab):
    lab = running_lab
    try:
        repo = lab.repo("sets", {"empty/README": "Nothing to deploy.\n"})
        for row in CHILDREN:
            template = application("{{.name}}", repo, "empty", "default", **row.child)
            elements = [{"name": f"{row.name}-child"}]
            lab.create(application_set(row.name, template, elements, **row.parent))
        lab.synced(*(f"{row.name}-child" for row in CHILDREN))
        said = {
            row.name: predicted(lab, f"app/{row.name}-child", "argocd", row.edit)
            for row in CHILDREN
        }
        for row in CHILDREN:
            assert row.edit.stands_in(lab.patch(f"app/{row.name}-child", row.edit.patch))
        for _ in range(2):  # the first pass may have read its children before the edits arrived
            lab.refresh(*said, kind="applicationset")
        held = {
            row.name for row in CHILDREN if row.edit.stands_in(lab.get(f"app/{row.name}-child"))
        }
    finally:
        lab.reset()
    return {name: (said[name], HOLDS if name in held else NOW) for name in said}


def assert_right(prediction, outcome, by):
    assert prediction.verdict == outcome, prediction.reason
    assert (prediction.by and str(prediction.by)) == (None if outcome == HOLDS else by)


@pytest.mark.parametrize("row", WORKLOADS, ids=lambda row: row.name)
def test_an_edit_to_a_workload(workloads, row):
    prediction, outcome = workloads[row.name]
    assert outcome == row.outcome, "Argo CD did not do what the table says"
    if not (row.hidden and prediction.verdict == "unknown"):
        assert_right(prediction, outcome, f"Application/{row.name}")


@pytest.mark.parametrize("row", CHILDREN, ids=lambda row: row.name)
def test_an_edit_to_a_generated_application(children, row):
    prediction, outcome = children[row.name]
    assert outcome == row.outcome, "Argo CD did not do what the table says"
    assert_right(prediction, outcome, f"ApplicationSet/{row.name}")
