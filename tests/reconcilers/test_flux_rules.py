"""What Flux is predicted to do, and the advice against it. Story stands in for its controllers."""

import pytest

import forensics
from forensics.api.targets import resolve
from forensics.kube.values import ABSENT
from tests.support.answers import predict
from tests.support.examples import autoscale, flux_writer, scale
from tests.support.flux import READY, SPECS, Applied, B, condition, inventory
from tests.support.objects import edited, manifest
from tests.support.stories import settings, web

PREFIX = "kustomize.toolkit.fluxcd.io"
REPLICAS, MODE = "spec.replicas", "data.mode"
sections = pytest.mark.parametrize("section", ["labels", "annotations"])


def verdict(flux, field=MODE, value="edited", manager=""):
    return predict(flux.story, flux.target, field, value, manager).verdict


def pauses(flux):
    return forensics.why(flux.target, where=flux.story.where()).pauses


def uncounted():
    return edited(web(), {REPLICAS: ABSENT})


def scaled(story, name, count):
    story.set(name, {REPLICAS: count}, "kubectl", subresource="scale")


@sections
@pytest.mark.parametrize(
    ("kind", "key", "value", "then"),
    [
        ("Kustomization", f"{PREFIX}/reconcile", "disabled", "holds"),
        ("Kustomization", f"{PREFIX}/ssa", "Ignore", "holds"),
        ("HelmRelease", "helm.toolkit.fluxcd.io/driftDetection", "Disabled", "on-next-sync"),
    ],
)
def test_a_hand_added_opt_out_changes_the_verdict_and_is_listed(
    story, section, kind, key, value, then
):
    flux = Applied(story, settings(mode="normal"), kind)
    story.set(flux.target, {("metadata", section, key): value})
    (pause,) = pauses(flux)
    assert verdict(flux) == then
    assert f'{{"{section}":{{"{key}":null}}}}' in pause.undo[0]


@pytest.mark.parametrize(("by_hand", "then"), [(True, "reverted"), (False, "holds")])
def test_if_not_present_counts_only_from_the_source(story, by_hand, then):
    flux = Applied(story, settings(mode="normal"))
    writer = () if by_hand else flux.writer
    story.set(flux.target, {("metadata", "annotations", f"{PREFIX}/ssa"): "IfNotPresent"}, *writer)
    assert verdict(flux) == then
    assert [pause.undo for pause in pauses(flux)] == [[]] * (not by_hand)


@pytest.mark.parametrize(
    ("reason", "message", "then"),
    [
        ("BuildFailed", "", "on-next-sync"),
        ("ArtifactFailed", "", "on-next-sync"),
        ("DependencyNotReady", "", "on-next-sync"),
        ("ReconciliationFailed", "Job/shop/x dry-run failed (Invalid)", "on-next-sync"),
        ("ReconciliationFailed", "Job/shop/x apply failed", "unknown"),
        ("HealthCheckFailed", "", "reverted"),
        ("PruneFailed", "", "reverted"),
    ],
)
def test_a_failing_kustomization_reverts_only_if_it_gets_to_apply(story, reason, message, then):
    flux = Applied(story, settings(mode="normal"))
    flux.apply(revision=B, outcome=condition("Ready", False, reason, message))
    assert verdict(flux) == then
    with flux.run():
        assert verdict(flux) == then


@pytest.mark.parametrize(
    "failure",
    [condition("Stalled", True, "RetriesExceeded"), condition("Ready", False, "SourceNotReady")],
)
def test_a_failed_release_corrects_no_drift(story, failure):
    flux = Applied(story, settings(mode="normal"), "HelmRelease")
    flux.report(conditions=[failure])
    found = predict(story, flux.target, MODE, "edited")
    assert (found.verdict, failure["reason"] in found.reason) == ("on-next-sync", True)


def test_an_object_that_left_the_inventory_is_left_alone(story):
    flux = Applied(story, settings(mode="normal"))
    flux.report(inventory=inventory())
    assert verdict(flux) == "holds"
    with flux.run(revision=B):
        assert verdict(flux) == "unknown"


def test_so_is_one_that_a_release_kept_when_its_chart_dropped_it(story):
    flux = Applied(story, settings(mode="normal"), "HelmRelease")
    flux.report(inventory=inventory())
    assert verdict(flux) == "holds"


