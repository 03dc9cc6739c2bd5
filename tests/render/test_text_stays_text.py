"""Awkward text must give the same structure as a harmless word. The browser tests do the rest."""

import re
import shlex
from html.parser import HTMLParser
from xml.etree import ElementTree

import networkx as nx
import yaml
from markdown_it import MarkdownIt

from forensics.api.blame import blame
from forensics.api.graph import draw, graph
from forensics.api.log import log
from forensics.api.replay import replay, replay_page
from forensics.api.report import report, to_markdown
from forensics.render.blame import write_blame
from forensics.render.graph.tree import write_tree
from forensics.render.log import write_log
from forensics.render.replay.text import Pace, write_replay
from forensics.render.terminal import printable
from tests.support.answers import printed, where

ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e]")
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def drawn(recording, format):
    return draw(graph(where=where(recording), managers=True), format).decode()


def test_the_terminal(awkward):
    text, recording = awkward
    for output in (
        printed(write_tree, graph(where=where(recording), managers=True), evidence=True),
        printed(write_log, log(where=where(recording), noise=True), unfold=True),
        printed(write_replay, replay(recording, noise=True), Pace(), quiz=True),
        printed(write_blame, blame(f"app/{text}", where=where(recording))),
    ):
        assert not ACTIVE.search(output)
        assert printable(text) in " ".join(output.split())
        assert "hunter2" not in output


def test_yaml(awkward):
    text, recording = awkward
    body = yaml.safe_load(printed(write_blame, blame(f"app/{text}", where=where(recording))))
    assert body["metadata"]["annotations"] == {text: text}
    assert set(body) == {"apiVersion", "kind", "metadata", "spec"}


def test_dot_and_svg(awkward, plain):
    text, recording = awkward
    assert not ACTIVE.search(drawn(recording, "dot"))
    picture, expected = (ElementTree.fromstring(drawn(r, "svg")) for r in (recording, plain))
    assert sorted(e.tag for e in picture.iter()) == sorted(e.tag for e in expected.iter())
    assert printable(text) in [
        element.text.replace("\xa0", " ") for element in picture.iter() if element.text
    ]


def test_graphml(awkward, plain):
    text, recording = awkward
    parsed, expected = (nx.parse_graphml(drawn(r, "graphml")) for r in (recording, plain))
    assert nx.is_isomorphic(parsed, expected)
    assert printable(text) in dict(parsed.nodes(data="name")).values()


def test_markdown(awkward, plain):
    def structure(tokens):
        inline = (child.type for token in tokens for child in token.children or ())
        return [t.type for t in tokens], [
            kind for kind in inline if kind not in ("text", "code_inline")
        ]

    text, recording = awkward
    draft = to_markdown(report(recording))
    tokens = MARKDOWN.parse(draft)
    assert not ACTIVE.search(draft)
    assert "hunter2" not in draft
    assert structure(tokens) == structure(MARKDOWN.parse(to_markdown(report(plain))))
    assert f"Application/{printable(text)}" in "".join(c.content for c in tokens[1].children)
    cells = [tokens[n + 1] for n, token in enumerate(tokens) if token.type == "td_open"]
    assert f"Application/{printable(text)}" in [
        "".join(c.content for c in cell.children) for cell in cells
    ]


def test_a_printed_command(awkward):
    text, recording = awkward
    fences = [t for t in MARKDOWN.parse(to_markdown(report(recording))) if t.info == "sh"]
    commands = [shlex.split(line) for fence in fences for line in fence.content.splitlines()]
    (command,) = commands
    if printable(text) == text:
        assert command[:4] == ["forensics", "explain", "REC", f"app/{text}"]
        assert command[5:] == ["-n", "argocd", "-v"]
    else:
        assert command == ["forensics", "explain", "-v"]


def test_html(awkward, plain):
    def elements(page):
        found, parser = [], HTMLParser()
        parser.handle_starttag = lambda tag, _: found.append(tag)
        parser.feed(page)
        return found

    page = replay_page(awkward[1])
    assert not ACTIVE.search(page)
    assert elements(page) == elements(replay_page(plain))
    assert page.count("</script") == 2
    assert "<!--" not in page
