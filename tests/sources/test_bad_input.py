"""Bad input gets a clear error that quotes nothing, and the recording stays as it was."""

import gzip
import io
import json
import sqlite3
import zipfile
from contextlib import closing

import pytest
import zstandard

from forensics.api.import_ import import_files
from forensics.api.info import info
from forensics.errors import ForensicsError, InputError, RecordingError
from forensics.sources.files import reader
from forensics.sources.files.inputs import Input
from forensics.sources.files.tally import Tally
from tests.support import saved
from tests.support.answers import exported
from tests.support.cli import forensics
from tests.support.long_files import assert_read_piece_by_piece
from tests.support.saved import CANARY, as_yaml, imported, lines, listed, save, secret, versions

SECRETS = lines([secret(1), secret(2), secret(3)])


def zipped():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("dump.json", SECRETS)
    return out.getvalue()


def nested(depth):
    """An object that has this many levels."""
    spec = '{"a":' * (depth - 1) + "1" + "}" * (depth - 1)
    return f'{{"apiVersion":"v1","kind":"Deep","metadata":{{"name":"d"}},"spec":{spec}}}\n'


def aliases(first, levels):
    rows = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, levels)]
    return "\n".join(["apiVersion: v1", f"a0: &a0 {first}", *rows, ""])


BAD = {
    "empty": ("\n", "is empty"),
    "table": ("$ kubectl get po\nNAME    READY   STATUS\nweb  1/1  Running\n", "-o yaml --show"),
    "describe": ("Name:         web\nNamespace:    shop\n", "kubectl describe.*-o yaml"),
    "kubectl error": ('Error from server (NotFound): "web" not found\n', "error message"),
    "patch message": ("deployment.apps/web patched\n", "only the names"),
    "CSV": ("TimeGenerated,AuditId,Verb\n1,2,3\n", "as JSON"),
    "zip": (zipped(), "Unpack"),
    "binary": (b"\x7fELF\x02\x01\x01\0\0\0\0\xff" * 9, "binary"),
    "other JSON": ('{"a": 1}', "no Kubernetes object"),
    "prose": ("nothing to see\n", "no Kubernetes object"),
    "cut JSON": (json.dumps(secret(), indent=2)[:-12], "cut off"),
    "cut only line": (SECRETS[:100], "cut off"),
    "cut List": (json.dumps(listed([secret(1), secret(2)]))[:-60], "cut off"),
    "cut second document": (json.dumps(secret(), indent=2) * 2 + "\n{", "cut off"),
    "cut YAML List": (as_yaml(listed([secret()])).partition("kind: List")[0], "cut off"),
    "cut YAML string": (as_yaml(secret()) + f'type: "{CANARY}', "cut off"),
    "cut gzip": (gzip.compress(as_yaml(*versions()).encode())[:-30], "cut off"),
    "cut zstd": (zstandard.compress(as_yaml(secret()).encode())[:-5], "cut off"),
    "damaged gzip": (gzip.compress(SECRETS.encode())[:-8] + b"12345678", "damaged compressed"),
    "damaged line": (SECRETS.replace('"2"', '"2" 2'), "line 2, is not valid JSON"),
    "line cut midway": (SECRETS.replace('"}}\n', "\n", 1), "line 1, .* inside a string"),
    "NaN": (SECRETS.replace('"3"', "NaN"), "line 3, .*NaN"),
    "tab": (as_yaml(secret()).replace("  k:", "\tk:"), "line 9, is not valid YAML"),
    "no-break space": (as_yaml(secret()).replace("  k:", "\xa0\xa0k:"), "line 9, has a no-break"),
    "repeated key": (as_yaml(secret()) + f"  k: {CANARY}\n", "line 10, repeats a key"),
    "unknown alias": (as_yaml(secret()) + f"type: *{CANARY}\n", "line 10, has an alias"),
    "misspelt kind": (SECRETS.replace("Secret", "secret"), "line 1, .* spelt Secret"),
    "no apiVersion": (SECRETS.replace("apiVersion", "api_version"), "no apiVersion"),
    "numbers as text": (lines(saved.audit_log()).replace(": 200", ': "200"'), "line 2, .* text"),
    "bad time": (lines([saved.event(secret()) | {"observedAt": "1/2/26"}]), "RFC 3339"),
    "bad type": (lines([saved.event(secret(), type=CANARY)]), "ADDED, MODIFIED or DELETED"),
    "later export": ('{"forensics":"export","version":3}\n', "later release"),
    "201 levels": (nested(201), "limit of 200 levels"),
    "201 levels of YAML": ("---\n" + nested(201), "limit of 200 levels"),
    "endless levels": ("[" * 500_000, "limit of 200 levels"),
    "endless levels of YAML": ("a: " + "[" * 500_000, "limit of 200 levels"),
    "alias bomb": (aliases("x", 12), "limit of 1,000,000 nodes"),
    "alias bomb of text": (aliases("x" * 100_000, 5), "limit of 64 MiB"),
}


