"""Explains objects on a thread of its own, so that storing never waits for it."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from forensics.analysis.findings.explain import explain
from forensics.errors import ForensicsError
from forensics.evidence.query import Query, Window
from forensics.kube.identity import Identity
from forensics.kube.times import Time
from forensics.reconcilers.estate import Estate
from forensics.recorder.teams import Team, team_for
from forensics.recording import file
from forensics.results.explanation import Explanation
from forensics.results.recorder import alerts_in
from forensics.sandbox import limited

# SQLite's log cannot start over while a snapshot is held, so a batch takes no job after this.
_BATCH_SECONDS = 0.3
# Only a run that is being aborted can find a batch under way when it closes.
_CLOSING_SECONDS = 3
# What is left after a stop, in all and for other people's rules. Kubernetes kills after 30 s.
_LAST_SECONDS, _LAST_RULES_SECONDS = 25, 1
_GLANCE_SECONDS = 0.2
_OUT_OF_TIME = ForensicsError("no time was left after the stop")


class Job(NamedTuple):
    identity: Identity
    since: Time
    until: Time | None
    #: A second look, which no third follows.
    again: bool = False


class Explained(NamedTuple):
    identity: Identity
    result: Explanation | Exception
    cpu_seconds: float
    #: By the findings' IDs.
    teams: Mapping[str, Team] = {}


def explain_object(
    view: Estate, identity: Identity, since: Time, until: Time | None
) -> Explanation:
    return explain(view, Query(objects=(identity,), window=Window(since, until)), held=False)


class Explainer:
    """Answers each batch with the results of its first jobs, or with why it could do none."""

    def __init__(self, path: Path, view_of: Callable[[sqlite3.Connection], Estate]) -> None:
        self._path, self._view_of = path, view_of
        self._batches: SimpleQueue[list[Job]] = SimpleQueue()
        self.results: SimpleQueue[list[Explained] | BaseException] = SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="explainer", daemon=True)
        self._allowance = limited.Allowance()
        self._closed, self._late = threading.Event(), threading.Event()

    def start(self) -> None:
        self._thread.start()

    def submit(self, jobs: list[Job]) -> None:
        """The jobs see all that has been committed by now."""
        if self._late.is_set():
            self.results.put(_OUT_OF_TIME)
        else:
            self._batches.put(jobs)

    def hurry_on(self, stop: threading.Event) -> None:
        """Once that is set, no object keeps whoever waits for the results for long."""

        def watch() -> None:
            while not stop.is_set():
                if self._closed.wait(_GLANCE_SECONDS):
                    return
            self._allowance.seconds = _LAST_RULES_SECONDS
            if not self._closed.wait(_LAST_SECONDS):
                self._late.set()
                self.results.put(_OUT_OF_TIME)

        threading.Thread(target=watch, name="hurry", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._batches.put([])
        if self._thread.is_alive() and not self._late.is_set():
            self._thread.join(_CLOSING_SECONDS)

    def _work(self) -> None:
        while jobs := self._batches.get():
            try:
                self.results.put(list(self._batch(jobs)))
            except BaseException as error:
                self.results.put(error)

    def _batch(self, jobs: list[Job]) -> Iterator[Explained]:
        deadline = time.monotonic() + _BATCH_SECONDS
        with file.reading(self._path) as db, limited.within(self._allowance):
            view = self._view_of(db)
            for job in jobs:
                began = time.thread_time()
                result: Explanation | Exception
                teams = {}
                try:
                    result = explain_object(view, job.identity, job.since, job.until)
                    for alert in alerts_in(result):
                        # A finding is worth more than its labels.
                        with suppress(Exception):
                            teams[alert.finding.id] = team_for(view, alert.finding)
                except sqlite3.Error:
                    raise
                except Exception as error:
                    result = error
                yield Explained(job.identity, result, time.thread_time() - began, teams)
                if time.monotonic() > deadline:
                    break
