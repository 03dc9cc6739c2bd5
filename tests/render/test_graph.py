"""The graph as a tree, as DOT and as a picture."""

import os
import sys
from collections import Counter

import pytest

from forensics.api.graph import draw, graph
from forensics.errors import UsageError
from forensics.render.graph import dot
from forensics.render.graph.tree import write_tree
from tests.support.answers import printed, shipped, where
from tests.support.cli import forensics, forensics_json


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
