"""`holds` needs every manager, owner and mark to be accounted for, and advice does no harm."""

import pytest

from forensics.analysis.plans.why import prediction
from forensics.kube.values import ABSENT
from forensics.reconcilers.base import Edit
from tests.support.answers import predict
from tests.support.examples import KCM, autoscale
from tests.support.objects import edited, manifest, owned
from tests.support.stories import Deployed, settings, web

MANAGED_BY = 'metadata.labels["app.kubernetes.io/managed-by"]'
WIDGET = manifest("example.com/v1", "Widget", "main")
RBAC = "rbac.authorization.k8s.io"


@pytest.mark.parametrize(
    ("manager", "changes", "options", "verdict"),
    [
        ("downscaler", {"metadata.annotations.was": "3"}, {}, "unknown"),
        ("manager", {"metadata.annotations.was": "3"}, {}, "unknown"),
        ("kubectl-annotate", {"metadata.annotations.was": "3"}, {}, "holds"),
        ("Reloader", {"metadata.annotations.was": "3"}, {}, "holds"),
        ("guard", {"metadata.finalizers": ["example.com/guard"]}, {}, "holds"),
        ("reporter", {"status.phase": "Up"}, {"subresource": "status"}, "holds"),
    ],
)
def test_a_manager_of_another_field(story, manager, changes, options, verdict):
    name = story.create(web())
    story.set(name, changes, manager, **options)
    found = predict(story, name, "spec.replicas", 5)
    assert found.verdict == verdict
    assert (manager in found.reason) == (verdict == "unknown") == bool(found.command)


def test_the_edits_own_manager_is_accounted_for(story):
    name = story.create(settings(mode="normal"), "release-script")
    assert predict(story, name, "data.mode", "x").verdict == "unknown"
    assert predict(story, name, "data.mode", "x", "release-script").verdict == "holds"


@pytest.mark.parametrize(
    ("user", "verdict"), [("alice", "holds"), ("system:serviceaccount:ops:bot", "unknown")]
)
def test_the_audit_log_may_show_that_a_manager_is_a_person(story, user, verdict):
    story.create(settings(mode="normal"), "release-script", user)
    with story.view(audit=True) as view:
        target = view.get(story.observations[0].identity).observation
        assert prediction(view, Edit(target, ("data", "mode"), "x")).verdict == verdict


def test_a_label_on_what_an_unknown_operator_made(story):
    story.create(WIDGET)
    child = web(ownerReferences=story.owned_by("Widget/main"))
    name = story.create(child, "widget-operator")
    assert predict(story, name, "metadata.labels.ticket", "a").verdict == "unknown"


@pytest.mark.parametrize(
    ("obj", "named"),
    [
        (edited(web(), {MANAGED_BY: "widget-operator"}), "widget-operator"),
        (owned(web(), WIDGET, controller=False), "Widget/main"),
    ],
)
def test_marks_and_owners_count_where_managed_fields_were_left_out(story, obj, named):
    found = predict(story.add(WIDGET, obj), "deploy/web", "spec.replicas", 5)
    assert found.verdict == "unknown"
    assert named in found.reason


def test_a_mark_that_a_person_wrote_is_only_text(story):
    name = story.create(edited(web(), {MANAGED_BY: "kustomize"}))
    assert predict(story, name, "spec.replicas", 5).verdict == "holds"


def test_a_pause_is_still_offered_but_not_called_checked(story):
    app = Deployed(story, web())
    story.set(app.target, {"metadata.annotations.was": "3"}, "downscaler")
    pause = predict(story, app.target, "spec.replicas", 5).fixes[0]
    assert pause.commands
    assert not pause.checked
    assert [effect for effect in pause.side_effects if "downscaler" in effect]


@pytest.mark.parametrize(
    ("manager", "user"),
    [("cainjector", "system:serviceaccount:a:b"), ("hasher", "system:serviceaccount:a:b")],
)
def test_a_value_that_a_program_wrote_is_never_committed(story, manager, user):
    app = Deployed(story, settings(hash="placeholder"))
    story.set(app.target, {"data.hash": "5f3a"}, manager, user)
    app.heal()
    pause, lasting = story.explain(audit=True).reverts[0].fixes
    assert "remove data.hash" in lasting.summary
    assert "5f3a" not in " ".join([lasting.summary, *pause.commands])


