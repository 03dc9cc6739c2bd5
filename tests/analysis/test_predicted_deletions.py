"""`predict` for a whole object: whether it comes back, what goes with it, and the fixes."""

import pytest

from forensics import UsageError, predict
from forensics.kube.values import ABSENT
from forensics.render.governance import write_prediction
from tests.support import answers
from tests.support.answers import printed
from tests.support.cli import forensics, forensics_json
from tests.support.flux import Applied
from tests.support.objects import config_map, edited, manifest
from tests.support.stories import Deployed, generated, settings, web

FINALIZER = "resources-finalizer.argocd.argoproj.io"
OPTIONS = 'metadata.annotations["argocd.argoproj.io/sync-options"]'
HOOK = 'metadata.annotations["argocd.argoproj.io/hook"]'
KUBERNETES = "kube-controller-manager"
PRUNING = {"automated": {"selfHeal": True, "prune": True}}


def deleting(story, target):
    return predict(target, remove=True, where=story.where())


def lost(answer):
    return {str(casualty.object): casualty.timing for casualty in answer.deletes}


def owned(story, obj, owner, manager=KUBERNETES):
    return story.create(edited(obj, {"metadata.ownerReferences": story.owned_by(owner)}), manager)


def project(story):
    return story.create(
        manifest("argoproj.io/v1alpha1", "AppProject", "default", "argocd", spec={})
    )


@pytest.mark.parametrize(
    ("policy", "changes", "entry", "verdict"),
    [
        (PRUNING, {}, {}, "reverted"),
        ({"automated": {}}, {}, {}, "on-next-sync"),
        ({}, {}, {}, "on-next-sync"),
        (PRUNING, {}, {"requiresPruning": True}, "holds"),
        (PRUNING, {}, {"requiresPruning": True, "status": "Unknown"}, "unknown"),
        (PRUNING, {HOOK: "PreSync"}, {}, "on-next-sync"),
        (PRUNING, {HOOK: "PostDelete"}, {}, "holds"),
    ],
)
def test_a_member_of_an_application(story, policy, changes, entry, verdict):
    app = Deployed(story, edited(settings(mode="normal"), changes), policy=policy)
    listed = story.objects[app.app]["status"]["resources"][0]
    app._report({"status.resources": [listed | entry]})
    answer = deleting(story, app.target)
    assert answer.verdict == verdict
    comes_back = verdict in ("reverted", "on-next-sync")
    assert (answer.by is not None) == comes_back == any("new object" in w for w in answer.warnings)


def test_the_pause_is_a_window_since_no_ignore_rule_hides_a_missing_object(story):
    rule = {"kind": "ConfigMap", "jsonPointers": ["/data"]}
    app, _ = Deployed(story, settings(mode="normal"), ignoreDifferences=[rule]), project(story)
    pause, lasting = deleting(story, app.target).fixes
    assert "syncWindows" in pause.commands[0]
    assert pause.commands[1:] == ["kubectl -n shop delete configmap/settings"]
    assert "it comes back when the sync window opens" in pause.summary
    assert "remove ConfigMap/settings" in lasting.summary
    assert "delete it once the commit has arrived" in lasting.side_effects[0]


def test_the_lasting_fix_warns_of_others_that_read_the_same_path(story):
    app = Deployed(story, settings(mode="normal"))
    Deployed(story, web(), name="twin")
    assert "Application/twin" in deleting(story, app.target).fixes[-1].side_effects[0]


def test_the_default_project_comes_back_and_its_applications_stop_meanwhile(story):
    Deployed(story, settings(mode="normal"))
    answer = deleting(story, project(story))
    assert answer.verdict == "on-next-sync"
    assert "neither synced" in answer.warnings[0]


def test_the_last_object_is_not_pruned_without_allow_empty(story):
    app = Deployed(story, settings(mode="normal"), policy=PRUNING)
    assert "allowEmpty" in deleting(story, app.target).fixes[-1].side_effects[0]


@pytest.mark.parametrize(
    ("finalizers", "option", "timing"),
    [
        ([], "", None),
        ([FINALIZER], "", "at-once"),
        ([f"{FINALIZER}/background"], "Prune=false", "at-once"),
        ([FINALIZER], "Delete=false", None),
        ([FINALIZER], "Delete=confirm", "on-request"),
    ],
)
def test_an_application_takes_its_members_and_their_dependents(story, finalizers, option, timing):
    app = Deployed(story, edited(web(), {OPTIONS: option}))
    replicas = owned(story, manifest("apps/v1", "ReplicaSet", "web-1"), app.target)
    story.set(app.app, {"metadata.finalizers": finalizers})
    answer = deleting(story, app.app)
    assert lost(answer) == (dict.fromkeys((app.target, replicas), timing) if timing else {})
    assert finalizers or "argocd app delete" in answer.warnings[0]


