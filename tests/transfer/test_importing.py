"""Files may come in any order and twice, and each finds its cluster."""

import itertools
import json
import os
import pty
import select
import subprocess

import pytest

from forensics.api.evidence import open_recording
from forensics.api.explain import explain
from forensics.api.import_ import import_files
from forensics.api.info import info
from forensics.errors import UsageError
from forensics.kube.values import ABSENT
from tests.sources.test_audit import gke
from tests.support import saved
from tests.support.answers import exported, exported_lines, findings, shipped, summary
from tests.support.cli import COMMAND, forensics
from tests.support.examples import INCIDENTS
from tests.support.objects import edited, held, manifest
from tests.support.saved import as_yaml, audit_event, deployment, lines, save


@pytest.fixture
def files(tmp_path):
    bodiless = [e | {"requestObject": None, "responseObject": None} for e in saved.audit_log()]
    contents = (
        lines(saved.stream()),
        lines(saved.audit_log()),
        lines(bodiless),
        as_yaml(saved.versions()[2]),
    )
    return [save(tmp_path, content, f"file-{n}") for n, content in enumerate(contents)]


def test_the_order_of_files_and_calls_does_not_matter(tmp_path, files):
    import_files(tmp_path / "once.rec", files)
    expected = findings(tmp_path / "once.rec")
    (revert,) = expected["reverts"]
    assert (revert["edit"]["user"], revert["revert"]["user"]) == ("alice", "bob")
    for number, order in enumerate(itertools.permutations(files)):
        recording = tmp_path / f"{number}.rec"
        for file in order:
            import_files(recording, [file])
        assert findings(recording) == expected


@pytest.mark.parametrize("play", INCIDENTS.values(), ids=INCIDENTS)
def test_a_stream_and_its_log_give_the_findings_of_the_story(story, play):
    play(story)
    found = explain(story.file(*story.stream()), with_files=[story.file(*story.log())])
    expected = story.explain(audit=True)
    assert (summary(found), len(found.fights)) == (summary(expected), len(expected.fights))
    assert found.reverts or found.fights


def test_importing_twice_doubles_nothing(tmp_path, files):
    recording = tmp_path / "x.rec"
    import_files(recording, files)
    before = exported(recording)
    again = import_files(recording, files).files
    assert [f.already_stored for f in again] == [f.observations + f.audit_writes for f in again]
    assert exported(recording) == before


def test_a_file_beside_a_recording_is_not_stored(tmp_path, files):
    recording = tmp_path / "x.rec"
    import_files(recording, files[:1])
    before = recording.read_bytes()
    assert info(recording, with_files=files[1:2]).audit_writes == 3
    assert recording.read_bytes() == before


def test_files_of_one_name_are_different_origins_and_no_folder_is_kept(tmp_path):
    first, second, _ = saved.versions()
    dumps = [save(tmp_path, as_yaml(first), "a/web"), save(tmp_path, as_yaml(second), "b/web")]
    import_files(tmp_path / "x.rec", dumps)
    origins = info(tmp_path / "x.rec").origins
    assert [origin.partition("#")[0] for origin in origins] == ["web", "web"]


@pytest.fixture
def fleet(tmp_path):
    """Both clusters have a `web`, and only prod has a `cart`."""
    recording = tmp_path / "fleet.rec"
    prod = [deployment(1, 1, uid="prod-web"), deployment(1, 1, name="cart")]
    import_files(recording, [save(tmp_path, lines(prod))], cluster="prod")
    import_files(recording, [save(tmp_path, lines([deployment(1, 1)]))], cluster="test")
    return recording


def bodiless(name):
    return audit_event(deployment(2, 2, name=name), responseObject=None)


@pytest.mark.parametrize(
    ("documents", "cluster"),
    [
        ([deployment(1, 1, name="new"), deployment(2, 2, uid="prod-web")], "prod"),
        ([deployment(2, 2)], "test"),
        ([bodiless("web"), bodiless("cart")], "prod"),
    ],
)
def test_a_file_joins_the_cluster_that_it_shares_objects_with(tmp_path, fleet, documents, cluster):
    (report,) = import_files(fleet, [save(tmp_path, lines(documents))]).files
    assert report.clusters == [cluster]
    assert report.observations + report.audit_writes == len(documents)


