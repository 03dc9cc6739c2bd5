import json
from pathlib import Path

import pytest

from forensics.api.review import check_review, review
from forensics.api.status import status
from forensics.errors import InputError, UsageError
from forensics.evidence.observations import EventType
from forensics.kube.values import ABSENT
from forensics.render.review import write_review
from tests.support.answers import printed
from tests.support.cli import forensics
from tests.support.objects import (
    SHA,
    application,
    config_map,
    deployment,
    edited,
    entry,
    held,
    manifest,
    owned,
    stamp,
    synced,
    waiting_pod,
)

SAVED = Path(__file__).with_name("saved")
OPTIONS = 'metadata.annotations["argocd.argoproj.io/sync-options"]'
MODE = "spec.template.spec.containers[name=app].env[name=MODE]"
KEEP = config_map("keep", a="1")


def deployed(story, *manifests, **app):
    return story.add(*map(synced, manifests), application(*manifests, **app))


def reviewed(story, *manifests, revision=SHA, second=None, **options):
    path = story.file(*manifests)
    return review("shop", path, revision=revision, where=story.where(second), **options)


def names(items):
    return [item.name for item in items]


def warnings(record):
    return [(warning.kind, warning.field) for warning in record.warnings]


def test_a_field_dropped_from_the_manifest_goes_but_one_added_live_stays(story):
    live = edited(synced(deployment()), {"spec.minReadySeconds": 5})
    story.add(live, application(live))
    (item,) = reviewed(
        story, edited(deployment(), {MODE: ABSENT, "spec.replicas": 2})
    ).modifications
    assert {change.field: change.desired.raw for change in item.changes} == {
        "spec.replicas": 2,
        MODE: ABSENT,
    }


def test_only_what_the_application_tracks_is_a_removal(story):
    old = config_map("old")
    copied = edited(synced(old), {"metadata.name": "copy"})
    hook = edited(
        config_map("hook"), {'metadata.annotations["argocd.argoproj.io/hook"]': "PreSync"}
    )
    deployed(story, KEEP, old, hook).add(
        copied,
        config_map("stray"),
        synced(config_map("theirs"), "other"),
        owned(synced(config_map("child")), KEEP),
        synced(config_map("not-listed-yet")),
    )
    assert names(reviewed(story, KEEP).removals) == ["not-listed-yet", "old"]


def test_a_removal_shows_what_it_takes_along(story):
    web = edited(deployment(), {"metadata.finalizers": ["example.com/hold"]})
    spared = edited(config_map("spared"), {OPTIONS: "Prune=false"})
    deployed(story, KEEP, web, spared).add(*waiting_pod(web, "Pending"))
    kept, gone = reviewed(story, KEEP).removals
    assert (kept.prune, kept.would_delete) == ("disabled", False)
    assert (gone.tracking, gone.finalizers) == (
        "tracking-id shop:apps/Deployment:shop/web",
        ["example.com/hold"],
    )
    assert [ref.kind for ref in gone.collected] == ["ReplicaSet", "Pod"]


def test_a_namespace_takes_its_contents_along(story):
    deployed(story, KEEP, manifest("v1", "Namespace", "old", None)).add(config_map("theirs", "old"))
    record = reviewed(story, KEEP)
    assert names(record.removals[0].collected) == ["theirs"]
    assert warnings(record) == [("data-loss", None)]


def test_each_removal_is_approved_by_its_own_name(story):
    deployed(story, KEEP, config_map("old"), config_map("old", "other"))
    some = reviewed(story, KEEP, approve_removals=["cm/other/old"])
    assert [removal.decision for removal in some.removals] == ["approved", "not-approved"]
    assert (some.removal_decision, len(some.completion_criteria.absent)) == ("not-approved", 1)
    both = reviewed(story, KEEP, approve_removals=["cm/other/old", "ConfigMap/shop/old"])
    assert both.removal_decision == "approved"
    for word in ("cm/old", "cm/keep", "all", "cm/*"):
        with pytest.raises(UsageError, match="--approve-removal"):
            reviewed(story, KEEP, approve_removals=[word])


