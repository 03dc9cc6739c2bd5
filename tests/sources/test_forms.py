"""However a file was saved, it gives the same evidence."""

import gzip
import json
import textwrap

import pytest
import zstandard

from forensics.api.import_ import import_files
from forensics.errors import InputError
from forensics.evidence.observations import EventType, Source
from forensics.kube.times import parse_time
from tests.support import saved
from tests.support.answers import exported_lines
from tests.support.cli import forensics
from tests.support.objects import stamp
from tests.support.saved import as_yaml, imported, lines, listed, objects_in, save, versions


def halves(data):
    return data[: len(data) // 2], data[len(data) // 2 :]


SAVINGS = {
    "plain": str.encode,
    "BOM": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no BOM": lambda text: text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n \n" + text.replace("\n", "\n\n"),
    "no last line end": str.rstrip,
    "fence": lambda text: f"```yaml\n{text}```\n",
    "prompt": lambda text: f"$ kubectl get deploy -o yaml\n{text}$ \n",
    "bash prompt": lambda text: f"alice@laptop:~/shop$ k get deploy\n{text}alice@laptop:~/shop$\n",
    "bracket prompt": lambda text: f"[root@node ~]# cat file\n{text}[root@node ~]# \n",
    "PowerShell prompt": lambda text: f"PS C:\\Users\\alice> kubectl get deploy\n{text}",
    "kubectl warning": lambda text: f"Warning: v1 Endpoints is deprecated\n{text}",
    "Ctrl-C": lambda text: f"{text}^C\n",
    "comment": lambda text: f"# saved during the incident\n{text}",
    "indented": lambda text: textwrap.indent(text, "    ") if "---" not in text else text,
    "colour": lambda text: text.replace("replicas", "\x1b[34;1mreplicas\x1b[0m"),
    "rotated in place": lambda text: "\0" * 5000 + text,
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip in parts": lambda text: b"".join(map(gzip.compress, halves(text.encode()))),
    "gzip twice": lambda text: gzip.compress(gzip.compress(text.encode("utf-16"))),
    "zstd in parts": lambda text: b"".join(map(zstandard.compress, halves(text.encode()))),
}
LAYOUTS = {
    "lines": lines,
    "run together": lambda docs: "".join(map(json.dumps, docs)) + "\n",
    "pretty": lambda docs: "".join(json.dumps(doc, indent=4) + "\n" for doc in docs),
    "array": lambda docs: json.dumps(docs, indent=1) + "\n",
    "List": lambda docs: json.dumps(listed(docs), indent=4) + "\n",
    "YAML documents": lambda docs: as_yaml(*docs),
    "YAML List": lambda docs: as_yaml(listed(docs)),
    "YAML array": as_yaml,
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("layout", ["lines", "List", "YAML List", "YAML documents"])
def test_each_way_of_saving_gives_the_same_objects(tmp_path, layout, saving):
    assert objects_in(tmp_path, SAVINGS[saving](LAYOUTS[layout](versions()))) == versions()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("documents", "source"),
    [(versions, Source.DUMP), (saved.stream, Source.WATCH), (saved.audit_log, Source.AUDIT)],
)
def test_each_layout_gives_the_same_evidence(tmp_path, layout, documents, source):
    report, observations, _ = imported(tmp_path, LAYOUTS[layout](documents()))
    assert [seen.object for seen in observations] == versions()
    times = [None if source is Source.DUMP else parse_time(stamp(n)) for n in (1, 2, 3)]
    assert [(seen.source, seen.time) for seen in observations] == [(source, t) for t in times]
    assert not report.skipped and not report.warnings


@pytest.mark.parametrize("dump", [as_yaml, lambda doc: as_yaml(listed([doc]))])
def test_yaml_dumps_appended_to_one_file_stay_apart(tmp_path, dump):
    assert objects_in(tmp_path, "".join(map(dump, versions()))) == versions()


@pytest.mark.parametrize("write", [json.dumps, lambda doc: lines([doc]), as_yaml])
@pytest.mark.parametrize("kind_first", [True, False])
def test_a_typed_list_gives_its_items_their_kind(tmp_path, write, kind_first):
    objects = [saved.deployment(1, 1, name=f"web-{n}") for n in range(300)]
    items = {"items": [{"metadata": o["metadata"], "spec": o["spec"]} for o in objects]}
    head = {"apiVersion": "apps/v1", "kind": "DeploymentList"}
    assert objects_in(tmp_path, write(head | items if kind_first else items | head)) == objects


def test_an_object_with_items_of_its_own_stays_whole(tmp_path):
    menu = {"apiVersion": "x.io/v1", "items": [1, {}], "kind": "Menu", "metadata": {"name": "m"}}
    assert objects_in(tmp_path, as_yaml(menu)) == [menu]


@pytest.mark.parametrize(
    ("spec", "kind"),
    [
        ({"destination": {}, "project": "default", "sources": []}, "Application"),
        ({"generators": [], "template": {}}, "ApplicationSet"),
        ({"sourceRepos": ["*"], "destinations": []}, "AppProject"),
    ],
)
def test_argo_cd_api_objects_are_known_by_their_shape(tmp_path, spec, kind):
    answer = {"metadata": {}, "items": [{"metadata": {"name": "shop"}, "spec": spec}]}
    (seen,) = imported(tmp_path, json.dumps(answer))[1]
    assert (seen.identity.group, seen.identity.kind, seen.uid) == ("argoproj.io", kind, "")


def test_yaml_scalars_are_read_as_kubernetes_reads_them(tmp_path):
    text = """\
        apiVersion: v1
        kind: Thing
        metadata: {name: t, resourceVersion: 17, creationTimestamp: 2026-03-01T08:00:00Z}
        base: &base {a: 1, b: 2}
        spec: {<<: *base, b: "2", on: off, day: 2026-03-01, mode: 0644, clock: 12:30,
               commit: 123e456, big: 1e+06, nothing: ~, text: !!str 5, 8080: x}
    """
    (seen,) = imported(tmp_path, textwrap.dedent(text))[1]
    assert (seen.resource_version, seen.created) == ("17", parse_time(stamp(0)))
    assert json.dumps(seen.object["spec"], sort_keys=True) == json.dumps(
        {"a": 1, "b": "2", "on": False, "day": "2026-03-01", "mode": 420, "clock": "12:30"}
        | {"commit": "123e456", "big": 1e6, "nothing": None, "text": "5", "8080": "x"},
        sort_keys=True,
    )


def test_numbers_that_went_through_floating_point_are_whole_again(tmp_path):
    text = json.dumps(json.loads(json.dumps(versions()), parse_int=float))
    assert json.dumps(objects_in(tmp_path, text)) == json.dumps(versions())


def test_a_stream_needs_no_times_and_none_are_invented(tmp_path):
    events = [{"type": "DELETED", "object": versions()[0]}]
    (seen,) = imported(tmp_path, lines(events))[1]
    assert (seen.type, seen.time) == (EventType.DELETED, None)


def test_an_expired_watch_is_a_gap_and_a_bookmark_is_no_object(tmp_path):
    first, _, last = saved.stream()
    bookmark = {"type": "BOOKMARK", "object": {"kind": "Deployment", "metadata": {}}}
    expired = {"observedAt": stamp(2), "type": "ERROR", "object": {"code": 410}}
    report, observations, _ = imported(tmp_path, lines([first, bookmark, expired, last]))
    assert len(observations) == 2
    assert saved.skipped(report) == {"bookmarks": 1, "watch errors": 1}
    (gap,) = [x for x in exported_lines(tmp_path / "imported.rec") if "reason" in x]
    assert [parse_time(gap[end]) for end in ("start", "end")] == [o.time for o in observations]
    assert "410" in gap["reason"]


def test_a_dump_without_managed_fields_names_the_flag(tmp_path):
    bare = versions()[0]
    del bare["metadata"]["managedFields"]
    assert "--show-managed-fields" in imported(tmp_path, as_yaml(bare))[0].notes[0]
    assert not imported(tmp_path, as_yaml(versions()[0]))[0].notes


def test_a_folder_is_searched_and_other_files_are_passed_over(tmp_path):
    save(tmp_path, lines(saved.stream()), "watch.txt")
    save(tmp_path, gzip.compress(lines(saved.audit_log()).encode()), "logs/audit.1")
    save(tmp_path, "Notes: it broke: twice\n", "notes.md")
    save(tmp_path, b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "screen.png")
    save(tmp_path, "{", ".git/config")
    for _ in range(2):
        result = import_files(tmp_path / "x.rec", [tmp_path])
        forms = {report.name.rpartition("/")[2]: report.forms for report in result.files}
        assert forms == {
            "watch.txt": ["watch stream"],
            "audit.1": ["audit log"],
            "notes.md": [],
            "screen.png": [],
        }


def test_a_damaged_dump_in_a_folder_is_not_passed_over(tmp_path):
    save(tmp_path, lines(saved.stream()), "in/watch")
    save(tmp_path, json.dumps(versions()[0], indent=2)[:-40], "in/dump")
    with pytest.raises(InputError, match="dump is cut off"):
        import_files(tmp_path / "x.rec", [tmp_path / "in"])


def test_standard_input_and_the_closing_summary(tmp_path):
    log = [*saved.audit_log(), saved.audit_event(versions()[0], verb="get")]
    done = forensics("import", tmp_path / "x.rec", "-", stdin=lines(log))
    assert "audit log: 3 observations and 3 audit writes" in done.stdout
    assert "skipped   reads: 1" in done.stdout
