"""A real recorder, against a stand-in server whose watch plays a story."""

import gc
import json
import sqlite3
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from queue import SimpleQueue

import pytest

from forensics.api.record import RecordListener, record
from forensics.recorder import alerts, explainer
from forensics.recorder.suspects import Suspects
from tests.lab.workload import versions
from tests.recorder.mock import kubeconfig
from tests.support.stories import Story, manifest

PATIENCE = 60
CONFIG_MAPS = {"name": "configmaps", "kind": "ConfigMap", "namespaced": True}


class Recorder(RecordListener):
    def __init__(self, path):
        self.path, self.story, self.stop = path, Story(), threading.Event()
        self.reverts, self.notices, self.threads = [], [], set()
        self.is_ready, self._sent = False, 0

    def answer(self, path):
        if not path.startswith("/api/v1/configmaps"):
            return {
                "/api": (200, {"kind": "APIVersions", "versions": ["v1"]}),
                "/apis": (200, {"kind": "APIGroupList", "groups": []}),
                "/api/v1": (200, {"resources": [CONFIG_MAPS | {"verbs": ["list", "watch"]}]}),
            }.get(path, (403, {}))
        if "watch=true" not in path:
            return 200, {
                "metadata": {"resourceVersion": "9999" if self._sent else "1"},
                "items": [],
            }
        self.stop.wait(0.1)
        new = self.story.observations[self._sent :]
        self._sent += len(new)
        return 200, "".join(json.dumps({"type": v.type, "object": v.object}) + "\n" for v in new)

    def ready(self, status):
        self.is_ready = True

    def findings(self, explanation):
        self.threads.add(threading.current_thread())
        self.reverts += [revert.object.name for revert in explanation.reverts]

    def notice(self, message):
        self.threads.add(threading.current_thread())
        if "`forensics explain`" in message:
            self.notices.append(message)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert not self.run.done(), self.run.result()
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def revert(self, name):
        """Returns once an edit and its revert can be read from the recording."""
        made = self.story.create(manifest("v1", "ConfigMap", name, data={"mode": "normal"}))
        self.story.set(made, {"data.mode": "hotfix"})
        self.story.set(made, {"data.mode": "normal"}, manager="kubectl-edit", user="bob")
        self.until(lambda: len(versions(self.path, "ConfigMap", name)) == 3)

    def end(self):
        self.stop.set()
        return self.run.result(PATIENCE)


@pytest.fixture
def recorder(tmp_path, serve, monkeypatch):
    monkeypatch.delenv("FORENSICS_DEBUG", raising=False)
    monkeypatch.setattr(alerts, "STREAM_SKEW", 0)
    recorder, config = Recorder(tmp_path / "new.rec"), tmp_path / "config"
    config.write_text(kubeconfig(serve(recorder.answer)))
    with ThreadPoolExecutor(1) as pool:
        recorder.caller = pool.submit(threading.current_thread).result()
        recorder.run = pool.submit(
            record, recorder.path, kubeconfig=config, stop=recorder.stop, listener=recorder
        )
        try:
            recorder.until(lambda: recorder.is_ready)
            yield recorder
        finally:
            recorder.stop.set()


def before_explaining(monkeypatch, action):
    real = explainer.explain_object

    def explain_object(view, identity, since, until):
        action(identity.name)
        return real(view, identity, since, until)

    monkeypatch.setattr(explainer, "explain_object", explain_object)


def test_versions_are_stored_while_an_explanation_is_blocked(recorder, monkeypatch):
    asked, release = SimpleQueue(), threading.Event()
    before_explaining(monkeypatch, lambda name: (asked.put(name), release.wait()))
    try:
        recorder.revert("first")
        assert asked.get(timeout=PATIENCE) == "first"
        recorder.revert("second")
        assert recorder.reverts == []
        recorder.stop.set()
    finally:
        release.set()
    assert recorder.end().reverts == 2
    assert (recorder.reverts, recorder.threads) == (["first", "second"], {recorder.caller})
    assert asked.get_nowait() == "second" and asked.empty()
    with closing(sqlite3.connect(recorder.path)) as db:
        assert db.execute("PRAGMA journal_mode").fetchone() == ("delete",)
    assert "explainer" not in [thread.name for thread in threading.enumerate()]


@pytest.fixture
def usual():
    return sys.getswitchinterval(), gc.get_threshold()


def test_the_interpreter_favours_storing_only_while_it_records(usual, recorder):
    assert sys.getswitchinterval() < 0.001 and gc.get_threshold()[0] == 50_000
    recorder.end()
    assert (sys.getswitchinterval(), gc.get_threshold()) == usual


def test_no_snapshot_is_held_while_there_is_nothing_to_explain(recorder):
    recorder.revert("first")
    recorder.until(lambda: recorder.reverts)
    with closing(sqlite3.connect(recorder.path)) as db:
        _, logged, _ = db.execute("PRAGMA wal_checkpoint").fetchone()

        def passed():
            """A checkpoint stops at the oldest snapshot, and the log then cannot start over."""
            _, frames, copied = db.execute("PRAGMA wal_checkpoint").fetchone()
            return frames == copied != logged

        recorder.until(passed)
    assert recorder.end().reverts == 1


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (KeyError("a value"), "ConfigMap/broken"),
        (sqlite3.OperationalError("out of handles"), "cannot be used: out of handles"),
        (SystemExit("a value"), "could not be explained (SystemExit)"),
    ],
)
def test_a_failure_is_told_and_later_changes_are_stored_and_explained(
    recorder, monkeypatch, error, words
):
    def fail(name):
        if name == "broken":
            raise error

    before_explaining(monkeypatch, fail)
    recorder.revert("broken")
    recorder.until(lambda: recorder.notices)
    recorder.revert("later")
    recorder.end()
    (notice,) = recorder.notices
    assert words in notice and "a value" not in notice
    assert (recorder.reverts, recorder.threads) == (["later"], {recorder.caller})


def test_an_explanation_that_never_ends_does_not_outlast_the_stop(recorder, monkeypatch):
    monkeypatch.setattr(explainer, "_LAST_SECONDS", 0.1)
    release = threading.Event()
    before_explaining(monkeypatch, lambda _: release.wait())
    try:
        recorder.revert("first")
        recorder.revert("second")
        assert recorder.end().reverts == 0
    finally:
        release.set()
    (notice,) = recorder.notices
    assert "no time was left after the stop" in notice


def test_a_failure_of_the_cheap_filter_does_not_end_the_run(recorder, monkeypatch):
    real = Suspects.could_undo
    monkeypatch.setattr(
        Suspects,
        "could_undo",
        lambda self, seen, **past: {"later": real}[seen.identity.name](self, seen, **past),
    )
    recorder.revert("broken")
    recorder.revert("later")
    recorder.end()
    (notice,) = recorder.notices
    assert "ConfigMap/broken" in notice and recorder.reverts == ["later"]
