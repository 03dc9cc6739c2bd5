"""What is said of an edit that stood, and of an object that a person made again."""

import pytest

from forensics.kube.values import ABSENT
from tests.support.objects import edited
from tests.support.stories import APP_CONTROLLER, Deployed, account, settings


@pytest.mark.parametrize(("seconds", "told"), [(0.5, False), (30, True)])
def test_an_edit_that_a_running_sync_took_at_once_did_not_stand(story, seconds, told):
    class Interrupted(Deployed):
        def _apply(self):
            if self.target in story.objects:
                story.wait(1).set(self.target, {"data.mode": "debug"})
                story.wait(seconds)
            super()._apply()

    Interrupted(story, settings(mode="normal"), policy={}).sync("bob")
    (found,) = story.explain().reverts
    assert any("stood at first" in line for line in found.occasion) is told


@pytest.mark.parametrize("committed", [False, True])
def test_a_field_is_not_called_undeclared_if_the_same_revision_wrote_it(story, committed):
    app = Deployed(story, settings(mode="normal"))
    story.set(app.target, {"data.extra": "1"})
    story.wait(30)
    app.source = edited(app.source, {"data.extra": "2"})
    app.commit({"data.none": ABSENT}) if committed else app.sync()
    explanation = story.explain()
    (found,) = [*explanation.reverts, *explanation.overwrites]
    assert any("does not declare" in line for line in found.occasion) is committed


def test_a_person_making_a_pruned_object_again_is_a_lead(story):
    name = story.create(settings(mode="copy"))
    story.wait(5).delete(name, account(APP_CONTROLLER), APP_CONTROLLER)
    story.wait(8).create(settings(mode="copy"))
    explanation = story.explain(audit=True)
    (lead,) = explanation.leads
    assert [write.user for write in lead.writes] == [account(APP_CONTROLLER), "alice"]
    assert not explanation.reverts
    assert lead.summary.endswith("and created again by alice")
