"""Which findings get fixes."""

from forensics.analysis.findings.aftermath import LIMIT
from tests.support.stories import Deployed, settings


def test_a_fields_fixes_are_for_its_latest_lost_edit(story):
    app = Deployed(story, settings(mode="normal"))
    story.set(app.target, {"data.mode": "old-try"})
    app.heal()
    story.set(app.target, {"data.mode": "hotfix"})
    app.commit({"data.mode": "new"})
    found = story.explain()
    assert found.reverts[0].fixes == []
    assert '"mode":"hotfix"' in found.overwrites[0].fixes[0].commands[-1]


def test_the_fields_that_go_without_fixes_are_the_earliest(story):
    keys = [f"k{number}" for number in range(LIMIT)]
    app = Deployed(story, settings(first="a", last="a", **dict.fromkeys(keys, "a")))
    for lost in (["first"], keys[1:]):
        story.set(app.target, {f"data.{key}": "b" for key in lost})
        app.heal()
    story.set(app.target, {"data.last": "hotfix"})
    app.commit({"data.last": "new"})
    found = story.explain()
    assert [f.field for f in (*found.reverts, *found.overwrites) if not f.fixes] == ["data.first"]
    assert any(f"Only {LIMIT} of {LIMIT + 1} fields" in note for note in found.scope.notes)
