"""Mermaid's own parser reads every graph. Install it with `npm install` in tests/render/mermaid."""

from pathlib import Path

import pytest

from forensics.api.graph import draw, fold, graph
from forensics.api.report import report, to_markdown
from forensics.render.graph.labels import editors_inside
from forensics.render.terminal import printable
from tests.support.answers import where

pytestmark = pytest.mark.browser

BUNDLE = Path(__file__).parent / "mermaid/node_modules/mermaid/dist/mermaid.min.js"
RENDER = """async (source) => {
  document.body.innerHTML = (await mermaid.render("drawn", source)).svg;
  const all = (selector) => [...document.querySelectorAll(selector)];
  return {
    nodes: all("g.node").length,
    edges: all("path.flowchart-link").length,
    names: all("g.node strong").map((element) => element.textContent),
    tags: all("foreignObject *").map((element) => element.tagName).sort(),
  };
}"""


@pytest.fixture(scope="session")
def mermaid(browser):
    assert BUNDLE.exists(), __doc__
    page = browser.new_page()
    page.add_script_tag(path=BUNDLE)
    yield lambda source: page.evaluate(RENDER, source)
    page.close()


def check(mermaid, found):
    drawn, (shown, _) = mermaid(draw(found, "mermaid").decode()), editors_inside(found)
    assert (drawn["nodes"], drawn["edges"]) == (len(shown.nodes) or 1, len(shown.edges))
    return drawn


def test_the_graph_and_the_report(mermaid, example):
    check(mermaid, fold(graph(where=where(example))))
    facts = report(example)
    if facts.graph.nodes:
        source = to_markdown(facts).split("```mermaid\n")[1].split("```")[0]
        assert mermaid(source)["nodes"] >= 2


def test_every_shape_and_arrow(mermaid, every_tie, fleet):
    check(mermaid, graph(where=where(every_tie), managers=True))
    check(mermaid, fold(graph(where=where(fleet))))
    check(mermaid, graph(where=where(every_tie), incident=True))
    nothing = graph("deploy/charted", where=where(every_tie), incident=True)
    assert mermaid(draw(nothing, "mermaid").decode())["nodes"] == 1


def test_text_stays_text(mermaid, awkward, plain):
    text, recording = awkward
    drawn, expected = (
        check(mermaid, graph(where=where(r), managers=True)) for r in (recording, plain)
    )
    assert drawn["tags"] == expected["tags"]
    assert printable(text) in drawn["names"]


def test_the_parser_does_refuse_a_broken_graph(mermaid):
    with pytest.raises(Exception, match="Parse error"):
        mermaid('flowchart TD\n  a("x"y") --> b')
