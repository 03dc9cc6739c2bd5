"""What `predict` and `explain` say of a real `helm upgrade`."""

import json
import time

import pytest
import yaml

from tests.lab.objects import config_map, definition, manifest
from tests.support.cli import forensics, forensics_json

pytestmark = pytest.mark.live


def test_only_a_client_side_upgrade_leaves_a_custom_resource_alone(bare, tmp_path):
    bare.define(definition("example.com/v1", "Widget"))
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}")
    objs = [
        config_map("shop", mode="normal"),
        manifest("example.com/v1", "Widget", "shop", data={"mode": "normal"}),
    ]
    (tmp_path / "templates" / "all.yaml").write_text(yaml.safe_dump_all(objs))
    kept = {}
    for side, flags in (
        ("client", ["--server-side=false"]),
        ("server", ["--server-side=true", "--force-conflicts"]),
    ):
        upgrade = [
            "helm",
            "upgrade",
            "--install",
            "shop",
            tmp_path,
            "-n",
            bare.namespace(side),
            *flags,
        ]
        bare.run(*upgrade)
        verdicts = {}
        for target in ("configmap/shop", "widget/shop"):
            args = ["predict", target, "data.mode", "--to", "debug", "-n", side, "-o", "json"]
            verdicts[target] = json.loads(forensics(*args, env=bare.env()).stdout)["verdict"]
            bare.patch(target, {"data": {"mode": "debug"}}, side)
        bare.run(*upgrade)
        for target, verdict in verdicts.items():
            kept[side, target] = bare.value(target, "data.mode", side) == "debug"
            assert verdict == ("holds" if kept[side, target] else "on-next-sync")
    assert [key for key, stayed in kept.items() if stayed] == [("client", "widget/shop")]


def test_an_upgrade_after_one_that_had_the_hotfix_overwrites_nothing(bare, tmp_path):
    chart, path = tmp_path / "chart", tmp_path / "helm.rec"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}")
    settings = config_map("shop", mode="{{ .Values.mode }}")
    (chart / "templates" / "settings.yaml").write_text(yaml.safe_dump(settings))
    sides = {
        "client": ["--server-side=false"],
        "server": ["--server-side=true", "--force-conflicts"],
    }
    homes = {f"{side}-{fate}": sides[side] for side in sides for fate in ("kept", "lost")}

    def upgrade(mode, fate=""):
        for home in (home for home in homes if home.endswith(fate)):
            release = "shop", chart, "-n", home, "--set", f"mode={mode}"
            bare.run("helm", "upgrade", "--install", *release, *homes[home])

    for home in homes:
        bare.namespace(home)
    upgrade("normal")
    # Client-side, only the release's Secret shows an upgrade that had nothing to write.
    with bare.record(path, "--include", "secret"):
        for home in homes:
            bare.patch("configmap/shop", {"data": {"mode": "debug"}}, home)
        upgrade("debug", "kept")
        time.sleep(2.5)  # Longer than the lag that the product allows between two kinds' streams.
        upgrade("next")
    found = forensics_json("explain", path)
    lost = {each["object"]["namespace"] for each in found["overwrites"]}
    assert (lost, found["reverts"], found["leads"]) == ({"client-lost", "server-lost"}, [], [])
