"""Bad configuration, and servers that misbehave. A start that fails changes nothing."""

import json
import socket
import sqlite3
import sys
import threading
from pathlib import Path

import pytest

from forensics.api.cluster import open_live
from forensics.api.record import record
from forensics.errors import ClusterError, ForensicsError, UsageError
from forensics.kube.identity import GroupKind
from forensics.recording import file, writer
from forensics.sources.cluster.config import find_contexts
from tests.lab.workload import gaps, versions
from tests.recorder.mock import TOKEN, kubeconfig
from tests.support.cli import forensics


@pytest.fixture
def closed():
    """The address of a port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"https://127.0.0.1:{held.getsockname()[1]}"


def failure(tmp_path, text, error=ClusterError, **options):
    """The message of a start that left an old recording as it was, and made no new one."""
    config, old = tmp_path / "config", tmp_path / "old.rec"
    if text is not None:
        config.write_bytes(text if isinstance(text, bytes) else text.encode())
    with file.writing(old):
        pass
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for path in (old, tmp_path / "new.rec"):
        with pytest.raises(error) as raised:
            record(path, kubeconfig=config, **options)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert TOKEN not in str(raised.value)
    return str(raised.value)


def plugin(code):
    command = {"command": sys.executable, "args": ["-I", "-c", code]}
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", **command}}


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda _: None, "There is no kubeconfig at"),
        (lambda _: "", "or it is empty"),
        (lambda _: f"users:\n- token: {TOKEN}: [", "line 2 is not valid YAML"),
        (lambda _: "- a list", "not a valid kubeconfig"),
        (lambda _: b"\xff\xfe\x00\x81", "not a valid kubeconfig"),
        (lambda _: "{}", "no current context"),
        (lambda at: kubeconfig(at, **{"current-context": "gone"}), "no context called 'gone'"),
        (lambda at: kubeconfig(at, clusters=[]), "names no server"),
        (lambda _: kubeconfig(""), "names no server"),
        (lambda at: kubeconfig(at, users=[{"name": "prod", "token": TOKEN}]), "not a valid"),
        (lambda at: kubeconfig(at, cluster={"certificate-authority": "ca.crt"}), "does not exist"),
        (lambda at: kubeconfig(at, plugin("exit('session expired')")), "session expired"),
        (lambda at: kubeconfig(at, plugin("print('{}')")), "credential plugin"),
        (kubeconfig, "cannot be reached: connection refused"),
    ],
)
def test_a_bad_kubeconfig_or_a_missing_cluster(tmp_path, closed, make, words):
    assert words in failure(tmp_path, make(closed))


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((401, {"message": "Unauthorized"}), "refused the credentials"),
        ((200, "<html>Log in</html>"), "no API object"),
        ((200, {"hello": "world"}), "no Kubernetes API"),
        ((302, ""), "answered 302"),
        ((503, {"message": "starting"}), "503 (starting)"),
    ],
)
def test_a_server_that_is_no_usable_cluster(tmp_path, serve, answer, words):
    assert words in failure(tmp_path, kubeconfig(serve(lambda _: answer)))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"duration": "soon"}, "not a duration"),
        ({"duration": "1m", "once": True}, "both say when to stop"),
        ({"keep": "0s"}, "would keep no history"),
        ({"max_size": "lots"}, "not a size"),
        ({"max_size": "500"}, "too small"),
        ({"selector": "app in web"}, "not a label selector"),
        ({"namespaces": ["../shop"]}, "not a namespace"),
        ({"destinations": {"edge": "spoke"}}, "not being recorded"),
    ],
)
def test_bad_flags(tmp_path, closed, options, words):
    assert words in failure(tmp_path, kubeconfig(closed), UsageError, **options)


def older_discovery(path):
    """As a server without aggregated discovery answers, with one group out of order."""
    verbs = ["get", "list", "watch"]
    resources = [{"name": "pods", "kind": "Pod", "namespaced": True, "verbs": verbs}]
    resources.append({"name": "pods/status", "kind": "Pod", "namespaced": True, "verbs": verbs})
    groups = [{"name": "broken.example.com", "versions": [{"version": "v1"}]}]
    return {
        "/api": (200, {"kind": "APIVersions", "versions": ["v1"]}),
        "/apis": (200, {"kind": "APIGroupList", "groups": groups}),
        "/api/v1": (200, {"resources": resources}),
        "/apis/broken.example.com/v1": (503, {}),
    }.get(path, (403, {}))


def test_a_group_that_does_not_answer_is_not_taken_for_absent(tmp_path, serve):
    (tmp_path / "config").write_text(kubeconfig(serve(older_discovery)))
    with open_live(kubeconfig=tmp_path / "config") as view:
        assert view.kinds.info(GroupKind("", "Pod")).versions == ("v1",)
        assert view.find(GroupKind("broken.example.com", "Thing")).presence == "not recorded"
        assert view.find(GroupKind("other.example.com", "Thing")).presence == "found"


def test_a_file_that_is_not_a_recording_of_this_release_is_left_alone(tmp_path, serve):
    (tmp_path / "config").write_text(kubeconfig(serve(older_discovery)))
    (tmp_path / "notes").write_text("my notes\n" * 200)
    with file.writing(tmp_path / "newer"):
        pass
    db = sqlite3.connect(tmp_path / "newer")
    db.execute("PRAGMA user_version = 99")
    db.close()
    for name, words in (("notes", "is not a recording"), ("newer", "Upgrade forensics")):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(ForensicsError, match=words):
            record(tmp_path / name, kubeconfig=tmp_path / "config", once=True)
        assert (tmp_path / name).read_bytes() == before


def test_a_kubeconfig_may_come_through_a_pipe_and_loopback_needs_no_proxy(serve, closed):
    text = kubeconfig(serve(older_discovery))
    flags = ["--kubeconfig", "/dev/stdin", "--once"]
    proxies = {"HTTP_PROXY": closed, "HTTPS_PROXY": closed, "NO_PROXY": "", "no_proxy": ""}
    done = forensics("record", Path.home() / "new.rec", *flags, stdin=text, env=proxies, status=2)
    assert "No kind could be read" in done.stderr
    assert "forbidden across namespaces: Pod" in done.stderr


def test_a_cluster_that_went_back_in_time_is_listed_again(tmp_path, serve):
    """The API server would accept a watch from its own future, and then say nothing."""
    stop, states = threading.Event(), ["900"]

    def answer(path):
        if not path.startswith("/api/v1/pods"):
            return older_discovery(path)
        if "watch=true" not in path:
            pod = {"metadata": {"name": "web", "uid": "u", "resourceVersion": states[-1]}}
            return 200, {"metadata": {"resourceVersion": states[-1]}, "items": [pod]}
        if "allowWatchBookmarks" not in path:  # The look back's, which finds nothing.
            return 200, ""
        if len(states) == 1:
            states.append("40")
            return 503, {}
        stop.set()
        return 200, ""

    (tmp_path / "config").write_text(kubeconfig(serve(answer)))
    record(tmp_path / "new.rec", kubeconfig=tmp_path / "config", stop=stop)
    assert [pod.resource_version for pod in versions(tmp_path / "new.rec", "Pod")] == ["900", "40"]
    assert "went back" in gaps(tmp_path / "new.rec")[0].reason


def record_pods(tmp_path, serve, listed, watched=None):
    """Each is a Pod's name with its spec as JSON text."""

    def pod(name, spec, version):
        metadata = json.dumps({"name": name, "uid": name, "resourceVersion": version})
        return f'{{"apiVersion":"v1","kind":"Pod","metadata":{metadata},"spec":{spec}}}'

    def answer(path):
        if not path.startswith("/api/v1/pods"):
            return older_discovery(path)
        if "watch=" not in path:
            items = ",".join(pod(*each, "1") for each in listed.items())
            return 200, f'{{"metadata":{{"resourceVersion":"1"}},"items":[{items}]}}'
        changes = (watched or {}).items() if "resourceVersion=1&" in path else ()
        return 200, "".join(f'{{"type":"MODIFIED","object":{pod(*c, "2")}}}\n' for c in changes)

    (tmp_path / "config").write_text(kubeconfig(serve(answer)))
    record(tmp_path / "new.rec", kubeconfig=tmp_path / "config", duration="0s", look_back=False)
    return versions(tmp_path / "new.rec", "Pod")


