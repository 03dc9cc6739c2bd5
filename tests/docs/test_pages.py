"""The docs say what the product does today."""

import inspect
import json
import re
import shlex
import tomllib

import jsonschema
import pytest

import forensics as package
from forensics.analysis.findings import decision
from forensics.analysis.writes import attribution
from tests.docs.generate import commands, pages
from tests.support.cli import RECORDINGS, ROOT, forensics, forensics_json, installed
from tests.support.stories import manifest, settings

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# What differs each time that the recordings are made.
VARIABLE = re.compile(
    r"\d\d:\d\d:\d\d\.\d+|rv \d+|\d+ ms|UID [0-9a-f-]+|\w{7}(?= by )|[\d-]+ [\d:]+ UTC"
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def anchors(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    headings = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_generated_pages_are_current():
    stale = [path.name for path, text in pages() if not path.exists() or path.read_text() != text]
    assert not stale, "run `make docs`"


def test_every_command_has_an_example_and_every_flag_a_meaning():
    for name, command in commands().items():
        assert f"forensics {name}" in command.help.partition("Examples:")[2], name
        examples = inspect.cleandoc(command.help).partition("Examples:")[2]
        assert max(map(len, examples.splitlines())) <= 78, name
        assert all(parameter.help for parameter in command.params), name


def test_a_flag_takes_the_same_kind_of_value_everywhere():
    shapes = {}
    for command in commands().values():
        for parameter in command.params:
            for flag in (flag for flag in parameter.opts if flag.startswith("-")):
                shapes.setdefault(flag, set()).add(
                    (max(parameter.opts, key=len), parameter.is_flag)
                )
    assert {flag: found for flag, found in shapes.items() if len(found) > 1} == {}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages_use_real_flags_and_links(page):
    known = commands()
    for block in (*blocks(page, "sh"), *blocks(page, "console")):
        for name, rest in re.findall(
            r"(?<!-n )\bforensics ([a-z]+)([^|#&;\n]*)", block.replace("\\\n", "")
        ):
            flags = {flag for parameter in known[name].params for flag in parameter.opts}
            assert set(re.findall(r"(?<= )--?[a-zA-Z][\w-]*", rest)) <= flags | {"--help"}, rest
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), (path, anchor)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


def test_the_findings_page_lists_the_rules_in_their_order():
    tables = re.findall(
        r"^\| Rule .*\n((?:\|.*\n)+)", (ROOT / "docs/reference/findings.md").read_text(), re.M
    )
    assert [re.findall(r"^\| `(.*?)`", table, re.M) for table in tables][:3] == [
        ["admission", *attribution.RULES, "none"],
        [rule.name for rule in decision.BY_A_RECONCILER],
        [rule.name for rule in decision.BY_ANOTHER_WRITER],
    ]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name
)
def test_the_examples_print_what_they_show(page, tmp_path):
    """In an example, `...` at the end of a line stands for any text."""
    package.demo(save=tmp_path)
    examples = [e for block in blocks(page, "console") for e in block.split("$ forensics ")[1:]]
    assert examples
    for example in examples:
        command, _, shown = example.partition("\n")
        printed = forensics(*shlex.split(command), cwd=tmp_path).stdout
        pattern = ".*".join(map(re.escape, VARIABLE.sub("~", shown).split("...\n")))
        assert re.fullmatch(pattern, VARIABLE.sub("~", printed), re.DOTALL), printed
        if command.endswith(".png"):
            assert (tmp_path / command.split()[-1]).read_bytes().startswith(b"\x89PNG")


def test_the_python_examples_run_and_the_page_names_every_function(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs/reference/python.md"
    exec("\n".join(blocks(page, "python")), {})
    functions = [name for name in package.__all__ if name.islower()]
    assert [name for name in functions if f"`{name}" not in page.read_text()] == []


@pytest.fixture
def with_example(tmp_path):
    """The environment of a user who has installed the example reconciler as the page says."""
    page, site = ROOT / "docs/reference/catalog.md", tmp_path / "site"
    ((group, points),) = tomllib.loads(blocks(page, "toml")[0])["project"]["entry-points"].items()
    return installed(site, "bundles", blocks(page, "python")[0], points["bundles"], group)


def test_the_example_reconciler_comes_out_under_its_own_name(story, with_example, tmp_path):
    story.create(manifest("example.com/v1", "Bundle", "base", status={"ready": True}))
    obj = settings(mode="normal")
    obj["metadata"]["labels"] = {"example.com/bundle": "base"}
    name = story.create(obj, "bundler")
    story.set(name, {"data.mode": "debug"})
    story.set(name, {"data.mode": "normal"}, "bundler")
    recording = story.save()

    def printed(*words):
        return " ".join(forensics(*words, env=with_example).stdout.split())

    def answer(*words):
        return forensics_json(*words, env=with_example)

    (revert,) = answer("explain", recording)["reverts"]
    assert (revert["mechanism"], revert["reconciler"]) == ("operator", "bundles")
    assert [ref["name"] for ref in revert["chain"]] == ["base"]
    assert "by Bundle/base (bundles)" in printed("explain", recording)

    graph = "graph", "--from", recording
    assert ("operator", "bundles") in {(e["kind"], e["label"]) for e in answer(*graph)["edges"]}
    assert "bundles ConfigMap/settings" in printed(*graph)
    assert '"`bundles`"' in printed(*graph, "-o", "mermaid")
    assert ">bundles</data>" in printed(*graph, "-o", "graphml")
    dot = printed(*graph, "-o", "dot")
    assert re.search(r">bundles</font></td><td[^>]*><font[^>]*>governed by the reconciler", dot)
    assert "Argo" not in dot
    assert "*bundles*: governed by" in printed("report", recording)
    printed("replay", recording, "--out", tmp_path / "replay.html")
    assert '"operator","bundles"' in (tmp_path / "replay.html").read_text()

    status = answer("status", "--from", recording)
    assert [(e["object"]["kind"], e["cell"]) for e in status["entries"]] == [
        ("Bundle", "synced-healthy")
    ]
    assert status["searched"].startswith("Bundles, Applications, ")

    receipt = answer("verify", "-f", story.file(obj), "--from", recording)["receipts"][0]
    (path,) = receipt["predicate"]["delivery"]
    assert (path["path"], path["description"]) == ("bundles", "Bundle base")
    assert answer("why", name, "data.mode", "--from", recording)["verdict"] == "reverted"


@pytest.mark.parametrize(
    "command",
    [
        "explain {}",
        "info {} --integrity",
        "replay {}",
        "report {}",
        "why deploy/web spec.replicas --from {}",
        "predict deploy/web spec.replicas --to 9 --from {}",
        "log --from {}",
        "blame deploy/web --from {}",
        "graph --from {}",
        "status --from {}",
        "import new.rec {}",
        "demo",
    ],
)
def test_json_follows_its_published_schema(command, tmp_path):
    words = [word.format(RECORDINGS / "autoscaler-fight.rec") for word in command.split()]
    schema = json.loads((ROOT / f"docs/schemas/{words[0]}.json").read_text())
    jsonschema.validate(forensics_json(*words, cwd=tmp_path), schema)
