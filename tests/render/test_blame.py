"""Blame prints the object as YAML."""

import yaml

from forensics.api.blame import blame
from forensics.render.blame import write_blame
from tests.support.answers import printed, shipped, where
from tests.support.cli import forensics
from tests.support.objects import config_map


def test_the_text_is_the_object_as_yaml_with_status_only_if_asked():
    recording = where(shipped("turned-back-on"))
    assert "status" not in blame("app/shop-prod", where=recording).body
    found = blame("app/shop-prod", where=recording, status=True)
    assert yaml.safe_load(printed(write_blame, found)) == found.body
    assert found.body["status"]


def test_values_that_yaml_could_misread_keep_their_type(story):
    values = ["no", "1", "1e3", "12:30", "null", "", " a", "a: b", "~", 1, [], {}]
    story.create(config_map("a", on=values, nested=[[1, 2], [{"a": 1}]]))
    found = blame("cm/a", where=story.where())
    assert yaml.safe_load(printed(write_blame, found)) == found.body


def test_the_command():
    done = forensics("blame", "deploy/web", "spec.replicas", "--from", shipped("self-heal"))
    assert yaml.safe_load(done.stdout) == {"spec": {"replicas": 1}}
    assert "1 -> 3" in done.stdout
