"""`export` then `import` gives the same evidence and findings, whole or in part."""

import sqlite3
from contextlib import closing
from dataclasses import asdict, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forensics.api.evidence import open_recording
from forensics.api.export import export
from forensics.api.import_ import import_files
from forensics.api.info import info
from forensics.errors import UsageError
from forensics.evidence.observations import (
    Access,
    Cluster,
    Coverage,
    EventType,
    Gap,
    Observation,
    Source,
)
from forensics.evidence.view import Presence
from forensics.kube.identity import CONFIG_MAP, GroupKind, Identity
from forensics.kube.kinds import KindInfo
from forensics.recording import file
from forensics.recording.writer import RecordingWriter
from tests.support import saved
from tests.support.answers import SHIPPED, exported, exported_lines, findings
from tests.support.cli import RECORDINGS, forensics
from tests.support.objects import moment, stamp
from tests.support.saved import audit_event, deployment, lines, save

TURNED_BACK_ON = RECORDINGS / "turned-back-on.rec"


def contents(recording):
    with open_recording(recording) as view:
        return [
            asdict(replace(piece, body=piece.object) if isinstance(piece, Observation) else piece)
            for piece in view.tables.everything()
        ]


def seen(obj, cluster="hub", **how):
    time = moment(int(obj["metadata"]["resourceVersion"]))
    how = {"source": Source.WATCH, "time": time, "origin": "run 1"} | how
    return Observation.of(obj, cluster=cluster, **how)


@pytest.fixture
def fleet(tmp_path):
    """A recording with every sort of evidence."""
    path, start, end = tmp_path / "fleet.rec", moment(0), moment(60)
    with file.writing(path) as db:
        for piece in (
            Cluster("hub", "uid-hub", ("hub", "admin@hub"), "https://hub.example.com"),
            Cluster("spoke", "uid-spoke", ("spoke",), destinations=("edge",)),
            KindInfo(GroupKind("x.io", "Mouse"), "mice", False, ("m",), ("v2", "v1")),
            Coverage("hub", CONFIG_MAP, "", Access.WATCHED, start, end),
            Coverage("spoke", CONFIG_MAP, "shop", Access.FORBIDDEN, start, end, "a=b", "403"),
            Gap("hub", None, "", start, start + 1, "restart"),
            Gap("spoke", CONFIG_MAP, "shop", start, end, "relist"),
            seen(deployment(1, 1), source=Source.LIST),
            seen(deployment(1, 1), type=EventType.VANISHED),
            seen(deployment(2, 1), "spoke", type=EventType.LEFT),
            seen(deployment(3, 1, name="cart"), source=Source.DUMP, time=None),
            seen(saved.secret()),
        ):
            RecordingWriter(db).add(piece)
    log = [audit_event(deployment(n, n, name="logged")) for n in (1, 2)]
    import_files(path, [save(tmp_path, lines(log))], cluster="edge-2")
    return path


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl.gz", "out.zst", "out.rec"])
def test_everything_comes_back(tmp_path, fleet, name):
    result = export(fleet, tmp_path / name)
    assert (result.observations, result.audit_writes) == (7, 2)
    import_files(tmp_path / "back.rec", [tmp_path / name])
    assert contents(tmp_path / "back.rec") == contents(fleet)


def test_an_export_adds_nothing_to_the_recording_that_it_came_from(tmp_path, fleet):
    before = contents(fleet)
    import_files(fleet, [save(tmp_path, exported(fleet))])
    assert contents(fleet) == before


def test_each_observation_is_a_line_of_a_watch_stream(fleet):
    events = [line for line in exported_lines(fleet) if "object" in line]
    assert {event["type"] for event in events} == {"ADDED", "MODIFIED", "DELETED"}
    assert len(saved.imported(fleet.parent, lines(events[3:]))[1]) == 4


def test_an_export_that_lost_its_end_says_so(tmp_path, fleet):
    cut = b"".join(exported(fleet).splitlines(keepends=True)[:-2])
    assert "part of it is missing" in saved.imported(tmp_path, cut)[0].warnings[0]


WRITES = st.tuples(
    st.sampled_from(["web", "cart"]),
    st.sampled_from([3, 5, 0, None, "5", True]),
    st.sampled_from(["kubectl-patch", "kubectl-edit", "argocd-controller", "an-operator"]),
    st.sampled_from(["alice", "bob", "system:serviceaccount:argocd:argocd-controller"]),
    st.sets(st.sampled_from(["watch", "audit", "bodiless", "dump"]), min_size=1),
)


@settings(max_examples=40)
@given(st.lists(WRITES, min_size=3, max_size=12))
def test_export_then_import_gives_the_same_findings(tmp_path_factory, writes):
    folder, files = tmp_path_factory.mktemp("story"), {}
    for number, (name, replicas, manager, user, sources) in enumerate(writes, 1):
        obj = deployment(number, replicas, manager, name)
        forms = {"watch": saved.event(obj), "audit": audit_event(obj, user), "dump": obj}
        forms["bodiless"] = audit_event(obj, user, responseObject=None)
        for source in sorted(sources):
            files.setdefault(source, []).append(forms[source])
    import_files(folder / "a.rec", [save(folder, lines(v), name) for name, v in files.items()])
    import_files(folder / "b.rec", [save(folder, exported(folder / "a.rec"))])
    assert findings(folder / "b.rec") == findings(folder / "a.rec")