def test_moves_are_pointed_out_but_strangers_are_not_paired(story):
    deployed(story, deployment("web"), config_map("moves", a="1"), config_map("old", a="2"))
    record = reviewed(story, deployment("site"), config_map("moves", "b"), config_map("new", b="3"))
    assert [(move.kind, move.added.name) for move in record.moves] == [
        ("namespace-move", "moves"),
        ("rename", "site"),
    ]
    assert (len(record.additions), len(record.removals)) == (3, 3)
    assert warnings(record) == [("missing-namespace", None)]


@pytest.mark.parametrize(
    ("manager", "expected"),
    [("kubectl", "hotfix"), ("kube-controller-manager", "ownership-conflict")],
)
def test_a_field_that_someone_else_set(story, manager, expected):
    scaled = edited(synced(deployment()), {"spec.replicas": 5})
    story.add(held(scaled, manager, {"f:spec": {"f:replicas": {}}}), application(scaled))
    (warning,) = reviewed(story, deployment()).warnings
    assert (warning.kind, warning.field) == (expected, "spec.replicas")
    assert [writer.manager for writer in warning.writers] == [manager]


def test_an_ordinary_change_is_no_hotfix_and_a_removed_field_is(story):
    deployed(story, KEEP)
    assert warnings(reviewed(story, config_map("keep", a="2"))) == []
    story.at(5).add(edited(synced(KEEP), {"data.a": ABSENT}))
    assert warnings(reviewed(story, KEEP)) == [("hotfix", "data.a")]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (
            {"spec.selector.matchLabels.app": "x"},
            [("immutable-field", "spec.selector.matchLabels.app")],
        ),
        ({OPTIONS: "Force=true,Replace=true"}, [("replace", None), ("force", None)]),
        ({'metadata.annotations["helm.sh/hook"]': "pre-install"}, [("hook", None)]),
        ({'metadata.annotations["helm.sh/hook"]': "test"}, []),
    ],
)
def test_warnings(story, change, expected):
    assert (
        warnings(reviewed(deployed(story, deployment()), edited(deployment(), change))) == expected
    )


def test_an_object_of_another_application(story):
    story.add(synced(KEEP, "other"), application(KEEP, name="other"), application())
    record = reviewed(story, KEEP)
    assert warnings(record) == [("shared-resource", None)]
    assert record.modifications[0].changes[0].desired.value == "shop:/ConfigMap:shop/keep"


def test_automated_pruning_will_not_wait_for_approval(story):
    deployed(story, KEEP, config_map("old"), syncPolicy={"automated": {"prune": True}})
    assert warnings(reviewed(story, KEEP)) == [("automated-sync", None)]


def test_what_cannot_be_seen_is_not_called_unchanged(story):
    secret = manifest("v1", "Secret", "db", data={"a": "d2Vi"})
    deployed(story, KEEP, secret, config_map("old")).hide("ConfigMap")
    record = reviewed(story, KEEP, secret, config_map("new"))
    assert (names(record.undetermined), record.unchanged) == (["keep", "db"], [])
    assert [(item.name, item.seen) for item in (*record.additions, *record.removals)] == [
        ("new", False),
        ("old", False),
    ]


@pytest.mark.parametrize("revision", ["HEAD", "main", "v1.2.3", "abc", f"{SHA},main"])
def test_a_moving_revision_is_refused_with_the_command_that_resolves_it(story, revision):
    with pytest.raises(UsageError, match=r"git ls-remote https://git\.example\.com/shop\.git"):
        reviewed(deployed(story, KEEP), KEEP, revision=revision)


NEW, CHANGED, OLD = config_map("new", b="1"), config_map("keep", a="2"), config_map("old", c="1")


def planned(story):
    path = story.folder / "review.json"
    path.write_text(reviewed(deployed(story, KEEP, OLD), NEW, CHANGED, second=1).model_dump_json())
    return path


def after_sync(story, phase, results, revision=SHA):
    resources = [entry(obj, status=word, message="why") for obj, word in results]
    result = {"revision": revision, "resources": resources}
    state = {"phase": phase, "startedAt": stamp(10), "syncResult": result}
    return story.at(11).add(edited(application(), {"status.operationState": state}))


def outcomes(check):
    return {item.object.name: item.outcome for item in check.items}


