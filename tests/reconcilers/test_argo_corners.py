"""What an Application does in Argo CD's corners: hooks, windows, sources and system rules."""

import pytest

from forensics.api.predict import predict as predict_from
from forensics.api.review import review
from forensics.api.status import status
from forensics.errors import UsageError
from forensics.kube.values import ABSENT
from forensics.reconcilers.argocd import globs
from tests.support.answers import predict, summary, where
from tests.support.objects import edited, stamp
from tests.support.stories import (
    ENABLED,
    SELF_HEAL,
    Deployed,
    application_spec,
    manifest,
    settings,
    web,
)

REPLICAS, LABEL = "spec.replicas", "metadata.labels.hotfix"
HOOK, HELM_HOOK = "argocd.argoproj.io/hook", "helm.sh/hook"
APPLY = "kubectl-client-side-apply"
COMPARE = 'metadata.annotations["argocd.argoproj.io/compare-options"]'
POINTER = "jsonPointers: [/spec/replicas]"
CLOSED = {"kind": "deny", "schedule": "0 0 29 2 *", "duration": "1m", "applications": ["*"]}
OPEN = CLOSED | {"schedule": "* * * * *"}


def configure(story, data, name="argocd-cm"):
    story.create(manifest("v1", "ConfigMap", name, "argocd", data=data))


def project(story, *windows, name="default", **labels):
    body = {"metadata": {"labels": labels}, "spec": {"syncWindows": list(windows)}}
    story.create(manifest("argoproj.io/v1alpha1", "AppProject", name, "argocd", **body))


def controller(story, image, name="prod-argocd-application-controller"):
    spec = {"template": {"spec": {"containers": [{"name": "main", "image": image}]}}}
    story.create(manifest("apps/v1", "StatefulSet", name, "argocd", spec=spec))


def scaled(story, app):
    return predict(story, app.target, REPLICAS, 5)


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("{Deployment,StatefulSet}", "StatefulSet", True),
        ("{Deployment,StatefulSet}", "DaemonSet", False),
        ("{,apps}", "", True),
        ("shop-{prod}", "shop-prod", True),
        ("shop-{1..3}", "shop-2", False),
        ("{a,b{c,d}}-*", "bd-x", True),
        (r"a\*", "ab", False),
        (r"a\*", "a*", True),
        ("https://*", "https://a.example/b", True),
        ("{a,b}" * 40, "a", False),
    ],
)
def test_globs(pattern, text, expected):
    assert globs.matches(pattern, text) is expected


@pytest.mark.parametrize(
    ("annotations", "field", "verdict"),
    [
        ({HELM_HOOK: "pre-install,pre-upgrade"}, LABEL, "on-next-sync"),
        ({HELM_HOOK: "test"}, REPLICAS, "holds"),
        ({HELM_HOOK: "crd-install"}, REPLICAS, "reverted"),
        ({HOOK: "Skip"}, REPLICAS, "holds"),
        ({HOOK: "Skip", HELM_HOOK: "pre-upgrade"}, REPLICAS, "holds"),
        ({HOOK: "Skip,PreSync"}, REPLICAS, "on-next-sync"),
        ({HOOK: "PostDelete"}, REPLICAS, "holds"),
        ({HOOK: "Sync", f"{HOOK}-delete-policy": "HookFailed"}, LABEL, "holds"),
        ({HOOK: "Sync", f"{HOOK}-delete-policy": "HookFailed"}, REPLICAS, "on-next-sync"),
    ],
)
def test_hooks(story, annotations, field, verdict):
    answer = predict(story, Deployed(story, web(annotations=annotations)).target, field, 5)
    assert answer.verdict == verdict
    assert not any("pruning" in warning for warning in answer.warnings)


