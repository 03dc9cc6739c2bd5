"""Who deleted an object, and why, with and without an audit log."""

from base64 import b64encode
from contextlib import contextmanager

import pytest

from forensics.analysis.writes.history import History
from forensics.api.explain import explain
from forensics.api.why import why
from forensics.errors import UsageError
from forensics.evidence.observations import EventType, Source
from forensics.kube.identity import Identity
from forensics.kube.times import format_time
from forensics.kube.values import ABSENT
from forensics.render.explanation import write_explanation
from forensics.render.governance import write_governance
from tests.support.answers import printed, where
from tests.support.flux import Applied, inventory
from tests.support.objects import manifest
from tests.support.remembering import recalled
from tests.support.stories import (
    APP_CONTROLLER,
    APPSET,
    Deployed,
    account,
    generate,
    generated,
    settings,
    web,
)

ARGO_CD = account(APP_CONTROLLER), APP_CONTROLLER
SET = account(APPSET), APPSET
CASCADES = ["resources-finalizer.argocd.argoproj.io"]
ENVS = [f"env{number}" for number in range(8)]
logs = pytest.mark.parametrize("audit", [False, True])


def built_in(controller):
    return f"system:serviceaccount:kube-system:{controller}", "kube-controller-manager"


def told(story, audit=False):
    return [
        (str(d.object), d.cause, d.mechanism, [ref.name for ref in d.chain], d.confidence)
        for d in story.explain(audit=audit).deletions
    ]


def sure(audit):
    return "proven" if audit else "inferred"


def by_alice(name, audit):
    return (
        (name, "deleted", "client", [], "proven")
        if audit
        else (name, *["unknown"] * 2, [], "unknown")
    )


@contextmanager
def syncing(app, status="Pruned", user=None, retried=False, message="unchanged", at="b" * 40):
    story, started = app.story, {"username": user} if user else {"automated": True}
    operation = {"initiatedBy": started, "sync": {"revision": at, "prune": True}}
    state = {"operation": operation, "phase": "Running", "startedAt": story._stamp()}
    app._report({"operation": operation, "status.operationState": state})
    yield
    entry = app.entry | {"namespace": "shop", "status": status, "message": message}
    state = state | {"syncResult": {"revision": at, "resources": [entry]}}
    if retried:
        app._report({"status.operationState": state | {"retryCount": 1}})
        story.wait(5)
        state = state | {"retryCount": 1, "syncResult": {"revision": at, "resources": []}}
    state |= {"phase": "Succeeded", "finishedAt": story._stamp()}
    app._report({"operation": ABSENT, "status.operationState": state})
    story.wait(10)


def mark_deleted(story, name, finalizers, user="alice", agent="kubectl"):
    story.set(name, {"metadata.finalizers": finalizers})
    story.wait(5).set(name, {"metadata.deletionTimestamp": story._stamp()}, "", user, agent=agent)
    story.requests[-1].verb = "delete"


@logs
@pytest.mark.parametrize("retried", [False, True])
def test_a_sync_prunes(story, audit, retried):
    app = Deployed(story, settings())
    with syncing(app, user="bob", retried=retried):
        story.delete(app.target, *ARGO_CD)
    assert told(story, audit) == [(app.target, "pruned", "prune", ["shop"], sure(audit))]
    [found] = story.explain(audit=audit).deletions
    assert (found.revision, found.initiator, found.deleter.user) == ("b" * 40, "bob", "bob")


def test_the_log_wins_over_a_sync_that_lists_it_as_pruned(story):
    app = Deployed(story, settings())
    with syncing(app):
        story.delete(app.target)
    assert told(story, audit=True) == [by_alice(app.target, audit=True)]


@logs
def test_a_deletion_during_a_sync_that_did_not_prune_it_is_no_prune(story, audit):
    app = Deployed(story, settings())
    with syncing(app, "Synced"):
        story.delete(app.target)
    assert told(story, audit) == [by_alice(app.target, audit)]
    assert audit or "audit log" in story.explain().deletions[0].unknown[0]


