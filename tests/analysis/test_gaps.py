"""Inside a gap, no command knows more than another."""

from dataclasses import replace

import pytest

import forensics
from forensics.kube.identity import GroupKind
from tests.support.stories import ENABLED, Deployed, generated, web

KINDS = {
    "everything": None,
    "the object": GroupKind("apps", "Deployment"),
    "its Application": GroupKind("argoproj.io", "Application"),
}


def unwatched(story, kind):
    """From second 20 to second 40."""
    story.at(20).gap(20).wait(10)
    story.gaps = [replace(story.gaps[0], kind=kind)]


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
@pytest.mark.parametrize(
    ("field", "outside"), [("spec.replicas", "reverted"), ("metadata.labels.mine", "holds")]
)
def test_an_edits_fate_is_unknown_in_a_gap(story, kind, field, outside):
    name = Deployed(story, web()).target
    unwatched(story, kind)
    for second in (15, 45):
        assert forensics.predict(name, field, to="5", where=story.where(second)).verdict == outside
    where = story.where(30)
    found = forensics.predict(name, field, to="5", where=where)
    assert (found.verdict, found.by, found.when) == ("unknown", None, None)
    assert "was not watched after" in found.reason
    assert [loop.verdict for loop in found.loops] == ["unknown"]
    assert not any(fix.checked for fix in found.fixes)
    assert forensics.why(name, field, where=where).verdict == "unknown"


def test_why_and_status_agree_that_the_loops_state_is_unknown(story):
    name = Deployed(story, web()).target
    unwatched(story, KINDS["its Application"])
    assert [loop.active for loop in forensics.why(name, where=story.where(15)).loops] == [True]
    assert [loop.active for loop in forensics.why(name, where=story.where(30)).loops] == [None]
    assert [entry.sync for entry in forensics.status(where=story.where(30)).entries] == ["Unknown"]


def test_a_gap_in_another_kind_changes_nothing(story):
    name = Deployed(story, web()).target
    unwatched(story, GroupKind("", "Service"))
    found = forensics.predict(name, "spec.replicas", to=5, where=story.where(30))
    assert found.verdict == "reverted"


def test_an_owner_in_a_gap_is_not_called_gone(story):
    _, child = generated(story)
    unwatched(story, GroupKind("argoproj.io", "ApplicationSet"))
    found = forensics.predict(child, ENABLED, to=False, where=story.where(30))
    assert found.verdict == "unknown"
    assert found.reason.startswith("ApplicationSet was not watched after")
    assert found.loops[0].reason.startswith("as last seen, ")
