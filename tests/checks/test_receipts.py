import gzip
import hashlib
import json
from datetime import timedelta
from pathlib import Path

import pytest
import yaml

from forensics.api.verify import check_receipts, verify
from forensics.checks.verify.receipts import check_saved
from forensics.errors import InputError, UsageError
from forensics.kube.times import from_datetime, to_datetime
from tests.lab import objects
from tests.support.answers import shipped
from tests.support.cli import forensics, forensics_json
from tests.support.objects import config_map, deployment, edited, manifest, moment, ready

SAVED = Path(__file__).with_name("saved")


def digest(story, path):
    return verify(path, where=story.where()).receipts[0].predicate.input_digest


def test_three_statements_dated_by_the_observation(story):
    web = story.file(deployment())
    found = verify(web, ttl="30m", where=story.add(ready(deployment())).where(20))
    statements = json.loads(found.model_dump_json())["receipts"]
    assert {s["_type"] for s in statements} == {"https://in-toto.io/Statement/v1"}
    assert [(s["predicate"]["predicateName"], s["predicate"]["verdict"]) for s in statements] == [
        ("object-set-matches", "PASS"),
        ("prerequisites-met", "PASS"),
        ("workloads-converged", "PASS"),
    ]
    predicate = found.receipts[0].predicate
    assert predicate.input_digest == f"sha256:{statements[0]['subject'][0]['digest']['sha256']}"
    assert predicate.observed_at == to_datetime(moment(20))
    assert predicate.expires_at - predicate.observed_at == timedelta(minutes=30)


def test_each_file_without_a_secret_is_a_subject_with_its_own_digest(story, tmp_path):
    repository = config_map("repo", url="https://alice:hunter2@git.example/shop.git")
    secret = manifest("v1", "Secret", "db", stringData={"password": "hunter2"})
    files = {
        "web.yaml": b"# a comment\r\n" + yaml.safe_dump(deployment()).encode(),
        "web.json.gz": gzip.compress(json.dumps(deployment(name="api")).encode()),
        "secret.yaml": yaml.safe_dump_all([config_map("a"), secret]).encode(),
        "url.json": json.dumps(repository).encode(),
        "values.yaml": yaml.safe_dump_all([config_map("a"), {"password": "hunter2"}]).encode(),
    }
    (folder := tmp_path / "rendered").mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    found = verify(folder, where=story.add(ready(deployment())).where(20))
    whole, *own = found.receipts[0].subject
    assert found.receipts[0].predicate.input_digest == f"sha256:{whole.digest['sha256']}"
    assert {subject.name: subject.digest["sha256"] for subject in own} == {
        f"file:{folder / name}": hashlib.sha256(files[name]).hexdigest()
        for name in ("web.yaml", "web.json.gz")
    }
    checks = check_saved(json.loads(found.model_dump_json()), "saved", moment(21))
    assert {check.state for check in checks} == {"current"}


def test_a_later_moment_does_not_freshen_a_recording(story):
    found = story.verify("object-set-matches", deployment(), second=9999)
    assert found.observed_at == to_datetime(moment(60))


def test_the_digest_ignores_order_and_secret_values_but_nothing_else(story):
    one, other = (manifest("v1", "Secret", "db", stringData={"a": value}) for value in "xy")
    first = digest(story, story.file(deployment(), one))
    assert first == digest(story, story.file(other, deployment()))
    assert first != digest(story, story.file(edited(deployment(), {"spec.replicas": 2}), one))


def test_check_tells_current_from_expired_from_corrupt(story):
    found = verify(story.file(deployment()), where=story.where())
    saved = json.loads(found.model_dump_json())
    expiry = from_datetime(found.receipts[0].predicate.expires_at)
    assert {check.state for check in check_saved(saved, "f", expiry - 1)} == {"current"}
    assert {check.state for check in check_saved(saved, "f", expiry)} == {"expired"}
    saved["receipts"][0]["predicate"]["verdict"] = "PASS"
    saved["receipts"][1]["subject"][0]["digest"]["sha256"] = "0" * 64
    saved["receipts"].append("something else")
    states = [check.state for check in check_saved(saved, "f", expiry - 1)]
    assert states == ["corrupt", "corrupt", "current", "corrupt"]