@pytest.mark.parametrize("recording", SHIPPED, ids=lambda path: path.stem)
def test_a_real_recording_comes_back_with_its_findings(tmp_path, recording):
    assert findings(save(tmp_path, exported(recording))) == findings(recording)
    assert info(recording, integrity=True).integrity.intact


def test_a_copy_of_a_running_recording_is_one_whole_file(tmp_path):
    with file.writing(tmp_path / "running.rec", shared=True) as db:
        writer = RecordingWriter(db)
        writer.add(seen(deployment(1, 1)))
        writer.commit()
        writer.add(seen(deployment(2, 2)))
        (tmp_path / "copies").mkdir()
        forensics("export", tmp_path / "running.rec", "--out", tmp_path / "copies" / "x.rec")
    (copy,) = (tmp_path / "copies").iterdir()
    with closing(sqlite3.connect(copy)) as db:
        assert db.execute("PRAGMA journal_mode").fetchone() == ("delete",)
    result = info(copy, integrity=True)
    assert (result.observations, result.integrity.intact) == (1, True)


@pytest.mark.parametrize("log", [saved.event, audit_event])
def test_a_span_keeps_the_state_at_its_start(tmp_path, log):
    counts = {1: 9, 2: 3, 10: 5, 11: 3, 20: 7}
    managers = {10: "kubectl-patch", 11: "an-operator"}
    history = [deployment(n, count, managers.get(n, "creator")) for n, count in counts.items()]
    for obj in history:
        del obj["metadata"]["generation"]
    whole, part = save(tmp_path, lines(map(log, history))), tmp_path / "part.rec"
    export(whole, part, since=stamp(5), until=stamp(15))
    kept = [line for line in exported_lines(part) if "object" in line]
    assert [line["object"]["spec"]["replicas"] for line in kept] == [3, 5, 3]
    assert findings(part)["reverts"][0]["edit"] == findings(whole)["reverts"][0]["edit"]
    # What came before the cut is either outside the part's span or a stated gap.
    summary = info(part)
    assert max([summary.start, *(gap.end for gap in summary.gaps)]).isoformat() == (
        stamp(5).replace("Z", "+00:00")
    )


def test_parts_can_be_put_together_in_any_order(tmp_path):
    whole = save(tmp_path, lines(saved.stream()))
    late = save(tmp_path, exported(whole, since=stamp(2.5)), "late")
    early = save(tmp_path, exported(whole, until=stamp(2.5)), "early")
    import_files(tmp_path / "x.rec", [late, early])
    assert findings(tmp_path / "x.rec")["reverts"] == findings(whole)["reverts"] != []


def names(recording, kind):
    with open_recording(recording) as view:
        return {identity.name for identity in view.identities() if identity.kind == kind}


def chains(recording):
    return [(r["id"], r["chain"], r["confidence"]) for r in findings(recording)["reverts"]]


def test_an_application_keeps_its_owners_and_their_events(tmp_path):
    part = tmp_path / "part.rec"
    export(TURNED_BACK_ON, part, apps=["shop-prod"])
    assert names(part, "Application") == {"shop-prod"} < names(TURNED_BACK_ON, "Application")
    assert names(part, "ApplicationSet") == {"shop"}
    assert {name.partition(".")[0] for name in names(part, "Event")} >= {"shop", "shop-prod"}
    assert b"blog" not in exported(part)
    assert chains(part) == chains(TURNED_BACK_ON) != []
    with open_recording(part) as view:
        blog = Identity(view.clusters()[0].name, "argoproj.io", "Application", "argocd", "blog")
        assert view.get(blog).presence is Presence.NOT_RECORDED


def test_a_namespace_keeps_the_application_above_it(tmp_path):
    whole, part = RECORDINGS / "self-heal.rec", tmp_path / "part.rec"
    revert = findings(whole)["reverts"][0]
    export(whole, part, namespace=revert["object"]["namespace"])
    assert names(part, "Application") == {revert["chain"][0]["name"]}
    assert chains(part)[0] == chains(whole)[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"apps": ["shpo-prod"]}, "Did you mean Application/shop-prod"),
        ({"namespace": "nowhere"}, "nowhere"),
        ({"since": "1s", "until": "2s"}, "is after"),
        ({"until": "2001-01-01T00:00:00Z"}, "runs from"),
        ({"table": "findings"}, "-o csv"),
    ],
)
def test_a_mistaken_export_writes_nothing(tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        export(TURNED_BACK_ON, tmp_path / "part.rec", **options)
    assert not [*tmp_path.iterdir()]


def test_no_evidence_is_overwritten(tmp_path, fleet):
    log = save(tmp_path, lines(saved.audit_log()))
    before = fleet.read_bytes(), log.read_bytes()
    for source, target in ((log, log), (log, fleet), (fleet, fleet)):
        with pytest.raises(UsageError, match="overwrite"):
            export(source, target)
    assert (fleet.read_bytes(), log.read_bytes()) == before