@pytest.mark.parametrize(
    ("policy", "then"), [("Create", "holds"), ("CreateReplace", "on-next-sync")]
)
def test_what_a_chart_has_in_crds_is_only_replaced_if_upgrades_are_told_to(story, policy, then):
    definition = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets")
    flux = Applied(story, definition, "HelmRelease", upgrade={"crds": policy})
    story.set(flux.target, {"metadata.labels.tier": "core"}, *flux.writer)
    assert verdict(flux, "metadata.labels.tier") == then


def test_drift_is_not_looked_for_in_a_hook(story):
    hook = settings(mode="normal")
    hook["metadata"]["annotations"] = {"helm.sh/hook": "pre-upgrade"}
    assert verdict(Applied(story, hook, "HelmRelease")) == "on-next-sync"


@pytest.mark.parametrize(("version", "then"), [("v1", "holds"), ("v2", "reverted")])
def test_an_ignore_rule_may_name_a_version(story, version, then):
    rule = {"paths": ["/data"], "target": {"version": version}}
    flux = Applied(story, settings(mode="normal"), ignore=[rule])
    assert (verdict(flux), verdict(flux, "data.extra")) == (then, "reverted")


def test_an_omitted_count_stays_if_it_is_scaled(story):
    flux = Applied(story, uncounted())
    found = predict(story, flux.target, REPLICAS, 5)
    assert (found.verdict, "kubectl scale" in found.warnings[0]) == ("holds", True)
    patched = predict(story, flux.target, REPLICAS, 5, "kubectl-patch")
    assert patched.verdict == "reverted"
    assert patched.fixes[0].commands == ["kubectl -n shop scale deployment.apps/web --replicas=5"]


def test_a_count_that_was_scaled_is_still_declared_until_a_run_leaves_it(story):
    flux = Applied(story, web())
    flux.apply()
    scaled(story, flux.target, 5)
    assert verdict(flux, REPLICAS, 6) == "reverted"
    flux.apply(revision=B)
    assert verdict(flux, REPLICAS, 6) == "holds"


def test_a_declared_field_that_was_removed_is_not_said_to_stay_away(story):
    flux = Applied(story, settings(mode="normal", limit="1"))
    story.set(flux.target, {MODE: ABSENT})
    (held,) = story.explain().held
    assert held.outlook.startswith("it will still be reverted")


def test_neither_a_fix_nor_its_undo_hands_an_omitted_count_to_flux(story):
    flux = Applied(story, uncounted())
    autoscale(story)
    scale(story, flux.target, 5)
    flux.apply()
    pause = predict(story, flux.target, REPLICAS, 2).fixes[0]
    assert pause.checked
    assert pause.commands[-1].endswith("scale deployment.apps/web --replicas=2")
    assert [command.split()[3] for command in pause.undo] == ["patch", "scale"]
    assert pause.undo[-1].endswith("--replicas=5")


def test_an_undo_restores_an_undeclared_value_under_a_manager_that_flux_leaves_alone(story):
    flux = Applied(story, settings(mode="normal"))
    story.set(flux.target, {"data.extra": "theirs"}, "k9s")
    flux.apply()
    pause = predict(story, flux.target, "data.extra", "mine").fixes[0]
    assert pause.checked
    for (command,) in (pause.commands, pause.undo):
        assert "--field-manager=flux-client-side-apply" in command


def test_an_undo_says_so_if_the_first_state_would_not_last(story):
    flux = Applied(story, settings(mode="normal"))
    story.set(flux.target, {MODE: "debug"})
    pause = predict(story, flux.target, MODE, "edited").fixes[0]
    assert pause.side_effects[-1].startswith(f"The undo restores {MODE} of {flux.target}, which")


def child(kind, **spec):
    api_version = {"Kustomization": f"{PREFIX}/v1", "HelmRelease": "helm.toolkit.fluxcd.io/v2"}
    return manifest(api_version[kind], kind, "apps", spec={"interval": "5m", **spec})


@pytest.mark.parametrize("kind", SPECS)
def test_the_flux_cli_suspends_what_a_kustomization_applies(story, kind):
    flux = Applied(story, child(kind))
    assert verdict(flux, "spec.suspend", True, "flux") == "holds"
    found = predict(story, flux.target, "spec.suspend", True)
    pause, resume = found.fixes[0], [f"flux -n shop resume {kind.lower()} apps"]
    assert (found.verdict, pause.checked) == ("reverted", True)
    assert (pause.commands, pause.undo) == ([f"flux -n shop suspend {kind.lower()} apps"], resume)
    story.set(flux.target, {"spec.suspend": True}, "flux")
    assert [pause.undo for pause in pauses(flux)] == [resume]


