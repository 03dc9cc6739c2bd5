"""`log` and `graph --incident` without a recording, against a stand-in on loopback."""

import pytest

from forensics.analysis import recall
from forensics.api.graph import graph
from forensics.api.log import log
from forensics.errors import UsageError
from tests.recorder.conftest import no_cluster_of_this_machine, serve  # noqa: F401
from tests.sources.test_look_back import NOW, counting, healed, start  # noqa: F401
from tests.support.cli import forensics
from tests.support.remembering import Remembering

# ruff: noqa: F811


def fields(answer):
    return [
        (change.after.value, change.mechanism, [cited.role for cited in change.findings])
        for change in answer.changes
        if change.field
    ]


@pytest.mark.parametrize(
    "question",
    [
        {"target": "cm/settings"},
        {"apps": ["shop"]},
        {"namespace": "shop"},
        {"all_namespaces": True},
    ],
    ids=str,
)
def test_every_way_to_ask_finds_the_revert_and_its_cause(healed, start, question):
    answer = log(**question, where=start(Remembering(healed)))
    assert fields(answer) == [("debug", "client", ["edit"]), ("normal", "self-heal", ["revert"])]
    assert answer.save.startswith("forensics record now.rec --once")


@pytest.mark.parametrize(
    "question", [{"target": "cm/settings"}, {"target": "application/shop"}, {}]
)
def test_the_graph_draws_it_only_when_asked(healed, start, question):
    where = start(server := Remembering(healed))
    assert graph(**question, where=where).save is None
    assert {request["verb"] for request in server.asked} == {"list"}
    drawn = graph(**question, where=where, incident=True)
    assert [edge.mechanism for edge in drawn.edges if edge.kind == "revert"] == ["self-heal"]
    assert drawn.save


def test_a_write_with_no_time_is_in_every_span_that_it_may_lie_in(story, start):
    story.delete(counting(story, "gone", 1))
    where = start(Remembering(story))
    [change] = log("cm/gone", since="1s", where=where).changes
    assert (change.action, change.time, change.bounds.latest) == ("deleted", None, None)
    text = forensics("log", "cm/gone", "--kubeconfig", where.kubeconfig).stdout
    assert "undated an unknown writer deleted ConfigMap/gone -n shop (from" in " ".join(
        text.split()
    )


def test_it_is_listed_next_to_what_answered_it(story, start):
    story.delete(counting(story, "back", 0))
    counting(story.wait(5), "other", 0)
    counting(story.wait(60), "back", 0)
    changes = log(namespace="shop", where=start(Remembering(story))).changes
    assert [f"{change.action} {change.object.name}" for change in changes] == [
        "created back",
        "created other",
        "deleted back",
        "created back",
    ]


def test_silence_is_not_called_no_change(healed, start):
    where = start(Remembering(healed, cached_after=NOW, compacted=NOW))
    done = forensics("log", "cm/settings", "--kubeconfig", where.kubeconfig)
    text = " ".join(done.stdout.split())
    assert "no change, as far back as it saw" in text
    assert "It cannot see further back" in text
    assert "To save it" not in text


def test_it_counts_what_its_bound_left_out(healed, start, monkeypatch):
    monkeypatch.setattr(recall, "_LOOKS", 1)
    answer = log(apps=["shop"], where=start(Remembering(healed)))
    assert fields(answer) == []
    assert any("did not look back on 1 of the objects" in note for note in answer.scope.notes)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["cm/setings"], "Did you mean ConfigMap/settings"),
        (["cm/settings", "data.mdoe"], "has data"),
    ],
)
def test_a_slip_is_refused(healed, start, arguments, words):
    with pytest.raises(UsageError, match=words):
        log(*arguments, where=start(Remembering(healed)))


def test_the_graph_draws_what_happened_to_an_object_that_is_gone(healed, start):
    healed.delete("ConfigMap/settings")
    drawn = graph("cm/settings", where=start(Remembering(healed)), incident=True)
    assert [edge.mechanism for edge in drawn.edges if edge.kind == "revert"] == ["self-heal"]