@pytest.mark.parametrize("policy", ["sync", "create-only", "create-update", "create-delete"])
def test_a_generated_application_comes_back_under_every_policy(story, policy):
    parent, child = generated(
        story, elements=("prod", "test"), syncPolicy={"applicationsSync": policy}
    )
    answer = deleting(story, child)
    assert (answer.verdict, str(answer.by)) == ("reverted", parent)
    (fix,) = answer.fixes
    assert fix.checked
    assert '"remove","path":"/spec/generators/0/list/elements/0"' in fix.commands[0]
    assert (" delete " in fix.commands[-1]) == (policy in ("create-only", "create-update"))

    story.set(parent, {"spec.generators": [{"list": {"elements": [{"env": "test"}]}}]})
    assert deleting(story, child).verdict == "holds"


@pytest.mark.parametrize("preserving", [False, True])
def test_an_applicationset_takes_its_applications_and_what_they_deploy(story, preserving):
    parent, child = generated(story)
    member = story.create(settings(mode="normal"))
    listed = [{"kind": "ConfigMap", "namespace": "shop", "name": "settings"}]
    story.set(
        child, {"metadata.finalizers": [FINALIZER] * (not preserving), "status.resources": listed}
    )
    assert set(lost(deleting(story, parent))) == ({child} if preserving else {child, member})

    story.set(parent, {"spec.syncPolicy.applicationsSync": "create-update"})
    assert child in lost(deleting(story, parent))
    story.set(parent, {"metadata.finalizers": [FINALIZER]})
    assert lost(deleting(story, parent)) == {}


@pytest.mark.parametrize(
    ("kind", "spec", "verdict", "goes"),
    [
        ("Kustomization", {"prune": True}, "reverted", True),
        ("Kustomization", {"prune": False}, "reverted", False),
        ("Kustomization", {"prune": True, "deletionPolicy": "Orphan"}, "reverted", False),
        ("Kustomization", {"prune": False, "deletionPolicy": "Delete"}, "reverted", True),
        ("Kustomization", {"prune": True, "suspend": True}, "on-next-sync", False),
        ("HelmRelease", {}, "reverted", True),
        ("HelmRelease", {"driftDetection": {}}, "on-next-sync", True),
        ("HelmRelease", {"suspend": True}, "on-next-sync", False),
    ],
)
def test_flux(story, kind, spec, verdict, goes):
    flux = Applied(story, settings(mode="normal"), kind, **spec)
    answer = deleting(story, flux.target)
    assert answer.verdict == verdict
    assert [fix.kind for fix in answer.fixes] == ["pause", "lasting"][verdict != "reverted" :]
    assert set(lost(deleting(story, flux.parent))) == ({flux.target} if goes else set())


def test_a_helm_release_makes_it_again_at_the_next_upgrade(story):
    marks = {"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "shop"}
    target = story.create(edited(settings(mode="normal"), {"metadata.annotations": marks}), "helm")
    answer = deleting(story, target)
    assert answer.verdict == "on-next-sync"
    assert "no longer has ConfigMap/settings" in answer.fixes[0].summary


@pytest.mark.parametrize(
    ("manager", "verdict"),
    [
        ("kubectl-create", "holds"),
        ("some-operator", "unknown"),
        ("argocd-controller", "unknown"),
        ("helm", "unknown"),
        (KUBERNETES, "unknown"),
    ],
)
def test_it_holds_only_if_whoever_made_it_is_accounted_for(story, manager, verdict):
    target = story.create(settings(mode="normal"), manager, f"system:serviceaccount:x:{manager}")
    story.set(target, {"data.extra": "by hand"})
    assert deleting(story, target).verdict == verdict


def test_what_kubernetes_makes_again(story):
    revision = 'metadata.annotations["deployment.kubernetes.io/revision"]'
    parent = story.create(edited(web(), {revision: "2"}))
    old, new = (
        owned(story, edited(manifest("apps/v1", "ReplicaSet", f"web-{n}"), {revision: n}), parent)
        for n in "12"
    )
    pod = owned(story, manifest("v1", "Pod", "running"), new)
    evicted = owned(story, manifest("v1", "Pod", "evicted", status={"phase": "Failed"}), new)
    account = story.create(manifest("v1", "ServiceAccount", "default"), KUBERNETES)
    expected = dict.fromkeys((new, pod, account), "reverted") | dict.fromkeys(
        (old, evicted), "holds"
    )
    assert {target: deleting(story, target).verdict for target in expected} == expected
    assert parent in deleting(story, pod).fixes[0].summary


def test_a_dependent_stays_while_it_has_another_owner(story):
    first, second = (story.create(config_map(name, a="b")) for name in ("first", "second"))
    only = owned(story, config_map("only"), first)
    both = story.owned_by(first, False) + story.owned_by(second, False)
    story.create(edited(config_map("shared"), {"metadata.ownerReferences": both}))
    assert set(lost(deleting(story, first))) == {only}


def test_a_namespace_takes_its_contents_and_an_application_creates_it_again(story):
    app = Deployed(story, settings(mode="normal"))
    space = story.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}})
    answer = deleting(story, space)
    assert (answer.verdict, set(lost(answer))) == ("holds", {app.target})
    story.set(app.app, {"spec.syncPolicy.syncOptions": ["CreateNamespace=true"]})
    answer = deleting(story, space)
    assert answer.verdict == "reverted"
    assert all(app.target in fix.side_effects[0] for fix in answer.fixes)