def test_skip_counts_only_from_the_source(story):
    app = Deployed(story, web())
    story.set(app.target, {f'metadata.annotations["{HOOK}"]': "Skip"})
    assert scaled(story, app).verdict == "reverted"
    story.set(app.target, {f'metadata.annotations["{HOOK}"]': ABSENT})
    story.set(app.app, {"status.resources[0].status": ABSENT})
    assert scaled(story, app).verdict == "holds"


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"schedule": "CRON_TZ=Asia/Tokyo 0 0 29 2 *"}, "reverted"),
        ({"schedule": "0 0 29 feb ?"}, "reverted"),
        ({"duration": "1h0.5m"}, "reverted"),
        ({"duration": "1d"}, "on-next-sync"),
        ({"duration": "9" * 30 + "h"}, "on-next-sync"),
        ({"kind": "allow", "schedule": "* * * * *", "duration": "1d"}, "on-next-sync"),
        ({"schedule": "CRON_TZ=Nowhere 0 0 29 2 *"}, "on-next-sync"),
        ({"schedule": "@yearly"}, "on-next-sync"),
        ({"schedule": "0 0 0 29 2 *"}, "on-next-sync"),
        ({"schedule": "0 0 29 2 7"}, "on-next-sync"),
        ({"schedule": "0 5-2 29 2 *"}, "on-next-sync"),
        ({"schedule": "0 0 30 2 *"}, "on-next-sync"),
        ({"duration": "1d", "applications": ["other"]}, "reverted"),
        (OPEN | {"applications": ["{shop,blog}"]}, "on-next-sync"),
    ],
)
def test_windows_are_read_as_argo_cd_reads_them(story, change, verdict):
    project(story, CLOSED | change)
    assert scaled(story, Deployed(story, web())).verdict == verdict


@pytest.mark.parametrize(
    "window",
    [
        {"schedule": "CRON_TZ=Etc/GMT-9 0 {} * * *"},
        {"schedule": "0 {} * * *", "timeZone": "Etc/GMT-9"},
    ],
)
def test_a_window_opens_in_its_own_zone(story, window):
    hour = (int(stamp(0)[11:13]) + 9) % 24
    project(
        story, CLOSED | window | {"schedule": window["schedule"].format(hour), "duration": "1h"}
    )
    assert scaled(story, Deployed(story, web())).verdict == "on-next-sync"


@pytest.mark.parametrize(("window", "verdict"), [(OPEN, "on-next-sync"), (CLOSED, "unknown")])
def test_a_dump_without_a_time_does_not_ignore_windows(story, window, verdict):
    project(story, window)
    app = Deployed(story, web())
    dump = where(story.file(*story.objects.values()))
    assert predict_from(app.target, REPLICAS, to=5, where=dump).verdict == verdict


@pytest.mark.parametrize(
    ("selector", "name", "verdict"),
    [
        ("{matchLabels: {tier: prod}}", "freeze", "on-next-sync"),
        ("{matchExpressions: [{key: tier, operator: Exists}]}", "freeze", "on-next-sync"),
        (
            "{matchExpressions: [{key: tier, operator: NotIn, values: [prod]}]}",
            "freeze",
            "reverted",
        ),
        ("{matchExpressions: [{key: tier, operator: exists}]}", "freeze", "reverted"),
        ("{matchLabels: {tier: prod}}", "unseen", "unknown"),
    ],
)
def test_global_projects(story, selector, name, verdict):
    configure(story, {"globalProjects": f"[{{labelSelector: {selector}, projectName: {name}}}]"})
    project(story, tier="prod")
    project(story, OPEN, name="freeze")
    assert scaled(story, Deployed(story, web())).verdict == verdict


SPLIT = "resource.customizations.ignoreDifferences."
SINGLE = {"resource.customizations": f"apps/*: {{ignoreDifferences: '{POINTER}'}}"}


@pytest.mark.parametrize(
    ("data", "verdict"),
    [
        (SINGLE, "on-next-sync"),
        ({SPLIT + "all": POINTER}, "on-next-sync"),
        ({SPLIT + "Deployment": POINTER}, "reverted"),
        (SINGLE | {SPLIT + "apps_*": "jsonPointers: [/spec/paused]"}, "reverted"),
        ({"resource.customizations": "[not, a, map]"}, "reverted"),
    ],
)
def test_system_ignore_rules(story, data, verdict):
    configure(story, data)
    assert scaled(story, Deployed(story, web())).verdict == verdict


