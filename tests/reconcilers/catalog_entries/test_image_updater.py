"""Argo CD Image Updater, by annotations and by an ImageUpdater."""

import pytest

from tests.reconcilers.catalog_entries.asking import ONLY_READ, fix, health, listed, status
from tests.support.answers import predict
from tests.support.objects import manifest
from tests.support.stories import application_spec

DOMAIN = "argocd-image-updater.argoproj.io"
IMAGES, PARAMETERS = "spec.source.kustomize.images", "spec.source.helm.parameters"
WEB, CACHE = "example.com:5000/web", "example.com:5000/web-cache"
ROLLED_BACK = [f"{WEB}:1.1", f"{CACHE}:7"]


def parameters(tag="1.2", mode="safe"):
    return [{"name": "image.tag", "value": tag}, {"name": "mode", "value": mode}]


def updated(story, settings, manager="argocd-image-updater"):
    annotations = {f"{DOMAIN}/{key}": value for key, value in settings.items()}
    metadata, spec = {"annotations": annotations}, application_spec()
    app = manifest("argoproj.io/v1alpha1", "Application", "shop", "argocd", metadata, spec=spec)
    name = story.create(app)
    story.set(name, {IMAGES: [f"{WEB}:1.2", f"{CACHE}:7"], PARAMETERS: parameters()}, manager)
    return name


def annotated(story, settings):
    return updated(story, {"image-list": f"web={WEB}:1.x, other"} | settings)


def updater(**reference):
    spec = {"applicationRefs": [{"namePattern": "shop", **reference}]}
    return manifest(f"{DOMAIN}/v1alpha1", "ImageUpdater", "tags", "argocd", spec=spec)


@pytest.mark.parametrize(
    ("settings", "field", "value", "verdict"),
    [
        ({}, IMAGES, ROLLED_BACK, "reverted"),
        ({}, IMAGES, [f"{WEB}:1.2", f"{CACHE}:6"], "unknown"),
        ({}, PARAMETERS, parameters(tag="1.1"), "reverted"),
        ({}, PARAMETERS, parameters(mode="fast"), "holds"),
        ({"web.helm.image-tag": "web.tag"}, PARAMETERS, parameters(tag="1.1"), "unknown"),
        ({"web.helm.image-tag": "mode"}, PARAMETERS, parameters(mode="fast"), "reverted"),
        ({"ignore-tags": "*"}, IMAGES, ROLLED_BACK, "holds"),
        ({"ignore-tags": "*", "web.ignore-tags": "rc"}, IMAGES, ROLLED_BACK, "reverted"),
    ],
)
def test_what_it_restores(story, settings, field, value, verdict):
    answer = predict(story, annotated(story, settings), field, value)
    assert answer.verdict == verdict
    assert ONLY_READ in answer.reason


def test_it_leaves_the_rest_of_the_application_alone(story):
    assert predict(story, annotated(story, {}), "spec.source.path", "x").verdict == "holds"


@pytest.mark.parametrize(("field", "verdict"), [("path", "holds"), ("kustomize.images", "unknown")])
def test_and_the_rest_of_each_source(story, field, verdict):
    target = annotated(story, {})
    story.set(target, {"spec.sources": [story.objects[target]["spec"]["source"]]})
    assert predict(story, target, f"spec.sources[0].{field}", "x").verdict == verdict


def test_writing_back_to_git_is_no_tie(story):
    target = updated(story, {"image-list": WEB, "write-back-method": "git"}, "kubectl-edit")
    assert predict(story, target, IMAGES, ROLLED_BACK).verdict == "holds"


def test_its_pause_is_offered_and_then_listed(story):
    target = annotated(story, {})
    answer = predict(story, target, IMAGES, ROLLED_BACK)
    assert "ignore-tags" in fix(answer, "pause")
    assert "version constraint" in fix(answer, "lasting")
    story.set(target, {f'metadata.annotations["{DOMAIN}/ignore-tags"]': "*"})
    assert listed(story, target) == ["Application"]


def test_no_pause_is_offered_that_an_image_would_override(story):
    target = annotated(story, {"web.ignore-tags": "rc"})
    assert fix(predict(story, target, IMAGES, ROLLED_BACK), "pause") == ""


@pytest.mark.parametrize(
    ("reference", "loops"),
    [({}, ["tags"]), ({"writeBackConfig": {"method": "git"}}, []), ({"namePattern": "s*"}, [])],
)
def test_an_image_updater_is_tied_by_a_whole_name(story, reference, loops):
    story.create(updater(**reference))
    answer = predict(story, updated(story, {}, "manager"), IMAGES, ROLLED_BACK)
    assert answer.verdict == "unknown"
    assert [loop.reconciler.name for loop in answer.loops if loop.reconciler] == loops


@pytest.mark.parametrize(("error", "expected"), [("False", "Healthy"), ("True", "Degraded")])
def test_health(error, expected):
    assert health(updater(), status(Ready="True", Error=error))[0] == expected