@pytest.mark.parametrize("depth", [210, 300, 9000])
def test_an_object_that_is_too_deep_is_cut_alike_in_a_list_and_a_watch(tmp_path, serve, depth):
    deep = '{"text":"]}\\"[","a":' + "[" * depth + "]" * depth + ',"last":1}'
    kept = record_pods(tmp_path, serve, {"deep": deep, "plain": "{}"}, {"deep": deep})
    assert sorted(pod.identity.name for pod in kept) == ["deep", "deep", "plain"]
    listed, watched = (pod.object["spec"] for pod in kept if pod.identity.name == "deep")
    assert listed == watched and (listed["text"], listed["last"]) == (']}"[', 1)
    assert "(nested too deeply to keep)" in json.dumps(listed)


def test_an_object_that_cannot_be_stored_is_a_gap_and_the_others_are_kept(
    tmp_path, serve, monkeypatch
):
    monkeypatch.delenv("FORENSICS_DEBUG", raising=False)
    monkeypatch.setattr(writer, "content_hash", lambda obj: obj["spec"]["number"])
    kept = record_pods(tmp_path, serve, {"odd": "{}", "plain": '{"number":1}'})
    assert [pod.identity.name for pod in kept] == ["plain"]
    assert "Pod/odd could not be stored (KeyError)" in gaps(tmp_path / "new.rec")[0].reason


def test_merged_kubeconfigs_take_the_first_current_context(tmp_path, closed, monkeypatch):
    for name in ("first", "second"):
        (tmp_path / name).write_text(kubeconfig(closed, name=name))
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path}/none:{tmp_path}/first:{tmp_path}/second")
    assert [context.name for context in find_contexts([], None)] == ["first"]
    assert [context.name for context in find_contexts(["second"] * 2, None)] == ["second"]


def test_without_any_kubeconfig_no_host_is_guessed(tmp_path):
    done = forensics("record", tmp_path / "new.rec", status=2)
    assert "There is no kubeconfig" in done.stderr
    assert not (tmp_path / "new.rec").exists()