def test_the_last_version_has_the_author_of_the_request(story):
    app = Deployed(story, settings())
    with syncing(app):
        story.set(app.target, {"metadata.deletionTimestamp": story._stamp()}, "")
    story.wait(60).delete(app.target)
    with story.view() as view:
        history = History(view, Identity("lab", "", "ConfigMap", "shop", "settings"))
        asked, gone = map(history.author, history.deltas[-2:])
    assert gone is asked
    assert gone.mechanism == "prune"


@pytest.mark.parametrize(
    ("finalizers", "options", "cause"),
    [(CASCADES, "", "collected"), (CASCADES, "Delete=false", "unknown"), (["x/y"], "", "unknown")],
)
def test_an_application_takes_along_only_what_its_finalizer_deletes(
    story, finalizers, options, cause
):
    obj = settings()
    obj["metadata"]["annotations"] = {"argocd.argoproj.io/sync-options": options}
    app = Deployed(story, obj)
    mark_deleted(story, app.app, finalizers)
    story.delete(app.target, *ARGO_CD)
    story.delete(app.app)
    parent, child = story.explain().deletions
    assert (child.cause, child.follows) == (cause, parent.id if cause == "collected" else None)


def narrow(story, parent):
    story.set(parent, {"spec.generators": [{"list": {"elements": []}}]}, user="bob")


@logs
def test_one_change_to_a_generator_is_one_entry(story, audit):
    parent, _ = generated(story, elements=ENVS)
    narrow(story, parent)
    for env in ENVS:
        story.delete(f"Application/shop-{env}", *SET)
    assert told(story, audit) == [
        (f"Application/shop-{env}", "removed", "applicationset", ["shop"], sure(audit))
        for env in ENVS
    ]
    text = " ".join(printed(write_explanation, story.explain(audit=audit)).split())
    assert text.count("DELETED") == 1
    assert "8 Applications in argocd" in text
    assert f"{'bob' if audit else 'kubectl-patch'} changed spec.generators" in text


def test_with_no_change_to_it_the_generators_source_is_named(story):
    git = {"repoURL": "https://git.example.com/shop", "directories": [{"path": "*"}]}
    parent, child = generated(story, generators=[{"git": git}])
    story.wait(120).delete(child, *SET)
    padded = {"git": git | {"template": {"metadata": {}}}}
    story.set(parent, {"spec.generators": [padded]}, APPSET)
    story.wait(30).set(parent, {"status.resources": []}, APPSET)
    [found] = story.explain().deletions
    assert (found.mechanism, found.confidence) == ("applicationset", "inferred")
    assert "the generator's source, which is not recorded" in found.occasion[0]


def test_a_set_that_shows_no_sign_of_life_is_not_blamed(story):
    _, child = generated(story)
    story.wait(1000).delete(child)
    story.wait(100).create(settings())
    assert told(story) == [by_alice(child, audit=False)]


def test_a_cluster_secret_that_lost_its_label_is_the_occasion(story):
    labels = {"argocd.argoproj.io/secret-type": "cluster", "tier": "a"}
    data = {"name": b64encode(b"prod").decode()}
    secret = story.create(manifest("v1", "Secret", "edge", "argocd", {"labels": labels}, data=data))
    _, child = generated(story, generators=[{"clusters": {}}])
    story.wait(100).set(secret, {"metadata.labels.tier": "b"}, "kubectl-label")
    story.delete(child, *SET)
    [found] = story.explain().deletions
    assert "kubectl-label changed metadata.labels.tier of Secret/edge" in found.occasion[0]


def test_a_request_that_changed_nothing_does_not_hide_the_deleter(story):
    obj = story.objects[target := story.create(settings())]
    story.observations.clear()
    story.requests.clear()
    story.wait(100).add(obj, type=EventType.ADDED, source=Source.LIST)
    story.wait(5).set(target, {})
    story.requests[-1].resource_version = story.observations[0].resource_version
    story.wait(5).delete(target)
    assert told(story, audit=True) == [by_alice(target, audit=True)]


