"""Versions that the API server remembered have no time of arrival."""

import pytest

from forensics.api.log import log
from forensics.api.why import why
from forensics.evidence.observations import Observation, Source
from forensics.kube.times import to_datetime
from forensics.kube.values import ABSENT
from forensics.render.finding_parts import when_text
from tests.support.answers import summary
from tests.support.cli import forensics
from tests.support.objects import moment
from tests.support.remembering import recalled
from tests.support.stories import (
    APPSET,
    ENABLED,
    Deployed,
    account,
    application_spec,
    by_applicationset,
    generated,
    settings,
)

PRUNE = "spec.syncPolicy.automated.prune"
HEALED = [("reverts", "data.mode", "self-heal", ["shop"], "proven")]


def healed(story):
    app = Deployed(story, settings(mode="normal", extra="1"))
    story.at(20.3).set(app.target, {"data.mode": "debug"})
    story.at(25.7)
    app.heal()
    return app


def bounds(story):
    with recalled(story).view() as view:
        return [tuple(v.bounds) for v in view.history(story.observations[-1].identity)]


def test_a_stamp_dates_only_the_write_that_left_it(story):
    name = story.at(1).create(settings(a="1", b="1"))
    story.at(10.6).set(name, {"data.a": "2"})
    story.at(20).set(name, {"data.b": ABSENT}, "kubectl-edit")
    story.at(30).set(name, {"data.a": "3"})
    story.at(40).delete(name)
    one, ten, thirty = map(moment, (1, 10, 30))
    expected = [(one, one), (ten, ten), (ten, thirty), (thirty, thirty), (thirty, None)]
    assert bounds(story) == expected


def test_a_managers_second_write_in_one_second_is_dated_too(story):
    name = story.at(1).create(settings(a="1"))
    story.at(10).set(name, {"data.a": "2"})
    story.set(name, {"data.a": "3"})
    assert bounds(story)[-1] == (moment(10), moment(10))


def test_a_time_that_is_handed_to_another_manager_dates_nothing(story):
    name = story.at(1).create(settings(a="1"))
    obj = story.objects[name]
    entries = [entry | {"manager": "flux"} for entry in obj["metadata"]["managedFields"]]
    story.at(50).add(obj | {"metadata": obj["metadata"] | {"managedFields": entries}})
    story.observations[-1].object["metadata"]["resourceVersion"] = "999"
    assert bounds(story)[-1] == (moment(1), None)


def test_times_are_shown_to_the_second_and_no_delay_is_made_up(story):
    healed(story)
    explanation = recalled(story).explain()
    assert summary(explanation) == HEALED
    [found] = explanation.reverts
    assert (found.edit.time, found.lasted_seconds) == (to_datetime(moment(20)), None)
    assert when_text(found.revert) == f"{to_datetime(moment(25)):%H:%M:%S}"
    text = forensics("explain", story.save()).stdout
    assert ".000" not in text
    assert "later" not in text


def test_a_removal_has_only_bounds(story):
    app = Deployed(story, settings(mode="normal", extra="1"))
    story.at(20).set(app.target, {"data.mode": ABSENT})
    story.at(25)
    app.heal()
    [found] = recalled(story).explain().reverts
    assert (found.edit.time, found.confidence) == (None, "inferred")
    assert when_text(found.edit).endswith(f" to {to_datetime(moment(25)):%H:%M:%S}")


def test_two_syncs_in_one_second_are_not_told_apart(story):
    app = Deployed(story, settings(mode="normal"))
    story.at(20).set(app.target, {"data.mode": "debug"})
    app.heal()
    story.at(20.5)
    app.sync(user="bob")
    assert [found.mechanism for found in recalled(story).explain().reverts] == ["unknown"]


def test_a_person_who_takes_their_own_field_out_is_not_taken_for_the_applicationset(story):
    _, child = generated(story)
    story.set(child, {PRUNE: True})
    story.wait(60).set(child, {PRUNE: ABSENT})
    explanation = recalled(story).explain()
    assert (explanation.reverts, len(explanation.leads)) == ([], 1)


def test_a_template_that_drops_a_field_and_takes_it_back_reverts_nothing(story):
    policy = {"automated": {"enabled": True, "prune": True}}
    parent, child = generated(story, application_spec(policy))
    story.wait(30).set(parent, {"metadata.labels": {"team": "shop"}})
    story.wait(30).set(parent, {f"spec.template.{PRUNE}": ABSENT})
    by_applicationset(story, child, {PRUNE: ABSENT})
    story.wait(30).set(parent, {f"spec.template.{PRUNE}": True})
    story.set(child, {PRUNE: True}, APPSET, account(APPSET))
    found = recalled(story).explain()
    assert found.reverts == []
    assert [each.field for each in found.changed_back if str(each.object) == child] == [PRUNE]


def test_a_removal_that_it_ignores_is_not_its_own_when_the_template_follows(story):
    policy = {"automated": {"enabled": True, "prune": True}}
    parent, child = generated(story, application_spec(policy))
    story.set(parent, {"spec.ignoreApplicationDifferences": [{"jsonPointers": ["/spec"]}]})
    story.wait(30).set(child, {"metadata.labels.team": "shop"})
    story.wait(30).set(child, {PRUNE: ABSENT})
    story.wait(30).set(parent, {f"spec.template.{PRUNE}": ABSENT})
    (removal,) = log(child, PRUNE, where=recalled(story).where()).changes[-1:]
    assert removal.mechanism == "unknown"


def test_a_recording_joins_them_to_the_versions_that_it_saw_arrive(story):
    _, child = generated(story)
    story.set(child, {ENABLED: False})
    by_applicationset(story, child, {ENABLED: True})
    recalled(story).wait(60)
    listed = story.objects[child]
    story.observations.append(
        Observation.of(listed, cluster="lab", source=Source.LIST, time=story.now, origin="run")
    )
    story.wait(5).set(child, {ENABLED: False})
    by_applicationset(story, child, {ENABLED: True})
    before, after = story.explain().reverts
    assert (before.confidence, after.confidence) == ("proven", "proven")
    assert (before.lasted_seconds, after.lasted_seconds) == (None, pytest.approx(0.02))
    assert (bool(before.revert.bounds), after.revert.bounds) == (True, None)


@pytest.mark.parametrize(
    ("name", "flags"), [("out.jsonl", ()), ("out.rec", ()), ("out.rec", ("--redact",))]
)
def test_they_survive_an_export(story, tmp_path, name, flags):
    healed(story)
    forensics("export", recalled(story).save(), "--out", tmp_path / name, *flags)
    assert f"{to_datetime(moment(25)):%H:%M:%S}  rv" in forensics("explain", tmp_path / name).stdout


def test_why_on_a_recording_has_the_findings_up_to_its_moment(story):
    healed(story)
    assert summary(why("cm/settings", where=story.where())) == HEALED
    assert why("cm/settings", where=story.where()).save is None
    assert summary(why("cm/settings", where=story.where(22))) == []
    assert summary(why("cm/settings", "data.extra", where=story.where())) == []
