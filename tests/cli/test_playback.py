"""A replay, paced on a terminal."""

import io

from forensics.api.replay import replay
from forensics.cli import playback
from forensics.render.terminal import Page
from tests.support.answers import shipped
from tests.support.cli import forensics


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