@logs
def test_a_generated_application_that_a_person_deleted_came_back(story, audit):
    parent, child = generated(story)
    story.delete(child)
    generate(story, parent, "shop-prod")
    found = story.explain(audit=audit)
    assert ([revert.field for revert in found.reverts], found.deletions) == ([None], [])


def test_what_went_with_an_object_that_came_back_is_not_listed(story):
    app = Deployed(story, web())
    replicas = owned(story, app.target, "ReplicaSet", "web-1")
    story.wait(10).delete(app.target)
    story.delete(replicas, *built_in("generic-garbage-collector"))
    story.wait(5)
    app.heal()
    found = story.explain()
    assert (len(found.reverts), found.deletions) == (1, [])


@logs
def test_a_set_that_may_not_delete_is_not_blamed(story, audit):
    parent, child = generated(story, syncPolicy={"applicationsSync": "create-update"})
    narrow(story, parent)
    story.delete(child)
    assert told(story, audit) == [by_alice(child, audit)]


def owned(story, parent, kind, name, api="apps/v1", **rest):
    metadata = {"ownerReferences": story.owned_by(parent)}
    return story.create(
        manifest(api, kind, name, metadata=metadata, **rest), "kube-controller-manager"
    )


@logs
def test_the_chain_of_what_was_collected_passes_through_owners_that_are_gone(story, audit):
    deployment = story.create(web())
    replicas = owned(story, deployment, "ReplicaSet", "web-1", spec={"replicas": 1})
    pod = owned(story, replicas, "Pod", "web-1-a", "v1")
    story.wait(10).delete(deployment)
    for name in (replicas, pod):
        story.wait(4).delete(name, *built_in("generic-garbage-collector"))
    collected = replicas, "collected", "cascade", ["web"], sure(audit)
    assert told(story, audit) == [by_alice(deployment, audit), collected]
    [found] = explain(story.save(), pod).deletions
    assert [ref.name for ref in found.chain] == ["web-1", "web"]


def test_an_orphan_did_not_go_with_its_owner(story):
    parent = story.create(manifest("example.com/v1", "Widget", "w"))
    child = owned(story, parent, "ConfigMap", "c", "v1")
    mark_deleted(story, parent, ["orphan"])
    story.delete(child)
    assert explain(story.save(), child).deletions[0].cause == "unknown"


def test_it_did_not_go_with_one_owner_while_another_stands_in_no_namespace(story):
    parent = story.create(manifest("example.com/v1", "Widget", "w"))
    other = story.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n"}})
    child = owned(story, parent, "ConfigMap", "c", "v1")
    owners = [*story.owned_by(parent), *story.owned_by(other, controller=False)]
    story.set(child, {"metadata.ownerReferences": owners})
    story.wait(10).delete(parent)
    story.delete(child)
    assert explain(story.save(), child).deletions[0].cause == "unknown"


@logs
def test_a_namespace_takes_its_objects(story, audit):
    namespace = story.create(
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}
    )
    target = story.create(settings())
    mark_deleted(story, namespace, [])
    story.wait(5).delete(target, *built_in("namespace-controller"))
    assert told(story, audit)[1] == (target, "collected", "cascade", ["shop"], sure(audit))


@pytest.mark.parametrize(("after", "cause"), [(5, "unknown"), (60, "expired"), (600, "unknown")])
def test_a_job_expires_only_at_its_time(story, after, cause):
    done = {"type": "Complete", "status": "True", "lastTransitionTime": story._stamp()}
    spec = {"ttlSecondsAfterFinished": 60}
    job = story.create(
        manifest("batch/v1", "Job", "once", spec=spec, status={"conditions": [done]})
    )
    story.wait(after).delete(job)
    assert story.explain().deletions[0].cause == cause