@pytest.fixture
def recording(tmp_path):
    path = tmp_path / "kept.rec"
    import_files(path, [save(tmp_path, lines(saved.stream()), "stream")])
    return path


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_file_is_named_and_nothing_changes(tmp_path, recording, fault):
    content, message = BAD[fault]
    good, before = save(tmp_path, lines(saved.audit_log()), "good"), recording.read_bytes()
    with pytest.raises(InputError, match=message) as raised:
        import_files(recording, [good, save(tmp_path, content, "bad")])
    assert str(raised.value).startswith(str(tmp_path / "bad"))
    assert CANARY not in str(raised.value)
    assert recording.read_bytes() == before
    assert {path.name for path in tmp_path.iterdir()} == {"kept.rec", "stream", "good", "bad"}


def test_a_failed_import_leaves_no_new_recording(tmp_path):
    done = forensics("import", tmp_path / "new.rec", save(tmp_path, SECRETS[:100]), status=2)
    assert "cut off" in done.stderr and not done.stdout
    assert not (tmp_path / "new.rec").exists()


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"no file .*audit.log"):
        import_files(tmp_path / "new.rec", [tmp_path / "audit.log"])


def newer(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")


def foreign(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE other (a)")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (newer, "format version 99"),
        (foreign, "not a recording"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "damaged or cut off"),
    ],
)
def test_an_unusable_recording_is_refused_and_left_alone(tmp_path, recording, spoil, message):
    spoil(recording)
    before = recording.read_bytes()
    for use in (lambda r: import_files(r, [tmp_path / "stream"]), info, exported):
        with pytest.raises(RecordingError, match=message):
            use(recording)
    assert recording.read_bytes() == before


def test_a_log_given_in_the_recordings_place_is_left_alone(tmp_path):
    log = save(tmp_path, lines(saved.audit_log()), "audit.log")
    with pytest.raises(ForensicsError, match="first argument is the recording"):
        import_files(log, [save(tmp_path, SECRETS)])
    assert log.read_text() == lines(saved.audit_log())


def test_a_log_cut_anywhere_in_its_last_line_is_read_up_to_there(tmp_path):
    last = saved.event(secret(9) | {"spec": [True, None, -1.5e-7, "\x01é\U0001f600"]})
    whole, tail = lines(saved.stream()).encode(), lines([last]).encode()
    for end in range(1, len(tail) - 1):
        tally = Tally()
        assert len([*reader.read(Input(save(tmp_path, whole + tail[:end])), tally)]) == 3
        assert tally.warnings == ["It is cut off in line 4, and was read up to there."]


def test_a_compressed_log_that_was_cut_is_read_up_to_there(tmp_path):
    text = lines(saved.event(saved.deployment(n, n)) for n in range(1, 200)).encode()
    report, observations, _ = imported(tmp_path, gzip.compress(text)[:-500])
    assert 100 < len(observations) < 199
    assert "cut off" in report.warnings[0]


def test_a_reading_command_warns_of_a_cut_log(tmp_path):
    done = forensics("info", save(tmp_path, lines(saved.stream())[:-50]))
    assert "2 observations" in done.stdout
    assert "cut off in line 3" in done.stderr


@pytest.mark.parametrize("start", ["", "---\n"])
def test_two_hundred_levels_are_allowed(tmp_path, start):
    assert len(imported(tmp_path, start + nested(200))[1]) == 1


@pytest.mark.parametrize("start", ['{"apiVersion": "v1", "data": "', "apiVersion: v1\ndata: "])
def test_an_endless_document_is_refused_at_the_limit(tmp_path, start):
    endless = gzip.compress(start.encode()) + gzip.compress(b"a" * (1 << 20)) * 5000
    with pytest.raises(InputError, match="limit of 64 MiB"):
        imported(tmp_path, endless)


def wrapped(entries):
    return {"events": [{"timestamp": 1, "message": json.dumps(e)} for e in entries]}


LONG = {
    "lines": lines,
    "array": json.dumps,
    "List": lambda entries: json.dumps(listed(entries), indent=1),
    "wrapper": lambda entries: json.dumps(wrapped(entries)),
    "YAML List": lambda entries: "items:\n" + "".join(f"- {json.dumps(e)}\n" for e in entries),
}


@pytest.mark.parametrize("form", LONG)
def test_a_long_file_is_read_piece_by_piece(tmp_path, monkeypatch, form):
    entry = saved.audit_event(versions()[1], verb="get", padding="x" * 100_000)
    assert_read_piece_by_piece(save(tmp_path, LONG[form]([entry] * 200)), monkeypatch, reads=200)
