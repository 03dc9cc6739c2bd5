"""A Secret's values stay out wherever they travel, and the text around them stays as written."""

import base64
import io
import json
import stat

import orjson
import pytest
import yaml

import forensics
from forensics.evidence.observations import Cluster
from forensics.evidence.secrets import SecretTokens
from forensics.kube.diff import diff
from forensics.kube.schema import LAST_APPLIED
from forensics.recording import file
from forensics.recording.codec import Bodies
from forensics.recording.writer import RecordingWriter
from tests.support.stories import Deployed, settings

VALUE = "hunter2"
SECRET = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  password: hunter2\n"
OPERATIONS = [{"op": "add", "path": "/data/password", "value": VALUE}]


def indented(text):
    return text.replace("\n", "\n    ")


def values(text):
    return {"helm": {"values": text}}


def patch(text, **target):
    return {"kustomize": {"patches": [{"target": target, "patch": text}]}}


HOLDERS = [
    values(f"extraObjects:\n  - {indented(SECRET)}"),
    values(f"extraObjects:\n  - |\n    {indented(SECRET)}"),
    values(f"kind: ConfigMap\n---\n{SECRET}"),
    values("x: {kind: Secret, data: {p: hunter2}}"),
    values("pw: &pw hunter2\nx:\n  kind: Secret\n  data:\n    p: *pw\n"),
    values("base: &b {kind: Secret}\nx:\n  <<: *b\n  data:\n    p: |\n      hunter2\ny: 1\n"),
    values("db:\n  stringData:\n    p: hunter2\n"),
    values("{{- if .on }}\n" + SECRET.replace("db", "{{ .name }}-db") + "{{- end }}\n"),
    values(SECRET.replace(VALUE, '{{ "hunter2" | quote }}')),
    values(SECRET + "{{ else }}\n  password: other\n"),
    values(f"kubectl apply -f - <<EOF\n{SECRET}EOF\n"),
    values("""echo '{"kind":"Secret","data":{"p":"hunter2"}}' | kubectl apply -f -"""),
    values("a: " + "[" * 2_000 + "]" * 2_000 + f"\n{SECRET}"),
    values("[" * 900 + json.dumps(yaml.safe_load(SECRET)) + "]" * 900),
    {"helm": {"valuesObject": {"extraObjects": [SECRET]}}},
    {"helm": {"parameters": [{"name": "extra[0].stringData.p", "value": VALUE}]}},
    {"parameters": [{"name": "x.kind", "value": "Secret"}, {"name": "x.data.p", "value": VALUE}]},
    {"kustomize": {"patches": [{"patch": SECRET}]}},
    patch(json.dumps(OPERATIONS), kind="Secret"),
    patch(yaml.safe_dump(OPERATIONS), kind="ConfigMap|Secret"),
    patch(yaml.safe_dump(OPERATIONS), kind=".*"),
    patch(yaml.safe_dump(OPERATIONS), name="db"),
    patch(OPERATIONS, kind="Secret"),
    patch("kind: Any\ndata:\n  p: hunter2\n", kind="Secret"),
    patch("- value: hunter2\n path: /data/p", kind="Secret"),
    values(yaml.safe_dump({"postRenderers": [patch(yaml.safe_dump(OPERATIONS), kind="Secret")]})),
    [{"op": "add", "path": "/spec/source/helm/valuesObject/extra/0/data/p", "value": VALUE}],
    [{"op": "add", "path": "/spec/patches/0/patch", "value": yaml.safe_dump(OPERATIONS)}],
    [{"op": "add", "path": "/spec/source/helm/values", "value": SECRET}],
]


@pytest.mark.parametrize("holder", HOLDERS, ids=range(len(HOLDERS)))
def test_it_is_a_token_there_and_in_every_copy(holder):
    def holding(word):
        spec = json.loads(json.dumps(holder).replace(VALUE, word))
        copy = {"annotations": {LAST_APPLIED: json.dumps({"spec": spec})}}
        return {"metadata": copy, "spec": spec, "status": {"history": [{"source": spec}]}}

    tokens = SecretTokens()
    clean = tokens.scrub(holding(VALUE))
    assert VALUE not in json.dumps(clean)
    assert json.loads(clean["metadata"]["annotations"][LAST_APPLIED])["spec"] == clean["spec"]
    assert SecretTokens().scrub(clean) == clean
    assert len(diff(clean, tokens.scrub(holding("marlin")))) == 3
    assert diff(clean, SecretTokens().scrub(holding("marlin"))) == []


