"""A printed patch is applied and pushed, and the real controllers then keep the edit."""

import pytest

from tests.lab import flux_scenes as scenes
from tests.lab.objects import application, application_set, deployment
from tests.support.cli import forensics
from tests.support.origins import IMAGE, git_apply, programs

__all__ = ["programs"]
pytestmark = [pytest.mark.live, pytest.mark.usefixtures("programs")]


def fixed(lab, repo, namespace, target, field, to, *flags):
    asking = "fix", target, field, "--to", to, "-n", namespace, "--repo", repo.folder
    done = forensics(*asking, *flags, "-o", "patch", env=lab.env())
    assert "warning" not in done.stdout, done.stdout
    return git_apply(repo, done.stdout)


def test_under_argo_cd_an_override_spares_the_sibling(lab):
    prod, staging = names = [lab.namespace(f"fixed-{env}") for env in ("prod", "staging")]
    repo = lab.repo("fixed", scenes.chart())
    template = application("fixed-{{ .env }}", repo, "chart", "fixed-{{ .env }}")
    elements = [{"env": "prod"}, {"env": "staging"}]
    repo.commit({"root/set.yaml": application_set("fixed", template, elements)})
    lab.apply(application("fixed", repo, "root", "argocd"))
    lab.synced("fixed", *names)
    asking = "fix", "deploy/web", "spec.replicas", "--to", "5", "-n", prod
    shared = forensics(*asking, "--repo", repo.folder, "-o", "patch", env=lab.env())
    assert f"Application/{staging}" in shared.stderr
    assert "+  templatePatch: |" in fixed(lab, repo, prod, *asking[1:3], 5, "--alone")
    revision = repo.commit({})
    lab.refresh("fixed", *names)
    lab.wait("deploy/web", "spec.replicas", 5, prod)
    lab.synced("fixed", *names, revision=revision)
    lab.patch("deploy/web", {"spec": {"replicas": 2}}, prod)
    lab.wait("deploy/web", "spec.replicas", 5, prod)
    assert lab.value("deploy/web", "metadata.generation", staging) == 1
    assert lab.value(f"application/{staging}", "spec.source.helm") is None


def test_under_flux_an_override_spares_the_sibling(flux):
    name, sibling = "mended", flux.namespace("mended-too")
    objects = [
        scenes.kustomization(
            n, name, "app", targetNamespace=n, postBuild={"substitute": {"TAG": "v1"}}
        )
        for n in (name, sibling)
    ]
    files = {"app/web.yaml": deployment(image="web:${TAG}", replicas=2)}
    released = flux.namespace("mended-release")
    release = scenes.helm_release(released, values={"mode": "inline"})
    release["spec"]["chart"]["spec"]["sourceRef"]["name"] = name
    repo = scenes.deployed(flux, name, files | scenes.chart(), *objects, release, managed=True)
    image = "registry.example.com/web:v2"
    assert fixed(flux, repo, name, "deploy/web", IMAGE, image) == [
        "-      TAG: v1",
        "+      TAG: v2",
    ]
    repo.commit({})
    assert "+  patches:" in fixed(flux, repo, name, "deploy/web", "spec.replicas", 5, "--alone")
    repo.commit({})
    assert fixed(flux, repo, released, "cm/settings", "data.mode", "safe")[1] == "+    mode: safe"
    revision = flux.push(repo, {})
    flux.wait("cm/settings", "data.mode", "safe", released)
    flux.wait("deploy/web", "spec.replicas", 5, name)
    for each in name, sibling:
        flux.wait(f"ks/{each}", "status.lastAppliedRevision", revision)
    flux.ready(f"ks/{name}")
    assert flux.value("deploy/web", "spec.template.spec.containers.0.image", name) == image
    assert flux.value("deploy/web", "spec.replicas", name) == 5
    assert flux.value("deploy/web", "metadata.generation", sibling) == 1