@pytest.mark.parametrize(("rounds", "advice"), [(1, "set data.hash"), (2, "remove data.hash")])
def test_an_unknown_manager_is_taken_for_a_program_once_it_keeps_trying(story, rounds, advice):
    app = Deployed(story, settings(hash="placeholder"))
    for _ in range(rounds):
        story.set(app.target, {"data.hash": "5f3a"}, "hasher")
        app.heal()
    lasting = story.explain().reverts[-1].fixes[-1]
    assert advice in lasting.summary
    assert [effect for effect in lasting.side_effects if "hasher" in effect]


def test_aggregated_rules_are_taken_out_of_git(story):
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
    selectors = {"clusterRoleSelectors": [{"matchLabels": {"part": "of"}}]}
    role = manifest(f"{RBAC}/v1", "ClusterRole", "all", aggregationRule=selectors, rules=rules)
    app = Deployed(story, role)
    (lasting,) = predict(story, app.target, "rules", [rules[0] | {"verbs": ["list"]}]).fixes
    assert "remove rules" in lasting.summary


MASTERS = {"kind": "Group", "name": "system:masters"}
ALICE = {"kind": "User", "name": "alice"}


@pytest.mark.parametrize(
    ("autoupdate", "subjects", "verdict"),
    [
        ("true", [MASTERS, ALICE], "holds"),
        ("true", [ALICE], "on-next-sync"),
        ("false", [ALICE], "holds"),
    ],
)
def test_default_rbac_only_adds_what_is_missing(story, autoupdate, subjects, verdict):
    metadata = {
        "annotations": {"rbac.authorization.kubernetes.io/autoupdate": autoupdate},
        "labels": {"kubernetes.io/bootstrapping": "rbac-defaults"},
    }
    stored = [MASTERS | {"apiGroup": RBAC}]
    binding = manifest(f"{RBAC}/v1", "ClusterRoleBinding", "admin", None, metadata, subjects=stored)
    found = predict(story, story.create(binding, "kube-apiserver"), "subjects", subjects)
    assert (found.verdict, found.by) == (verdict, None)
    assert [fix.checked for fix in found.fixes] == [True] * (verdict != "holds")


def test_a_node_can_be_cordoned(story):
    node = manifest("v1", "Node", "one", None, {"labels": {"kubernetes.io/os": "linux"}}, spec={})
    assert (
        predict(story, story.create(node, "kubelet"), "spec.unschedulable", True).verdict == "holds"
    )


def test_the_labels_of_a_services_endpoints_are_its_own(story):
    story.create(manifest("v1", "Service", "db", spec={"selector": {"app": "db"}}))
    name = story.create(manifest("v1", "Endpoints", "db"), KCM)
    assert predict(story, name, "metadata.labels.ticket", "a").verdict == "on-next-sync"


def replica_set(story):
    metadata = {"ownerReferences": story.owned_by("Deployment/web")}
    made = manifest("apps/v1", "ReplicaSet", "web-1", metadata=metadata, spec={"replicas": 2})
    return story.create(made, KCM)


def test_an_orphan_may_be_adopted_again(story):
    story.create(web())
    found = predict(story, replica_set(story), "metadata.ownerReferences", ABSENT)
    assert found.verdict == "unknown"


def test_no_count_is_committed_by_way_of_a_replica_set_either(story):
    Deployed(story, web())
    autoscale(story)
    found = predict(story, replica_set(story), "spec.replicas", 20)
    assert found.verdict == "reverted"
    assert not [fix for fix in found.fixes if fix.summary.startswith("Commit")]


def test_the_warning_names_the_value_that_is_there_now(story):
    app = Deployed(story, settings(mode="a"), policy={"automated": {}})
    story.set(app.target, {"data.mode": "hotfix"})
    for release in ("b", "c"):
        story.wait(60)
        app.commit({"data.mode": release})
    assert '"c"' in story.explain().overwrites[0].fixes[0].side_effects[0]


def test_argo_cd_under_its_plain_name_is_accounted_for_where_it_set_the_marks(story):
    app = Deployed(story, web())
    marked = story.objects[app.target]["metadata"]["annotations"]
    story.delete(app.target)
    story.create(web(annotations=marked), "argocd")
    assert predict(story, app.target, "metadata.labels.ticket", "a").verdict == "holds"
