"""`predict` says what a real `helm upgrade` then does."""

import json

import pytest
import yaml

from tests.lab.objects import config_map, definition, manifest
from tests.support.cli import forensics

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
