import networkx as nx
import pytest

from forensics.api.explain import explain
from forensics.api.graph import fold, graph, to_networkx
from forensics.errors import UsageError
from forensics.recording.histories import Histories
from forensics.render.graph.tree import write_tree
from tests.support import examples
from tests.support.answers import printed, shipped, where
from tests.support.objects import config_map, owned, stamp
from tests.support.stories import generate


def ties(found, *kinds):
    names = {node.id: f"{node.kind}/{node.name}" for node in found.nodes}
    edges = [edge for edge in found.edges if not kinds or edge.kind in kinds]
    return {(names[edge.source], edge.kind.value, names[edge.target]) for edge in edges}


def objects(found):
    return sorted(str(node.object) for node in found.nodes if node.object)


def test_each_kind_of_tie_is_its_own_edge_with_evidence(every_tie):
    found = graph(where=where(every_tie))
    assert ties(found) == {
        ("Deployment/reborn", "controller", "ConfigMap/controlled"),
        ("Deployment/reborn", "owner", "ConfigMap/owned"),
        ("Deployment/reborn", "stale-owner", "ConfigMap/stale"),
        ("Deployment/reborn", "recreated", "Deployment/reborn"),
        ("Deployment/lost", "dangling-owner", "ConfigMap/dangling"),
        ("Helm release/cache", "helm", "Deployment/charted"),
        ("Kustomization/shop", "flux", "Deployment/applied"),
        ("Source/GitRepository/infra", "source", "Kustomization/shop"),
    }
    assert all(edge.evidence for edge in found.edges)


def test_a_stale_reference_points_at_the_old_incarnation(every_tie):
    found = graph("cm/stale", where=where(every_tie))
    nodes = {node.id: node for node in found.nodes}
    (stale,) = (edge for edge in found.edges if edge.kind == "stale-owner")
    (reborn,) = (edge for edge in found.edges if edge.kind == "recreated")
    assert reborn.source == stale.source
    assert (nodes[reborn.source].presence, nodes[reborn.target].presence) == ("absent", "found")


def test_the_graph_is_that_of_the_moment_asked_for(every_tie):
    early = graph(where=where(every_tie, at=stamp(5)))
    assert {kind for _, kind, _ in ties(early)} == {"controller"}


def test_a_recreated_parent_is_a_second_node_and_only_the_new_one_reverts():
    recording = shipped("recreated-parent")
    found = graph("app/fleet-prod", where=where(recording))
    parents = {node.presence: node for node in found.nodes if node.kind == "ApplicationSet"}
    assert parents["absent"].object.uid != parents["found"].object.uid
    assert [e.source for e in found.edges if e.kind == "revert"] == [parents["found"].id]


def test_two_applications_that_claim_one_object_are_a_conflict():
    found = graph("cm/settings", where=where(shipped("two-applications")))
    assert [node.name for node in found.nodes if node.conflict] == ["settings"]
    assert sorted(edge.kind for edge in found.edges if edge.conflict) == ["claim", "tracking"]
    assert "CONFLICT claimed by Application/gateway-blue and" in printed(write_tree, found)


def test_a_fight_has_an_edge_from_each_party():
    found = graph(where=where(shipped("autoscaler-fight")), incident=True)
    assert ties(found, "fight", "autoscaler") == {
        ("Application/checkout", "fight", "Deployment/web"),
        ("HorizontalPodAutoscaler/web", "fight", "Deployment/web"),
        ("HorizontalPodAutoscaler/web", "autoscaler", "Deployment/web"),
    }


def test_incident_keeps_only_the_chains_and_cites_the_findings():
    recording = shipped("turned-back-on")
    assert "Application/blog" in objects(graph(where=where(recording)))
    found = graph(where=where(recording), incident=True)
    assert objects(found) == ["Application/shop-prod", "ApplicationSet/shop"]
    (revert,) = (edge for edge in found.edges if edge.kind == "revert")
    assert revert.findings == [explain(recording).reverts[0].id]
    (source,) = (edge for edge in found.edges if edge.kind == "source")
    assert len(source.revision) == 40


