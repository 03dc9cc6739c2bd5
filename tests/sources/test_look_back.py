"""The look back, against a stand-in on loopback."""

import base64
import json
import shlex

import pytest

from forensics.analysis.recall import recall_with_chain
from forensics.api.blame import blame
from forensics.api.evidence import Where, open_view
from forensics.api.predict import predict
from forensics.api.why import why
from forensics.errors import UsageError
from forensics.evidence.horizons import Limit
from forensics.evidence.secrets import SecretTokens
from forensics.kube.identity import CONFIG_MAP, SECRET
from forensics.sources.cluster.config import find_contexts
from forensics.sources.cluster.connection import Connection
from forensics.sources.cluster.look_back import LookBack
from tests.recorder.conftest import no_cluster_of_this_machine, serve  # noqa: F401
from tests.recorder.mock import kubeconfig
from tests.support.answers import summary
from tests.support.cli import forensics
from tests.support.objects import manifest
from tests.support.remembering import Remembering, number
from tests.support.stories import Deployed, settings

HEALED = [("reverts", "data.mode", "self-heal", ["shop"], "proven")]
NOW = 1_000


@pytest.fixture
def start(serve, tmp_path):  # noqa: F811
    def started(server):
        path = tmp_path / "kubeconfig"
        path.write_text(kubeconfig(serve(server)))
        return Where(kubeconfig=path)

    return started


@pytest.fixture
def reader(start):
    def made(server, kind=CONFIG_MAP):
        connection = Connection(find_contexts((), start(server).kubeconfig)[0])
        return LookBack(connection, connection.served(kind), SecretTokens())

    return made


@pytest.fixture
def healed(story):
    app = Deployed(story, settings(mode="normal"))
    story.set(app.target, {"data.mode": "debug"})
    app.heal()
    return story


def versions(history):
    return [(v.resource_version, v.gone) for v in history]


def counting(story, name, writes):
    made = story.create(manifest("v1", "ConfigMap", name, data={"n": "0"}))
    for n in range(writes):
        story.wait(1).set(made, {"data.n": str(n + 1)})
    return made


@pytest.mark.parametrize(
    "oddity",
    [
        {},
        {"cached_after": NOW},
        {"cached_after": None},
        {"cached_after": 100, "drift": 2},
        {"forbidden": ("watch",)},
        {"forbidden": ("exact",)},
        {"compacted": NOW},
    ],
    ids=str,
)
def test_either_memory_is_enough(healed, start, oddity):
    server = Remembering(healed, **oddity)
    assert summary(why("cm/settings", "data.mode", where=start(server))) == HEALED
    assert all(request["name"] for request in server.asked if request["verb"] != "list")


@pytest.mark.parametrize(
    ("oddity", "words"),
    [
        ({"forbidden": ("watch", "exact")}, "answered 403"),
        ({"prefix": "v"}, "not numbers"),
        ({"cached_after": None, "ignores_versions": True}, "another version"),
    ],
)
def test_a_server_that_will_not_look_back_gives_the_present_and_a_note(
    healed, start, oddity, words
):
    where = start(Remembering(healed, **oddity))
    answer = why("cm/settings", "data.mode", where=where)
    present = why("cm/settings", "data.mode", where=where, look_back=False)
    [note] = answer.scope.notes
    assert words in note
    assert answer.model_dump(exclude={"scope"}) == present.model_dump(exclude={"scope"})


def test_silence_after_a_compaction_is_not_called_no_revert(healed, start):
    where = start(Remembering(healed, cached_after=NOW, compacted=NOW))
    answer = why("cm/settings", where=where)
    assert {(h.limit, h.since) for h in answer.scope.horizons if h.name == "settings"} == {
        (Limit.COMPACTION, None)
    }
    text = forensics("why", "cm/settings", "--kubeconfig", where.kubeconfig).stdout
    assert "only its last version. It cannot see further back" in " ".join(text.split())


def test_the_fix_that_it_prints_asks_the_same_cluster(healed, start):
    flags = "--kubeconfig", str(start(Remembering(healed)).kubeconfig), "--context", "prod"
    text = forensics("why", "cm/settings", "data.mode", *flags).stdout
    words = shlex.split(text.partition("to hold   forensics ")[2].splitlines()[0])
    assert tuple(words[-4:]) == flags
    assert "To hold it now" in forensics(*words).stdout


def test_it_prints_the_command_that_saves_the_evidence(healed, start):
    where = start(Remembering(healed))
    flags = f"--kubeconfig {where.kubeconfig} --context prod -n shop"
    assert why("cm/settings", where=where).save == f"forensics record now.rec --once {flags}"