def test_a_receipt_of_format_1_still_opens_and_a_newer_one_is_refused(tmp_path):
    (check,) = check_receipts(SAVED / "receipt-1.json").checks
    assert (check.state, check.verdict) == ("expired", "BLOCK")
    newer = (
        (SAVED / "receipt-1.json").read_text().replace('"formatVersion": 1', '"formatVersion": 99')
    )
    (tmp_path / "newer.json").write_text(newer)
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        check_receipts(tmp_path / "newer.json")


def test_a_folder_and_other_encodings_give_the_same_manifests(story, tmp_path):
    both = [deployment(), config_map("a", a="é")]
    folder = tmp_path / "artifact"
    (folder / "deep").mkdir(parents=True)
    (folder / "web.yaml.gz").write_bytes(gzip.compress(yaml.safe_dump(both[0]).encode()))
    (folder / "deep" / "a.json").write_text(json.dumps(both[1]), encoding="utf-16")
    (folder / "README.md").write_text("# {not: [yaml")
    (folder / "index.json").write_text('{"schemaVersion": 2}')
    listed = story.file({"apiVersion": "v1", "kind": "List", "items": both})
    assert digest(story, folder) == digest(story, listed) == digest(story, story.file(*both))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "no manifest"),
        ("# Source: nothing\n---\n", "no manifest"),
        ("replicas: 3\n", "lacks an apiVersion or a kind"),
        ("apiVersion: v1\nkind: ConfigMap\n", "metadata.name"),
        ("apiVersion: v1\nkind: Secret\nstringData: {a: hunter2\n", "cut off|not valid"),
        (json.dumps(deployment()) + '\n{"apiVersion": "v1", "kind', "cut off"),
    ],
)
def test_input_that_is_no_whole_rendering_is_refused(story, tmp_path, text, complaint):
    (tmp_path / "in.yaml").write_text(text)
    with pytest.raises(InputError, match=complaint) as error:
        verify(tmp_path / "in.yaml", where=story.where())
    assert "hunter2" not in str(error.value)


def test_on_a_recording_the_namespace_is_where_the_objects_are(story):
    homeless = config_map("a", None, a="1")
    assert (
        story.add(config_map("a", a="1")).verify("object-set-matches", homeless).verdict == "PASS"
    )
    with pytest.raises(UsageError, match="Choose with -n"):
        story.add(config_map("a", "other")).verify("object-set-matches", homeless)


def test_the_command_from_standard_input_to_a_checked_receipt(story, tmp_path):
    story.add(edited(ready(deployment()), {"spec.replicas": "\x1b[2J"}))
    args = ["verify", "-f", "-", "--from", story.save()]
    text = yaml.safe_dump(deployment())
    shown = forensics(*args, "--fail-on", "any-non-pass", stdin=text, status=1).stdout
    assert "BLOCK  object-set-matches" in shown
    assert "\x1b" not in shown
    forensics(*args, "--ttl", "9999w", "-o", "json", "--out", tmp_path / "r.json", stdin=text)
    assert forensics("verify", "--check", tmp_path / "r.json").stdout.count("CURRENT") == 3
    assert "EXPIRED" in forensics("verify", "--check", SAVED / "receipt-1.json", status=1).stdout


def test_the_recorded_false_green(story):
    needs = {"spec.template.spec.containers[0].envFrom": [{"secretRef": {"name": "parcel-db"}}]}
    web = edited(objects.deployment(progressDeadlineSeconds=5), needs)
    rendered = story.file(objects.config_map("settings", mode="normal"), web)
    source = ["--from", shipped("false-green")]
    receipts = forensics_json("verify", "-f", rendered, *source)["receipts"]
    assert [r["predicate"]["verdict"] for r in receipts] == ["PASS", "BLOCK", "BLOCK"]
    blocking = [r for r in receipts[1]["predicate"]["results"] if r["verdict"] == "BLOCK"]
    assert [(r["object"]["kind"], r["object"]["name"]) for r in blocking] == [
        ("Secret", "parcel-db")
    ]
    assert [e["cell"] for e in forensics_json("status", *source)["entries"]] == ["synced-degraded"]
