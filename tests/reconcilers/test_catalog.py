"""A user's own entry, taken from the page that teaches it, and what a bad one is told."""

import json
from importlib.resources import files

import jsonschema
import pytest
import yaml

import forensics as package
from forensics.reconcilers.catalog.reading import entries, shipped
from tests.docs.test_pages import blocks
from tests.support.cli import ROOT, forensics, forensics_json, installed
from tests.support.objects import manifest
from tests.support.stories import Deployed, web

(ENTRY,) = blocks(ROOT / "docs/reference/catalog.md", "yaml")
SHIPPED = [f for f in files("forensics.reconcilers.catalog").iterdir() if f.name.endswith(".yaml")]
OPERATOR = "cache-operator", "system:serviceaccount:ops:cache-operator"
ASKED = "predict", "deploy/web", "spec.replicas", "--to", "5", "--from"


@pytest.fixture
def entry(tmp_path):
    path = tmp_path / "cache.yaml"
    path.write_text(ENTRY)
    return path


@pytest.fixture
def cache(story):
    """Git has a Cache, whose operator makes a Deployment and undoes an edit of it."""
    Deployed(story, manifest("example.com/v1", "Cache", "main", spec={"size": 2}))
    name = story.create(web(ownerReferences=story.owned_by("Cache/main")), *OPERATOR)
    story.wait(30).set(name, {"spec.replicas": 5})
    story.set(name, {"spec.replicas": 2}, *OPERATOR)
    return story


@pytest.mark.parametrize("file", SHIPPED, ids=lambda file: file.name)
def test_each_shipped_entry_compiles_and_fits_the_published_schema(file):
    schema = json.loads((ROOT / "docs/schemas/catalog-entry.json").read_text())
    assert list(entries(file.read_text(), file.name))
    for document in filter(None, yaml.safe_load_all(file.read_text())):
        jsonschema.validate(document, schema)


def test_no_two_shipped_entries_share_a_name_or_a_manager():
    words = [entry.name for entry in shipped()], [m for e in shipped() for m in e.managers]
    assert [len(each) for each in words] == [len(set(each)) for each in words]


def test_the_entry_turns_unknown_into_a_verdict_and_fixes(cache, entry):
    recording = cache.save()
    before = forensics_json(*ASKED, recording)
    assert before["verdict"] == "unknown"
    assert before["reason"] in " ".join((ROOT / "docs/reference/catalog.md").read_text().split())
    after = forensics_json(*ASKED, recording, "--catalog", entry)
    assert (after["verdict"], after["by"]["kind"]) == ("reverted", "Cache")
    pause, lasting = after["fixes"]
    assert pause["checked"]
    assert '{"spec":{"paused":true}}' in pause["commands"][0]
    assert lasting["summary"].endswith("in Cache/main, set spec.size to 5")


def test_the_other_commands_follow_from_it(cache, entry):
    cache.set("Cache/main", {"status.phase": "Failed"}, *OPERATOR, subresource="status")
    with package.using_catalog(entry):
        (revert,) = package.explain(cache.save()).reverts
        (loop, _) = package.why("deploy/web", "spec.replicas", where=cache.where()).loops
        receipt = cache.verify("workloads-converged", manifest("example.com/v1", "Cache", "main"))
        assert "caches" in json.dumps(package.manifests())
    assert (revert.reconciler, revert.mechanism) == ("cache-operator", "owner")
    assert list(map(str, revert.chain)) == ["Cache/main", "Application/shop"]
    assert loop.declaration.field == "spec.size"
    assert receipt.verdict == "BLOCK"
    assert "caches" not in json.dumps(package.manifests())


def test_a_pause_in_force_changes_the_verdict(cache, entry):
    cache.set("Cache/main", {"spec.paused": True})
    assert forensics_json(*ASKED, cache.save(), "--catalog", entry)["verdict"] == "holds"


def test_an_entry_that_was_only_read_says_so_in_each_answer(cache, entry):
    entry.write_text(ENTRY.replace("basis: recorded", "basis: read"))
    with package.using_catalog(entry):
        (revert,) = package.explain(cache.save()).reverts
        found = package.predict("deploy/web", "spec.replicas", to=5, where=cache.where())
    for lines in (revert.evidence, [found.reason], *(fix.side_effects for fix in found.fixes)):
        assert [line for line in lines if "only read, never run" in line]


