"""Explains objects on a thread of its own, so that storing never waits for it."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from forensics.analysis.findings.explain import explain
from forensics.evidence.query import Query, Window
from forensics.kube.identity import Identity
from forensics.kube.times import Time
from forensics.reconcilers.estate import Estate
from forensics.recording import file
from forensics.results.findings import Explanation

# SQLite's log cannot start over while a snapshot is held, so a batch takes no job after this.
_BATCH_SECONDS = 0.3
# Only a run that is being aborted can find a batch under way when it closes.
_CLOSING_SECONDS = 3


class Job(NamedTuple):
    identity: Identity
    since: Time
    until: Time | None


class Explained(NamedTuple):
    identity: Identity
    result: Explanation | Exception
    cpu_seconds: float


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

    def start(self) -> None:
        self._thread.start()

    def submit(self, jobs: list[Job]) -> None:
        """The jobs see all that has been committed by now."""
        self._batches.put(jobs)

    def close(self) -> None:
        self._batches.put([])
        self._thread.join(_CLOSING_SECONDS)

    def _work(self) -> None:
        while jobs := self._batches.get():
            try:
                self.results.put(list(self._batch(jobs)))
            except BaseException as error:
                self.results.put(error)

    def _batch(self, jobs: list[Job]) -> Iterator[Explained]:
        deadline = time.monotonic() + _BATCH_SECONDS
        with file.reading(self._path) as db:
            view = self._view_of(db)
            for job in jobs:
                began = time.thread_time()
                result: Explanation | Exception
                try:
                    result = explain_object(view, *job)
                except sqlite3.Error:
                    raise
                except Exception as error:
                    result = error
                yield Explained(job.identity, result, time.thread_time() - began)
                if time.monotonic() > deadline:
                    break