def test_other_questions_do_not_look_back(healed, start):
    where = start(server := Remembering(healed))
    predict("cm/settings", "data.mode", to="x", where=where)
    why("cm/settings", where=where, look_back=False)
    assert {request["verb"] for request in server.asked} == {"list"}


def test_a_walk_is_bounded_and_leaves_no_version_out(story, reader):
    counting(story, "busy", 200)
    server = Remembering(story, cached_after=NOW)
    past = reader(server).of_object("shop", "busy")
    [history] = past.histories.values()
    assert versions(history) == versions(story.observations[-len(history) :])
    assert (past.horizon.limit, past.horizon.since) == (Limit.BOUND, history[1].dated)
    assert 20 < len(history) <= len(server.asked) <= 52


@pytest.mark.parametrize("cached_after", [1, NOW])
@pytest.mark.parametrize("returns", [False, True])
def test_it_finds_a_deletion(story, reader, cached_after, returns):
    story.delete(counting(story, "gone", 6))
    counting(story, "other", 3)
    if returns:
        counting(story, "gone", 0)
    past = reader(Remembering(story, cached_after)).of_object("shop", "gone")
    [history] = past.histories.values()
    assert versions(history) == versions(v for v in story.observations if v.identity.name == "gone")


def test_only_the_object_that_is_asked_about_is_sought_before_its_creation(story, start):
    story.delete(counting(story, "again", 1))
    counting(story, "other", 1)
    cached_after = number(story.observations[-1])
    counting(story, "again", 0)
    where = start(Remembering(story, cached_after))
    cluster = find_contexts((), where.kubeconfig)[0].name
    other, again = (seen.identity._replace(cluster=cluster) for seen in story.observations[-2:])
    with open_view(where, look_back=True) as view:
        view.recall([again])
        assert len({version.uid for version in view.history(again)}) == 1
    with open_view(where, look_back=True) as view:
        view.recall([other])
        recall_with_chain(view, view.get(again).observation)
        assert len({version.uid for version in view.history(again)}) == 2


@pytest.mark.parametrize("cached_after", [1, 112, NOW])
def test_a_whole_kind(story, reader, cached_after):
    for name in "abc":
        counting(story, name, 3)
    past = reader(Remembering(story, cached_after)).of_kind()
    assert sorted(v for h in past.histories.values() for v in versions(h)) == versions(
        story.observations
    )
    assert past.horizon.limit is Limit.CACHE


def test_a_kind_since_a_version_says_whether_it_closed_the_gap(story, reader):
    counting(story, "quiet", 1)
    name = counting(story, "a", 2)
    last, seen = story.observations[-1].resource_version, len(story.observations)
    story.wait(5).set(name, {"data.n": "x"})
    story.delete(name)
    past = reader(Remembering(story)).of_kind("shop", after=last)
    [history] = past.histories.values()
    assert (versions(history), past.horizon.limit) == (
        versions(story.observations[seen:]),
        Limit.RESUMED,
    )
    rolled = Remembering(story, number(story.observations[seen]))
    past = reader(rolled).of_kind("shop", after=last)
    [history] = past.histories.values()
    assert (versions(history), past.horizon.limit) == (
        versions(story.observations[seen - 1 :]),
        Limit.CACHE,
    )


@pytest.mark.parametrize("cached_after", [1, NOW])
def test_no_version_of_a_secret_keeps_its_value(story, reader, cached_after):
    values = [base64.b64encode(word).decode() for word in (b"first-word", b"second-word")]
    name = story.create(manifest("v1", "Secret", "db", data={"password": values[0]}))
    story.set(name, {"data.password": values[1]})
    story.set(name, {"data.password": values[0]})
    look_back = reader(Remembering(story, cached_after), SECRET)
    for past in (look_back.of_object("shop", "db"), look_back.of_kind()):
        [history] = past.histories.values()
        first, second, third = (v.object["data"]["password"] for v in history)
        assert first == third != second
        assert not any(value in json.dumps(v.object) for v in history for value in values)


def test_why_and_blame_tell_of_an_object_that_is_gone(story, start):
    name = counting(story, "gone", 2)
    story.wait(30).delete(name)
    where = start(Remembering(story))
    answer = why("cm/gone", where=where)
    assert (answer.gone, answer.deletion.cause, answer.deletion.between) == (True, "unknown", None)
    assert (answer.deletion.deleter.time, answer.deletion.deleter.bounds.latest) == (None, None)
    assert answer.save
    history = blame("cm/gone", "data.n", where=where).history
    assert [write.value and write.value.value for write in history] == ["0", "1", "2", None]
    with pytest.raises(UsageError, match="There is no cm/gone"):
        why("cm/gone", where=where, look_back=False)
