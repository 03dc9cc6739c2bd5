"""A refused Secret is repeated in the error, which controllers keep in many places."""

import io
import json

import orjson
import pytest

import forensics
from forensics.evidence.observations import AuditWrite
from forensics.evidence.secrets import SecretTokens
from forensics.recording import file, writer
from forensics.recording.codec import Bodies
from tests.support.stories import Deployed, Story, manifest, settings

VALUE = "hunter2-canary"
REFUSED = f'patch: Invalid value: "map[stringData:map[password:{VALUE} pin:1234]]": cannot convert'
CUT = "patch: [the rest may quote a Secret]"


def failed_sync(message):
    result = {"kind": "Secret", "name": "db", "status": "SyncFailed", "message": message}
    return {"phase": "Failed", "message": message, "syncResult": {"resources": [result]}}


@pytest.mark.parametrize(
    "body",
    [
        {"status": {"operationState": failed_sync(REFUSED)}},
        {"status": {"conditions": [{"type": "SyncError", "message": REFUSED}]}},
        {"message": f'error when applying patch:\n{{"data":{{"p":"{VALUE}"}}}}'},
        {"resources": [{"kind": "Secret", "message": f'type: Invalid value: "{VALUE}"'}]},
        manifest("events.k8s.io/v1", "Event", "e", note=REFUSED),
        {"involvedObject": {"kind": "Secret"}, "message": f"Invalid value: {VALUE}"},
        {"message": f"cannot be handled as a Secret: error found in #10 byte of ...|{VALUE}|..."},
        [{"op": "replace", "path": "/status/operationState/message", "value": REFUSED}],
        [{"op": "add", "path": "/status/lastError", "value": REFUSED}],
        {"status": {"errors": [REFUSED]}},
        {"status": {"outcome": REFUSED}},
        {"message": f"(shop/db; /v1, Kind=Secret): .data: expected map, got &{{{VALUE}}}"},
        {"status": {"failureReason": f'bad patch {{\n  "data": {{"p": "{VALUE}"}}}}'}},
        {"message": f".stringData.pin: expected string, got &value.valueUnstructured{{{VALUE}}}"},
        {"message": f'cannot apply [{{"op":"add","path":"/data/p","value":"{VALUE}"}}]'},
        {"message": f"unable to parse patch - op: add path: /stringData/p value: {VALUE}"},
        {"message": f"cannot apply:\ndata:\n  p: {VALUE}"},
    ],
)
def test_the_quotation_is_cut(body):
    text = SecretTokens().scrubbed_json(body).decode()
    assert VALUE not in text and "[the rest may quote a Secret]" in text


def test_an_error_about_another_kind_stays_whole():
    body = {"message": 'Invalid value: "map[metadata:map[] spec:map[replicas:x]]": not a number'}
    assert json.loads(SecretTokens().scrubbed_json(body)) == body


def test_a_copy_of_the_spec_in_a_status_is_no_message():
    body = {"status": {"history": [{"source": {"helm": {"values": '{"secretName": "db"}'}}}]}}
    assert json.loads(SecretTokens().scrubbed_json(body)) == body


def test_a_recording_that_holds_one_neither_shows_nor_copies_it(tmp_path, monkeypatch):
    story = Story()
    app = Deployed(story, settings(mode="normal")).app
    story.set(app, {"status.operationState": failed_sync(REFUSED)}, "argocd-application-controller")
    request = {"status": {"operationState": failed_sync(REFUSED)}}
    where = "argoproj.io", "applications", "argocd", "shop", ""
    logged = AuditWrite("lab", "1", "patch", *where, story.now, story.now, "argo", request=request)
    old, copy = tmp_path / "old.rec", tmp_path / "copy.rec"
    with monkeypatch.context() as patch, file.writing(old) as db:
        patch.setattr(SecretTokens, "scrubbed_json", lambda _, value: orjson.dumps(value))
        uncut = writer.RecordingWriter(db)
        for piece in (*story.observations, logged):
            uncut.add(piece)

    def stored(path):
        with file.reading(path) as db:
            rows = db.execute("SELECT id FROM observations").fetchall()
            return b"".join(Bodies(db).read(row) for (row,) in rows).decode()

    forensics.export(old, lines := io.BytesIO())
    forensics.export(old, copy)
    status = forensics.status(where=forensics.Where(recording=old)).model_dump_json()
    assert VALUE in stored(old) and forensics.info(old, integrity=True).integrity.intact
    for shown in (lines.getvalue().decode(), stored(copy), status):
        assert VALUE not in shown and CUT in shown
