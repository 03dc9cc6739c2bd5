"""What `record` stores of the past, against a stand-in on loopback that remembers a story."""

import base64
import json
from collections import Counter

import pytest

import forensics as library
from forensics.api.evidence import Where, open_recording
from forensics.evidence.observations import Source
from forensics.evidence.view import Presence
from forensics.kube.times import SECOND, format_time, now
from forensics.render.deletions import occasions
from forensics.sources.cluster import recollection
from tests.recorder.mock import kubeconfig
from tests.support.answers import summary
from tests.support.cli import forensics
from tests.support.objects import manifest
from tests.support.remembering import Remembering, number
from tests.support.stories import Deployed, settings

HEALED = [("reverts", "data.mode", "self-heal", ["shop"], "proven")]


class Heard(library.RecordListener):
    def __init__(self):
        self.before, self.live = [], []

    def earlier(self, explanation):
        self.before += summary(explanation)

    def findings(self, explanation):
        self.live += summary(explanation)


class Scene:
    """A story of ten minutes ago, whose server a recorder may visit again and again."""

    def __init__(self, story, serve, folder):
        story.now = now() // SECOND * SECOND - 600 * SECOND
        self.story, self.server, self.path = story, Remembering(story), folder / "now.rec"
        self.app = Deployed(story, settings(mode="normal"))
        self.config = folder / "kubeconfig"
        self.config.write_text(kubeconfig(serve(self.server)))

    def heal(self):
        self.story.wait(10).set(self.app.target, {"data.mode": "debug"})
        self.app.heal()

    def save(self, **options):
        heard = Heard()
        library.record(self.path, kubeconfig=self.config, once=True, listener=heard, **options)
        assert heard.live == []
        return heard.before

    def history(self, name, path=None):
        with open_recording(path or self.path) as view:
            [identity] = view.identities(name=name)
            return [
                (v.resource_version, v.source, v.time, v.bounds) for v in view.history(identity)
            ]

    def gaps(self):
        return {gap.kind for gap in library.info(self.path).gaps}

    def is_whole(self, name):
        made = [v.resource_version for v in self.story.observations if v.identity.name == name]
        return [version for version, *_ in self.history(name)] == made


@pytest.fixture
def scene(story, serve, tmp_path):
    return Scene(story, serve, tmp_path)


@pytest.mark.parametrize("oddity", ["cached_after", "compacted"])
def test_once_saves_an_incident_from_either_memory(scene, oddity):
    scene.heal()
    setattr(scene.server, oddity, number(scene.story.observations[-1]))
    assert scene.save() == HEALED
    assert summary(library.explain(scene.path)) == HEALED
    assert summary(library.why("cm/settings", where=Where(recording=scene.path))) == HEALED
    assert scene.is_whole("settings")
    assert all(time is None and bounds for *_, time, bounds in scene.history("settings"))
    assert library.info(scene.path, integrity=True).integrity.intact


def test_without_the_look_back_it_asks_for_no_past_and_writes_format_1(scene):
    scene.heal()
    assert scene.save(look_back=False) == []
    assert all("allowWatchBookmarks" in r or r["verb"] == "list" for r in scene.server.asked)
    found = library.info(scene.path)
    assert (found.format_version, found.horizons, len(scene.history("settings"))) == (1, [], 1)

    assert scene.save() == HEALED
    assert (library.info(scene.path).format_version, scene.is_whole("settings")) == (2, True)


def test_earlier_findings_fail_no_gate_and_are_no_json_lines(scene):
    scene.heal()
    done = forensics("record", scene.path, "--once", "-o", "jsonl", "--kubeconfig", scene.config)
    assert done.stdout == ""
    assert "0 reverts" in done.stderr
    done = forensics("explain", scene.path, "--fail-on", "revert")
    assert "REVERTED" in done.stdout
    assert "before the recorder started" in done.stderr

    scene.story.now = now()  # What follows is dated ahead of the recorder's clock.
    scene.heal()
    assert scene.save() == HEALED
    forensics("explain", scene.path, "--fail-on", "revert", status=1)


def test_a_restart_stores_each_version_once_and_closes_only_what_it_filled(scene):
    scene.heal()
    assert scene.save() == HEALED
    assert scene.save() == []
    scene.story.delete(scene.story.create(manifest("v1", "ConfigMap", "brief")))
    scene.heal()
    assert scene.save() == HEALED
    assert scene.is_whole("settings")
    assert scene.is_whole("brief")
    assert "ConfigMap" not in scene.gaps()

    scene.heal()
    scene.server.cached_after = scene.server.compacted = number(scene.story.observations[-1])
    assert scene.save() == []
    assert scene.gaps() & {None, "ConfigMap"}
    with open_recording(scene.path) as view:
        rows = Counter((v.uid, v.resource_version, v.source) for v in view.tables.observations())
    assert set(rows.values()) == {1}


def test_a_position_in_another_history_closes_no_gap(scene):
    scene.story.create(manifest("v1", "ConfigMap", "other"))
    scene.save()
    scene.story.observations = [v for v in scene.story.observations if v.identity.name != "other"]
    scene.heal()
    scene.save()
    limits = [h.limit for h in library.info(scene.path).horizons if h.kind == "ConfigMap"]
    assert limits == ["cache", "cache"]


