"""The graph as a tree, as DOT and as a picture."""

import os
import re
import sys
from collections import Counter

import pytest

from forensics.api.explain import explain
from forensics.api.graph import draw, fold, graph
from forensics.errors import UsageError
from forensics.kube.paths import parse_path
from forensics.render.graph import dot
from forensics.render.graph.labels import picture_lines
from forensics.render.graph.tree import write_tree
from forensics.render.terminal import clock
from tests.support import examples
from tests.support.answers import printed, shipped, where
from tests.support.cli import forensics, forensics_json
from tests.support.stories import ENABLED, generated, web


def test_a_gap_that_may_hide_a_finding_is_in_the_tree_and_the_legend(plain):
    found = graph(where=where(plain))
    assert "08:00:02 to 08:00:07" in printed(write_tree, found)
    assert b"Not watched" in draw(found, "dot")


def test_the_tree_is_ascii_where_the_output_is():
    done = forensics(
        "graph", "--from", shipped("turned-back-on"), env={"PYTHONIOENCODING": "ascii"}
    )
    assert "`- tracks ConfigMap/settings" in done.stdout


def test_no_two_kinds_of_edge_need_colour_to_differ():
    strokes = Counter((s.line, s.head, s.width) for s in dot._STROKES.values())
    assert set(strokes.values()) == {1}


def test_pictures_come_from_pygraphviz_without_dot_and_otherwise_say_what_to_install(monkeypatch):
    pytest.importorskip("pygraphviz")
    found = graph(where=where(shipped("three-loops")))
    monkeypatch.setenv("PATH", os.devnull)
    assert draw(found, "png").startswith(b"\x89PNG")
    assert b"Legend" in draw(found, "svg")
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(UsageError, match=r"`dot` is on PATH.*\[pictures\]"):
        draw(found, "svg")


def test_the_command_takes_its_format_from_the_suffix_and_repeats_itself(tmp_path):
    recording = shipped("three-loops")
    for seed in "12":
        out = tmp_path / f"{seed}.mmd"
        forensics("graph", "--from", recording, "--out", out, env={"PYTHONHASHSEED": seed})
    assert (tmp_path / "1.mmd").read_text().startswith("flowchart")
    assert (tmp_path / "1.mmd").read_text() == (tmp_path / "2.mmd").read_text()
    assert forensics_json("graph", "--from", recording)["edges"]


@pytest.mark.parametrize("format", ["dot", "svg", "mermaid"])
def test_an_incidents_edges_have_times_and_values(format):
    recording = shipped("turned-back-on")
    (revert,) = explain(recording).reverts
    picture = draw(fold(graph(where=where(recording), incident=True)), format).decode()
    for write, values in ((revert.edit, "true → false"), (revert.revert, "false → true")):
        assert re.search(f"{clock(write.time)}(?:(?!\\d\\d:\\d\\d).)*{values}", picture, re.S)


def test_an_edge_of_many_writes_has_their_span_and_each_fields_last_values(story):
    app = generated(story)[1]
    for value in "abc":
        examples.reverted(story, app, value)
    examples.reverted(story, app, False, parse_path(ENABLED))
    story.wait(86_400).create(web())
    found = graph(where=story.where(), incident=True)
    (edge,) = (edge for edge in found.edges if edge.kind == "revert")
    assert [write.old.value for write in edge.writes] == ["a", "c", False]
    when, *values = picture_lines(edge, [edge], found.moment)[2:]
    assert re.fullmatch(r"\d{4}-\d\d-\d\d 08:00:12 to 08:00:18", when)
    assert values == ['project: "c" → "default"', "enabled: false → true"]


def test_no_object_that_was_hit_is_folded_away(story):
    generated(story, elements=[f"env{n}" for n in range(60)])
    hit = {f"shop-env{n}" for n in range(40)}
    for name in sorted(hit):
        examples.reverted(story, f"Application/{name}", "other")
    for incident, folds in ((True, []), (False, [20])):
        nodes = fold(graph(where=story.where(), incident=incident)).nodes
        assert hit <= {node.name for node in nodes if node.count == 1}
        assert [node.count for node in nodes if node.count > 1] == folds
