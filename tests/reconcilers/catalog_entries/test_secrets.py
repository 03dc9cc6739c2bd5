"""External Secrets and Sealed Secrets."""

import pytest

from tests.reconcilers.catalog_entries.asking import (
    ONLY_READ,
    fix,
    health,
    listed,
    outcome,
    status,
    undo,
)
from tests.support.answers import predict, summary
from tests.support.objects import edited, manifest
from tests.support.stories import Deployed

MANAGER = "externalsecrets.external-secrets.io/database"
POLICY, INTERVAL = "spec.target.creationPolicy", "spec.refreshInterval"
PASSWORD, ADDED, TEAM = "data.password", "data.token", "metadata.labels.team"
NEW = "aHVudGVyMg=="
EXTERNAL = manifest(
    "external-secrets.io/v1", "ExternalSecret", "database", spec={"target": {"name": "db"}}
)
SEALED = manifest("bitnami.com/v1alpha1", "SealedSecret", "db", metadata={"generation": 2})


def secret(**metadata):
    metadata = {"labels": {"team": "pay"}} | metadata
    return manifest("v1", "Secret", "db", metadata=metadata, data={"password": "b2xk"})


def synced(story, changes):
    parent = story.create(edited(EXTERNAL, changes))
    owners = {} if POLICY in changes else {"ownerReferences": story.owned_by(parent)}
    return story.create(secret(**owners), MANAGER)


@pytest.mark.parametrize(
    ("changes", "field", "verdict"),
    [
        ({}, PASSWORD, "reverted"),
        ({}, ADDED, "reverted"),
        ({INTERVAL: "0s"}, PASSWORD, "reverted"),
        ({"spec.refreshPolicy": "CreatedOnce"}, PASSWORD, "reverted"),
        ({"spec.target.immutable": True}, PASSWORD, "holds"),
        (status(Ready="False:SecretSyncedError"), PASSWORD, "unknown"),
        ({POLICY: "None"}, PASSWORD, "holds"),
        ({POLICY: "Merge"}, PASSWORD, "reverted"),
        ({POLICY: "CreateOrMerge"}, ADDED, "holds"),
        ({POLICY: "Orphan", INTERVAL: "10m"}, ADDED, "reverted"),
        ({POLICY: "Orphan", INTERVAL: "0h0m0s"}, PASSWORD, "holds"),
        ({POLICY: "Orphan", "spec.refreshPolicy": "CreatedOnce"}, PASSWORD, "holds"),
        ({POLICY: "Orphan", "spec.refreshPolicy": "OnChange"}, PASSWORD, "on-next-sync"),
        ({}, TEAM, "reverted"),
        ({INTERVAL: "0"}, TEAM, "on-next-sync"),
        ({}, "metadata.labels.added", "holds"),
    ],
)
def test_what_an_external_secret_restores(story, changes, field, verdict):
    answer = predict(story, synced(story, changes), field, NEW)
    by = None if verdict in ("holds", "unknown") else "ExternalSecret"
    assert outcome(answer) == (verdict, by)
    assert ONLY_READ in answer.reason


def test_a_merge_may_supply_a_key_that_another_wrote_first(story):
    story.create(edited(EXTERNAL, {POLICY: "Merge"}))
    target = story.create(secret())
    story.set(target, {ADDED: "b2xk"}, MANAGER)
    assert predict(story, target, PASSWORD, NEW).verdict == "unknown"


@pytest.mark.parametrize(("team", "verdict"), [("pay", "unknown"), ("other", "holds")])
def test_or_a_label_if_it_has_that_value(story, team, verdict):
    story.create(edited(EXTERNAL, {POLICY: "Merge", TEAM: team}))
    assert predict(story, story.create(secret()), TEAM, "x").verdict == verdict


def test_a_key_beside_the_merged_ones_is_not_taken_out_of_git(story):
    story.create(edited(EXTERNAL, {POLICY: "Merge"}))
    target = Deployed(story, secret()).target
    story.set(target, {ADDED: "b2xk"}, MANAGER)
    lasting = fix(predict(story, target, PASSWORD, NEW), "lasting")
    assert "git.example.com" in lasting
    assert "remove" not in lasting


