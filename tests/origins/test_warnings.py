"""What `fix` says where its patch alone would not bring the value."""

from tests.origins.test_flux import applied
from tests.origins.test_patches import fix
from tests.support.objects import manifest
from tests.support.origins import REPLICAS, WEB, Synced, chart


def test_a_suspended_kustomization(story, repo):
    repo.commit({"shop/web.yaml": WEB})
    applied(story, repo, targetNamespace="shop", suspend=True)
    (warning,) = fix(story, repo, REPLICAS, 5).patch.warnings
    assert "is suspended, so it arrives once that is resumed" in warning


def test_a_deny_window(story, repo):
    repo.commit({"app/web.yaml": WEB})
    window = {"kind": "deny", "schedule": "* * * * *", "duration": "1h", "applications": ["shop"]}
    spec = {"syncWindows": [window]}
    story.create(manifest("argoproj.io/v1alpha1", "AppProject", "default", "argocd", spec=spec))
    Synced(story, repo)
    (warning,) = fix(story, repo, REPLICAS, 5).patch.warnings
    assert warning.startswith("Application/shop does not apply the patch by itself")
    assert "window" in warning


def test_a_chart_that_flux_packages_only_at_a_new_version(story, repo):
    repo.commit(chart("shop"))
    spec = {"sourceRef": {"kind": "GitRepository", "name": "fleet"}, "chart": "./shop"}
    release = applied(story, repo, kind="HelmRelease", chart={"spec": spec})
    assert fix(story, repo, REPLICAS, 5).patch.warnings == []
    read = f"main@sha1:{repo.head()}"
    status = {"artifact": {"revision": "1.0.1"}, "observedSourceArtifactRevision": read}
    story.create(manifest("source.toolkit.fluxcd.io/v1", "HelmChart", "shop-shop", status=status))
    release.report(helmChart="shop/shop-shop")
    release.apply(revision="1.0.1", action="upgrade")
    (warning,) = fix(story, repo, REPLICAS, 5).patch.warnings
    assert warning.endswith("Raise it along with this patch.")


def test_a_field_that_cannot_be_changed(story, repo):
    repo.commit({"app/web.yaml": WEB})
    Synced(story, repo)
    warnings = fix(story, repo, "spec.selector.matchLabels.app", "other").patch.warnings
    assert "immutable" in warnings[0]