def test_but_not_where_the_source_declares_that_it_runs(story):
    flux = Applied(story, child("Kustomization", suspend=False))
    (command,) = predict(story, flux.target, "spec.suspend", True).fixes[0].commands
    assert f"{PREFIX}/reconcile" in command


def rival(flux, obj):
    status = {"inventory": inventory(obj), "conditions": [READY]}
    spec = SPECS["Kustomization"] | {"prune": True}
    return flux.story.create(
        manifest(f"{PREFIX}/v1", "Kustomization", "other", spec=spec, status=status)
    )


def test_suspending_one_of_two_that_apply_an_object_is_not_enough(story):
    flux = Applied(story, settings(mode="normal"), suspend=True)
    other = rival(flux, settings())
    found = predict(story, flux.target, MODE, "edited")
    assert (found.verdict, other in found.reason) == ("unknown", True)


def test_of_two_kustomizations_one_must_give_up_the_whole_object(story):
    flux = Applied(story, settings(mode="shop"), prune=True)
    rival(flux, settings())
    for name in ["other", "shop"] * 3:
        changes = {MODE: name, ("metadata", "labels", f"{PREFIX}/name"): name}
        story.wait(60).set(flux.target, changes, *flux_writer("Kustomization"))
    (fix,) = story.explain().fights[0].fixes
    assert fix.summary.endswith(f"remove {flux.target}")
    assert "flux -n shop reconcile kustomization other" in fix.side_effects[1]


def test_an_external_artifact_is_watched_and_read_as_a_source(story):
    artifact = manifest(
        "source.toolkit.fluxcd.io/v1",
        "ExternalArtifact",
        "built",
        status={"artifact": {"revision": B}},
    )
    story.create(artifact)
    Applied(story, settings(), sourceRef={"kind": "ExternalArtifact", "name": "built"})
    with story.view() as view:
        assert "ExternalArtifact" in {watch.kind.kind for watch in view.registry.watches()}
        assert view.reading(resolve(view, "ks/shop")).sync == "OutOfSync"


POD = "spec.template.spec"


@pytest.mark.parametrize(
    ("field", "pointer", "then"),
    [
        ("metadata.annotations.team", "/metadata/annotations/team", "on-next-sync"),
        ("metadata.annotations.team", "/metadata/annotations", "holds"),
        (f"{POD}.nodeSelector.disk", "/spec/template/spec/nodeSelector/disk", "reverted"),
        (f"{POD}.nodeSelector.disk", "/spec/template/spec/nodeSelector", "holds"),
        ("spec.minReadySeconds", "/spec/minReadySeconds", "holds"),
        (
            f"{POD}.containers[name=app].env[name=MODE]",
            "/spec/template/spec/containers/0/env/0",
            "unknown",
        ),
    ],
)
def test_an_ignored_field_that_is_removed_is_applied_as_null(story, field, pointer, then):
    more = {f"{POD}.nodeSelector.disk": "ssd", "spec.minReadySeconds": 5}
    flux = Applied(
        story, edited(web(annotations={"team": "shop"}), more), ignore=[{"paths": [pointer]}]
    )
    assert verdict(flux, field, ABSENT) == then


@pytest.mark.parametrize(("server_side", "then"), [(False, "holds"), (True, "reverted")])
def test_a_count_that_kubectl_applies_is_taken_over_unlike_one_it_scales(story, server_side, then):
    flux = Applied(story, uncounted())
    how = {"field_manager": "kubectl", "server_side": server_side, "where": story.where()}
    assert forensics.predict(flux.target, REPLICAS, to=4, **how).verdict == then


def test_an_opt_out_that_an_owner_handed_down_is_no_pause(story):
    flux = Applied(story, web())
    copied = {("metadata", "annotations", f"{PREFIX}/reconcile"): "disabled"}
    owner = {"metadata.ownerReferences": story.owned_by(flux.target)}
    made = story.create(edited(settings(mode="normal"), copied | owner), "keda")
    assert forensics.why(made, where=story.where()).pauses == []
