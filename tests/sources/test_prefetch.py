"""Fetching side by side, against a stand-in on loopback."""

import json
import signal
import subprocess
import sys
import threading
from urllib.parse import urlsplit

import pytest

from forensics.api.evidence import Where, open_view
from forensics.api.graph import graph
from forensics.api.predict import predict
from forensics.api.status import status
from forensics.api.why import why
from forensics.errors import ClusterError
from forensics.evidence.view import Presence
from forensics.kube.identity import CONFIG_MAP, SECRET, Identity
from forensics.sources.cluster import fetcher
from forensics.sources.cluster.at_once import at_once
from forensics.sources.cluster.live import LiveView
from tests.recorder.conftest import no_cluster_of_this_machine, serve  # noqa: F401
from tests.recorder.mock import kubeconfig
from tests.support.objects import manifest
from tests.support.remembering import Remembering
from tests.support.stories import Deployed

APPS, TEAMS = 40, 4
# A test run in the background hands down an ignored SIGINT.
INTERRUPTIBLE = [
    *(sys.executable, "-c"),
    "import signal, runpy; signal.signal(signal.SIGINT, signal.default_int_handler); "
    "runpy.run_module('forensics', run_name='__main__')",
]


def is_list(url):
    return "limit=" in url


RIGHTS = {
    "all": lambda url: True,
    "two namespaces": lambda url: "/team-0/" in url or "/argocd/" in url,
    "get without list": lambda url: not is_list(url) or "/applications" in url,
}
QUESTIONS = {
    "status": lambda where: status(namespace="argocd", where=where),
    "why": lambda where: why("cm/app-0", "data.mode", namespace="team-0", where=where),
    "predict": lambda where: predict(
        "application/app-0", remove=True, namespace="argocd", where=where
    ),
    "graph": lambda where: graph("application/app-0", namespace="argocd", where=where),
}


@pytest.fixture
def fleet(story):
    for number in range(APPS):
        name, home = f"app-{number}", f"team-{number % TEAMS}"
        app = Deployed(story, manifest("v1", "ConfigMap", name, home, data={"mode": "a"}), name)
        story.create(manifest("v1", "Secret", name, home, data={"key": "dmFsdWU="}))
        if not number:
            story.set(app.target, {"data.mode": "b"})
            app.heal()
    return story


@pytest.fixture
def start(fleet, serve, tmp_path):  # noqa: F811
    """`fault` may give a status for a request about objects. Returns those requests too."""

    def started(fault=lambda url: None, user=None):
        server, asked = Remembering(fleet), []

        def answer(url):
            if not urlsplit(url).path.endswith(("/api", "/apis", "v1", "v1alpha1", "kube-system")):
                asked.append(url)
                if code := fault(url):
                    return code, {"message": "no"}
            return server(url)

        path = tmp_path / "kubeconfig"
        path.write_text(kubeconfig(serve(answer), user))
        return Where(kubeconfig=path), asked

    return started


def timeless(answer):
    return answer.model_dump(exclude={"moment": True, "scope": {"start", "end"}})


def each(kind):
    return [Identity("prod", *kind, f"team-{n % TEAMS}", f"app-{n}") for n in range(APPS)]


def get_all(where, kind):
    with open_view(where) as view:
        return view.ask(lambda v: [v.get(identity).presence for identity in each(kind)])


@pytest.mark.parametrize("rights", RIGHTS)
@pytest.mark.parametrize("question", QUESTIONS)
def test_it_changes_no_answer(start, monkeypatch, question, rights):
    where, _ = start(lambda url: None if RIGHTS[rights](url) else 403)
    answer = QUESTIONS[question](where)
    monkeypatch.setattr(LiveView, "prefetch", lambda *_: None)
    assert timeless(answer) == timeless(QUESTIONS[question](where))


