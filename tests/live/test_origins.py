"""A recipe renders what the real controllers applied."""

import json

import pytest

from tests.lab import flux_scenes as scenes
from tests.lab.objects import application, config_map, deployment
from tests.support.cli import forensics_json
from tests.support.origins import programs

__all__ = ["programs"]
pytestmark = [pytest.mark.live, pytest.mark.usefixtures("programs")]

IMAGE = "spec.template.spec.containers[name=app].image"
WEB = "registry.example.com/web"


def told(lab, repo, target, field, namespace):
    """The origin's confidence, file, the text of its line, and its commit."""
    asking = "why", target, field, "-n", namespace, "--repo", repo.folder
    found = forensics_json(*asking, env=lab.env())["origin"]
    assert found["file"], json.dumps(found)
    line = (repo.folder / found["file"]).read_text().splitlines()[found["line"] - 1]
    return found["confidence"], found["file"], line.strip(" -"), found["commit"]


def test_a_kustomizations_settings_lead_to_its_own_file(flux):
    name = "substituted"
    files = {
        "app/settings.yaml": config_map("settings", mode="${MODE}", level="${LEVEL:=info}"),
        "app/more/web.yaml": deployment(image="web:1.0", replicas=2),
    }
    repo = scenes.kustomized(
        flux,
        name,
        files,
        managed=True,
        targetNamespace=name,
        images=[{"name": WEB, "newTag": "v7"}],
        postBuild={"substitute": {"MODE": "safe"}},
    )
    first, root = repo.head(), f"root/{name}.yaml"
    revision = flux.push(repo, {"app/more/web.yaml": deployment(image="web:1.0", replicas=3)})
    flux.wait(f"ks/{name}", "status.lastAppliedRevision", revision)
    for target, field, *expected in [
        ("cm/settings", "data.mode", root, "MODE: safe", first),
        ("cm/settings", "data.level", "app/settings.yaml", "level: ${LEVEL:=info}", first),
        ("deploy/web", IMAGE, root, "newTag: v7", first),
        ("deploy/web", "spec.replicas", "app/more/web.yaml", "replicas: 3", repo.head()),
    ]:
        assert told(flux, repo, target, field, name) == ("proven", *expected)


def test_a_releases_values_are_layered_as_helm_controller_does(flux):
    name = "layered"
    values = config_map("values", scenes.NAMESPACE, count="4", **{"values.yaml": "mode: weak\n"})
    release = scenes.helm_release(
        name,
        values={"mode": "strong"},
        valuesFrom=[
            {"kind": "ConfigMap", "name": "values"},
            {"kind": "ConfigMap", "name": "values", "valuesKey": "count", "targetPath": "mode"},
            {"kind": "ConfigMap", "name": "values", "valuesKey": "count", "targetPath": "replicas"},
        ],
    )
    flux.namespace(name)
    repo = flux.repo(name, scenes.chart() | {"root/all.yaml": [values, release]})
    flux.apply(scenes.kustomization("root", name, "root"))
    flux.ready("ks/root", f"hr/{name}")
    for target, field, *expected in [
        ("cm/settings", "data.mode", "root/all.yaml", "mode: strong"),
        ("deploy/web", "spec.replicas", "root/all.yaml", "count: '4'"),
        ("deploy/web", IMAGE, "chart/templates/web.yaml", f"image: {WEB}:1.0"),
    ]:
        assert told(flux, repo, target, field, name) == ("proven", *expected, repo.head())


def test_an_applications_overrides_are_layered_as_the_repo_server_does(lab):
    files = scenes.chart() | {
        "values/prod.yaml": "mode: file\nreplicas: 3\n",
        "app/web.yaml": deployment(image="web:1.0", replicas=2),
        "app/kustomization.yaml": {
            "resources": ["web.yaml"],
            "images": [{"name": WEB, "newTag": "v2"}],
        },
        "app/.argocd-source.yaml": "kustomize:\n  replicas:\n  - name: web\n    count: 4\n",
    }
    repo = lab.repo("overridden", files)
    charted = application("charted", repo, ["chart", ""], lab.namespace("charted"))
    chart, values = charted["spec"]["sources"]
    chart["helm"] = {"valueFiles": ["$values/values/prod.yaml"], "valuesObject": {"mode": "inline"}}
    values["ref"] = "values"
    patched = application("patched", repo, "app", lab.namespace("patched"))
    patched["spec"]["source"]["kustomize"] = {"images": [f"{WEB}:v9"], "namePrefix": "my-"}
    first, added = repo.head(), repo.commit({"root/apps.yaml": [charted, patched]})
    lab.apply(application("overridden", repo, "root", "argocd"))
    lab.synced("overridden", "charted", "patched")
    for namespace, target, field, *expected in [
        ("charted", "cm/settings", "data.mode", "root/apps.yaml", "mode: inline", added),
        ("charted", "deploy/web", "spec.replicas", "values/prod.yaml", "replicas: 3", first),
        ("patched", "deploy/my-web", IMAGE, "root/apps.yaml", f"{WEB}:v9", added),
        ("patched", "deploy/my-web", "spec.replicas", "app/.argocd-source.yaml", "count: 4", first),
    ]:
        assert told(lab, repo, target, field, namespace) == ("proven", *expected)

    del chart["helm"]["valuesObject"]
    removed = repo.commit({"root/apps.yaml": [charted, patched]})
    repo.commit({"README.md": "Applications.\n"})
    lab.refresh("overridden", "charted")
    lab.wait("cm/settings", "data.mode", "file", "charted")
    lab.synced("overridden", "charted")
    found = told(lab, repo, "cm/settings", "data.mode", "charted")
    assert found == ("proven", "values/prod.yaml", "mode: file", removed)