@pytest.mark.parametrize(
    ("scope", "rule", "verdict"),
    [
        ("_ConfigMap", "jsonPointers: [/data]", "on-next-sync"),
        ("ConfigMap", "jsonPointers: [/data]", "on-next-sync"),
        ("_ConfigMap", "managedFieldsManagers: [k9s]", "on-next-sync"),
        ("ConfigMap", "managedFieldsManagers: [k9s]", "reverted"),
    ],
)
def test_system_rules_for_the_core_group(story, scope, rule, verdict):
    configure(story, {SPLIT + scope: rule})
    app = Deployed(story, settings(mode="normal"))
    assert predict(story, app.target, "data.mode", "debug", "k9s").verdict == verdict


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({}, "on-next-sync"),
        ({"spec.source.directory": {"recurse": False}}, "on-next-sync"),
        ({"spec.source.targetRevision": "v2"}, "reverted"),
        ({"spec.source.helm": {"valuesObject": {"debug": False}}}, "reverted"),
    ],
)
def test_drift_starts_a_sync_of_a_changed_source(story, change, verdict):
    app = Deployed(story, web(), policy={"automated": {}})
    synced = {"status.operationState.syncResult.source": application_spec()["source"]}
    story.set(app.app, synced | change)
    assert scaled(story, app).verdict == verdict


def test_nothing_heals_while_the_comparison_fails(story):
    app, error = Deployed(story, web()), {"type": "ComparisonError", "message": "no such path"}
    story.set(app.app, {"status.sync.status": "Unknown", "status.conditions": [error]})
    story.set(app.app, {"status.resources[0].requiresPruning": True})
    answer = scaled(story, app)
    assert answer.verdict == "on-next-sync"
    assert "ComparisonError: no such path" in answer.reason


def test_nothing_heals_while_the_application_is_being_deleted(story):
    app = Deployed(story, web())
    story.set(app.app, {"metadata.deletionTimestamp": stamp(11), "status.health.status": "Missing"})
    assert scaled(story, app).verdict == "on-next-sync"


@pytest.mark.parametrize(
    ("options", "image", "manager", "verdict"),
    [
        ([], "argocd:v3.1.0", APPLY, "on-next-sync"),
        ([], "argocd:v3.1.0", "kubectl-patch", "holds"),
        ([], "argocd:v2.12.3", APPLY, "on-next-sync"),
        (["ClientSideApplyMigration=false"], "argocd:v3.1.0", APPLY, "on-next-sync"),
    ],
)
def test_a_server_side_sync_takes_over_what_kubectl_applied(
    story, options, image, manager, verdict
):
    controller(story, image)
    app = Deployed(
        story, web(), policy=SELF_HEAL | {"syncOptions": ["ServerSideApply=true", *options]}
    )
    assert predict(story, app.target, LABEL, "yes", manager).verdict == verdict


@pytest.mark.parametrize(
    ("image", "warning"),
    [
        ("quay.io/argoproj/argocd:v3.0.6", "older than 3.1"),
        ("quay.io/argoproj/argocd:v3.1.0", None),
        ("example.com/argocd-rhel8:v1.18.0", "version was not seen"),
    ],
)
def test_enabled_needs_3_1(story, image, warning):
    controller(story, image)
    app = Deployed(story, web(), policy={"automated": {"selfHeal": True}})
    warnings = predict(story, app.app, ENABLED, False).warnings
    assert [warning in text for text in warnings] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("data", "when"),
    [
        ({}, "in up to 4"),
        ({"controller.self.heal.backoff.cap.seconds": "5"}, "within seconds"),
        (
            {
                "controller.self.heal.backoff.timeout.seconds": "0",
                "controller.self.heal.timeout.seconds": "600",
            },
            "in up to 9 min",
        ),
    ],
)
def test_self_heal_is_timed_by_the_controller_s_flags(story, data, when):
    app = Deployed(story, web())
    app.sync(resources=[app.entry], autoHealAttemptsCount=4)
    configure(story, data, "argocd-cmd-params-cm")
    assert scaled(story, app).when.startswith(when)


def hydrated(story):
    app, url = Deployed(story, web()), "https://git.example.com/shop"
    hydrator = {
        "drySource": {"repoURL": url, "path": "base", "targetRevision": "main"},
        "syncSource": {"targetBranch": "env/prod", "path": "out"},
    }
    compared = {"source": {"repoURL": url, "path": "out", "targetRevision": "env/prod"}}
    story.set(app.app, {"spec.source": ABSENT, "spec.sourceHydrator": hydrator})
    story.set(app.app, {"status.sync.comparedTo": compared, "status.health.status": "Healthy"})
    return app