def test_requests_are_under_way_together_but_no_more_than_the_bound(start, monkeypatch):
    monkeypatch.setattr(fetcher, "AT_ONCE", 4)
    together, room = threading.Barrier(4, timeout=30), threading.Semaphore(4)

    def meet(url):
        if not room.acquire(blocking=False):
            return 500
        together.wait()
        room.release()
        return None

    where, asked = start(meet)
    assert get_all(where, SECRET) == [Presence.FOUND] * APPS
    assert len(asked) == APPS
    assert not any(map(is_list, asked))


def test_many_gets_become_one_list_a_namespace(start):
    where, asked = start()
    assert get_all(where, CONFIG_MAP) == [Presence.FOUND] * APPS
    assert sorted(asked) == [f"/api/v1/namespaces/team-{n}/configmaps?limit=250" for n in range(4)]


def test_a_list_that_nobody_asked_for_is_no_hole(start):
    where, _ = start(lambda url: 403 if is_list(url) else None)
    with open_view(where) as view:
        assert all(view.ask_each(lambda v, i: v.get(i).observation, each(CONFIG_MAP)))
        assert not view.coverage()


def test_a_guess_is_never_a_wide_list_and_leaves_no_trace(start):
    where, asked = start(lambda url: 403 if "app-1" in url else None)
    first, second, *_ = each(CONFIG_MAP)

    def question(view):
        if not view.get(first).observation:
            view.get(second)
            view.find(CONFIG_MAP)
            view.find(SECRET, namespace="team-0")

    with open_view(where) as view:
        view.ask(question)
        assert (list(view.identities()), view.coverage()) == ([first], [])
    assert sorted(url.rpartition("/")[2] for url in asked) == ["app-0", "app-1"]


def test_one_failure_is_a_hole_and_refused_credentials_are_the_error(start):
    where, _ = start(lambda url: 500 if url.endswith("/app-7") else None)
    found = get_all(where, SECRET)
    assert (found.pop(7), set(found)) == (Presence.NOT_RECORDED, {Presence.FOUND})
    where, _ = start(lambda url: 401)
    with pytest.raises(ClusterError, match="refused the credentials"):
        get_all(where, SECRET)


def test_a_throttled_request_is_sent_again_alone(start, monkeypatch):
    monkeypatch.setattr("forensics.sources.cluster.client._THROTTLED_TRIES", 1)
    once = iter([429])
    where, _ = start(lambda url: next(once, None))
    assert get_all(where, SECRET) == [Presence.FOUND] * APPS


@pytest.mark.parametrize("works", [True, False])
def test_a_credential_plugin_runs_once(start, tmp_path, works):
    version, runs = "client.authentication.k8s.io/v1", tmp_path / "runs"
    said = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": "t"}})
    script = f"open({str(runs)!r}, 'a').write('x'); print({said!r}); exit({int(not works)})"
    plugin = {"apiVersion": version, "command": sys.executable, "args": ["-c", script]}
    where, _ = start(user={"exec": plugin})
    if works:
        get_all(where, SECRET)
    else:
        with pytest.raises(ClusterError, match="credential plugin"):
            get_all(where, SECRET)
    assert runs.read_text() == "x"


def test_ctrl_c_does_not_wait_for_requests_that_hang(start):
    hanging, released = threading.Event(), threading.Event()

    def hang(url):
        if "/configmaps" in url:
            hanging.set()
            released.wait()

    where, _ = start(hang)
    with subprocess.Popen(
        [*INTERRUPTIBLE, "graph", "-n", "team-0", "--kubeconfig", where.kubeconfig],
        stderr=subprocess.PIPE,
    ) as process:
        try:
            assert hanging.wait(60)
            process.send_signal(signal.SIGINT)
            # The requests themselves would give up only after 30 s.
            assert b"Traceback" not in process.communicate(timeout=20)[1]
        finally:
            released.set()
    assert process.returncode == 130


def test_results_and_failures_come_in_the_order_of_the_items():
    last_done = threading.Event()

    def work(item):
        last_done.set() if item == "2" or item == "y" else last_done.wait(30)
        return int(item)

    assert at_once(work, "012", 3) == [0, 1, 2]
    last_done.clear()
    with pytest.raises(ValueError, match="'x'"):
        at_once(work, "xy", 2)
