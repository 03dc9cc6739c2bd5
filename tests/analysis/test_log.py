"""What the change log lists, and what it folds under what."""

import pytest

import forensics
from forensics.errors import UsageError
from forensics.evidence.observations import EventType, Source
from forensics.kube.values import ABSENT
from forensics.render.explanation import write_explanation
from forensics.render.log import write_log
from tests.support.answers import printed, shipped, where
from tests.support.examples import KCM, autoscale, reverted, scale
from tests.support.objects import config_map, manifest, stamp
from tests.support.stories import (
    APPSET,
    Deployed,
    account,
    by_applicationset,
    generated,
    settings,
    web,
)

CONTROLLER = "system:serviceaccount:kube-system:{}-controller"


def log(story, *target, **options):
    return forensics.log(*target, where=story.where(), **options)


def text(found, **options):
    return " ".join(printed(write_log, found, **options).split())


def deeds(found):
    return [(c.action, str(c.object), c.field) for c in found.changes]


def child(story, parent, kind, name, api_version="v1", **body):
    obj = manifest(api_version, kind, name, metadata={"ownerReferences": story.owned_by(parent)})
    return story.create(obj | body, KCM, CONTROLLER.format(parent.partition("/")[0].lower()))


def test_a_change_has_its_values_writer_cause_and_revision(story):
    app = Deployed(story, settings(mode="normal"))
    app.commit({"data.mode": "new"})
    created, changed = log(story, app.target).changes
    assert (created.action, created.field) == ("created", None)
    assert (changed.field, changed.before.value, changed.after.value) == (
        "data.mode",
        "normal",
        "new",
    )
    assert (changed.mechanism, changed.revision) == ("auto-sync", app.revision)
    assert [str(ref) for ref in changed.chain] == [app.app]
    assert created.group != changed.group


def test_a_revert_is_marked_on_its_field_alone(story):
    app = Deployed(story, settings(mode="normal"))
    story.set(app.target, {"data.mode": "debug", "data.mine": "kept"})
    app.heal()
    found = log(story, app.target)
    (revert,) = forensics.explain(story.save()).reverts
    cited = [(c.field, [(f.id, f.role) for f in c.findings]) for c in found.changes[1:]]
    assert cited == [
        ("data.mode", [(revert.id, "edit")]),
        ("data.mine", []),
        ("data.mode", [(revert.id, "revert")]),
    ]
    assert 'REVERT data.mode: "debug" -> "normal"' in text(found)


def test_a_rollout_folds_under_the_edit_that_began_it(story):
    name = story.create(web(1))
    story.wait(30).set(name, {"spec.template.spec.containers[name=app].image": "web:2"})
    replicas = child(story, name, "ReplicaSet", "web-2", "apps/v1", spec={"replicas": 1})
    child(story, replicas, "Pod", "web-2-a")
    found = log(story, since=stamp(10))
    edit, new_set, pod = found.changes
    assert (edit.follows, new_set.follows, pod.follows) == (None, edit.group, new_set.group)
    assert "then 1 ReplicaSet and 1 Pod created" in text(found)
    assert "ReplicaSet/web-2 created Pod/web-2-a" in text(found, unfold=True)


def test_a_slow_rollout_folds_until_its_status_says_that_it_is_done(story):
    name = story.create(web(1))
    replicas = child(story, name, "ReplicaSet", "web-1", "apps/v1", spec={"replicas": 0})
    status = {"observedGeneration": 1, "replicas": 2, "updatedReplicas": 1}
    story.set(name, {"status": status}, KCM, subresource="status")
    story.wait(120).set(replicas, {"spec.replicas": 1}, KCM)
    story.set(name, {"status.replicas": 1}, KCM, subresource="status")
    story.wait(120).set(replicas, {"spec.replicas": 2}, KCM)
    first, *rest = log(story).changes
    assert [change.follows for change in rest] == [first.group, first.group, None]


def test_nothing_folds_under_a_change_for_being_close_to_it(story):
    replicas = story.create(manifest("apps/v1", "ReplicaSet", "web", spec={"replicas": 1}))
    pod = child(story, replicas, "Pod", "web-a")
    story.create(config_map("unrelated"), "some-operator")
    story.set(pod, {"metadata.labels.debug": "yes"})
    story.delete(pod)
    child(story, replicas, "Pod", "web-b")
    first, *rest = forensics.log(
        where=where(story.save(), with_files=[story.file(*story.log())])
    ).changes
    assert [change.follows for change in rest] == [first.group, None, None, None, None]