def test_check_before_anything_happens_and_after_an_edit(story):
    record = planned(story)
    check = check_review(record, where=story.where())
    assert (check.moved, check.sync, set(outcomes(check).values())) == (False, None, {"untouched"})
    check = check_review(record, where=story.at(5).add(synced(CHANGED)).where())
    assert (check.moved, outcomes(check)["keep"]) == (True, "changed")
    assert check_review(record, where=story.hide("ConfigMap").where()).moved is None


def test_check_after_a_sync_that_failed_halfway(story):
    record = planned(story)
    story.at(10).add(OLD, type=EventType.DELETED)
    after_sync(
        story, "Failed", [(OLD, "Pruned"), (CHANGED, "SyncFailed"), (deployment(), "Pruned")]
    )
    check = check_review(record, where=story.where())
    assert outcomes(check) == {"new": "untouched", "keep": "failed", "old": "applied"}
    assert [departure.object.name for departure in check.departures] == ["old", "web"]


def test_check_does_not_take_another_revision_for_the_reviewed_one(story):
    record = planned(story)
    terminating = edited(synced(OLD), {"metadata.deletionTimestamp": stamp(10)})
    story.at(10).add(synced(NEW), synced(config_map("keep", a="3")), terminating)
    after_sync(story, "Succeeded", [(NEW, "Synced"), (KEEP, "Synced")], revision="f" * 40)
    check = check_review(record, where=story.where())
    assert outcomes(check) == {"new": "changed", "keep": "changed", "old": "pending"}
    assert not check.sync.reviewed_revision


def test_an_error_that_quotes_a_secret_is_cut(story):
    record = planned(story)
    text = 'Secret "db" is invalid: map[data:map[password:hunter2]]'
    result = {"revision": SHA, "resources": [entry(KEEP, status="SyncFailed", message=text)]}
    state = {"phase": "Failed", "message": text, "syncResult": result}
    where = story.at(11).add(edited(application(), {"status.operationState": state})).where()
    for answer in (check_review(record, where=where), status(where=where)):
        assert "is invalid" in answer.model_dump_json()
        assert "hunter2" not in answer.model_dump_json()


def test_hidden_credentials_may_have_changed(story):
    old, new = (config_map("a", url=f"https://me:{word}@db.example.com") for word in ("x", "y"))
    assert names(reviewed(deployed(story, old), new).undetermined) == ["a"]


def test_a_record_of_format_1_still_opens_but_not_a_newer_or_altered_one(story, tmp_path):
    where = deployed(story, KEEP, OLD).where()
    assert check_review(SAVED / "review-1.json", where=where).moved is False
    saved = json.loads((SAVED / "review-1.json").read_text())
    for change, complaint in [
        ({"formatVersion": 99}, r"format 99.*Upgrade"),
        ({"removal_decision": "approved"}, "changed or damaged"),
        ({"type": None}, "no decision record"),
    ]:
        (tmp_path / "other.json").write_text(json.dumps(saved | change))
        with pytest.raises(InputError, match=complaint):
            check_review(tmp_path / "other.json", where=where)


def test_long_values_are_shown_where_they_differ(story):
    old, new = (config_map("a", conf="# padding\n" * 50 + f"workers {n}\n" * 50) for n in (4, 8))
    text = printed(write_review, reviewed(deployed(story, old), new))
    assert "workers 4" in text
    assert "workers 8" in text


def test_the_command_from_review_to_check(story, tmp_path):
    source = ["--from", deployed(story, KEEP, OLD).save()]
    args = ["review", "shop", "-f", story.file(NEW, CHANGED), "--revision", SHA, *source]
    shown = forensics(*args, "--fail-on", "unapproved-removal", status=1).stdout
    assert "--approve-removal ConfigMap/shop/old" in shown
    forensics(*args, "--approver", "alice", "-o", "json", "--out", tmp_path / "r.json")
    record = json.loads((tmp_path / "r.json").read_text())
    assert (record["approver"], record["removal_decision"]) == ("alice", "not-approved")
    checked = forensics("review", "--check", tmp_path / "r.json", "--fail-on", "moved", *source)
    assert checked.stdout.startswith("UNMOVED")