def test_so_does_one_rule_that_was_only_read(cache, entry):
    entry.write_text(ENTRY.replace("when: at once", "basis: read"))
    with package.using_catalog(entry):
        read, seen = (
            package.predict("deploy/web", field, to=5, where=cache.where()).reason
            for field in ("spec.replicas", "metadata.labels.ticket")
        )
    assert ("only read" in read, "only read" in seen) == (True, False)


def test_an_expression_that_fails_gives_unknown(cache, entry):
    entry.write_text(ENTRY.replace("- fields: [spec]", "- if: .child.kind - 1"))
    found = forensics_json(*ASKED, cache.save(), "--catalog", entry)
    assert found["verdict"] == "unknown"
    assert ".child.kind - 1" in found["reason"]


def test_a_client_entry_accounts_for_a_scripts_manager(story, tmp_path):
    story.create(web(), "release-script")
    name = "name: release\ntitle: our release script\nbasis: run\n"
    (path := tmp_path / "own.yml").write_text(f"{name}nature: client\nmanagers: [release-*]\n")
    assert forensics_json(*ASKED, story.save(), "--catalog", path)["verdict"] == "holds"


def test_where_entries_are_read_from(tmp_path):
    (folder := tmp_path / "forensics" / "catalog").mkdir(parents=True)
    (path := folder / "mine.yaml").write_text(ENTRY.replace("name: cache-operator", "name: keda"))
    (folder / "notes.txt").write_text("not an entry")
    for args, env in [
        ((), {"XDG_CONFIG_HOME": str(tmp_path)}),
        ((), {"FORENSICS_CATALOG": str(folder)}),
        (("--catalog", path), {"XDG_CONFIG_HOME": str(tmp_path)}),
    ]:
        listed = forensics_json("catalog", *args, env=env)["entries"]
        assert [e["file"] for e in listed if e["name"] == "keda"] == [str(path)]


def test_an_installed_reconciler_may_have_a_shipped_entrys_name(tmp_path):
    (source,) = blocks(ROOT / "docs/reference/catalog.md", "python")
    env = installed(tmp_path, "own", source.replace('"bundles"', '"keda"'), "own:Bundles")
    assert "keda" not in [e["name"] for e in forensics_json("catalog", env=env)["entries"]]


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("verdict: holds", "verdict: stays", "stays", "it should be 'reverted'"),
        ("    declares:", "    declars:", "declars", "did you mean declares?"),
        ("basis: recorded\n", "", "name: cache", "basis: this key is required"),
        ("[cache-operator]", "cache-operator", "managers", "should be a list"),
        ('.phase == "Failed"', '.phase === "Failed"', "===", "not valid jq"),
        ("fields: [spec]", "fields: [spec..x]", "spec..x", "is not a field path"),
        ("from {parent}", "from {owner}", "{owner}", "{owner} is none of"),
        ("when: at once", "when: at once\n        when: later", "later", "comes twice"),
        ("        when: at once", "\twhen: at once", "\twhen", "a tab"),
        ("by: ownerReference", "by: reference", "by: reference", "go together"),
        ("parents: [Cache", "parents: [Store", "name: cache", "not among the entry's `kinds`"),
        ("[Deployment.apps]", "[Deployment]", "children", "as in Deployment.apps"),
        ("paused: true", "until: 2026-01-01", "until", "Put a date in quotes"),
        ("it has failed}", "{parent} failed}", "{parent} failed", "not YAML"),
        ("title: the cache operator", "title: 7", "title", "put it in quotes"),
    ],
)
def test_a_bad_entry_gets_its_file_line_and_cause(entry, old, new, line, cause):
    assert old in ENTRY
    entry.write_text(text := ENTRY.replace(old, new))
    number = next(n for n, each in enumerate(text.splitlines(), 1) if line in each)
    with package.using_catalog(entry), pytest.raises(package.InputError) as raised:
        package.catalog()
    assert str(raised.value).startswith(f"{entry}, line {number}: ")
    assert cause in str(raised.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "holds no catalog entry"), (f"{ENTRY}\n---\n{ENTRY}", "and so has"), (None, "No such")],
)
def test_a_file_that_is_empty_repeated_or_missing(entry, text, cause):
    entry.unlink() if text is None else entry.write_text(text)
    assert cause in forensics("catalog", "--catalog", entry, status=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_entry_copied_from_a_page_and_saved_on_windows(entry, encoding):
    entry.write_bytes(ENTRY.replace("\n", "\r\n").replace("  ", "\xa0 ").encode(encoding))
    with package.using_catalog(entry):
        assert package.catalog().entries[0].managers == ["cache-operator"]
