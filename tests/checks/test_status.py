import io

import pytest
from prometheus_client.parser import text_string_to_metric_families

from forensics.api.status import status
from forensics.checks.status.entries import conditions_met
from forensics.render.status import write_metrics
from forensics.results.status import Health, Sync
from tests.support.cli import forensics
from tests.support.objects import (
    application,
    conditions,
    config_map,
    deployment,
    edited,
    held,
    manifest,
    owned,
    ready,
    stamp,
    synced,
    waiting_pod,
)

REPLICAS = {"f:spec": {"f:replicas": {}}}
IGNORE = [{"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}]


def entry_of(story, name="shop", second=None):
    return next(e for e in status(where=story.where(second)).entries if e.object.name == name)


def greens(story, name="shop"):
    return [found.kind for found in entry_of(story, name).false_greens]


def test_every_state_keeps_its_own_cell(story):
    for sync in Sync:
        story.add(*(application(name=f"{sync}-{h}".lower(), sync=sync, health=h) for h in Health))
    report = status(where=story.where())
    assert [cell.count for cell in report.matrix] == [1] * 18
    assert all(entry.cell == entry.object.name for entry in report.entries)
    look = {entry.cell: entry.look_first for entry in report.entries}
    assert look["synced-healthy"] == "metrics and logs"
    assert look["outofsync-healthy"] == "Git and the drift"
    assert look["synced-degraded"] == "the workload"
    assert look["outofsync-degraded"].startswith("both")
    assert report.entries[-1].cell == "synced-healthy"


def test_a_true_green_meets_no_alarm_and_blindness_is_no_green(story):
    story.add(ready(synced(deployment())), application(deployment(), ignoreDifferences=IGNORE))
    assert conditions_met(status(where=story.where())) == {"synced-healthy", "synced", "healthy"}
    blind = status(where=story.hide("Kustomization").where())
    assert conditions_met(blind) >= {"incomplete", "any-non-green"}


@pytest.mark.parametrize(
    ("health", "reason", "expected"),
    [
        ("Progressing", "ImagePullBackOff", ["waiting-pods"]),
        ("Progressing", "ContainerCreating", []),
        ("Healthy", "ContainerCreating", ["waiting-pods"]),
    ],
)
def test_waiting_pods(story, health, reason, expected):
    web = ready(deployment(), availableReplicas=0)
    story.add(web, *waiting_pod(web, reason), application(web, health=health))
    assert greens(story) == expected


def test_a_secret_deleted_under_running_pods(story):
    web = ready(deployment(volumes=[{"name": "tls", "secret": {"secretName": "tls"}}]))
    assert greens(story.add(web, application(web))) == ["missing-prerequisite"]
    entry = entry_of(story.hide("Secret"))
    assert not entry.false_greens
    assert "Secret/tls" in entry.not_checked[0]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({'metadata.annotations["argocd.argoproj.io/skip-reconcile"]': "true"}, ["frozen"]),
        ({"status.reconciledAt": stamp(-3600)}, ["stale"]),
        ({"status.reconciledAt": stamp(-120)}, []),
        ({"status.sync.comparedTo.source.targetRevision": "old"}, ["stale"]),
    ],
)
def test_a_status_that_is_not_about_now(story, change, expected):
    assert greens(story.add(edited(application(), change))) == expected


def test_a_degraded_grandchild_below_a_parent_that_manages_itself(story):
    leaf = application(name="leaf", health="Degraded")
    middle = application(leaf, name="middle")
    story.add(leaf, middle, application(middle, application()))
    (found,) = entry_of(story).false_greens
    assert (found.kind, found.object.name) == ("degraded-child", "leaf")


def test_a_degraded_child_behind_an_applicationset(story):
    leaf = application(name="leaf", health="Degraded")
    generator = manifest(leaf["apiVersion"], "ApplicationSet", "all", "argocd")
    generator["status"] = {
        "resources": [{"kind": "Application", "namespace": "argocd", "name": "leaf"}]
    }
    story.add(owned(leaf, generator), generator, application(generator))
    (found,) = entry_of(story).false_greens
    assert found.evidence == ["Application/shop -> ApplicationSet/all -> Application/leaf"]


@pytest.mark.parametrize("server_side", [False, True])
def test_drift_under_an_ignore_rule(story, server_side):
    web = deployment() if server_side else synced(deployment())
    scaled = held(
        edited(ready(web), {"spec.replicas": 0, "status.replicas": 0}), "kubectl", REPLICAS
    )
    (found,) = entry_of(story.add(scaled, application(web, ignoreDifferences=IGNORE))).false_greens
    assert found.kind == "ignored-drift"
    assert "spec.replicas is 0" in found.evidence[0]
    assert "kubectl" in found.evidence[0]


def source(kind="GitRepository", revision="main@sha1:new"):
    artifact = {"artifact": {"revision": revision}}
    return manifest("source.toolkit.fluxcd.io/v1", kind, "fleet", status=artifact)


