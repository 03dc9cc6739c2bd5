"""`graph` and `blame` on a live cluster, with nothing recorded."""

import pytest
import yaml

from tests.lab import scenes
from tests.support.cli import forensics, forensics_json

pytestmark = pytest.mark.live


def ties(lab, *args):
    graph = forensics_json("graph", *args, env=lab.env("recorder"))
    names = {node["id"]: f"{node['kind']}/{node['name']}" for node in graph["nodes"]}
    return {(names[e["source"]], e["kind"], names[e["target"]]) for e in graph["edges"]}


def test_graph_finds_three_loops_from_above_from_below_and_as_a_whole(lab):
    scenes.three_loops(lab, "shop")
    chain = {
        ("Application/shop-root", "tracking", "ApplicationSet/shop"),
        ("ApplicationSet/shop", "controller", "Application/shop-prod"),
        ("Application/shop-prod", "tracking", "ConfigMap/settings"),
    }
    sibling = ("ApplicationSet/shop", "controller", "Application/shop-staging")
    upwards = ties(lab, "cm/settings", "-n", "shop-prod")
    assert chain <= upwards
    assert sibling not in upwards
    assert chain | {sibling} <= ties(lab, "app/shop-root", "--down")
    assert chain | {sibling} <= ties(lab, "-A")
    misspelt = forensics("graph", "-n", "shop-prdo", env=lab.env("recorder"), status=2)
    assert "Did you mean shop-prod?" in misspelt.stderr


def test_blame_names_the_manager_of_a_field_that_git_does_not_declare(lab):
    scenes.standalone(lab, "blog", scenes.settings())
    lab.patch("cm/settings", {"data": {"extra": "1"}}, "blog")
    asked = "blame", "cm/settings", "-n", "blog"
    assert 'data.extra: absent -> "1"' in forensics(*asked, env=lab.env("recorder")).stdout
    text = forensics(*asked, "--no-look-back", env=lab.env("recorder")).stdout
    assert yaml.safe_load(text)["data"] == {"extra": "1", "mode": "normal"}
    lines = {line.split(":")[0].strip(): line for line in text.splitlines()}
    assert "# kubectl-patch <=" in lines["extra"]
    assert "# argocd-controller <=" in lines["mode"]
