"""The Applications that an ApplicationSet generates from a repository."""

import pytest

from tests.support.generators import FILES, application_set, examples, generated
from tests.support.origins import URL, programs, repo

__all__ = ["programs", "repo"]
ONE = {"list": {"elements": [{"env": "prod"}]}}
OTHER = {"path": "other.yaml"}


def git(**spec):
    return {"git": {"repoURL": URL, "revision": "main", **spec}}


@pytest.mark.parametrize("name", examples(URL))
def test_each_child_is_filled_from_its_parameters(repo, name):
    repo.commit(FILES)
    parent, expected = examples(URL)[name]
    shares = generated(repo, parent)
    assert [share.unknown for share in shares] == [None] * len(shares)
    found = (app["metadata"] for share in shares for app in share.applications)
    notes = {own["name"].removeprefix(f"{name}-"): own["annotations"]["note"] for own in found}
    assert notes == expected


def test_a_generators_template_and_then_the_patch_are_laid_over_the_template(repo):
    repo.commit(FILES)
    [share] = generated(repo, examples(URL)["rich"][0])
    test, prod = (app["spec"] for app in share.applications)
    assert prod["syncPolicy"] == {"syncOptions": ["Zone=A-prod", "Zone=B-prod"]}
    assert test.keys() == {"project", "source", "destination"}
    assert test["project"] == "default"
    assert test["source"] == {"repoURL": URL, "targetRevision": "main", "path": "apps/old"}


@pytest.mark.parametrize(
    ("generator", "reason"),
    [
        ({"pullRequest": {}}, "pullRequest generator is not evaluated"),
        ({"matrix": {"generators": [ONE, {"clusters": {}}]}}, "clusters generator"),
        ({"matrix": {"generators": [ONE]}}, "exactly two"),
        ({"matrix": {"generators": [ONE, git(revision="{{.env}}", files=[])]}}, "a template"),
        (
            {"matrix": {"generators": [ONE, git(files=[OTHER], values={"v": "{{ .env }}"})]}},
            "fill in differently",
        ),
        (git(files=[{"path": "broken.yaml"}]), "broken.yaml is not valid YAML"),
        (git(files=[{"path": "../*.yaml"}]), "leads out of the repository"),
        ({"list": {"elements": [{"env": "a"}, {"env": "a"}]}}, "one name to two"),
        ({"list": {"elements": [{"other": "a"}]}}, "a parameter that is missing"),
    ],
)
def test_a_generator_that_cannot_be_told_leaves_the_others_standing(repo, generator, reason):
    repo.commit({"broken.yaml": "a: [\n", "other.yaml": "env: other\n"})
    known, other = generated(repo, application_set(URL, "shop", [ONE, generator], "{{ .env }}"))
    assert [app["metadata"]["name"] for app in known.applications] == ["shop-prod"]
    assert not other.applications
    assert reason in other.unknown


@pytest.mark.parametrize(
    ("note", "reason"),
    [
        ("{{ .env | slugify }}", "`slugify`"),
        ("{{ now }}", "`now`"),
        ('{{ lookup "v1" "Secret" "" "" }}', "`lookup`"),
        ("{{ if .missing }}x{{ end }}", "does not render"),
        ('{{ .missing | default "x" }}', "does not render"),
        ("{{ if .env }}", "does not render"),
    ],
)
def test_a_template_that_helm_would_render_otherwise_is_not_told(repo, note, reason):
    repo.commit({})
    parent = application_set(URL, "shop", [ONE], "a", note, goTemplateOptions=["missingkey=error"])
    assert reason in generated(repo, parent)[0].unknown


def test_only_richer_templates_need_helm(repo, monkeypatch):
    repo.commit({})
    monkeypatch.setattr("shutil.which", lambda name: None)
    plain, rich = (
        generated(repo, application_set(URL, "shop", [ONE], suffix))[0]
        for suffix in ("{{ .env }}", "{{ .env | upper }}")
    )
    assert len(plain.applications) == 1
    assert "helm is not on PATH" in rich.unknown
