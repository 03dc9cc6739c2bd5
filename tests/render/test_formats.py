"""Every recording renders in every format. The browser tests parse the Mermaid and run the page."""

import json
from xml.etree import ElementTree

import networkx as nx
import yaml

from forensics.api.blame import blame
from forensics.api.graph import draw, fold, graph
from forensics.api.replay import replay
from forensics.api.report import report, to_markdown
from forensics.render.blame import write_blame
from forensics.render.graph.tree import write_tree
from forensics.render.replay.text import Pace, write_replay
from forensics.results.graph import Graph
from tests.support.answers import printed, where


def test_every_format(example):
    whole = graph(where=where(example))
    folded = fold(whole)
    assert Graph.model_validate(json.loads(whole.model_dump_json())) == whole

    parsed = nx.parse_graphml(draw(whole, "graphml").decode(), force_multigraph=True)
    assert list(parsed) == [node.id for node in whole.nodes]
    assert sorted(kind for *_, kind in parsed.edges(data="kind")) == sorted(
        e.kind for e in whole.edges
    )

    # Graphviz has to read the DOT to draw these.
    drawn = ElementTree.fromstring(draw(folded, "svg"))
    boxes = {g[0].text for g in drawn.iter() if g.get("class") == "node"}
    assert boxes >= {node.id for node in folded.nodes if node.type != "writer"}
    assert "Legend" in "".join(drawn.itertext())
    assert draw(folded, "png").startswith(b"\x89PNG")

    tree = printed(write_tree, folded, evidence=True)
    assert all(node.name in tree for node in folded.nodes if node.object)

    timeline = replay(example)
    text = printed(write_replay, timeline, Pace())
    draft = to_markdown(report(example))
    for revert in (*timeline.findings.reverts, *timeline.findings.overwrites):
        assert f"rv {revert.revert.resource_version}" in " ".join(text.split())
        assert f"| {revert.revert.resource_version} |" in draft

    last = timeline.steps[-1].object
    blamed = blame(f"{last.kind}/{last.name}", where=where(example), namespace=last.namespace)
    assert yaml.safe_load(printed(write_blame, blamed))["metadata"]["name"] == last.name
