"""Paces a replay for the person at the terminal."""

import sys
import time
from contextlib import suppress

from forensics.render.replay.text import Pace, write_replay
from forensics.render.terminal import Page
from forensics.results.timeline import Timeline

# Seconds between steps at speed 1: a burst is slowed enough to see, and an idle hour is skipped.
_SHORTEST, _LONGEST = 0.4, 2.0


class _Stopped(Exception):
    pass


class _Viewer(Pace):
    def __init__(self, page: Page, speed: float, step: bool) -> None:
        self._page, self._speed, self._step = page, speed, step

    def before_step(self, idle: float | None) -> None:
        self._page.stream.flush()
        if self._step:
            self._prompt("Enter: next step")
        else:
            time.sleep(min(min(max(idle or 0, _SHORTEST), _LONGEST) / self._speed, 3600))

    def before_answer(self) -> None:
        self._prompt("Enter: the answer")

    def _prompt(self, text: str) -> None:
        """At the end of input, as when the recording itself came from there, it plays on."""
        stream = self._page.stream
        stream.write(self._page.paint(f"[{text}, q: quit] ", "dim"))
        stream.flush()
        answer = sys.stdin.readline()
        if answer.strip().lower() == "q":
            raise _Stopped
        if not self._page.colour:
            stream.write("" if answer and sys.stdin.isatty() else "\n")
        else:
            # Erases the prompt, so that the transcript reads as one timeline.
            stream.write("\x1b[A" * bool(answer and sys.stdin.isatty()) + "\r\x1b[K")


def play(page: Page, timeline: Timeline, speed: float, *, step: bool, quiz: bool) -> None:
    pace = _Viewer(page, speed, step) if page.stream.isatty() else Pace()
    with suppress(_Stopped, KeyboardInterrupt):
        write_replay(page, timeline, pace, quiz=quiz)
