"""What the scripts do to an API server with no controllers, in the corners."""

import json

import pytest

from tests.lab import Cluster, objects
from tests.live.scripts import overlapping, prepare, run, specs
from tests.support.cli import forensics, forensics_json

pytestmark = pytest.mark.live

KINDS = "ApplicationSet", "Application", "Deployment", "ConfigMap"
RULES, ENABLED = "spec.ignoreApplicationDifferences", "spec.syncPolicy.automated.enabled"
SOURCE = type("Source", (), {"url": "https://git.example.com/shop.git"})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("scripts")) as cluster:
        cluster.default_namespace = cluster.namespace("argocd")
        cluster.define(*objects.argo_definitions())
        yield cluster


@pytest.fixture
def api(server):
    yield server
    for kind in KINDS:
        server.api.request("DELETE", server.api.path(kind, "argocd"))


def generated(api, automated=objects.SELF_HEAL, **spec):
    """Stands in for the controller: ApplicationSet/shop, and the children `a` and `b`."""
    template = objects.application("{{.name}}", SOURCE, "app", "argocd", automated)
    api.create(objects.application_set("shop", template, [{"name": "a"}, {"name": "b"}], **spec))
    owner = {"apiVersion": objects.ARGO, "kind": "ApplicationSet", "name": "shop"}
    owner |= {"uid": api.value("appset/shop", "metadata.uid"), "controller": True}
    for name in "ab":
        child = objects.application(name, SOURCE, "app", "argocd", automated)
        child["metadata"]["ownerReferences"] = [owner]
        api.create(child)
    return specs(api, *KINDS)


def tracked(api, manifest):
    """Stands in for a sync of Application/a, which has no sync options or ignore rules."""
    group = manifest["apiVersion"].rpartition("/")[0]
    name = f"a:{group}/{manifest['kind']}:argocd/{manifest['metadata']['name']}"
    manifest["metadata"]["annotations"] = {"argocd.argoproj.io/tracking-id": name}
    if not api.get("app/a"):
        api.create(objects.application("a", SOURCE, "app", "argocd"))
    api.apply(manifest, flags=["-n", "argocd"])


def freeze(api, name, reason, *more):
    return prepare(api, "freeze", f"app/{name}", "--reason", reason, *more)


def lifting(api, *args):
    return prepare(api, "pauses", *args)


def test_a_pause_that_was_prepared_under_another_outlasts_it(api):
    before = generated(api, {"selfHeal": True})
    reason = """it's "$(touch pwned)" `x` \\ é"""
    first = freeze(api, "a", reason, "--until", "4h")
    run(api, first, user="bob")
    marked = api.value("appset/shop", "metadata.annotations")
    assert run(api, first) == "Checked: froze Application/a.\n"
    assert api.value("appset/shop", "metadata.annotations") == marked
    [listed] = forensics_json("pauses", env=api.env())["pauses"]
    assert (listed["reason"], listed["by"]) == (reason, "bob")

    run(api, prepare(api, "fix", "app/a", ENABLED, "--to", "false", "--reason", "second"))
    lift = lifting(api, "--reason", reason)
    assert "another pause still needs" in run(api, lift)
    assert api.value("app/a", ENABLED) is False
    assert len(api.value("appset/shop", RULES)) == 1
    run(api, lift)
    run(api, lifting(api))
    assert specs(api, *KINDS) == before
    assert not (api.folder / "pwned").exists()


def test_what_was_there_by_hand_stays(api):
    generated(api, ignoreApplicationDifferences=[])
    ahead = [freeze(api, name, "CHG-1") for name in "ab"]
    rule = {"name": "a", "jsonPointers": ["/spec/syncPolicy/automated"]}
    api.patch("appset/shop", {"spec": {"ignoreApplicationDifferences": [rule]}})
    api.patch("app/a", {"spec": {"syncPolicy": {"automated": {"enabled": False}}}})
    before = specs(api, *KINDS)
    overlapping(lambda script: run(api, script), ahead)
    run(api, lifting(api))
    assert specs(api, *KINDS) == before


def test_a_script_that_stops_halfway_is_lifted(api):
    before = generated(api, ignoreApplicationDifferences=[])
    api.grant("argocd")
    role, binding = objects.read_rights("unprivileged", "argocd", ["applicationsets"], ["*"])
    role["rules"][0]["verbs"] = ["patch"]
    api.create(role, binding)
    said = run(api, freeze(api, "a", "CHG-2"), status=1, user="unprivileged")
    assert f"Cannot change {ENABLED} of Application/a" in said
    assert "forbidden" in said
    assert api.value("appset/shop", RULES)
    run(api, lifting(api))
    assert specs(api, *KINDS) == before


def test_a_value_that_was_changed_since_is_left(api):
    api.create(objects.application("a", SOURCE, "app", "argocd"))
    revision = "spec.source.targetRevision"
    run(api, prepare(api, "fix", "app/a", revision, "--to", "hotfix"))
    lift = lifting(api)
    api.patch("app/a", {"spec": {"source": {"targetRevision": "v2"}}})
    assert 'has been changed since, to "v2"' in run(api, lift)
    assert api.value("app/a", revision) == "v2"
    assert not api.value("app/a", "metadata.annotations")


def test_list_items_are_found_when_it_runs(api):
    tracked(api, objects.deployment(env={"LEVEL": "info"}))
    before = specs(api, "Application")
    app, value = "spec.template.spec.containers[name=app]", 'a "b"\n\x1b é🚀 $HOME'
    edits = {
        f"{app}.env[name=LEVEL].value": value,
        f"{app}.env[name=NEW].value": "1",
        f"{app}.resources.limits.cpu": "0.5",
    }
    scripts = overlapping(
        lambda e: prepare(api, "fix", "deploy/web", e[0], "--to", json.dumps(e[1])), edits.items()
    )
    sidecar = {"name": "proxy", "image": "proxy:1", "env": [{"name": "LEVEL", "value": "warn"}]}
    first = {"op": "add", "path": "/spec/template/spec/containers/0", "value": sidecar}
    api.patch("deploy/web", [first])
    overlapping(lambda script: run(api, script), scripts)
    proxy, own = api.value("deploy/web", "spec.template.spec.containers")
    assert proxy["env"] == sidecar["env"]
    assert own["env"] == [{"name": "LEVEL", "value": value}, {"name": "NEW", "value": "1"}]
    assert own["resources"] == {"limits": {"cpu": "500m"}}
    run(api, lifting(api))
    assert specs(api, "Application") == before


def test_a_secret_is_left_to_its_owner(api):
    tracked(api, objects.manifest("v1", "Secret", "db", data={"password": "b2xkLUNBTkFSWQ=="}))
    args = "fix", "secret/db", "data.password", "--to", "bmV3LUNBTkFSWQ=="
    script = prepare(api, *args)
    said = run(api, script)
    assert "Now edit data.password of Secret/db yourself" in said
    assert api.value("app/a", "spec.ignoreDifferences")
    shown = said + script.read_text() + json.dumps(api.get("app/a"))
    shown += forensics(*args, env=api.env(), cwd=api.folder).stdout
    assert "LUNBTkFSWQ" not in shown
