"""Runs the recorder's own code on a recording of the fight, and prints the figures as JSON.

python -m benchmarks.recorder explain WARM_UP.rec EDITED.rec
python -m benchmarks.recorder store FIGHT.rec
"""

import json
import shutil
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, pairwise
from pathlib import Path
from unittest.mock import patch

from benchmarks.spans import dump, metadata
from benchmarks.streams import healed_config_map
from forensics.api.evidence import open_recording
from forensics.api.record import RecordListener, record
from forensics.kube.identity import Identity
from forensics.kube.times import Time
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import BUILT_IN
from forensics.recorder import explainer
from forensics.recorder.alerts import Alerts
from forensics.recording import file
from forensics.recording.view import RecordingView
from forensics.results.explanation import Explanation
from forensics.results.findings import Revert
from tests.recorder.mock import kubeconfig

_BUSY_SECONDS, _VERSIONS_A_SECOND = 5, 20
_CONFIG_MAPS = {"name": "configmaps", "kind": "ConfigMap", "namespaced": True, "verbs": ["list"]}
_DOCUMENTS = {
    "/api": {"kind": "APIVersions", "versions": ["v1"]},
    "/apis": {"kind": "APIGroupList", "groups": []},
    "/api/v1": {"resources": [_CONFIG_MAPS]},
    "/api/v1/configmaps": {"metadata": {"resourceVersion": "1"}, "items": []},
}


class _Reverts(RecordListener):
    def __init__(self) -> None:
        self.reverts: list[Revert] = []

    def findings(self, explanation: Explanation) -> None:
        self.reverts += explanation.reverts


def _deployment(path: Path) -> tuple[Identity, Time, Time]:
    """With the moments of its first and last version."""
    with open_recording(path) as view:
        first, *_, last = view.tables.observations("o.kind = 'Deployment'")
    return last.identity, first.moment, last.moment


def explain(path: Path) -> tuple[float, list[list[str | None]]]:
    """The CPU and the alerts of a recorder that made this recording, for its last change."""
    identity, started, changed = _deployment(path)
    worker = explainer.Explainer(
        path, lambda db: Estate(RecordingView(db, BUILT_IN.known_kinds()), BUILT_IN)
    )
    alerts = Alerts(started, worker, listener := _Reverts())
    with closing(worker):
        worker.start()
        began = time.process_time()
        alerts.changed(identity, changed)
        alerts.finish()
        seconds = time.process_time() - began
    return seconds, [[r.field, r.edit.manager, r.mechanism, r.confidence] for r in listener.reverts]


class _StandIn(BaseHTTPRequestHandler):
    """An API server with one ConfigMap: an edit, its revert, and then a steady flow of versions."""

    watched = threading.Event()

    def do_GET(self) -> None:
        document = _DOCUMENTS.get(self.path.partition("?")[0])
        self.send_response(200 if document else 403)
        self.end_headers()
        if "watch=true" not in self.path:
            self.wfile.write(json.dumps(document).encode())
        elif "Selector" not in self.path and not self.watched.is_set():
            self.watched.set()
            with suppress(ConnectionError):
                self._flow()

    def _flow(self) -> None:
        _, versions = healed_config_map()
        self.wfile.write(dump(versions))
        for version in count(1_000):
            time.sleep(1 / _VERSIONS_A_SECOND)
            metadata(versions[-1])["resourceVersion"] = str(version)
            self.wfile.write(dump(versions[-1:]))

    def log_message(self, *_: object) -> None:
        pass


def store(fight: Path) -> tuple[float, float, int]:
    """Adds to a copy of the recording, while an explanation is made to cover the whole fight.

    Gives how long that took, the longest time in which no version was stored, and how many were.
    """
    identity, started, _ = _deployment(fight)
    real, stop = explainer.explain_object, threading.Event()
    busy: list[float] = []

    def slowly(view: Estate, *_: object) -> Explanation:
        if not busy:
            busy.append(time.monotonic())
            while time.monotonic() < busy[0] + _BUSY_SECONDS:
                assert real(view, identity, started, None).fights
            busy.append(time.monotonic())
            stop.set()
        return Explanation()

    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadingHTTPServer(("127.0.0.1", 0), _StandIn) as server,
        patch.object(explainer, "explain_object", slowly),
        ThreadPoolExecutor(1) as pool,
    ):
        path, config = shutil.copy(fight, folder), Path(folder, "config")
        config.write_text(kubeconfig(f"http://127.0.0.1:{server.server_port}"))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        run = pool.submit(record, path, kubeconfig=config, kinds=["configmaps"], stop=stop)
        #: When a reader first saw each last row.
        readable: dict[int, float] = {}
        while not (stop.wait(0.02) or run.done()):
            if busy:
                with file.reading(Path(path)) as db:
                    [last] = db.execute("SELECT max(id) FROM observations").fetchone()
                readable.setdefault(last, time.monotonic())
        run.result()
        server.shutdown()
    began, ended = busy
    pause = max(b - a for a, b in pairwise([began, *readable.values(), ended]))
    return ended - began, pause, max(readable) - min(readable)


if __name__ == "__main__":
    task, *paths = sys.argv[1:]
    results = [{"explain": explain, "store": store}[task](Path(path)) for path in paths]
    print(json.dumps(results[-1]))
