"""A question about a span reads little besides it, and loses nothing by that."""

import pytest

import forensics
from forensics.analysis.writes import history
from forensics.recording.codec import Bodies
from tests.support.answers import SHIPPED, where
from tests.support.examples import autoscale, scale
from tests.support.stories import APP_CONTROLLER, Deployed, Story, settings, web

HOUR = 3600
IMAGE = "spec.template.spec.containers[name=app].image"


def fought(story, rounds):
    app = Deployed(story, web(1))
    autoscale(story)
    for _ in range(rounds):
        scale(story.wait(290), app.target, 3)
        story.set(app.app, {"status.sync.status": "OutOfSync"}, APP_CONTROLLER)
        app.heal()
    return app


def fight(story, rounds):
    fought(story, rounds)
    return story.save()


@pytest.mark.parametrize("recording", SHIPPED, ids=lambda path: path.stem)
def test_a_span_has_the_findings_of_the_whole_that_fall_in_it(recording):
    def losses(**span):
        found = forensics.explain(recording, **span)
        return {f.id: f.model_dump(exclude={"fixes"}) for f in (*found.reverts, *found.overwrites)}

    whole = losses()
    times = {name: finding["revert"]["time"] for name, finding in whole.items()}
    for time in set(times.values()):
        assert losses(since=time) == {n: whole[n] for n in whole if times[n] >= time}
        assert losses(until=time).keys() == {n for n in whole if times[n] <= time}


def test_an_old_edit_that_is_undone_in_the_span_is_found(story):
    app = Deployed(story, settings(mode="normal"), policy={})
    story.set(app.target, {"data.mode": "hotfix"})
    for number in range(100):
        story.wait(HOUR).set(app.target, {"data.note": str(number)})
    app.sync(user="bob")
    (revert,) = forensics.explain(story.save(), since="1m").reverts
    assert (revert.field, revert.confidence) == ("data.mode", "proven")
    assert revert.lasted_seconds > 100 * HOUR


def test_an_edit_that_holds_counts_the_reverts_before_the_span(story):
    app = Deployed(story, settings(mode="normal"))
    for _ in range(12):
        story.wait(HOUR).set(app.target, {"data.mode": "debug"})
        app.heal()
    story.wait(HOUR).set(app.target, {"data.mode": "debug"})
    found = forensics.explain(story.save(), since="1m")
    assert ([held.reverted_before for held in found.held], found.reverts) == ([12], [])


def test_the_end_of_a_long_fight_is_a_fight_and_says_that_it_is_a_part(story):
    recording = fight(story, 100)
    whole, end = forensics.explain(recording), forensics.explain(recording, since="1m")
    assert (whole.partial, end.partial, end.reverts) == (False, True, [])
    assert end.fights[0].parties == whole.fights[0].parties
    rounds = end.fights[0].rounds
    assert 4 <= len(rounds) < 20 and rounds == whole.fights[0].rounds[-len(rounds) :]
    assert any("rounds" in note for note in end.scope.notes)
    notes = forensics.graph("deploy/web", where=where(recording)).scope.notes
    assert any("latest" in note for note in notes)


@pytest.mark.parametrize("rounds_after", [0, 1])
def test_an_edit_during_a_long_fight_reads_the_same_in_a_span(story, rounds_after):
    app = fought(story, 30)
    story.wait(120).set(app.target, {"spec.replicas": 9})
    app.heal()
    for _ in range(rounds_after):
        scale(story.wait(20), app.target, 3)
        app.heal()
    recording = story.save()
    whole, end = forensics.explain(recording), forensics.explain(recording, since="1m")
    assert [revert.edit.value.value for revert in whole.reverts] == [9]
    assert end.reverts == whole.reverts
    assert len(end.fights) == rounds_after


def test_an_old_edit_to_a_value_that_returns_later_is_found(story):
    app = Deployed(story, settings(mode="normal", beat="0"), policy={})
    story.set(app.target, {"data.mode": "hotfix"})
    for number in range(1, 101):
        story.wait(HOUR).set(app.target, {"data.beat": str(number % 2)})
    app.sync(user="bob")
    story.wait(1).set(app.target, {"data.beat": "1"})
    reverts = forensics.explain(story.save(), since="1m").reverts
    assert [revert.field for revert in reverts] == ["data.mode"]


@pytest.mark.parametrize(
    "ask",
    [
        pytest.param(lambda path: forensics.explain(path, since="10m"), id="explain"),
        pytest.param(lambda path: forensics.log(since="10m", where=where(path)), id="log"),
        pytest.param(lambda path: forensics.status(since="10m", where=where(path)), id="status"),
    ],
)
def test_a_longer_history_means_no_more_versions_decoded(tmp_path, monkeypatch, ask):
    decoded, read = {}, Bodies.read
    for rounds in (40, 120):
        recording, rows = fight(Story(folder=tmp_path), rounds), decoded.setdefault(rounds, set())
        with monkeypatch.context() as patch:
            patch.setattr(
                Bodies, "read", lambda self, row, rows=rows: rows.add(row) or read(self, row)
            )
            ask(recording)
    assert 0 < len(decoded[120]) <= len(decoded[40])


@pytest.mark.parametrize(("field", "attributed"), [("spec.replicas", 3), (IMAGE, 2)])
def test_a_new_revert_has_no_earlier_heals_attributed(story, monkeypatch, field, attributed):
    app = fought(story, 20)
    story.wait(290).set(app.target, {field: 9})
    app.heal()
    recording, authors, attribute = story.save(), [], history.attribute
    monkeypatch.setattr(history, "attribute", lambda *args: authors.append(attribute(*args)))
    [revert] = forensics.explain(recording, "deploy/web", since="1m").reverts
    assert (revert.field, len(authors)) == (field, attributed)
