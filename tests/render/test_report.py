from forensics.api.export import export
from forensics.api.replay import replay
from forensics.api.report import report, to_markdown
from forensics.render.replay.text import Pace, write_replay
from tests.support.answers import printed, sections, shipped
from tests.support.cli import forensics
from tests.support.objects import manifest
from tests.support.stories import settings


def test_every_section_says_what_the_evidence_shows():
    recording = shipped("who-did-it")
    facts, draft = report(recording), sections(recording)
    first = facts.findings.reverts[0]
    assert "3 reverts" in draft["Summary"]
    assert f"| {first.edit.resource_version} | alice (kubectl-patch) |" in draft["Timeline (UTC)"]
    assert "```mermaid\nflowchart" in draft["Ownership graph at the time"]
    assert first.chain[0].uid in draft["Causes"]
    assert "2 Applications" in draft["Blast radius"]
    assert "```sh\nforensics fix app/payments-" in draft["Fixes"]
    assert facts.revisions[0].revision in draft["Git revisions"]
    assert "None was found" in draft["Pauses still in force"]
    assert first.edit.audit_id in draft["Proven, inferred and unknown"]
    assert "audit writes" in draft["Coverage and gaps"]
    assert facts.digest.sha256 in draft["Evidence digest"]


def test_an_inference_is_not_listed_as_proof():
    recording = shipped("null-is-not-false")
    inferred = report(recording).findings.reverts[0]
    proven, rest = sections(recording)["Proven, inferred and unknown"].split("### Inferred")
    assert inferred.id not in proven
    assert inferred.id in rest
    assert "Who was behind kubectl-patch" in rest.split("### Unknown")[1]


def test_a_pause_that_is_still_in_force_is_named():
    draft = sections(shipped("turned-back-on"))
    assert "`Application/blog -n argocd`" in draft["Pauses still in force"]
    assert "1 pause" in draft["Summary"]


def test_each_revision_is_listed_and_the_one_that_overwrote_is_marked():
    rows = [
        row
        for row in sections(shipped("hotfix-lost"))["Git revisions"].splitlines()
        if "invoices" in row
    ]
    assert ["undid an edit" in row for row in rows] == [False, True]


def test_no_finding_is_said_plainly(story):
    story.set(story.create(settings(mode="normal")), {"data.mode": "debug"})
    draft = sections(story.save())
    assert "no revert, overwrite or fight" in draft["Summary"]
    assert "mermaid" not in draft["Ownership graph at the time"]


def test_a_gap_is_in_the_summary_the_timeline_and_the_coverage(plain):
    draft = sections(plain)
    assert all("gap" in draft[name].lower() for name in ("Summary", "Timeline (UTC)"))
    assert "Gap: 2026-03-01 08:00:02 to 08:00:07" in draft["Coverage and gaps"]


def test_the_digest_follows_the_evidence_but_not_secret_values(new_story):
    def digest(mode, password):
        story = new_story()
        story.create(settings(mode=mode))
        story.create(manifest("v1", "Secret", "a", data={"password": password}))
        return report(story.save()).digest.sha256

    assert digest("on", "YQ==") == digest("on", "Yg==") != digest("off", "YQ==")


def test_the_command(tmp_path):
    forensics("report", shipped("three-loops"), "--out", tmp_path / "draft.md")
    assert (tmp_path / "draft.md").read_text() == to_markdown(report(shipped("three-loops")))


def test_why_an_edit_stood_is_told():
    recording = shipped("hotfix-lost")
    assert "Why then: the edit stood at first" in sections(recording)["Causes"]
    assert "why then  the edit stood at first" in printed(write_replay, replay(recording), Pace())


def test_an_edit_by_a_reconciler_names_it_and_not_its_field_manager(tmp_path):
    recording, part = shipped("autoscaler-fight"), tmp_path / "part.rec"
    export(recording, part, until=report(recording).findings.fights[0].rounds[2].time)
    facts = report(part)
    editors = {str(revert.edited_by) for revert in facts.findings.reverts}
    assert editors == {"Application/checkout", "HorizontalPodAutoscaler/web"}
    assert all(f"- {editor} changed" in sections(part)["Summary"] for editor in editors)
    nodes = {node.id: str(node.object) for node in facts.graph.nodes}
    assert {nodes[edge.source] for edge in facts.graph.edges if edge.kind == "edit"} == editors


def test_a_command_in_a_note_is_code():
    assert "\\`" not in to_markdown(report(shipped("three-loops")))