def test_a_hydrated_application_is_changed_in_its_dry_source(story):
    lasting = scaled(story, hydrated(story)).fixes[-1]
    assert "base" in lasting.summary
    assert any("env/prod" in effect for effect in lasting.side_effects)


@pytest.mark.parametrize(("phase", "stale"), [("Hydrated", False), ("Failed", True)])
def test_a_hydrated_application_is_stale_only_if_hydration_fails(story, phase, stale):
    story.set(hydrated(story).app, {"status.sourceHydrator.currentOperation.phase": phase})
    assert ('"stale"' in status(where=story.where()).model_dump_json()) is stale


def test_an_oci_tag_is_not_resolved_with_git(story):
    Deployed(story, web(), source={"repoURL": "oci://registry.example.com/shop", "path": "."})
    with pytest.raises(UsageError, match=r"`oras resolve registry.example.com/shop:stable`\.$"):
        review("shop", story.file(web()), revision="stable", where=story.where())


def test_the_core_cli_is_no_sync(story):
    app = Deployed(story, settings(mode="normal"))
    story.set(app.target, {"data.mode": "debug"}, "argocd")
    app.heal()
    for audit in (False, True):
        assert summary(story.explain(audit=audit)) == [
            ("reverts", "data.mode", "self-heal", ["shop"], "proven")
        ]


def test_a_controller_that_syncs_as_argocd_is_still_known(story, monkeypatch):
    monkeypatch.setattr("tests.support.stories.ARGO", "argocd")
    app = Deployed(story, settings(mode="normal"))
    story.set(app.target, {"data.mode": "debug"})
    app.heal()
    assert summary(story.explain()) == [("reverts", "data.mode", "self-heal", ["shop"], "proven")]


@pytest.mark.parametrize(
    ("field", "how", "then"),
    [
        ("spec.minReadySeconds", {"field_manager": "kubectl"}, "reverted"),
        ("spec.minReadySeconds", {"field_manager": "mine", "server_side": True}, "holds"),
        (REPLICAS, {"field_manager": "kubectl"}, "holds"),
        (REPLICAS, {"server_side": True}, "reverted"),
    ],
)
def test_a_server_side_kubectl_apply_reaches_last_applied_too(story, field, how, then):
    app = Deployed(story, edited(web(), {REPLICAS: ABSENT}))
    assert predict_from(app.target, field, to=4, where=story.where(), **how).verdict == then


@pytest.mark.parametrize(
    ("labels", "pointer", "then"),
    [
        (ABSENT, "/metadata/labels/team", "reverted"),
        (ABSENT, "/metadata/labels", "on-next-sync"),
        ({"tier": "web"}, "/metadata/labels/team", "on-next-sync"),
    ],
)
def test_an_ignored_key_that_kubectl_applies_in_a_new_map_is_drift(story, labels, pointer, then):
    app = Deployed(story, edited(web(), {"metadata.labels": labels}))
    rule = {"group": "apps", "kind": "Deployment", "jsonPointers": [pointer]}
    story.set(app.app, {"spec.ignoreDifferences": [rule]})
    assert predict(story, app.target, "metadata.labels.team", "a", APPLY).verdict == then


def test_a_server_side_diff_does_not_read_last_applied(story):
    app = diffed_on_the_server(story, "3.4.3", web())
    assert predict(story, app.target, LABEL, "1", APPLY).verdict == "on-next-sync"


@pytest.mark.parametrize(("manager", "then"), [(APPLY, "reverted"), ("", "on-next-sync")])
def test_under_replace_a_field_in_last_applied_is_drift(story, manager, then):
    app = Deployed(story, web(), policy=SELF_HEAL | {"syncOptions": ["Replace=true"]})
    assert predict(story, app.target, LABEL, "1", manager).verdict == then


