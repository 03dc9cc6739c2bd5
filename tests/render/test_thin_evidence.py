"""What a postmortem writer gets when nobody was recording: an audit log and two dumps."""

import json

import pytest

from forensics.api.blame import blame
from forensics.api.graph import graph
from forensics.api.import_ import import_files
from forensics.api.replay import replay
from forensics.api.report import report, to_markdown
from forensics.errors import UsageError
from forensics.kube.times import format_time
from forensics.render.replay.text import Pace, write_replay
from forensics.render.stories import on_timeline
from tests.render.test_report import sections
from tests.support.scene import APPSET_CONTROLLER, Scene, printed, where

CONTROLLER = f"system:serviceaccount:argocd:{APPSET_CONTROLLER}"


def request(seen, user, program, verb, *, bodies):
    time, meta = format_time(seen.time), seen.object["metadata"]
    entry = {
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Event",
        "level": "RequestResponse" if bodies else "Metadata",
        "stage": "ResponseComplete",
        "auditID": f"{user}-{meta['resourceVersion']}",
        "verb": verb,
        "requestURI": f"/?fieldManager={program}",
        "user": {"username": user},
        "userAgent": f"{program}/v1",
        "objectRef": {
            "apiGroup": "argoproj.io",
            "resource": "applications",
            "namespace": "argocd",
            "name": meta["name"],
        },
        "responseStatus": {"code": 201 if verb == "create" else 200},
        "requestReceivedTimestamp": time,
        "stageTimestamp": time,
    }
    if bodies and verb == "patch":
        entry["requestObject"] = {"spec": seen.object["spec"]}
    return entry | ({"responseObject": seen.object} if bodies and verb != "delete" else {})


def saved(folder, **files):
    for name, documents in files.items():
        (folder / name).write_text("".join(json.dumps(each) + "\n" for each in documents))
    import_files(folder / "incident.rec", [folder / name for name in files])
    return folder / "incident.rec"


def reverted(*, bodies):
    """The dump before, the log from alice's edit on, and the dump after."""
    made = Scene()
    parent = made.appset("shop")
    app = made.generated(parent, "shop-prod")
    after = made.reverted(app, ["spec", "project"], "other")
    edit, undoing = made.evidence[-2:]
    log = [
        request(edit, "alice", "kubectl-patch", "patch", bodies=bodies),
        request(undoing, CONTROLLER, APPSET_CONTROLLER, "patch", bodies=bodies),
    ]
    return [parent, app], log, [parent, after]


@pytest.fixture
def without_bodies(tmp_path):
    before, log, after = reverted(bodies=False)
    return saved(tmp_path, before=before, log=log, after=after)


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
    assert [row[3] for row in rows] == ["alice (kubectl-patch)", APPSET_CONTROLLER]
    assert "Alice" not in replayed(without_bodies)


def test_a_lead_is_drawn_with_its_owners_and_accuses_nobody(without_bodies):
    for drawn in (graph(where=where(without_bodies), incident=True), report(without_bodies).graph):
        assert [edge.kind for edge in drawn.edges] == ["controller"]
        assert "1 object with a lead" in drawn.searched


def test_a_log_without_bodies_alone_says_what_is_missing(tmp_path):
    recording = saved(tmp_path, log=reverted(bodies=False)[1])
    assert "without bodies" in " ".join(graph(where=where(recording)).scope.notes)
    with pytest.raises(UsageError, match="without bodies"):
        blame("app/shop-prod", where=where(recording))


def test_dumps_alone_say_in_the_summary_what_they_cannot_show(tmp_path):
    before, _, after = reverted(bodies=False)
    assert "would not show" in sections(saved(tmp_path, before=before, after=after))["Summary"]


def test_evidence_that_begins_with_the_edit_invents_no_earlier_value(tmp_path):
    _, log, after = reverted(bodies=True)
    recording = saved(tmp_path, log=log, after=after)
    draft = sections(recording)
    assert "alice (kubectl-patch) set `spec.project`" in draft["Summary"]
    assert 'alice (kubectl-patch) had set `spec.project` to `"other"`' in draft["Timeline (UTC)"]
    assert 'not seen → `"other"` → `"default"`' in draft["Causes"]
    assert "alice (kubectl-patch) set spec.project" in replayed(recording)
    assert "from unknown" not in replayed(recording, quiz=True)


def test_a_deletion_without_a_resource_version_is_still_the_edit(tmp_path):
    made = Scene()
    parent = made.appset("shop")
    app = made.generated(parent, "shop-prod")
    made.wait(2)
    made.delete(app)
    made.generated(parent, "shop-prod")
    deletion, creation = made.evidence[-2:]
    log = [
        request(deletion, "alice", "kubectl", "delete", bodies=True),
        request(creation, CONTROLLER, APPSET_CONTROLLER, "create", bodies=True),
    ]
    recording = saved(tmp_path, before=[parent, app], log=log)
    timeline = replay(recording)
    (revert,) = timeline.findings.reverts
    assert revert.edit.resource_version is None
    assert [step.action for step in timeline.steps if step.edits] == ["deleted"]
    assert "resourceVersion unknown" not in to_markdown(report(recording))


def test_a_dump_is_not_marked_as_an_edit(tmp_path):
    made = Scene()
    before = made.appset("shop")
    after = made.write(before, "kubectl", ["spec"], before["spec"])
    before["metadata"]["generation"], after["metadata"]["generation"] = 1, 3
    timeline = replay(saved(tmp_path, before=[before], after=[after]), noise=True)
    ((_, placed),) = on_timeline(timeline)
    assert [cite.part for cite, _ in placed] == ["seen", "seen"]