def test_its_pause_is_undone_to_the_policy_that_it_had(story):
    target = synced(story, {POLICY: "Merge", "spec.target.deletionPolicy": "Merge"})
    answer = predict(story, target, PASSWORD, NEW)
    assert '"creationPolicy":"None"' in fix(answer, "pause")
    assert '"deletionPolicy":"Retain"' in fix(answer, "pause")
    assert '"creationPolicy":"Merge"' in undo(answer)
    assert "in the store" in fix(answer, "lasting")
    assert NEW not in fix(answer, "pause") + fix(answer, "lasting")


def test_policy_none_is_not_listed_with_an_undo_that_would_make_it_the_owner(story):
    assert listed(story, synced(story, {POLICY: "None"})) == []


@pytest.mark.parametrize(
    ("labels", "field", "verdict"),
    [
        ({}, PASSWORD, "reverted"),
        ({}, ADDED, "unknown"),
        ({"reconcile.external-secrets.io/created-by": "abc"}, ADDED, "reverted"),
    ],
)
def test_without_the_external_secret(story, labels, field, verdict):
    answer = predict(story, story.create(secret(labels=labels), MANAGER), field, NEW)
    assert outcome(answer) == (verdict, None)
    assert any("creationPolicy" in warning for warning in answer.warnings)


def test_its_hash_alone_leaves_the_answer_open(story):
    story.add(secret(annotations={"reconcile.external-secrets.io/data-hash": "abc"}))
    assert predict(story, "Secret/db", PASSWORD, NEW).verdict == "unknown"


@pytest.mark.parametrize(("changes", "mechanism"), [({}, "owner"), ({POLICY: "Merge"}, "operator")])
def test_its_revert_is_explained(story, changes, mechanism):
    target = synced(story, changes)
    story.wait(30).set(target, {PASSWORD: NEW})
    story.set(target, {PASSWORD: "b2xk"}, MANAGER, "system:serviceaccount:eso:external-secrets")
    assert [found[:4] for found in summary(story.explain())] == [
        ("reverts", PASSWORD, mechanism, ["database"])
    ]


def unsealed(story, **annotations):
    owners = story.owned_by(story.create(SEALED))
    return story.create(secret(ownerReferences=owners, annotations=annotations), "controller")


@pytest.mark.parametrize(
    ("patch", "field", "verdict"),
    [
        ("false", PASSWORD, "on-next-sync"),
        ("false", ADDED, "on-next-sync"),
        ("false", "metadata.labels.added", "on-next-sync"),
        ("false", 'metadata.annotations["sealedsecrets.bitnami.com/patch"]', "unknown"),
        ("true", PASSWORD, "on-next-sync"),
        ("true", ADDED, "holds"),
    ],
)
def test_what_a_sealed_secret_writes_again(story, patch, field, verdict):
    target = unsealed(story, **{"sealedsecrets.bitnami.com/patch": patch})
    by = "SealedSecret" if verdict == "on-next-sync" else None
    assert outcome(predict(story, target, field, NEW)) == (verdict, by)


@pytest.mark.parametrize(("field", "advice"), [(PASSWORD, "kubeseal"), (TEAM, "spec.template")])
def test_a_sealed_secret_is_never_given_the_plain_value(story, field, advice):
    lasting = fix(predict(story, unsealed(story), field, NEW), "lasting")
    assert advice in lasting
    assert NEW not in lasting


@pytest.mark.parametrize(
    ("obj", "changes", "expected"),
    [
        (EXTERNAL, {}, "Progressing"),
        (EXTERNAL, status(Ready="True:SecretSynced"), "Healthy"),
        (EXTERNAL, status(Ready="True:SecretMissing"), "Degraded"),
        (EXTERNAL, status(Ready="False:SecretSyncedError"), "Degraded"),
        (SEALED, status(Synced="True") | {"status.observedGeneration": 1}, "Progressing"),
        (SEALED, status(Synced="True") | {"status.observedGeneration": 2}, "Healthy"),
        (SEALED, status(Synced="False") | {"status.observedGeneration": 2}, "Degraded"),
    ],
)
def test_health(obj, changes, expected):
    assert health(obj, changes)[0] == expected
