"""Each of the benchmarks' streams, at a tiny size, holds what it is meant to."""

import json
import subprocess
from collections import Counter, defaultdict
from itertools import pairwise

import pytest

from benchmarks import questions, recorder, streams
from benchmarks.measure import FORENSICS
from benchmarks.spans import dump, kind, latest, load, metadata, seen


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return questions.Inputs(tmp_path_factory.mktemp("streams"))


@pytest.mark.parametrize(
    ("asker", "size"),
    [
        (questions.explain_storms, 2),
        (questions.explain_one_in_storms, 2),
        (questions.graph_one_in_storms, 2),
        (questions.explain_recent_fight, 6),
        (questions.status_of_recent_fight, 6),
        (questions.graph_of_fight, 6),
        (questions.explain_fight, 6),
        (questions.explain_fight_with_log, 6),
        (questions.review_wide, 12),
        (questions.graph_wide, 12),
        (questions.report_wide, 12),
        (questions.explain_large, 5),
    ],
)
def test_each_question_gets_its_answer(inputs, asker, size):
    question = asker(inputs, size)
    printed = subprocess.check_output([*FORENSICS, *question.arguments, "-o", "json"])
    assert question.summary(json.loads(printed)) == question.expected


def versions_by_object(chunks):
    versions = defaultdict(list)
    for line in load(chunks):
        versions[metadata(line)["uid"]].append(line)
    return versions.values()


def test_a_fight_never_steps_back_or_skips_a_generation():
    for versions in versions_by_object(streams.fight(5)):
        for before, after in pairwise(versions):
            old, new = metadata(before), metadata(after)
            assert seen(before) < seen(after)
            assert int(old["resourceVersion"]) < int(new["resourceVersion"])
            assert old["creationTimestamp"] == new["creationTimestamp"]
            assert new.get("generation", 0) - old.get("generation", 0) in (0, 1)


def test_a_managers_time_moves_only_when_it_writes():
    [versions] = [v for v in versions_by_object(streams.fight(5)) if kind(v[0]) == "Deployment"]
    stamps = [
        (line["object"]["spec"]["replicas"], entry["time"], line["observedAt"])
        for line in versions
        for entry in metadata(line)["managedFields"]
        if entry["manager"] == "argocd-controller"
    ]
    for (had, earlier, _), (has, time, observed) in pairwise(stamps):
        assert time[:19] == (observed if has < had else earlier)[:19]


def test_each_round_brings_new_pods_and_a_request_for_each_version():
    *_, last = streams.fight(4)
    kinds = Counter(map(kind, load([last])))
    assert kinds.keys() >= {"Application", "Deployment", "ReplicaSet", "Pod", "Event"}
    names = {metadata(line)["name"] for line in load(streams.fight(4)) if kind(line) == "Pod"}
    assert len(names) == 1 + 2 * 4
    logged = len(list(streams.fight_log(4))) - len(list(streams.fight_log(3)))
    assert logged == kinds["Application"] + kinds["Deployment"] + kinds["HorizontalPodAutoscaler"]


def test_incidents_in_storms_share_no_name():
    objects = latest(load(streams.storms(2))).values()
    names = {(kind(o), metadata(o).get("namespace"), metadata(o)["name"]) for o in objects}
    assert len(names) == len(objects)


def test_the_large_config_map_lists_its_keys_in_managed_fields():
    versions = [line for line in load(streams.large(5)) if metadata(line)["name"] == "settings"]
    assert len(versions) == 5
    assert all(1_000_000 < len(dump([line])) < 2**20 for line in versions)
    entries = metadata(versions[-1])["managedFields"]
    listed = {key for entry in entries for key in entry["fieldsV1"]["f:data"]}
    assert listed - {"."} == {f"f:{key}" for key in versions[-1]["object"]["data"]}


@pytest.mark.parametrize("rounds", [0, 4])
@pytest.mark.parametrize(("stream", "field"), questions.EDITED_FIELDS.items())
def test_the_recorder_reports_the_edit_that_ends_a_fight(inputs, stream, field, rounds):
    _, reverts = recorder.explain(inputs.recording(stream, rounds))
    assert reverts == [[field, "kubectl-edit", "self-heal", "proven"]]