def test_a_job_on_a_schedule_does_not_follow_the_last_edit(story):
    name = story.create(manifest("batch/v1", "CronJob", "backup", spec={"schedule": "* * * * *"}))
    child(story.wait(40), name, "Job", "backup-1", "batch/v1")
    assert [(c.mechanism, c.follows) for c in log(story).changes] == [
        ("client", None),
        ("owner", None),
    ]


def test_a_generators_deletions_fold_under_its_change(story):
    parent, _ = generated(story, elements=("a", "b", "c"))
    story.set(parent, {"spec.generators": [{"list": {"elements": [{"env": "a"}]}}]})
    for name in "bc":
        story.wait(3).delete(f"Application/shop-{name}", account(APPSET), APPSET)
    found = log(story.wait(20), since=stamp(5))
    assert '[0].list.elements: -{"env":"b"} -{"env":"c"}' in text(found)
    assert "then ApplicationSet/shop deleted 2 Applications -n argocd: shop-b and shop-c" in text(
        found
    )
    (gone,) = log(story, "app/shop-b", since=stamp(5)).changes
    assert (gone.action, gone.mechanism) == ("deleted", "applicationset")


def test_no_revert_is_listed_before_its_edit(story):
    generated(story, elements=("a", "b"))
    for name in "ab":
        story.set(f"Application/shop-{name}", {"spec.project": "other"})
        by_applicationset(story, f"Application/shop-{name}", {"spec.project": "default"})
    marks = [word for word in text(log(story)).split() if word in ("undone", "REVERT")]
    assert marks == ["undone", "REVERT"] * 2


def test_a_deletion_is_listed_once_and_says_if_it_has_not_finished(story):
    held = [story.create(config_map(name)) for name in ("goes", "stays")]
    for name in held:
        story.wait(5).set(name, {"metadata.deletionTimestamp": stamp(5)})
    story.at(30).delete(held[0])
    deletions = [c for c in log(story).changes if c.action == "deleted"]
    assert [(c.object.name, bool(c.note)) for c in deletions] == [("goes", False), ("stays", True)]
    assert deeds(log(story, since=stamp(20))) == [("deleted", held[0], None)]


def test_after_a_gap_each_field_has_its_own_writer(story):
    name = story.create(settings(a="1", b="1", c="1"))
    story.gap(10).set(name, {"data.a": "2"}, "first")
    story.set(name, {"data.c": ABSENT}, "second")
    story.set(name, {"data.b": "2"}, "third")
    del story.observations[1:]
    story.add(story.objects[name], type=EventType.ADDED, source=Source.LIST)
    found = log(story, since=stamp(5))
    writers = {c.field: c.writer.manager for c in found.changes if c.after_gap}
    assert writers == {"data.a": "first", "data.b": "third", "data.c": None}
    assert len({change.group for change in found.changes}) == 3
    assert "GAP" in text(found)
    assert found.scope.gaps


def test_a_first_sighting_is_a_creation_only_if_it_was_born_in_a_gap(story):
    def listed(name, second):
        obj = manifest("v1", "ConfigMap", name, metadata={"creationTimestamp": stamp(second)})
        story.add(obj, type=EventType.ADDED, source=Source.LIST)

    listed("old", -100)
    story.wait(5).gap(10)
    listed("new", 10)
    (born,) = log(story).changes
    assert (born.object.name, born.action, born.after_gap) == ("new", "created", True)
    assert not born.writer.manager


def test_a_log_without_bodies_says_who_wrote_which_object(story):
    name = story.create(settings(mode="normal"))
    story.set(name, {"data.mode": "debug"}, user="bob")
    story.set(name, {"status.seen": True}, "some-operator", subresource="status")
    story.delete(name, "carol")
    found = forensics.log(where=where(story.file(*story.log(bodies=False))))
    assert [(c.action, c.field, c.writer.user) for c in found.changes] == [
        ("created", None, "alice"),
        ("changed", None, "bob"),
        ("deleted", None, "carol"),
    ]
    assert "bob (kubectl-patch) wrote to ConfigMap/settings" in text(found)


def test_a_request_that_a_watch_shows_to_have_changed_nothing_is_left_out(story):
    name = story.create(settings(mode="normal"))
    story.wait(10).set(name, {"data.mode": "normal"}, user="bob")
    both = where(story.save(), with_files=[story.file(*story.log(bodies=False))])
    assert deeds(forensics.log(where=both)) == [("created", name, None)]


def test_a_request_from_before_its_object_was_watched_is_listed(story):
    name = story.create(settings(mode="normal"))
    story.wait(10).set(name, {"data.mode": "debug"}, user="bob")
    story.observations.clear()
    story.wait(30).add(story.objects[name], type=EventType.ADDED, source=Source.LIST)
    both = where(story.save(), with_files=[story.file(*story.log(bodies=False))])
    assert "bob" in [change.writer.user for change in forensics.log(where=both).changes]


