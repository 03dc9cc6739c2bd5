"""A HelmRelease's own HelmChart, and Helm's command run beside it. Story stands in for both."""

import pytest

import forensics
from forensics.kube.values import ABSENT
from tests.support.answers import predict
from tests.support.flux import SOURCE, Applied, condition
from tests.support.objects import manifest
from tests.support.stories import settings

GROUP = "helm.toolkit.fluxcd.io"
LABELS = {f"{GROUP}/name": "shop", f"{GROUP}/namespace": "shop"}
RELEASE = {"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "shop"}
VERSION, MODE = "spec.version", "data.mode"


def charted(story, **spec):
    flux = Applied(story, settings(mode="normal"), "HelmRelease", **spec)
    declared = SOURCE | {"chart": "./shop", "version": "*", "interval": "5m0s"}
    chart = manifest("source.toolkit.fluxcd.io/v1", "HelmChart", "shop-shop", spec=declared)
    chart["metadata"]["labels"] = LABELS
    return flux, story.create(chart, *flux.writer)


@pytest.mark.parametrize(
    ("spec", "field", "value", "then"),
    [
        ({}, VERSION, "2.0.0", "reverted"),
        ({"driftDetection": {}}, VERSION, "2.0.0", "reverted"),
        ({}, "spec.sourceRef.name", "fork", "reverted"),
        ({}, "spec.interval", "1h", "reverted"),
        ({"suspend": True}, VERSION, "2.0.0", "on-next-sync"),
        ({}, VERSION, "*", "holds"),
        ({}, "spec.suspend", True, "holds"),
        ({}, "spec.valuesFiles", ["prod.yaml"], "holds"),
    ],
)
def test_every_run_applies_the_helm_chart(story, spec, field, value, then):
    _, chart = charted(story, **spec)
    assert predict(story, chart, field, value).verdict == then


def test_a_failed_release_still_applies_it_and_a_stalled_one_waits(story):
    flux, chart = charted(story)
    flux.report(conditions=[condition("Ready", False, "UpgradeFailed")])
    assert predict(story, chart, VERSION, "2.0.0").verdict == "reverted"
    flux.report(conditions=[condition("Stalled", True, "RetriesExceeded")])
    assert predict(story, chart, VERSION, "2.0.0").verdict == "on-next-sync"


def test_the_lasting_fix_of_a_helm_chart_is_in_its_release(story):
    flux, chart = charted(story)
    story.set(chart, {VERSION: "2.0.0"})
    with flux.run():
        story.set(chart, {VERSION: "*"}, *flux.writer)
    (revert,) = story.explain().reverts
    pause, lasting = revert.fixes
    assert revert.declaration.description == "spec.chart of HelmRelease/shop"
    assert "suspend helmrelease shop" in pause.commands[0]
    assert "lost once it is resumed" in pause.summary
    (command,) = lasting.commands
    assert command.endswith("""'{"spec":{"chart":{"spec":{"version":"2.0.0"}}}}'""")


def upgraded_by_hand(story, changes=()):
    flux = Applied(story, settings(mode="normal"), "HelmRelease", driftDetection={})
    flux.write({"metadata.annotations": RELEASE})
    flux.report(history=[{"name": "shop", "namespace": "shop", "status": "deployed"}])
    story.set(flux.target, {MODE: "debug", **dict(changes)}, "helm")
    return flux


def test_helm_is_no_second_loop_under_a_helm_release(story):
    found = predict(story, upgraded_by_hand(story).target, MODE, "edited")
    assert (found.verdict, found.by.kind) == ("on-next-sync", "HelmRelease")
    (fix,) = found.fixes
    assert fix.summary.startswith("Change the values of HelmRelease/shop")


def test_helm_is_still_named_as_the_writer(story):
    flux = upgraded_by_hand(story)
    story.wait(30).set(flux.target, {MODE: "edited"})
    story.wait(30).set(flux.target, {MODE: "debug"}, "helm")
    assert story.explain().reverts[-1].mechanism == "helm"


def test_nor_is_helm_the_fix_once_it_has_taken_the_labels_off(story):
    flux = upgraded_by_hand(story, {"metadata.labels": ABSENT})
    (fix,) = predict(story, flux.target, MODE, "edited").fixes
    assert fix.summary.startswith("Change the values of HelmRelease/shop")


def test_helm_governs_a_release_that_flux_has_left_behind(story):
    flux = upgraded_by_hand(story)
    story.delete(flux.parent)
    found = forensics.predict(flux.target, MODE, to="edited", where=story.where())
    assert found.verdict == "on-next-sync"
    assert "helm get values" in found.fixes[0].summary
