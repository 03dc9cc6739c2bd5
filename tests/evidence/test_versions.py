"""Walks through an object's versions."""

from forensics.evidence.versions import backwards, earlier, later, recent
from tests.support.objects import manifest
from tests.support.stories import Story


def _values(versions):
    return [version.object["data"]["n"] for version in versions]


def _map(number):
    return manifest("v1", "ConfigMap", "settings", "shop", data={"n": number})


def test_a_version_that_shares_a_moment_and_came_after_is_not_earlier():
    story = Story()
    story.add(_map("1")).wait(1).add(_map("2"), _map("3"), _map("4"))
    with story.view() as view:
        seen = view.history(story.observations[0].identity)[2]
        assert _values(earlier(view, seen)) == _values(recent(view, seen)) == ["3", "2", "1"]
        assert _values(recent(view, seen, seen.moment)) == ["4", "3", "2", "1"]


def test_only_a_walk_by_name_leaves_the_incarnation():
    story = Story()
    story.delete(story.create(_map("old")))
    story.wait(2).create(_map("new"))
    with story.view() as view:
        first, *_, last = view.history(story.observations[0].identity)
        assert _values(earlier(view, last)) == ["new"]
        assert _values(later(view, first, first.moment)) == ["old"]
        assert _values(backwards(view, last.identity, last.moment)) == ["new", "old", "old"]