@logs
def test_a_rollouts_pods_and_replica_sets_are_told_of_only_by_name(story, audit):
    deployment = story.create(web())
    story.set(deployment, {"spec.revisionHistoryLimit": 0})
    old = owned(story, deployment, "ReplicaSet", "web-1", spec={"replicas": 1})
    owned(story, deployment, "ReplicaSet", "web-2", spec={"replicas": 1})
    pod = owned(story, old, "Pod", "web-1-a", "v1")
    story.wait(30).set(old, {"spec.replicas": 0}, "kube-controller-manager")
    story.delete(pod, *built_in("replicaset-controller"))
    story.delete(old, *built_in("deployment-controller"))
    assert told(story, audit) == []
    for name, reason in ((pod, "scaled down from 1 to 0"), (old, "revisionHistoryLimit")):
        [found] = explain(
            story.save(), name, with_files=[story.file(*story.log())] * audit
        ).deletions
        assert (found.cause, found.mechanism, found.routine) == ("expired", "owner", True)
        assert reason in " ".join(found.evidence)


def test_a_pod_that_a_person_deleted_is_listed(story):
    pod = owned(story, story.create(manifest("apps/v1", "ReplicaSet", "web")), "Pod", "a", "v1")
    story.wait(10).delete(pod)
    assert (told(story), told(story, audit=True)) == ([], [by_alice(pod, audit=True)])


@logs
@pytest.mark.parametrize("kind", ["Kustomization", "HelmRelease"])
def test_flux_prunes(story, kind, audit):
    flux = Applied(story, settings(), kind, prune=True)
    with flux.run("upgrade"):
        story.delete(flux.target, *reversed(flux.writer))
        flux.report(inventory=inventory())
    assert told(story, audit) == [(flux.target, "pruned", "prune", ["shop"], sure(audit))]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"prune": True}, "collected"),
        ({"prune": False}, "unknown"),
        ({"prune": False, "deletionPolicy": "Delete"}, "collected"),
        ({"prune": True, "deletionPolicy": "Orphan"}, "unknown"),
        ({"prune": True, "suspend": True}, "unknown"),
    ],
)
def test_a_deleted_kustomization_takes_along_what_its_policy_says(story, spec, cause):
    flux = Applied(story, settings(), **spec)
    story.delete(flux.parent)
    story.delete(flux.target)
    assert story.explain().deletions[1].cause == cause


@pytest.mark.parametrize("dropped", [False, True])
@pytest.mark.parametrize("kind", ["Kustomization", "HelmRelease", "Application"])
def test_a_recalled_deletion_is_no_cascade_of_a_parent_that_had_let_go(story, kind, dropped):
    if kind == "Application":
        app = Deployed(story, settings())
        parent, target, emptied = "Application/shop", app.target, {"status.resources": []}
        story.set(parent, {"metadata.finalizers": ["resources-finalizer.argocd.argoproj.io"]})
    else:
        flux = Applied(story, settings(), kind, prune=True)
        parent, target, emptied = flux.parent, flux.target, {"status.inventory": inventory()}
    if kind == "HelmRelease":
        story.set(parent, {"status.inventory": ABSENT, "status.history": [{"version": 1}]})
        emptied = {"status.history": [{"version": 2}, {"version": 1}]}
    story.wait(30).delete(target)
    if dropped:
        story.set(parent, emptied)
    story.wait(30).set(parent, {"metadata.deletionTimestamp": format_time(story.now, "seconds")})
    for version in recalled(story).observations:
        version.recalled_at = story.now
    causes = {str(each.object): each.cause for each in story.explain().deletions}
    assert causes[target] == ("unknown" if dropped else "collected")


@logs
def test_one_that_went_in_a_gap_has_bounds_and_no_time(story, audit):
    target = story.create(settings())
    obj, start = story.objects[target], story.wait(10).now
    story.gap(60)
    end, story.now = story.now, start
    story.wait(20).delete(target)
    story.observations.pop()
    story.now = end
    story.add(obj, type=EventType.VANISHED, source=Source.LIST)
    [found] = story.explain(audit=audit).deletions
    if audit:
        assert (found.deleter.user, found.between) == ("alice", None)
    else:
        assert (found.deleter.time, found.cause) == (None, "unknown")
        assert (found.between.end - found.between.start).total_seconds() == 60


