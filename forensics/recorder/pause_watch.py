"""Looks for the pauses in force now and then, on a thread of its own."""

import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from forensics.analysis.plans.pauses import Hold, pauses_in_force
from forensics.analysis.plans.survey import survey
from forensics.evidence.observations import Observation
from forensics.kube.paths import format_path
from forensics.kube.times import Time, now
from forensics.reconcilers.base import Provenance
from forensics.reconcilers.estate import Estate
from forensics.recorder.teams import LONGEST, Team, team_of
from forensics.recording import file

MOST = 1_000
# It rests this long between two looks, or longer, so as to take this share of a core.
_REST_SECONDS, _SHARE = 10, 0.02
_CLOSING_SECONDS, _STEPS_BETWEEN_GLANCES = 3, 1_000


class Key(NamedTuple):
    kind: str
    name: str
    #: The field that makes the pause, or the ID in its marks.
    setting: str
    provenance: str
    team: Team


class Span(NamedTuple):
    since: Time
    until: Time | None


class Pauses(NamedTuple):
    #: Those that are known to be edits come first, and among them the oldest.
    listed: dict[Key, Span]
    total: int
    #: Objects on which pauses could not be told.
    unread: int
    made: Time


class PauseWatch:
    def __init__(self, path: Path, view_of: Callable[[sqlite3.Connection], Estate]) -> None:
        self._path, self._view_of = path, view_of
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._work, name="pauses", daemon=True)
        self._spans: dict[Key, Span] = {}
        self.latest: Pauses | None = None

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        if self._thread.is_alive():
            self._thread.join(_CLOSING_SECONDS)

    def look(self) -> Pauses:
        with file.reading(self._path) as db:
            db.set_progress_handler(self._closed.is_set, _STEPS_BETWEEN_GLANCES)
            view, moment = self._view_of(db), now()
            spans: dict[Key, Span] = {}
            holds, unread = _in_force(view)
            for hold in sorted(holds, key=lambda hold: -(hold.since or moment)):
                key = _key(view, hold)
                # One that nothing dates is at least as old as the first look that found it.
                since = hold.since or self._spans.get(key, Span(moment, None)).since
                until = min(filter(None, (mark.until for mark in hold.marks)), default=None)
                spans[key] = Span(since, until)
        self._spans = spans
        ranked = sorted(spans, key=lambda key: (key.provenance != "added", spans[key].since))
        return Pauses({key: spans[key] for key in ranked[:MOST]}, len(spans), unread, moment)

    def _work(self) -> None:
        rest = 0.0
        while not self._closed.wait(rest):
            began = time.thread_time()
            # A failure shows in the age of the last look, for which there is an alert.
            with suppress(Exception):
                self.latest = self.look()
            rest = max(_REST_SECONDS, (time.thread_time() - began) / _SHARE)


def _in_force(view: Estate) -> tuple[list[Hold], int]:
    """One object that cannot be understood must not hide the pauses on the others."""

    def is_readable(obj: Observation) -> bool:
        with suppress(Exception):
            pauses_in_force(view, [obj])
            return True
        return False

    objects = survey(view)
    try:
        return pauses_in_force(view, objects), 0
    except sqlite3.Error:
        raise
    except Exception:
        readable = list(filter(is_readable, objects))
        return pauses_in_force(view, readable), len(objects) - len(readable)


def _key(view: Estate, hold: Hold) -> Key:
    setting = hold.marks[0].id if hold.marks else format_path(hold.settings[0].path)
    provenance = "added" if hold.provenance is Provenance.ADDED else "unknown"
    kind, name, setting = (w[:LONGEST] for w in (hold.subject.kind, hold.subject.name, setting))
    return Key(kind, name, setting, provenance, team_of(view, hold.subject))
