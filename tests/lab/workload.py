"""Known writes on a real API server, a real recorder, and its check against the audit log."""

import contextlib
import itertools
import os
import threading
from collections import Counter

from forensics.api.evidence import open_recording
from forensics.evidence.observations import EventType, Source
from forensics.kube.identity import Identity
from forensics.kube.times import parse_time
from tests.lab import eventually, objects
from tests.support.cli import ROOT

# The recorder's own waits, shortened so that a stall shows in seconds.
IMPATIENT = """
from forensics.sources.cluster.stream import PATIENCE
PATIENCE.watch, PATIENCE.grace = 2, 2
PATIENCE.longest_pause = PATIENCE.forbidden_pause = PATIENCE.discovery = 1
"""
WATCH = Source.WATCH
_numbers = itertools.count(1)


def started_with(folder, code=IMPATIENT):
    """The variables that make a recorder run `code` first."""
    (folder / "startup").mkdir(exist_ok=True)
    (folder / "startup" / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": os.pathsep.join(map(str, (folder / "startup", ROOT)))}


def versions(path, kind, name=None):
    with open_recording(path) as view:
        rows = view.tables.observations("o.kind = ?", kind)
        found = [row for row in rows if name in (None, row.identity.name)]
        for row in found:
            row.body = row.object
    return found


def names(path, kind):
    return {version.identity.name for version in versions(path, kind)}


def gaps(path):
    with open_recording(path) as view:
        return list(view.gaps())


def coverage(path, kind):
    with open_recording(path) as view:
        return [span for span in view.coverage() if span.kind.kind == kind]


def _is_counter_as_seen(version):
    return version.identity.name == "counter" and not version.recalled


class Workload:
    def __init__(self, cluster, folder):
        self.cluster, self.folder, self.path = cluster, folder, folder / "workload.rec"
        self.namespace = cluster.namespace(f"workload-{next(_numbers)}")
        self.mark = cluster.audit_mark()
        self._values = itertools.count(1)
        cluster.create(objects.config_map("counter", self.namespace, value="0"))

    def record(self, *args, env=None, startup=IMPATIENT, user="recorder", look_back=True):
        """It looks back, since its namespace has no other test's past."""
        env, flags = started_with(self.folder, startup) | (env or {}), ("-n", self.namespace, *args)
        return self.cluster.record(self.path, *flags, env=env, user=user, look_back=look_back)

    def write(self, times=3, padding=lambda: ""):
        """Returns the last write's resourceVersion."""
        for _ in range(times):
            patch = {"data": {"value": f"{next(self._values)}{padding()}"}}
            written = self.cluster.merge("configmap/counter", patch, self.namespace)
        return written["metadata"]["resourceVersion"]

    @contextlib.contextmanager
    def writing(self, pause=0.02):
        done = threading.Event()

        def keep_writing():
            while not done.wait(pause):
                self.write(1)

        thread = threading.Thread(target=keep_writing)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def stored(self, version, kind="ConfigMap"):
        def found():
            return any(v.resource_version == version for v in versions(self.path, kind))

        eventually(found, f"version {version} to be recorded", 60)

    def audited(self, resource="configmaps"):
        """Each write that succeeded: its object's name, its version (None if deleted), its time."""
        return [
            (
                event["objectRef"]["name"],
                None if deleted else event["responseObject"]["metadata"]["resourceVersion"],
                parse_time(event["requestReceivedTimestamp"]),
                parse_time(event["stageTimestamp"]),
            )
            for event in self.cluster.audit(self.mark)
            if ((deleted := event["verb"] == "delete") or event["verb"] in ("create", "patch"))
            and event["objectRef"].get("namespace") == self.namespace
            and event["objectRef"]["resource"] == resource
            and event["responseStatus"]["code"] < 300
        ]

    def missed(self, kind="ConfigMap", group="", since=0):
        """Checks that each write is stored exactly once or lies in a gap. Counts the latter."""
        rows, stated = versions(self.path, kind), gaps(self.path)
        # A look back adds the event that made a version to the list's sighting of it.
        events = {(v.uid, v.resource_version) for v in rows if v.recalled and v.source is WATCH}
        stored = [v for v in rows if v.source is WATCH or (v.uid, v.resource_version) not in events]
        counts = Counter(
            (v.identity.name, None if v.gone else v.resource_version)
            for v in stored
            if v.type not in (EventType.VANISHED, EventType.LEFT)
        )
        writes = [write for write in self.audited(f"{kind.lower()}s") if write[2] >= since]
        assert writes
        assert max(counts.values()) == 1, counts.most_common(3)
        lost = [write for write in writes if write[:2] not in counts]
        for name, version, received, completed in lost:
            identity = Identity(self.cluster.context, group, kind, self.namespace, name)
            around = [g for g in stated if g.start <= completed and received <= g.end]
            assert any(gap.hides(identity) for gap in around), (name, version, received, stated)
        numbers = [int(v.resource_version) for v in stored if _is_counter_as_seen(v)]
        assert numbers == sorted(numbers)
        return len(lost)
