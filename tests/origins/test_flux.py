"""Which line decides a value that Flux applied."""

from tests.support.flux import Applied
from tests.support.objects import manifest
from tests.support.origins import IMAGE, MODE, REPLICAS, WEB, at, chart, live, logged, origin


def applied(story, repo, obj=None, kind="Kustomization", **spec):
    own = Applied(story, obj or live(), kind, **spec)
    own.apply(revision=revision(repo, kind), action="upgrade")
    return own


def revision(repo, kind="Kustomization"):
    return f"1.0.0+{repo.head()[:12]}" if kind == "HelmRelease" else f"main@sha1:{repo.head()}"


def test_a_folder_without_a_kustomization_is_scanned(story, repo):
    repo.commit({"shop/deep/web.yaml": WEB, "shop/.sops.yaml": "creation_rules: []\n"})
    own = applied(story, repo, targetNamespace="shop")
    scaled = repo.commit({"shop/deep/web.yaml": WEB.replace(": 2", ": 3")})
    repo.commit({"README.md": "Shop\n"})
    own.apply({REPLICAS: 3}, revision=revision(repo))
    for found in origin(story, repo, REPLICAS), logged(story, repo, REPLICAS)[-1].origin:
        assert (at(found), found.commit) == ("shop/deep/web.yaml:6", scaled)


def test_substitutions_and_images_are_settings(story, repo):
    text = WEB.replace("normal", "${MODE}").replace(": 2", ": ${COUNT:=2}")
    repo.commit({"shop/web.yaml": text})
    story.create(manifest("v1", "ConfigMap", "vars", data={"MODE": "normal"}))
    post_build = {"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}
    images = [{"name": "web", "newTag": "7"}]
    applied(story, repo, live({IMAGE: "web:7"}), postBuild=post_build, images=images)
    assert at(origin(story, repo, REPLICAS)) == "shop/web.yaml:6"
    for field, expected in (MODE, "data.MODE"), (IMAGE, "spec.images[0].newTag"):
        assert [setting.field for setting in origin(story, repo, field).via] == [expected]


def test_a_variable_that_a_secret_may_set_is_not_taken_for_its_default(story, repo):
    repo.commit({"shop/web.yaml": WEB.replace(": 2", ": ${COUNT:=2}")})
    applied(story, repo, postBuild={"substituteFrom": [{"kind": "Secret", "name": "vars"}]})
    found = origin(story, repo, REPLICAS)
    assert (found.commit, found.confidence) == (None, "unknown")
    assert "Secret/vars" in found.notes[0]


def test_a_releases_values_files_replace_the_charts_own(story, repo):
    repo.commit(chart("shop") | {"prod.yaml": "replicas: 2\nimage: {repository: web, tag: 1}\n"})
    source = {"kind": "GitRepository", "name": "fleet"}
    spec = {"sourceRef": source, "chart": "./shop", "valuesFiles": ["./prod.yaml"]}
    applied(story, repo, kind="HelmRelease", chart={"spec": spec}, values={"mode": "normal"})
    found = origin(story, repo, REPLICAS)
    assert (at(found), found.confidence, found.overrides) == ("prod.yaml:1", "proven", [])
    assert origin(story, repo, MODE).via[0].field == "spec.values.mode"