def test_a_deletion_that_has_left_the_watch_cache_is_found(scene):
    story = scene.story
    doomed, busy = (story.create(manifest("v1", "ConfigMap", name)) for name in ("doomed", "busy"))
    for n in range(60):
        story.wait(1).set(busy, {"data.n": str(n)})
        if n == 50:
            story.delete(doomed)
    scene.server.cached_after = number(story.observations[-3])
    scene.save()
    assert scene.is_whole("doomed")


def test_a_deletion_inside_a_gap_takes_the_place_of_its_disappearance(scene):
    story = scene.story
    name = story.create(manifest("v1", "ConfigMap", "replaced", data={"n": "0"}))
    scene.save()
    story.wait(5).set(name, {"data.n": "1"})
    story.delete(name)
    story.wait(5).create(manifest("v1", "ConfigMap", "replaced"))
    scene.server.cached_after = number(story.observations[-1])
    scene.save()
    assert scene.is_whole("replaced")
    assert scene.gaps() & {None, "ConfigMap"}


def test_exact_lists_are_bounded_and_go_to_the_latest_edits(scene, monkeypatch):
    monkeypatch.setattr(recollection, "_REQUESTS", 40)
    for n in range(150):
        made = scene.story.create(manifest("v1", "ConfigMap", f"map-{n}"))
        scene.story.wait(1).set(made, {"data.n": "1"})
    scene.heal()
    scene.server.cached_after = number(scene.story.observations[-1])
    assert scene.save() == HEALED
    asked = Counter((r["verb"], r["resource"]) for r in scene.server.asked)
    assert asked["exact", "configmaps"] <= 40


def test_a_secret_is_tokens_and_its_revert_shows_after_a_restart(scene):
    first, second = (base64.b64encode(w).decode() for w in (b"first-word", b"second-word"))
    name = scene.story.create(manifest("v1", "Secret", "db", data={"key": first}), "script")
    for reverts in (1, 2):
        scene.story.wait(60).set(name, {"data.key": second})
        scene.story.wait(1).set(name, {"data.key": first}, "script", "ci")
        scene.save(include=["secret"])
        found = library.explain(scene.path, "secret/db").reverts
        assert sum(each.revert.manager == "script" for each in found) == reverts
    with open_recording(scene.path) as view:
        stored = json.dumps([v.object for v in view.tables.observations()])
    assert first not in stored
    assert second not in stored


@pytest.mark.parametrize("name", ["copy.rec", "copy.jsonl"])
@pytest.mark.parametrize("redact", [False, True])
def test_an_export_keeps_the_past(scene, tmp_path, name, redact):
    scene.heal()
    scene.save()
    scene.heal()
    scene.save()
    library.export(scene.path, copy := tmp_path / name, redact=redact)
    assert summary(library.explain(copy)) == HEALED * 2
    assert scene.history("settings", copy) == scene.history("settings")
    ours, theirs = library.info(scene.path), library.info(copy)
    assert (theirs.horizons, theirs.gaps) == (ours.horizons, ours.gaps)


def test_a_write_that_left_no_time_is_in_every_window_that_it_may_be_in(scene, tmp_path):
    story = scene.story
    story.wait(60).set(scene.app.target, {"data.mode": "debug"})
    edited = story.now
    story.wait(300).delete(scene.app.target)
    scene.save()
    later = format_time(edited + 200 * SECOND)
    library.export(scene.path, part := tmp_path / "part.rec", since=later)
    for path in (scene.path, part):
        [change] = library.log(where=Where(recording=path), since=later).changes
        assert (change.action, change.time) == ("deleted", None)
        assert change.bounds.earliest < change.bounds.latest
    with open_recording(scene.path) as view:
        [identity] = view.identities(name="settings")
        assert (
            view.at(edited - 5 * SECOND).get(identity).observation.object["data"]["mode"]
            == "normal"
        )
        assert view.at(edited + 200 * SECOND).get(identity).presence is Presence.IN_GAP
        assert view.get(identity).presence is Presence.ABSENT


@pytest.mark.parametrize("command", ["explain", "replay", "report", "log --from"])
def test_no_recalled_write_is_shown_to_the_millisecond(scene, command):
    scene.heal()
    scene.save()
    text = forensics(*command.split(), scene.path).stdout
    assert format_time(scene.history("settings")[-1][3].latest, "seconds")[11:19] in text
    assert not any(words in text for words in (".000", "no time", "time unknown", " later"))
    assert "Earlier writes may be missing" in " ".join(text.split())


def test_deletions_that_left_no_time_are_not_told_as_one_occasion(scene):
    for name in ("first", "second"):
        scene.story.delete(scene.story.wait(120).create(manifest("apps/v1", "Deployment", name)))
    scene.save()
    assert len(occasions(library.explain(scene.path).deletions)) == 2
    assert "time unknown" not in forensics("report", scene.path).stdout


def test_status_counts_the_time_in_a_cell_from_the_start(scene):
    scene.heal()
    scene.save()
    [entry] = library.status(where=Where(recording=scene.path)).entries
    [transition] = entry.transitions
    assert transition.time >= library.info(scene.path).start
    assert list(entry.seconds_in_cell) == [transition.cell]


def test_retention_drops_the_past_when_its_look_back_grows_old(scene):
    scene.heal()
    scene.save(keep="5m")
    assert summary(library.explain(scene.path)) == HEALED
    scene.save(keep="1ms", look_back=False)
    found = library.info(scene.path, integrity=True)
    assert (found.horizons, found.integrity.intact) == ([], True)
    assert [source for _, source, *_ in scene.history("settings")] == [Source.LIST]