@pytest.mark.parametrize(
    ("field", "manager", "more", "then"),
    [
        (REPLICAS, "kubectl-patch", ["Replace=true"], "holds"),
        (LABEL, "kubectl-patch", ["Replace=true"], "on-next-sync"),
        ("spec.revisionHistoryLimit", "kubectl-patch", ["Replace=true"], "unknown"),
        (LABEL, "kubectl-patch", [], "holds"),
        (LABEL, APPLY, [], "reverted"),
    ],
)
def test_a_rule_for_a_manager_covers_only_declared_fields(story, field, manager, more, then):
    policy = SELF_HEAL | {"syncOptions": ["RespectIgnoreDifferences=true", *more]}
    rule = {"group": "apps", "kind": "Deployment", "managedFieldsManagers": [manager]}
    source = edited(web(), {"spec.revisionHistoryLimit": 10})
    app = Deployed(story, source, policy=policy, ignoreDifferences=[rule])
    assert predict(story, app.target, field, 4, manager).verdict == then


@pytest.mark.parametrize(("manager", "then"), [(APPLY, "on-next-sync"), ("kubectl-edit", "holds")])
def test_nor_the_fields_that_a_server_side_sync_takes_from_it(story, manager, then):
    policy = SELF_HEAL | {"syncOptions": ["RespectIgnoreDifferences=true", "ServerSideApply=true"]}
    rule = {"group": "apps", "kind": "Deployment", "managedFieldsManagers": [manager]}
    app = Deployed(story, web(), policy=policy, ignoreDifferences=[rule])
    assert predict(story, app.target, REPLICAS, 4, manager).verdict == then


def test_under_replace_an_applications_spec_has_no_defaults(story):
    child = manifest("argoproj.io/v1alpha1", "Application", "web", "shop", spec=application_spec())
    app = Deployed(story, child, policy=SELF_HEAL | {"syncOptions": ["Replace=true"]})
    assert predict(story, app.target, ENABLED, False).verdict == "reverted"
    assert predict(story, app.target, "spec.project", "other").verdict == "unknown"


def diffed_on_the_server(story, version, source, **spec):
    controller(story, f"registry.example.com/argocd:v{version}")
    app = Deployed(story, source, **spec)
    story.set(app.app, {COMPARE: "ServerSideDiff=true"})
    return app


@pytest.mark.parametrize(
    ("version", "policy", "then"),
    [
        ("2.12.3", SELF_HEAL, "unknown"),
        ("2.12.3", SELF_HEAL | {"syncOptions": ["RespectIgnoreDifferences=true"]}, "unknown"),
        ("2.12.3", {"automated": {}}, "on-next-sync"),
        ("3.4.3", SELF_HEAL, "on-next-sync"),
        ("3.4.3", SELF_HEAL | {"syncOptions": ["RespectIgnoreDifferences=true"]}, "holds"),
    ],
)
def test_an_old_server_side_diff_may_heal_an_ignored_field(story, version, policy, then):
    rule = {"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}
    app = diffed_on_the_server(story, version, web(), policy=policy, ignoreDifferences=[rule])
    assert scaled(story, app).verdict == then


@pytest.mark.parametrize(
    ("version", "field", "policy", "then"),
    [
        ("3.4.3", "metadata.labels.team", SELF_HEAL, "unknown"),
        ("3.4.3", "metadata.labels.team", {"syncOptions": ["ApplyOutOfSyncOnly=true"]}, "unknown"),
        ("3.4.3", "metadata.labels.team", {}, "on-next-sync"),
        ("3.4.3", "spec.size", SELF_HEAL, "reverted"),
        ("2.12.3", "metadata.labels.team", SELF_HEAL, "reverted"),
    ],
)
def test_a_server_side_diff_may_miss_a_custom_resources_label(story, version, field, policy, then):
    body = {"metadata": {"labels": {"team": "shop"}}, "spec": {"size": "small"}}
    widget = manifest("example.com/v1", "Widget", "dial", "shop", **body)
    app = diffed_on_the_server(story, version, widget, policy=policy)
    assert predict(story, app.target, field, "other").verdict == then


@pytest.mark.parametrize(
    ("field", "then"), [(REPLICAS, "on-next-sync"), ("spec.minReadySeconds", "reverted")]
)
def test_whoever_removes_a_defaulted_field_holds_its_default(story, field, then):
    rule = {"group": "apps", "kind": "Deployment", "managedFieldsManagers": ["kubectl-patch"]}
    app = Deployed(story, edited(web(), {"spec.minReadySeconds": 5}), ignoreDifferences=[rule])
    assert predict(story, app.target, field, ABSENT, "kubectl-patch").verdict == then
