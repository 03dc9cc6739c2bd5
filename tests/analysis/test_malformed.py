"""Objects are other people's input: one of the wrong shape must not stop an answer."""

import os
import random
from dataclasses import replace

import pytest

from forensics.analysis.findings.explain import explain
from forensics.analysis.plans.why import governance
from forensics.api.evidence import open_recording
from forensics.evidence.observations import Observation
from forensics.kube.paths import get, put
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import BUILT_IN
from forensics.recording import file
from forensics.recording.view import RecordingView
from forensics.recording.writer import RecordingWriter
from tests.support.cli import RECORDINGS

ODD = [None, True, 0, -1.5, "", "{{", "a/b:c", [], [None], ["x"], [{}], {}, {"name": 1}]
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "6"))


def paths(value, path=()):
    children = value.items() if isinstance(value, dict) else ()
    for step, child in enumerate(value) if isinstance(value, list) else children:
        yield (*path, step)
        if len(path) < 6:
            yield from paths(child, (*path, step))


@pytest.mark.parametrize("name", ["three-loops", "autoscaler-fight", "pause-undone", "who-did-it"])
def test_values_of_the_wrong_type(name):
    with open_recording(RECORDINGS / f"{name}.rec") as view:
        evidence = [
            replace(piece, body=piece.object) if isinstance(piece, Observation) else piece
            for piece in view.tables.everything()
        ]
    versions = [piece for piece in evidence if isinstance(piece, Observation)]
    seen = {(version.identity, version.resource_version) for version in versions}
    places = sorted({(v.identity.kind, p) for v in versions for p in paths(v.object)}, key=str)
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        damage = [(*place, chance.choice(ODD)) for place in chance.sample(places, 25)]
        with file.scratch() as db:
            writer = RecordingWriter(db)
            for piece in evidence:
                writer.add(damaged(piece, damage) if isinstance(piece, Observation) else piece)
            view = Estate(RecordingView(db, BUILT_IN.known_kinds()), BUILT_IN)
            found = explain(view)
            assert found.scope.observations == len(versions)
            for finding in (*found.reverts, *found.overwrites):
                for write in (finding.edit, finding.revert):
                    assert (finding.object.identity, write.resource_version) in seen
            for identity in view.identities(changed=True):
                if target := view.get(identity).observation:
                    answer = governance(view, target, ("spec", "replicas"))
                    assert (answer.object.identity, answer.field) == (identity, "spec.replicas")
                    assert answer.reason
                    assert answer.model_validate_json(answer.model_dump_json()) == answer


def damaged(version, damage):
    obj = version.object
    for kind, path, value in damage:
        if kind == version.identity.kind and get(obj, path):
            obj = put(obj, path, value)
    return replace(version, body=obj)