@pytest.mark.parametrize(
    "text",
    [
        f"# Prod\nreplicas: 2  # or 3\nextra:\n  - {indented(SECRET)}\nnote: 'é'\n",
        "{{- if .on }}\n" + SECRET.replace("db", "{{ .name }}-db") + "  {{- end }}\n",
    ],
)
def test_the_rest_of_the_text_stays(text):
    tokens = SecretTokens()
    assert tokens.scrub(values(text)) == values(text.replace(VALUE, f'"{tokens.token(VALUE)}"'))


@pytest.mark.parametrize(
    "holder",
    [
        patch(yaml.safe_dump(OPERATIONS), kind="ConfigMap"),
        patch("- {op: add, path: /metadata/labels/data, value: x}", kind="Secret"),
        values(SECRET.replace(VALUE, "'{{ .password }}'")),
        values(SECRET.replace(VALUE, "${PASSWORD}")),
        values("from: {kind: Secret, name: db}\ndata: {size: 1Gi}\n"),
        {"properties": {"stringData": {"type": "object", "description": "As in a Secret"}}},
        [{"op": "replace", "path": "/data/note", "value": "Secret"}],
    ],
)
def test_what_is_no_secret_s_value_stays(holder):
    assert SecretTokens().scrub({"spec": holder}) == {"spec": holder}


def test_a_cluster_s_address_loses_its_credentials():
    server = base64.b64encode(b"https://me:hunter2@edge").decode()
    labels = {"argocd.argoproj.io/secret-type": "cluster"}
    secret = {"kind": "Secret", "metadata": {"labels": labels}, "data": {"server": server}}
    assert base64.b64decode(SecretTokens().scrub(secret)["data"]["server"]) == b"https://***@edge"


def test_what_an_earlier_release_stored_is_neither_shown_nor_copied(story, tmp_path, monkeypatch):
    app = Deployed(story, settings(mode="normal")).app
    story.set(app, {"spec.source.helm": {"values": SECRET}})
    story.set(app, {"spec.source.repoURL": "https://git.example.com/shop?token=hunter2"})
    with monkeypatch.context() as patched:
        patched.setattr(SecretTokens, "scrubbed_json", lambda _, value: orjson.dumps(value))
        old = story.save()
    with file.writing(old) as db:
        db.execute("UPDATE clusters SET server = 'https://edge?token=hunter2'")

    def stored(path):
        with file.reading(path) as db:
            rows = db.execute("SELECT id FROM observations").fetchall()
            return b"".join(Bodies(db).read(row) for (row,) in rows) + path.read_bytes()

    forensics.export(old, lines := io.BytesIO())
    forensics.export(old, table := io.BytesIO(), format="csv")
    forensics.export(old, copy := tmp_path / "copy.rec")
    log = forensics.log(app, where=forensics.Where(recording=old))
    assert [change.field for change in log.changes][-2:] == [
        "spec.source.helm",
        "spec.source.repoURL",
    ]
    assert b"password: hunter2" in stored(old)
    assert forensics.info(old, integrity=True).integrity.intact
    answers = (answer.model_dump_json().encode() for answer in (log, forensics.info(old)))
    for shown in (lines.getvalue(), table.getvalue(), stored(copy), *answers):
        assert VALUE.encode() not in shown


def test_a_new_recording_its_log_and_its_copies_are_private(tmp_path):
    with file.writing(path := tmp_path / "new.rec", shared=True) as db:
        writer = RecordingWriter(db)
        writer.add(Cluster("prod", "u", (), "https://edge"))
        writer.commit()
        for name in ("copy.rec", "copy.jsonl.gz", "copy.csv"):
            forensics.export(path, tmp_path / name)
        made = [each for each in tmp_path.iterdir() if each.suffix != ".lock"]
        assert len(made) == 6 and {stat.S_IMODE(each.stat().st_mode) for each in made} == {0o600}
    path.chmod(0o640)
    with file.writing(path):
        assert stat.S_IMODE(path.stat().st_mode) == 0o640
