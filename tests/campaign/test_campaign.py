"""The campaign's own parts, with no lab. Above all, that its judge can fail the product."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from forensics.results.document import ObjectRef
from forensics.results.explanation import Explanation
from forensics.results.findings import FieldWrite, Revert
from tests.campaign import summary, truth
from tests.campaign.draw import DELIVERIES, Edit, draw
from tests.campaign.editors import MANAGERS
from tests.campaign.fields import FIELDS, REPLICAS
from tests.campaign.play import Result
from tests.campaign.scene import Scene
from tests.campaign.scoring import FALSE_ALARM, MISSED, RIGHT, UNKNOWN, WRONG, Judge, Score
from tests.lab.cluster import USERS
from tests.lab.objects import deployment, manifest
from tests.lab.scenes import ENABLED

ARGO = USERS["argocd-application-controller"]
_SETTING = ("Application",), 1, {}, None, "Deployment", False
EDIT = Edit(1, 7, *_SETTING, REPLICAS, True, 4, "scale", "commit", None)
HEALING = {
    "initiatedBy": {"automated": True},
    "sync": {"resources": [{"kind": "Deployment", "name": "web"}]},
}


def at(second):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=second)


def event(second, user, obj, version, resource="deployments", **ref):
    metadata = obj["metadata"] | {"resourceVersion": str(version), "uid": "u"}
    return {
        "verb": "patch",
        "requestURI": "/",
        "user": {"username": user},
        "objectRef": {"resource": resource, **obj["metadata"], **ref},
        "responseStatus": {"code": 200},
        "responseObject": obj | {"metadata": metadata},
        "stageTimestamp": at(second).isoformat(),
    }


def judge(undone_at=None, heals=0, accepted=False):
    """alice scales at second 10, and a sync is forced at 20."""
    web, app = deployment("web", "e7", 2), manifest("v1", "Application", "e7", "argocd")
    scale = manifest("autoscaling/v1", "Scale", "web", "e7", spec={"replicas": 4})
    events = [
        event(1, ARGO, web, 1),
        event(10, "alice", scale, 2, subresource="scale"),
        event(11, ARGO, app | {"operation": HEALING}, 3, "applications"),
    ]
    if undone_at:
        # The no-op is answered with the same version, and did not make it.
        events += [event(undone_at + 1, "bob", web, 4), event(undone_at, ARGO, web, 4)]
    for n in range(30, 30 + 2 * heals, 2):
        events += [event(n, ARGO, app, n, "applications")]
        events += [event(n + 1, ARGO, app | {"operation": HEALING}, n + 1, "applications")]
    played = SimpleNamespace(
        scene=Scene(None, EDIT), edited_at=at(9), forced_at=at(20), accepted=accepted
    )
    return Judge(played, truth.histories(events))


def ref(kind, name, namespace):
    return ObjectRef(cluster="lab", group="", kind=kind, namespace=namespace, name=name, uid="u")


APP, OTHER = ref("Application", "e7", "argocd"), ref("Application", "e8", "argocd")


def revert(**changes):
    return Revert.model_construct(
        **{
            "object": ref("Deployment", "web", "e7"),
            "field": "spec.replicas",
            "edit": FieldWrite(resource_version="2", user="alice"),
            "revert": FieldWrite(resource_version="4"),
            "mechanism": "self-heal",
            "chain": [APP],
        }
        | changes
    )


def test_the_seed_and_the_number_alone_decide_an_edit():
    forwards = [draw(5, number) for number in range(50)]
    assert forwards == [draw(5, number) for number in reversed(range(50))][::-1]
    assert list(map(str, forwards)) != [str(draw(6, number)) for number in range(50)]


def test_a_thousand_edits_reach_every_path_kind_and_editor():
    edits = [draw(1, number) for number in range(1000)]
    assert {each.reconcilers for each in edits} >= {tuple(k) for k, _ in DELIVERIES.values()}
    assert {each.kind for each in edits} == {*FIELDS, "StatefulSet"}
    assert {each.editor for each in edits} == set(MANAGERS)
    assert any(each.committed for each in edits)
    assert any(ENABLED in str(each) for each in edits)
    assert not any(ENABLED in str(draw(1, number, has_enabled=False)) for number in range(1000))


@pytest.mark.parametrize(
    ("undone_at", "verdict", "by", "grade"),
    [
        (12, "reverted", APP, RIGHT),
        (22, "on-next-sync", APP, RIGHT),
        (None, "holds", None, RIGHT),
        (12, "unknown", None, UNKNOWN),
        (12, "holds", None, WRONG),
        (12, "reverted", OTHER, WRONG),
        (22, "reverted", APP, WRONG),
        (None, "on-next-sync", APP, WRONG),
    ],
)
def test_a_prediction_is_held_against_the_audit_log(undone_at, verdict, by, grade):
    said = SimpleNamespace(verdict=verdict, by=by, reason="")
    assert judge(undone_at).prediction(said).grade == grade


@pytest.mark.parametrize(
    ("undone_at", "found", "grade"),
    [
        (12, {"reverts": [revert()]}, RIGHT),
        (None, {}, RIGHT),
        (12, {"reverts": [revert(mechanism="unknown", chain=[])]}, UNKNOWN),
        (12, {}, MISSED),
        (12, {"overwrites": [revert()]}, WRONG),
        (12, {"reverts": [revert(chain=[OTHER])]}, WRONG),
        (12, {"reverts": [revert(mechanism="manual-sync")]}, WRONG),
        (12, {"reverts": [revert(edit=FieldWrite(resource_version="2", user="bob"))]}, WRONG),
        (12, {"reverts": [revert(revert=FieldWrite(resource_version="4", user="bob"))]}, WRONG),
        (12, {"reverts": [revert(), revert(field="spec.paused")]}, FALSE_ALARM),
        (None, {"reverts": [revert()]}, FALSE_ALARM),
    ],
)
def test_an_explanation_is_held_against_the_audit_log(undone_at, found, grade):
    said = Explanation.model_construct(**found)
    assert judge(undone_at).explanation(said, audited=True).grade == grade


@pytest.mark.parametrize(
    ("undone_at", "reverts", "grade"),
    [(22, [], RIGHT), (22, [revert()], FALSE_ALARM), (12, [], MISSED)],
)
def test_a_release_undoes_nothing_that_was_committed_in_time(undone_at, reverts, grade):
    said = Explanation.model_construct(reverts=reverts)
    assert judge(undone_at, accepted=True).explanation(said, audited=True).grade == grade


@pytest.mark.parametrize(("heals", "grade"), [(1, FALSE_ALARM), (2, RIGHT)])
def test_a_loop_without_a_field_takes_three_self_heals_that_change_nothing(heals, grade):
    loop = SimpleNamespace(object=revert().object, field=None, reconciler=APP)
    said = Explanation.model_construct(sync_loops=[loop])
    assert judge(heals=heals).explanation(said, audited=True).grade == grade


def test_a_fault_fails_the_run_and_prints_its_replay():
    good = Result(EDIT, {"predict": Score(RIGHT), "why": Score(UNKNOWN)})
    bad = Result(EDIT, {"why": Score(MISSED, "undone at rv 4")})
    assert (summary.status([good]), summary.detail(good)) == (0, "")
    assert summary.status([good, bad]) == 1
    assert "make campaign SEED=1 ONLY=7" in summary.detail(bad)
    assert summary.table([good, bad]).endswith(
        "1 right, 1 unknown, 1 missed, 0 wrong, 0 false alarms"
    )


def test_a_run_that_the_lab_could_not_play_does_not_pass():
    assert summary.status([Result(EDIT, trouble="Waited 180 s")]) == 2