def test_a_log_alone_tells_who_deleted_what_it_has_no_version_of(story):
    story.delete(story.create(settings()), "bob")
    [found] = explain(story.file(*story.log(bodies=False))).deletions
    assert (str(found.object), found.deleter.user) == ("ConfigMap/settings", "bob")


def test_a_log_alone_tells_of_a_deletion_that_a_finalizer_holds_up(story):
    mark_deleted(story, story.create(settings()), ["x/y"], "bob")
    [found] = explain(story.file(story.log()[-1])).deletions
    assert (found.cause, found.deleter.user) == ("deleted", "bob")


def test_why_does_not_call_gone_what_the_log_shows_was_made_again(story):
    story.delete(story.create(settings()))
    story.create(settings())
    with pytest.raises(UsageError, match="There is no cm/settings"):
        why("cm/settings", where=where(story.file(*story.log(bodies=False))))


def test_one_that_was_already_being_deleted_when_first_seen(story):
    target = story.create(settings())
    mark_deleted(story, target, ["x/y"], "bob")
    del story.observations[:2]
    story.wait(100).delete(target)
    story.requests.pop()
    assert why(target, where=story.where()).deletion.cause == "unknown"
    [found] = story.explain(audit=True).deletions
    assert (told(story), found.deleter.user) == ([], "bob")


def test_helm_controller_is_known_by_its_account(story):
    flux = Applied(story, settings(), "HelmRelease")
    with flux.run("upgrade"):
        story.delete(flux.target, flux.writer[1], "Go-http-client")
    assert told(story, audit=True) == [(flux.target, "pruned", "prune", ["shop"], "proven")]


@logs
@pytest.mark.parametrize(
    ("status", "cause"), [("pending-upgrade", "pruned"), ("uninstalling", "removed")]
)
def test_helms_secret_tells_what_it_was_doing(story, audit, status, cause):
    marks = {"meta.helm.sh/release-name": "x", "meta.helm.sh/release-namespace": "shop"}
    target = story.create(manifest("v1", "ConfigMap", "c", metadata={"annotations": marks}), "helm")
    labels = {"labels": {"owner": "helm", "status": "deployed"}}
    secret = story.create(
        manifest("v1", "Secret", "sh.helm.release.v1.x.v1", metadata=labels), "helm"
    )
    story.wait(60).set(secret, {"metadata.labels.status": status}, "helm")
    story.delete(target, agent="Helm")
    assert told(story, audit) == [(target, cause, "helm", [], sure(audit))]


def test_a_hook_that_a_sync_deleted_is_routine(story):
    hook = settings()
    hook["metadata"]["annotations"] = {"argocd.argoproj.io/hook": "PreSync"}
    app = Deployed(story, hook)
    with syncing(app, "Synced", message="created"):
        story.delete(app.target, *ARGO_CD)
    [found] = explain(story.save(), app.target).deletions
    assert (told(story), found.mechanism, found.routine) == ([], "auto-sync", True)


def test_why_tells_of_an_object_that_is_gone_at_that_moment(story):
    app = Deployed(story, settings())
    story.at(100)
    with syncing(app):
        story.delete(app.target, *ARGO_CD)
    story.at(200)
    app.sync()
    answers = [why("cm/settings", where=story.where(second)) for second in (50, 150, None)]
    assert [(found.gone, bool(found.deletion)) for found in answers] == [
        (False, False),
        (True, True),
        (False, False),
    ]
    text = printed(write_governance, answers[1])
    assert "pruned by a sync of Application/shop at bbbbbbb (inferred)" in text
    assert "since created again" in text
    with pytest.raises(UsageError, match="There is no cm/other"):
        why("cm/other", where=story.where())