def test_a_revert_is_not_drawn_before_it_happened():
    recording = shipped("turned-back-on")
    (revert,) = explain(recording).reverts
    assert not ties(graph(where=where(recording, at=revert.edit.time)), "revert")
    assert ties(graph(where=where(recording, at=revert.revert.time)), "revert")


@pytest.mark.parametrize(
    ("focus", "kinds"),
    [
        ({}, {"Application", "Deployment", "ReplicaSet", "Pod"}),
        ({"up": True}, {"Application", "Deployment"}),
        ({"down": True}, {"Application", "Deployment", "ReplicaSet", "Pod"}),
        ({"down": True, "depth": 1}, {"Application", "Deployment", "ReplicaSet"}),
        ({"depth": 0}, {"Application", "Deployment"}),
    ],
)
def test_focus(focus, kinds):
    """The Application stays in each, because it reverted the Deployment."""
    found = graph("deploy/web", where=where(shipped("self-heal")), **focus)
    assert {node.kind for node in found.nodes if node.object} == kinds


def test_down_leaves_out_what_is_above_and_depth_counts_from_the_roots():
    recording = where(shipped("git-revert"))
    assert "Application/catalog" not in objects(graph("deploy/web", where=recording, down=True))
    assert objects(graph(where=recording, depth=1)) == ["Application/catalog", "Deployment/web"]


def test_field_managers_are_optional():
    recording = where(shipped("self-heal"))
    assert not ties(graph("deploy/web", where=recording, up=True), "manager")
    held = ties(graph("deploy/web", where=recording, up=True, managers=True), "manager")
    assert ("Field manager/kubectl-set", "manager", "Deployment/web") in held


def test_500_applications_fold_but_the_reverted_one_stays(fleet):
    whole = graph(where=where(fleet))
    folded = fold(whole)
    assert len(whole.nodes) > 1500
    assert sorted((node.kind, node.count) for node in folded.nodes if node.type != "writer") == [
        *(("Application", 1), ("Application", 499), ("ApplicationSet", 1)),
        *(("Deployment", 1), ("Deployment", 499), ("Source", 1), ("Source", 499)),
    ]
    assert ties(folded, "revert") == {("ApplicationSet/fleet", "revert", "Application/app-7")}
    assert sum(edge.count for edge in folded.edges) == len(whole.edges)
    assert "499 Applications" in printed(write_tree, folded)


def test_one_object_costs_the_same_in_a_large_recording(new_story, monkeypatch):
    read, history = set(), Histories.versions

    def counted(histories, identity, since=None):
        read.add(identity)
        return history(histories, identity, since)

    monkeypatch.setattr(Histories, "versions", counted)
    costs = []
    for others in (0, 100):
        story = examples.fleet(new_story(), 10)
        parent = examples.appset(story, "others")
        for number in range(others):
            examples.reverted(story, generate(story, parent, f"other-{number}"), "x")
        read.clear()
        assert ties(graph("app/app-7", where=story.where()), "revert")
        costs.append(len(read))
    assert costs[0] == costs[1]


def test_owners_in_a_cycle_end(story):
    first = story.create(config_map("a"))
    second = story.create(owned(config_map("b"), story.objects[first]))
    story.set(first, {"metadata.ownerReferences": story.owned_by(second)})
    found = fold(graph(where=story.where(), depth=3))
    assert "ConfigMap/a  -n shop, see above" in printed(write_tree, found)


def test_networkx_answers_questions_about_it():
    digraph = to_networkx(graph(where=where(shipped("three-loops")), incident=True))
    assert nx.dag_longest_path_length(digraph) == 4


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"up": True}, "start from an object"),
        ({"target": "deploy/wbe"}, "Did you mean Deployment/web"),
        ({"namespace": "ordres"}, "orders"),
        ({"depth": -1}, "negative"),
    ],
)
def test_mistakes_are_explained(options, complaint):
    with pytest.raises(UsageError, match=complaint):
        graph(**{"where": where(shipped("self-heal")), **options})