def test_a_definition_takes_its_objects(story):
    spec = {"group": "example.com", "names": {"kind": "Widget"}}
    crd = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets", spec=spec)
    target = story.create(edited(crd, {"metadata.namespace": ABSENT}))
    widget = story.create(manifest("example.com/v1", "Widget", "one"))
    assert set(lost(deleting(story, target))) == {widget}


@pytest.mark.parametrize(("policy", "words"), [("Delete", "is lost"), ("Retain", "keeps the data")])
def test_a_claim_loses_its_data_hangs_while_mounted_and_is_made_anew(story, policy, words):
    volume = manifest(
        "v1", "PersistentVolume", "disk", spec={"persistentVolumeReclaimPolicy": policy}
    )
    volume = story.create(edited(volume, {"metadata.namespace": ABSENT}))
    claim = story.create(
        manifest("v1", "PersistentVolumeClaim", "data-db-0", spec={"volumeName": "disk"})
    )
    mounts = [{"name": "data", "persistentVolumeClaim": {"claimName": "data-db-0"}}]
    story.create(manifest("v1", "Pod", "db-0", spec={"nodeName": "a", "volumes": mounts}))
    templates = {"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}
    story.create(manifest("apps/v1", "StatefulSet", "db", spec=templates))
    answer = deleting(story, claim)
    assert answer.verdict == "on-next-sync"
    assert (volume in lost(answer)) == (policy == "Delete")
    assert words in " ".join(answer.warnings)
    assert "Terminating for as long as Pod/db-0 uses it" in " ".join(answer.warnings)


@pytest.mark.parametrize(("paused", "verdict"), [(False, "reverted"), (True, "on-next-sync")])
def test_an_operator_makes_it_again_as_its_entry_says(story, paused, verdict):
    server = manifest("monitoring.coreos.com/v1", "Prometheus", "main", spec={"paused": paused})
    parent, manager = story.create(server), "PrometheusOperator"
    child = owned(
        story, manifest("apps/v1", "StatefulSet", "main", spec={"replicas": 1}), parent, manager
    )
    answer = deleting(story, child)
    assert (answer.verdict, str(answer.by)) == (verdict, parent)
    assert any("paused" in c for fix in answer.fixes for c in fix.commands) != paused
    assert (
        deleting(story, owned(story, config_map("rules", a="b"), parent, manager)).verdict
        == "unknown"
    )


def test_the_command(story):
    parent, child = generated(story)
    words = "predict", parent, "--from", story.save()
    answer = forensics_json(*words, "--delete")
    assert (answer["verdict"], answer["field"]) == ("holds", None)
    assert [casualty["object"]["name"] for casualty in answer["deletes"]] == ["shop-prod"]
    forensics(*words, "--remove", "--fail-on", "deletes", status=1)
    assert printed(write_prediction, deleting(story, parent)).startswith(
        "STAYS DELETED, AND DELETES 1 OTHER"
    )
    assert printed(write_prediction, deleting(story, child)).startswith("WILL COME BACK")
    for change in ({}, {"to": 1}, {"to": 1, "remove": True}):
        with pytest.raises(UsageError, match="FIELD"):
            predict(parent, where=story.where(), **change)


@pytest.mark.parametrize("manager", ["kubectl-create", "k9s", "Terraform"])
def test_an_edit_to_a_declared_object_that_was_made_anew_is_not_said_to_hold(story, manager):
    app = Deployed(story, settings(mode="normal"))
    story.delete(app.target)
    story.create(settings(mode="normal"), manager)
    assert answers.predict(story, app.target, "data.mode", "debug").verdict == "unknown"