def test_status_is_left_out_unless_it_is_asked_for(story):
    name = story.create(web())
    story.set(name, {"status.replicas": 2}, KCM, subresource="status")
    assert deeds(log(story)) == [("created", name, None)]
    assert deeds(log(story, noise=True))[1:] == [("changed", name, "status")]
    asked = log(story, name, "status.replicas").changes[-1]
    assert (asked.field, asked.after.value, asked.writer.manager) == ("status.replicas", 2, KCM)


def test_a_field_is_followed_into_a_subtree_that_was_replaced(story):
    name = story.create(web())
    story.set(name, {"spec.replicas": 3})
    story.set(name, {"spec.strategy": {"type": "Recreate"}})
    story.set(name, {"spec.template.spec.containers[name=app].image": "web:2"})
    *_, change = log(story, name, "spec.strategy.type").changes
    assert (change.field, change.before.present, change.after.value) == (
        "spec.strategy.type",
        False,
        "Recreate",
    )
    by_position = log(story, name, "spec.template.spec.containers[0].image")
    assert [c.after.value for c in by_position.changes] == ["web:1", "web:2"]


@pytest.mark.parametrize(
    ("by", "manager"),
    [
        ("alice", "kubectl-patch"),
        ("kubectl-patch", "kubectl-patch"),
        ("appset/shop", APPSET),
        ("applicationset", APPSET),
        (f"argocd:{APPSET}", APPSET),
    ],
)
def test_by_takes_a_user_a_manager_a_reconciler_or_a_mechanism(story, by, manager):
    reverted(story, generated(story)[1], "other")
    both = where(story.save(), with_files=[story.file(*story.log())])
    (change,) = forensics.log(by=by, since=stamp(5), where=both).changes
    assert change.writer.manager == manager


def test_an_empty_answer_for_a_writer_says_what_could_not_be_told(story):
    story.create(settings())
    found = log(story, by="alice")
    assert not found.changes
    assert "The writers here are: kubectl-create" in text(found)
    assert "left out 1 change with no known user" in text(found)


def test_labels_and_applications_narrow_it(story):
    app = Deployed(story, web())
    replicas = child(story, app.target, "ReplicaSet", "web-1", "apps/v1")
    other = story.create(web(name="other", labels={"team": "a"}))
    story.set(other, {"metadata.labels.team": "b"})
    assert {str(c.object) for c in log(story, apps=["shop"]).changes} == {
        app.app,
        app.target,
        replicas,
    }
    assert [c.action for c in log(story, selector="team=a").changes] == ["created", "changed"]


def test_the_middle_rounds_of_a_fight_are_counted(story):
    app = Deployed(story, web(1))
    autoscale(story)
    for _ in range(5):
        scale(story, app.target, 3)
        app.heal()
    found = log(story)
    assert (text(found).count("FIGHT"), text(found, unfold=True).count("FIGHT")) == (4, 10)
    assert "6 more rounds" in text(found)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"target": "deploy/wbe"}, "Did you mean Deployment/web"),
        ({"target": "deploy/web", "field": "spec.replica"}, "Did you mean spec.replicas"),
        ({"field": "spec.replicas"}, "Name that first"),
        ({"apps": ["nothing"]}, "There is no"),
        ({"selector": "a b"}, "not a label selector"),
    ],
)
def test_what_names_nothing_is_refused(options, error):
    with pytest.raises(UsageError, match=error):
        forensics.log(**options, where=where(shipped("self-heal")))


def test_explain_shows_the_last_changes_of_what_has_no_finding(story):
    name = story.create(web())
    for replicas in range(3, 10):
        story.wait(5).set(name, {"spec.replicas": replicas})
    recording = story.save()
    found = forensics.explain(recording, name, "spec.replicas")
    assert [change.after.value for change in found.last_changes] == [5, 6, 7, 8, 9]
    assert "spec.replicas: 8 -> 9" in printed(write_explanation, found)
    assert not forensics.explain(recording).last_changes
    still = forensics.explain(recording, name, "spec.template", since=stamp(1))
    assert "NO CHANGE SEEN" in printed(write_explanation, still)


def test_syncs_that_stored_nothing_are_pointed_to(story):
    app = Deployed(story, settings(mode="normal"))
    out_of_sync = [app.entry | {"namespace": "shop", "status": "OutOfSync"}]
    for _ in range(4):
        app._report({"status.sync.status": "OutOfSync", "status.resources": out_of_sync})
        app.heal()
    assert "Some writes to ConfigMap/settings did not store" in text(log(story))
