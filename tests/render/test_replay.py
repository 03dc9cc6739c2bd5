import base64
import gzip
import io
import json
import re

import pytest

from forensics.api.replay import replay, replay_page
from forensics.api.report import report, to_markdown
from forensics.cli import playback
from forensics.errors import UsageError
from forensics.render.replay.text import Pace, write_replay
from forensics.render.terminal import Page
from tests.support.answers import printed, shipped
from tests.support.cli import forensics
from tests.support.examples import appset
from tests.support.objects import manifest
from tests.support.stories import APPSET, settings


class Terminal(io.StringIO):
    def isatty(self):
        return True


def played(monkeypatch, keys, *, speed=1, step=False, quiz=False):
    """What a terminal shows, and how long playback slept."""
    sleeps, screen = [], Terminal()
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr("sys.stdin", Terminal(keys))
    monkeypatch.setattr(playback.time, "sleep", sleeps.append)
    playback.play(Page(screen), replay(shipped("turned-back-on")), speed, step=step, quiz=quiz)
    return screen.getvalue(), sleeps


def test_noise_is_hidden_but_counted_and_steps_keep_their_numbers():
    quiet, noisy = (replay(shipped("three-loops"), noise=noise) for noise in (False, True))
    assert len(noisy.steps) == len(quiet.steps) + quiet.hidden == quiet.scope.observations
    assert [s.number for s in quiet.steps] == [s.number for s in noisy.steps if not s.noise]
    assert not [c for step in quiet.steps for c in step.changes if c.field.startswith("status")]
    assert [c for step in noisy.steps for c in step.changes if c.field.startswith("status")]
    assert [step.time for step in noisy.steps] == sorted(step.time for step in noisy.steps)


def test_steps_cite_their_findings():
    timeline = replay(shipped("turned-back-on"))
    (revert,) = timeline.findings.reverts
    assert [(s.edits, s.undoes) for s in timeline.steps] == [
        ([], []),
        ([revert.id], []),
        ([], [revert.id]),
    ]


def test_what_existed_before_the_recording_is_credited_to_nobody():
    seen = [
        s for s in replay(shipped("turned-back-on"), noise=True).steps if s.action == "first seen"
    ]
    assert seen
    assert not any(step.writer.manager for step in seen)


def test_an_object_brings_what_governs_it():
    timeline = replay(shipped("template-fix"), "app/search-prod")
    assert {step.object.name for step in timeline.steps} == {"search-prod", "search"}


def test_a_window_keeps_the_edit_of_a_revert_inside_it():
    recording = shipped("turned-back-on")
    (revert,) = replay(recording).findings.reverts
    versions = [step.resource_version for step in replay(recording, since=revert.revert.time).steps]
    assert versions == [revert.edit.resource_version, revert.revert.resource_version]
    with pytest.raises(UsageError, match="--since is after --until"):
        replay(recording, since=revert.revert.time, until=revert.edit.time)


def test_speed_divides_the_waits(monkeypatch):
    (_, normal), (text, fast) = (played(monkeypatch, "", speed=speed) for speed in (1, 4))
    assert len(normal) == 2
    assert fast == [wait / 4 for wait in normal]
    assert "REVERTED" in text


def test_step_waits_for_enter_and_q_quits(monkeypatch):
    text, sleeps = played(monkeypatch, "\nq\n", step=True)
    assert text.count("changed by") == 2
    assert not sleeps


def test_quiz_stops_before_the_answer(monkeypatch):
    text, _ = played(monkeypatch, "q\n", quiz=True)
    assert "QUESTION" in text
    assert "applicationset" not in text.lower()
    assert "by ApplicationSet/shop" in played(monkeypatch, "\nq\n", quiz=True)[0]


def test_in_a_pipe_it_prints_everything_without_waiting():
    done = forensics(
        "replay", shipped("three-loops"), "--step", "--quiz", "--speed", "1e-9", stdin=""
    )
    assert done.stdout.count("REVERTED") == done.stdout.count("QUESTION") == 3
    assert "above 0" in forensics("replay", shipped("three-loops"), "--speed", "0", status=2).stderr


def test_a_gap_is_printed_where_it_fell(plain):
    text = printed(write_replay, replay(plain), Pace())
    assert text.index("REVERTED") < text.index("GAP") < text.index("metadata.annotations")


def test_long_values_are_cut_where_they_differ(story):
    name = story.create(settings(text="x" * 500 + "old"))
    story.set(name, {"data.text": "x" * 500 + "new"})
    text = printed(write_replay, replay(story.save()), Pace())
    assert re.search(r'xold" ->\s+\.\.\.x+new"', text)


def test_the_page_is_the_same_in_every_run():
    pages = {
        forensics(
            "replay", shipped("three-loops"), "-o", "html", env={"PYTHONHASHSEED": seed}
        ).stdout
        for seed in "12"
    }
    assert len(pages) == 1


def test_a_secret_read_from_a_file_gives_the_same_output_each_time_and_no_value(story):
    values = [base64.b64encode(word).decode() for word in (b"hunter2", b"swordfish")]
    secret = story.create(manifest("v1", "Secret", "db", data={"password": values[0]}), "operator")
    story.set(secret, {"data.password": values[1]})
    story.set(secret, {"data.password": values[0]}, "operator")
    stream = story.file(*story.stream())

    def outputs():
        text = printed(write_replay, replay(stream), Pace())
        return text, replay_page(stream), to_markdown(report(stream))

    text, page, draft = outputs()
    assert (text, page, draft) == outputs()
    assert "<secret 000001> -> <secret 000002>" in text
    chunks = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])["chunks"]
    unpacked = "".join(gzip.decompress(base64.b64decode(chunk)).decode() for chunk in chunks)
    assert "password" in unpacked
    assert not any(value in text + page + draft + unpacked for value in (*values, "hunter2"))


def test_empty_values_that_a_controller_adds_to_a_list_are_noise(story):
    parent = appset(story, "shop")
    story.set(parent, {"spec.generators": [{"git": {"revision": "a"}}]})
    for manager, generator in (
        (APPSET, {"revision": "a", "template": {"spec": {"project": ""}}}),
        (APPSET, {"revision": "b"}),
        ("kubectl-edit", {"revision": "b", "values": {}}),
    ):
        story.wait(2).set(parent, {"spec.generators": [{"git": generator}]}, manager)
    steps = replay(story.save(), noise=True).steps[-3:]
    assert [step.noise for step in steps] == [True, False, False]
    assert "spec.generators" in [change.field for change in steps[0].changes]
    assert "spec.generators" not in printed(
        write_replay, replay(shipped("recreated-parent")), Pace()
    )