KUSTOMIZATION = manifest(
    "kustomize.toolkit.fluxcd.io/v1",
    "Kustomization",
    "shop",
    spec={"sourceRef": {"kind": "GitRepository", "name": "fleet"}, "wait": True},
    status={"lastAppliedRevision": "main@sha1:new", "conditions": conditions(Ready="True")},
)
RELEASE = manifest(
    "helm.toolkit.fluxcd.io/v2",
    "HelmRelease",
    "shop",
    spec={},
    status={
        "helmChart": "shop/fleet",
        "history": [{"chartVersion": "1.2.0", "status": "deployed", "version": 2}],
        "conditions": conditions(Ready="True"),
    },
)


@pytest.mark.parametrize(
    ("entry", "change", "cell"),
    [
        (KUSTOMIZATION, {}, "synced-healthy"),
        (KUSTOMIZATION, {"spec.wait": False}, "synced-unknown"),
        (KUSTOMIZATION, {"spec.suspend": True}, "synced-suspended"),
        (KUSTOMIZATION, {"status.lastAppliedRevision": "main@sha1:old"}, "outofsync-healthy"),
        (KUSTOMIZATION, {"spec.sourceRef.name": "gone"}, "unknown-healthy"),
        (
            KUSTOMIZATION,
            {"metadata.generation": 2, "status.observedGeneration": 1},
            "unknown-progressing",
        ),
        (
            KUSTOMIZATION,
            {"status.conditions": conditions(Ready="False:HealthCheckFailed")},
            "synced-degraded",
        ),
        (
            KUSTOMIZATION,
            {"status.conditions": conditions(Ready="False:DependencyNotReady")},
            "synced-progressing",
        ),
        (KUSTOMIZATION, {"status.conditions": []}, "synced-unknown"),
        (RELEASE, {}, "synced-healthy"),
        (RELEASE, {"spec.upgrade.disableWait": True}, "synced-unknown"),
        (RELEASE, {"status.history[0].chartVersion": "1.1.0"}, "outofsync-healthy"),
        (
            RELEASE,
            {"status.conditions": conditions(Ready="True", Drifted="True")},
            "outofsync-healthy",
        ),
        (RELEASE, {"status.conditions": conditions(Stalled="True")}, "synced-degraded"),
    ],
)
def test_flux(story, entry, change, cell):
    story.add(source(), source("HelmChart", "1.2.0"), edited(entry, change))
    assert entry_of(story).cell == cell


def test_a_new_revision_of_its_source_is_a_transition(story):
    story.add(source(), KUSTOMIZATION).at(20).add(source(revision="main@sha1:newer"))
    assert entry_of(story).seconds_in_cell == {"synced-healthy": 20, "outofsync-healthy": 40}


def test_time_in_a_gap_belongs_to_no_cell(story):
    story.add(application()).at(10).gap(20).add(application(health="Degraded"))
    entry = entry_of(story)
    assert [(t.cell, t.seconds, t.after_gap) for t in entry.transitions] == [
        ("synced-healthy", 10, False),
        ("synced-degraded", 30, True),
    ]
    assert entry.seconds_unobserved == 20
    assert entry_of(story, second=20).cell == "unknown-unknown"
    (late,) = status(since="15s", where=story.where()).entries
    assert late.seconds_in_cell == {"synced-degraded": 15}


def test_an_edit_stands_before_the_transition_that_followed_it(story):
    fields = {"f:data": {"f:a": {}}}
    settings = synced(config_map("settings", a="1"))
    story.add(held(settings, "argocd-controller", fields), application(settings))
    story.at(10).add(held(edited(settings, {"data.a": "2"}), "kubectl-patch", fields))
    story.at(11).add(application(settings, sync="OutOfSync"))
    story.at(20).add(held(settings, "argocd-controller", fields))
    story.at(21).add(application(settings))
    assert [
        [(change.kind, change.field, change.manager) for change in transition.preceded_by]
        for transition in entry_of(story).transitions
    ] == [[], [("edit", "data.a", "kubectl-patch")], [("revert", "data.a", "argocd-controller")]]


def test_metrics_parse_whatever_a_name_holds(story):
    stream = io.StringIO()
    write_metrics(
        stream, status(where=story.add(application(name='a"b\\', health="Degraded")).where())
    )
    families = {f.name: f.samples for f in text_string_to_metric_families(stream.getvalue())}
    cells = {tuple(s.labels.values()): s.value for s in families["forensics_status_cell"]}
    assert (len(cells), cells["Synced", "Degraded"], sum(cells.values())) == (18, 1, 1)
    assert families["forensics_status_entry"][0].labels["name"] == 'a"b\\'


def test_the_command_alerts_on_a_cell(story):
    labelled = edited(application(health="Degraded"), {"metadata.labels.team": "a"})
    args = ["status", "--from", story.add(labelled).save(), "--fail-on"]
    shown = forensics(*args, "outofsync-healthy,synced-degraded", status=1).stdout
    assert "Application/shop  Synced  Degraded" in shown
    assert "Searched:" in forensics(*args, "synced-degraded", "-l", "team=b").stdout
    assert "synced-degraded" in forensics(*args, "red", status=2).stderr
