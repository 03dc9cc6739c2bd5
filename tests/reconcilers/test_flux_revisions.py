"""The revision and the source that Flux is said to have applied. Story stands in for Flux."""

import pytest

from forensics.api.targets import resolve
from tests.support.examples import by_flux, flux_writer
from tests.support.objects import manifest
from tests.support.stories import settings

A, B = (f"main@sha1:{letter * 40}" for letter in "ab")
GIT = {"sourceRef": {"kind": "GitRepository", "name": "fleet"}}
DEPLOYED = {"chartVersion": "1.0.0", "status": "deployed"}
FAILED = {"chartVersion": "2.0.0", "status": "failed"}


def source(story, kind="GitRepository", **ref):
    spec = {"url": "https://example.com/fleet", "ref": ref}
    story.create(manifest("source.toolkit.fluxcd.io/v1", kind, "fleet", spec=spec))


def running(message="Reconciliation in progress"):
    return [{"type": "Reconciling", "status": "True", "message": message}]


def overwritten(story, kind, status, before=(), after=()):
    """Flux overwrites a hotfix, with these changes to its status on either side of the write."""

    def report(changes):
        for change in changes:
            paths = {f"status.{key}": value for key, value in change.items()}
            story.set(f"{kind}/shop", paths, *flux_writer(kind))

    source(story, branch="main")
    name = by_flux(story, kind, settings(mode="normal"), status, **GIT)
    story.wait(10).set(name, {"data.mode": "hotfix"})
    story.wait(60)
    report(before)
    story.set(name, {"data.mode": "next"}, *flux_writer(kind))
    report(after)
    (finding,) = story.explain().overwrites
    return finding


STARTED = {"lastAttemptedRevision": B, "conditions": running()}
DONE = {"lastAppliedRevision": B, "conditions": []}
AT_A = {"lastAppliedRevision": A, "lastAttemptedRevision": A}


@pytest.mark.parametrize(
    ("before", "after"),
    [([STARTED], [DONE]), ([STARTED], []), ([], [STARTED, DONE]), ([STARTED, DONE], [])],
    ids=["in order", "the recording ends", "its stream is late", "the object's stream is late"],
)
def test_a_write_is_of_the_revision_that_was_being_applied(story, before, after):
    finding = overwritten(story, "Kustomization", AT_A, before, after)
    assert finding.revision == B
    assert [found.revision for found in finding.declaration.sources] == ["b" * 40]


def test_it_is_not_of_the_run_that_follows(story):
    before, after = [{"conditions": running()}], [{"conditions": []}, STARTED, DONE]
    assert overwritten(story, "Kustomization", AT_A, before, after).revision == A


def test_between_two_runs_it_names_no_revision(story):
    before = [{"conditions": running()}, {"conditions": []}]
    assert overwritten(story, "Kustomization", AT_A, before, [STARTED, DONE]).revision is None


@pytest.mark.parametrize(
    ("history", "action", "version"),
    [
        ([DEPLOYED], "upgrade", "2.0.0"),
        ([FAILED, DEPLOYED], "rollback", "1.0.0"),
        ([DEPLOYED, FAILED], "upgrade", "2.0.0"),
    ],
)
def test_a_helm_write_is_of_the_chart_that_its_action_installs(story, history, action, version):
    status = {"history": history, "lastAttemptedRevision": "2.0.0"}
    before = [{"conditions": running(f"Running '{action}' action with timeout of 5m0s")}]
    assert overwritten(story, "HelmRelease", status, before).revision == version


def test_a_failed_upgrade_is_not_applied_for_any_command(story):
    source(story, branch="main")
    status = {"history": [FAILED, DEPLOYED], "lastAttemptedRevision": "2.0.0"}
    by_flux(story, "HelmRelease", settings(), status, chart={"spec": GIT})
    with story.view() as view:
        release = resolve(view, "hr/shop")
        assert view.reading(release).revisions == ["1.0.0"]
        assert [found.revision for found in view.sources(release)] == ["1.0.0"]
        assert view.delivery(release).endswith("last applied 1.0.0, and has not applied 2.0.0")


@pytest.mark.parametrize(
    ("kind", "ref", "target"),
    [
        ("GitRepository", {"branch": "main", "tag": "v1.2"}, "v1.2"),
        ("GitRepository", {"tag": "v1.2", "semver": "1.x"}, "1.x"),
        ("GitRepository", {"semver": "1.x", "name": "refs/pull/4/head"}, "refs/pull/4/head"),
        ("GitRepository", {"branch": "main", "name": "refs/tags/v1", "commit": "abc"}, "abc"),
        ("OCIRepository", {"semverFilter": ".*-rc", "tag": "latest", "semver": "2.x"}, "2.x"),
        ("OCIRepository", {"semver": "2.x", "digest": "sha256:abc"}, "sha256:abc"),
    ],
)
def test_a_reference_is_read_in_fluxs_order_of_precedence(story, kind, ref, target):
    source(story, kind, **ref)
    by_flux(story, "Kustomization", settings(), sourceRef={"kind": kind, "name": "fleet"})
    with story.view() as view:
        (found,) = view.sources(resolve(view, "ks/shop"))
    assert (found.target, str(found.holder)) == (target, f"{kind}/fleet")


@pytest.mark.parametrize(("kind", "target"), [("GitRepository", "main"), ("HelmRepository", "1.x")])
def test_a_charts_version_counts_only_in_a_helm_repository(story, kind, target):
    source(story, kind, branch="main")
    chart = {"chart": "shop", "version": "1.x", "sourceRef": {"kind": kind, "name": "fleet"}}
    by_flux(story, "HelmRelease", settings(), chart={"spec": chart})
    with story.view() as view:
        assert [found.target for found in view.sources(resolve(view, "hr/shop"))] == [target]
