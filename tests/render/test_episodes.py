"""Deletions, sync loops and changes back in the report, the replay and the graph."""

import pytest

from forensics.api.graph import draw, fold, graph
from forensics.api.import_ import import_files
from forensics.api.replay import replay
from forensics.api.report import report, to_markdown
from forensics.render.graph.tree import write_tree
from forensics.render.replay.text import Pace, write_replay
from tests.analysis.test_sync_loops import contested, mirrored
from tests.support import examples
from tests.support.answers import printed, sections, where
from tests.support.objects import manifest
from tests.support.stories import settings

TIMELINE = "Timeline (UTC)"


def told(path, **options):
    return " ".join(printed(write_replay, replay(path), Pace(), **options).split())


def incident(path, *target):
    return graph(*target, where=where(path), incident=True)


@pytest.mark.parametrize("size", [8, 250])
def test_a_report_tells_a_mass_deletion_once(story, size):
    path = examples.mass_deletion(story, size).save()
    draft = sections(path)
    assert f"{size} Applications deleted" in to_markdown(report(path)).partition("\n")[0]
    assert "no revert" not in draft["Summary"]
    assert f"{size} Applications were **removed by ApplicationSet/shop**" in draft["Summary"]
    assert f"{size} ConfigMaps went with them" in draft["Summary"]
    *_, change, deletion = (row for row in draft[TIMELINE].splitlines() if row.startswith("|"))
    assert "`spec.generators`" in change
    assert "its last change before cause 1" in change
    assert "`shop-env0`" in deletion
    assert draft[TIMELINE].count("removed by") == draft["Causes"].count("### Cause") == 1
    assert f"| `argocd` | {size} Applications and {size} ConfigMaps |" in draft["Blast radius"]
    assert "mend what `ApplicationSet/shop` declares" in draft["Fixes"]
    assert f"and {size - 1} more like it" in draft["Proven, inferred and unknown"]


def test_a_report_names_nobody_for_an_unexplained_deletion(story):
    story.delete(story.create(settings()))
    draft = sections(story.file(*story.stream()))
    assert "deleted by an unknown writer** (cause 1, unknown)" in draft["Summary"]
    assert "audit log" in draft["Proven, inferred and unknown"].split("### Unknown")[1]
    assert "mend" not in draft["Fixes"]


def test_a_report_has_the_rounds_and_the_fixes_of_a_loop_that_stored_nothing(story):
    mirrored(story)
    draft = sections(story.save())
    assert "**sync loop**" in draft["Summary"]
    assert draft[TIMELINE].count("that stored nothing") == 3
    assert 'the server keeps `"mirror/web:1"`' in draft["Causes"]
    assert "```sh\nforensics explain REC deploy/web" in draft["Fixes"]


def test_the_reverts_of_a_loop_are_not_told_again(story):
    contested(story)
    path = story.save()
    assert sections(path)["Causes"].count("### Cause") == 1
    assert "REVERTED" not in told(path)
    assert {edge.kind for edge in incident(path).edges} & {"revert", "sync-loop"} == {"sync-loop"}


def test_a_change_back_has_both_revisions_everywhere(story):
    path = examples.changed_back(story).save()
    [found] = report(path).findings.changed_back
    draft = sections(path)
    assert "**changed it back**" in draft["Summary"]
    assert f"`{found.back.revision}` (changed it back)" in draft["Git revisions"]
    assert f"`{found.away.revision}` (changed a field)" in draft["Git revisions"]
    assert "**changed back**" in draft[TIMELINE]
    assert "CHANGED BACK ConfigMap/settings data.mode" in told(path)
    assert "CHANGED BACK by Application/shop" in printed(write_tree, incident(path))
    assert "changed-back" not in {edge.kind for edge in graph(where=where(path)).edges}


def test_each_step_of_a_deletion_says_who_and_why(story):
    path = examples.mass_deletion(story, 3).save()
    text, timeline = told(path), replay(path)
    assert text.count("removed by ApplicationSet/shop") == 3
    assert "collected with Application/shop-env2" in text
    assert text.count("DELETED") == 1
    cited = {id for step in timeline.steps for id in step.undoes}
    assert cited == {found.id for found in timeline.findings.deletions}
    quiz = told(path, quiz=True)
    assert quiz.index("QUESTION") < quiz.index("removed by")


def test_a_loop_that_stored_nothing_is_shown_in_its_reconcilers_steps(story):
    mirrored(story)
    timeline = replay(path := story.save())
    [loop] = timeline.findings.sync_loops
    assert [s.object for s in timeline.steps if loop.id in s.undoes] == [loop.reconciler] * 3
    assert told(path).index("stored nothing in Deployment/web") < told(path).index("SYNC LOOP")


def test_a_refuted_finding_is_replayed(story):
    contested(story, writer=("tuner-controller", "alice"))
    for request in story.requests:
        if request.user == "alice":
            request.user_agent = "kubectl/v1.34.0"
    path = story.folder / "logged.rec"
    import_files(path, [story.file(*story.stream()), story.file(*story.log())])
    assert f"No finding: {replay(path).findings.refuted[0].reason}." in told(path)


@pytest.mark.parametrize("target", [(), ("appset/shop",)])
def test_a_mass_deletion_is_drawn_with_each_object_that_it_hit(story, target):
    drawn = incident(examples.mass_deletion(story, 40).save(), *target)
    assert sum(edge.kind == "deletion" for edge in drawn.edges) == 40
    folded = fold(drawn)
    gone = {n.name for n in folded.nodes if n.kind == "Application" and n.presence == "absent"}
    assert gone == {f"shop-env{n}" for n in range(40)}
    assert "DELETED by ApplicationSet/shop (removed, inferred)\n" in printed(write_tree, folded)
    for format in ("dot", "mermaid"):
        assert b"took along" in draw(folded, format)
    assert b"removed" in draw(drawn, "graphml")


def test_in_a_crowded_graph_all_that_went_along_is_one_node(story):
    owner = story.create(settings())
    owned = {"ownerReferences": story.owned_by(owner)}
    names = [
        story.create(manifest("example.com/v1", f"Kind{n}", "a", "shop", owned)) for n in range(40)
    ]
    story.wait(10).delete(owner)
    for name in names:
        story.delete(name, *examples.COLLECTOR)
    folded = fold(incident(story.save()))
    assert [(node.kind, node.count) for node in folded.nodes if node.count > 1] == [("object", 40)]
