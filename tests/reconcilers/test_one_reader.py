"""Commands that ask the same of an Application get the same answer."""

import pytest

import forensics
from forensics.reconcilers.argocd.policy import bare
from forensics.reconcilers.listed import entries_with
from tests.support.answers import predict
from tests.support.objects import edited
from tests.support.stories import SELF_HEAL, Deployed, settings

OPTIONS = 'metadata.annotations["argocd.argoproj.io/sync-options"]'


@pytest.mark.parametrize(
    ("general", "own", "replaced"),
    [
        ("Replace=true", "Replace=false", True),
        ("Replace=false", "Replace=true", True),
        ("ServerSideApply=true", "Validate=false, Replace=true", True),
        ("Replace=false", "Replace=false", False),
    ],
)
def test_predict_and_review_agree_on_replace(story, general, own, replaced):
    obj = edited(settings(mode="normal"), {OPTIONS: own})
    app = Deployed(story, obj, policy=SELF_HEAL | {"syncOptions": [general]})
    verdict = predict(story, app.target, "data.extra", "1").verdict
    story.set(app.target, {"data.extra": "1"})
    review = forensics.review("shop", story.file(obj), revision="a" * 40, where=story.where())
    wiped = [change.field for item in review.modifications for change in item.changes]
    assert (verdict, wiped) == (("on-next-sync", ["data.extra"]) if replaced else ("holds", []))


def test_a_long_list_is_gone_through_once_for_all_its_members():
    class Counting(list):
        passes = 0

        def __iter__(self):
            self.passes += 1
            return super().__iter__()

    entries = Counting([None, *({"name": f"cm{n // 2}", "number": n} for n in range(200))])
    for n in range(100):
        assert [e["number"] for e in entries_with(entries, "name", f"cm{n}")] == [2 * n, 2 * n + 1]
    assert entries_with(entries, "name", "other") == []
    assert entries.passes == 1


def test_a_block_of_nothing_but_defaults_is_no_block_unless_it_is_a_switch():
    assert bare({"helm": {"skipCrds": False}}) == bare({"helm": {}}) == {}
    assert bare({"automated": {"prune": False}}) == {"automated": {}}
