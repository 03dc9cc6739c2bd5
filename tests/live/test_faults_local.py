"""The recorder itself, or its disk, fails."""

import random
import resource
import secrets
import sqlite3
import time
from contextlib import closing

import pytest

from forensics.kube.times import SECOND, now
from tests.lab import Cluster
from tests.lab.workload import IMPATIENT, Workload, gaps, versions
from tests.support.cli import COMMAND, forensics, forensics_json

pytestmark = pytest.mark.live

# A stand-in for a slow disk: each commit takes two seconds.
SLOW_DISK = """
import time
from forensics.recording.writer import RecordingWriter
from forensics.sources.cluster.inbox import Inbox
commit, take = RecordingWriter.commit, Inbox.take
RecordingWriter.commit = lambda self: time.sleep(2) or commit(self)
Inbox.__init__.__defaults__ = (50,)
Inbox.take = lambda self: print("batch", len(items := take(self)), flush=True) or items
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("faults")) as cluster:
        yield cluster


@pytest.fixture
def workload(cluster, tmp_path):
    return Workload(cluster, tmp_path)


def assert_sound(path):
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert all(version.object["kind"] == "ConfigMap" for version in versions(path, "ConfigMap"))


@pytest.mark.parametrize("kills", [6, pytest.param(50, marks=pytest.mark.soak)])
def test_sigkill_at_random_moments(workload, cluster, kills):
    chance, lives = random.Random(kills), []
    with workload.record():
        began = now()
    with workload.writing():
        for number in range(kills):
            if number % 3 == 2:  # while it starts, lists, or has only just become ready
                name = f"recorder-{kills}-{number}"
                command = [*COMMAND, "record", workload.path, "-n", workload.namespace]
                cluster.processes.start(name, command, cluster.environment("recorder"))
                time.sleep(chance.uniform(0.3, 1.5))
                cluster.processes.kill(name)
            else:
                with workload.record() as recorder:
                    ready = now()
                    time.sleep(chance.uniform(0, 3))
                    lives.append((ready, now()))
                    recorder.kill()
            assert_sound(workload.path)
    with workload.record():
        workload.write()
    workload.missed(since=began)
    stored = {version.resource_version for version in versions(workload.path, "ConfigMap")}
    safe = [
        version
        for _, version, received, completed in workload.audited()
        if any(ready < received and completed < killed - SECOND for ready, killed in lives)
    ]
    assert safe and stored.issuperset(safe)
    for _, killed in lives:
        assert any(gap.start < killed < gap.end for gap in gaps(workload.path))


def test_a_full_disk_ends_it_with_a_clear_error_and_a_readable_file(workload):
    with workload.record() as recorder:
        workload.stored(first := workload.write())
        # A stand-in for a full disk: the kernel refuses to let any of its files grow further.
        limit = max(file.stat().st_size for file in workload.folder.glob("workload.rec*")) + 100_000
        resource.prlimit(recorder.process.pid, resource.RLIMIT_FSIZE, (limit, limit))
        workload.write(10, lambda: secrets.token_hex(100_000))
        assert recorder.process.wait(60) == 2
    assert "free space" in " ".join(recorder.stderr.split())
    assert "Traceback" not in recorder.stderr
    assert_sound(workload.path)
    workload.stored(first)
    with workload.record():
        workload.write()
    assert workload.missed() == 0


def test_a_second_writer_is_refused_and_readers_work(workload, cluster):
    with workload.record(), workload.writing():
        second = forensics("record", workload.path, "--once", env=cluster.env("recorder"), status=2)
        assert "Another command is writing" in second.stderr
        assert forensics_json("explain", workload.path)["scope"]["observations"]
        forensics("info", workload.path)
        forensics("export", workload.path, "--out", workload.folder / "copy.rec")
    assert_sound(workload.folder / "copy.rec")
    assert (workload.missed(), gaps(workload.path)) == (0, [])
    assert [file.name for file in workload.folder.glob("workload.rec*")] == ["workload.rec"]


def test_a_slow_disk_slows_the_watch_and_drops_nothing_silently(workload):
    with workload.record(startup=IMPATIENT + SLOW_DISK) as recorder:
        workload.stored(workload.write(250))
    workload.missed()
    batches = [int(line.split()[1]) for line in recorder.stdout.splitlines()]
    assert max(batches) == 50
