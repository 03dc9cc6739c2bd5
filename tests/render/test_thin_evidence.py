"""What a postmortem writer gets when nobody was recording: an audit log and two dumps."""

import pytest

from forensics.api.blame import blame
from forensics.api.graph import graph
from forensics.api.import_ import import_files
from forensics.api.replay import replay
from forensics.api.report import report, to_markdown
from forensics.errors import UsageError
from forensics.render.replay.text import Pace, write_replay
from forensics.render.stories import on_timeline
from tests.support.answers import printed, sections, where
from tests.support.examples import appset, reverted
from tests.support.objects import edited
from tests.support.saved import lines, save
from tests.support.stories import APPSET, generate


def saved(story, **files):
    path = story.folder / "incident.rec"
    import_files(path, [save(story.folder, lines(files[name]), name) for name in files])
    return path


def dump(story):
    return [*story.objects.values()]


def evidence(story, *, bodies):
    """The dump before, the log from alice's edit on, and the dump after."""
    app = generate(story, appset(story, "shop"), "shop-prod")
    before = dump(story)
    reverted(story, app, "other")
    return before, story.log(bodies)[-2:], dump(story)


@pytest.fixture
def without_bodies(story):
    before, log, after = evidence(story, bodies=False)
    return saved(story, before=before, log=log, after=after)


def replayed(recording, **options):
    return " ".join(printed(write_replay, replay(recording), Pace(), **options).split())


def test_leads_never_read_as_all_clear(without_bodies):
    draft, text = to_markdown(report(without_bodies)), replayed(without_bodies)
    assert "neither shows nor rules out a revert" in draft
    assert "a revert is not ruled out" in text
    for comfort in ("no revert", "nothing was reverted", "lost an edit", "no change"):
        assert comfort not in (draft + text).lower()


def test_a_leads_requests_are_in_the_summary_and_the_timeline(without_bodies):
    draft = sections(without_bodies)
    assert "alice wrote it" in draft["Summary"]
    rows = [row.split(" | ") for row in draft["Timeline (UTC)"].splitlines() if "| lead" in row]
    assert [row[3] for row in rows] == ["alice (kubectl-patch)", APPSET]
    assert "Alice" not in replayed(without_bodies)


def test_a_lead_is_drawn_with_its_owners_and_accuses_nobody(without_bodies):
    for drawn in (graph(where=where(without_bodies), incident=True), report(without_bodies).graph):
        assert [edge.kind for edge in drawn.edges] == ["controller"]
        assert "1 object with a lead" in drawn.searched


def test_a_log_without_bodies_alone_says_what_is_missing(story):
    recording = saved(story, log=evidence(story, bodies=False)[1])
    assert "without bodies" in " ".join(graph(where=where(recording)).scope.notes)
    with pytest.raises(UsageError, match="without bodies"):
        blame("app/shop-prod", where=where(recording))


def test_dumps_alone_say_in_the_summary_what_they_cannot_show(story):
    before, _, after = evidence(story, bodies=False)
    assert "would not show" in sections(saved(story, before=before, after=after))["Summary"]


def test_evidence_that_begins_with_the_edit_invents_no_earlier_value(story):
    _, log, after = evidence(story, bodies=True)
    recording = saved(story, log=log, after=after)
    draft = sections(recording)
    assert "alice (kubectl-patch) set `spec.project`" in draft["Summary"]
    assert 'alice (kubectl-patch) had set `spec.project` to `"other"`' in draft["Timeline (UTC)"]
    assert 'not seen → `"other"` → `"default"`' in draft["Causes"]
    assert "alice (kubectl-patch) set spec.project" in replayed(recording)
    assert "from unknown" not in replayed(recording, quiz=True)


def test_a_deletion_without_a_resource_version_is_still_the_edit(story):
    parent = appset(story, "shop")
    app = generate(story, parent, "shop-prod")
    before = dump(story)
    story.wait(2).delete(app)
    generate(story, parent, "shop-prod")
    recording = saved(story, before=before, log=story.log()[-2:])
    timeline = replay(recording)
    (revert,) = timeline.findings.reverts
    assert revert.edit.resource_version is None
    assert [step.action for step in timeline.steps if step.edits] == ["deleted"]
    assert "resourceVersion unknown" not in to_markdown(report(recording))


def test_a_dump_is_not_marked_as_an_edit(story):
    before = story.objects[appset(story, "shop")]
    after = edited(before, {"metadata.generation": 3, "metadata.resourceVersion": "200"})
    timeline = replay(saved(story, before=[before], after=[after]), noise=True)
    ((_, placed),) = on_timeline(timeline)
    assert [cite.part for cite, _ in placed] == ["seen", "seen"]