def test_a_pipe_finds_its_cluster_too(fleet):
    text = lines([deployment(1, 1, name="new"), deployment(2, 2, uid="prod-web")])
    (report,) = json.loads(forensics("import", fleet, "-", "-o", "json", stdin=text).stdout)[
        "files"
    ]
    assert (report["clusters"], report["observations"]) == (["prod"], 2)


@pytest.mark.parametrize("document", [bodiless("web"), deployment(1, 1, name="cart", uid="other")])
def test_a_file_that_fits_no_one_cluster_asks_for_it(tmp_path, fleet, document):
    file = save(tmp_path, lines([document]))
    with pytest.raises(UsageError, match=r"\(prod, test\).*--cluster"):
        import_files(fleet, [file])
    assert import_files(fleet, [file], cluster="test").files[0].clusters == ["test"]


def test_a_file_may_find_its_cluster_through_a_later_one(tmp_path, fleet):
    first = save(tmp_path, lines([bodiless("new")]), "first")
    second = save(tmp_path, lines([deployment(1, 1, name=n) for n in ("new", "cart")]), "second")
    assert [f.clusters for f in import_files(fleet, [first, second]).files] == [["prod"], ["prod"]]


def test_recordings_merge_and_keep_their_clusters(tmp_path, fleet):
    import_files(tmp_path / "all.rec", [save(tmp_path, lines([bodiless("cart")])), fleet])
    with open_recording(tmp_path / "all.rec") as view:
        assert [cluster.name for cluster in view.clusters()] == ["prod", "test"]
        assert [(i.cluster, i.name) for i in view.audited()] == [("prod", "cart")]


def test_progress_counts_up_to_the_size_of_all_files(tmp_path, files):
    calls = []
    import_files(tmp_path / "x.rec", files, progress=lambda *call: calls.append(call))
    total = sum(file.stat().st_size for file in files)
    assert [done for _, done, _ in calls] == sorted(done for _, done, _ in calls)
    assert calls[-1] == (str(files[-1]), total, total)


def test_a_terminal_shows_progress_while_a_pipe_is_read(tmp_path):
    screen, terminal = pty.openpty()
    command = [*COMMAND, "import", tmp_path / "x.rec", "-"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=terminal
    ) as process:
        shown, reads = None, lines([audit_event(deployment(1, 1), verb="get")] * 500).encode()
        for _ in range(5000):
            process.stdin.write(reads)
            if select.select([screen], [], [], 0)[0]:
                shown = os.read(screen, 1000)
                break
    os.close(screen)
    os.close(terminal)
    assert process.returncode == 0
    assert shown.startswith(b"\rRead ")


def test_the_odd_shapes_of_other_tools_import_together(story):
    def first(recording, kind):
        objects = (line.get("object", {}) for line in exported_lines(shipped(recording)))
        return next(obj for obj in objects if obj.get("kind") == kind)

    web, parent = first("self-heal", "Deployment"), first("turned-back-on", "ApplicationSet")
    typeless = {"apiVersion": ABSENT, "kind": ABSENT}
    unstamped = dict.fromkeys(["metadata.uid", "metadata.managedFields"], ABSENT)
    hooks = manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "a", None)
    hooks["webhooks"] = [{"name": "gate", "clientConfig": {"caBundle": "Y2E="}}]
    bundle = {"f:webhooks": {'k:{"name":"gate"}': {"f:clientConfig": {"f:caBundle": {}}}}}
    write = audit_event(deployment(5, 1, name="logged"), verb="update")
    read = write | {"apiVersion": "audit.k8s.io/v1beta1", "verb": "get"}
    samples = [
        edited(first("turned-back-on", "Application"), typeless),
        edited(parent, unstamped),
        saved.listed([held(web, "co-owner", {"f:spec": {"f:replicas": {}}})]),
        held(hooks, "cainjector", bundle),
        write,
        gke(audit_event(deployment(6, 1, name="on-gke"), verb="create")),
        {"timestamp": 1772352000000, "message": read},
    ]
    *writes, reads = import_files(story.folder / "x.rec", [*map(story.file, samples)]).files
    assert [report.observations for report in writes] == [1] * 6
    assert "holds no write" in reads.warnings[0]
