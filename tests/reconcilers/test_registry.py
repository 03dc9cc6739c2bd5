"""Reconcilers that are not built in."""

import pytest

from forensics.analysis.plans.why import governance
from forensics.api.targets import resolve
from forensics.kube.paths import parse_path
from forensics.reconcilers import (
    Claim,
    GroupKind,
    Health,
    Link,
    Mechanism,
    ParentKind,
    Profile,
    Reading,
    Stance,
    Sync,
    Syncs,
    Verdict,
)
from forensics.reconcilers.registry import BUILT_IN, Registry
from tests.support.cli import RECORDINGS, forensics, installed
from tests.support.objects import manifest
from tests.support.stories import web

STAMP = 'spec.template.metadata.annotations["example.com/restarted"]'
RECORDING = RECORDINGS / "self-heal.rec"


class Labelled(Syncs):
    def __init__(self, kind, health):
        self.name, self.health = kind.lower(), health
        parent = ParentKind(GroupKind("example.com", kind))
        self.profile = Profile(parent, (self.name,), bookkeeping={None: (parse_path(STAMP),)})

    def links(self, view, child):
        if name := child.labels.get(self.name):
            parent = child.identity.sibling(self.profile.parent.kind, name)
            yield Link.named(self, view, parent, "its label names it")

    def claim(self, view, link, write):
        if write.manager == self.name:
            return Claim(link, Mechanism.OPERATOR, self.name, (link.evidence,), tied=False)
        return None

    def stance(self, view, link, edit):
        return Stance(Verdict.REVERTED, f"{link.parent} keeps it")

    def read(self, view, parent):
        return Reading(Sync.SYNCED, self.health)


REGISTRY = Registry(
    (Labelled("Crate", Health.HEALTHY), Labelled("Barrel", Health.DEGRADED), *BUILT_IN.reconcilers)
)


@pytest.fixture
def governed(story):
    for kind in ("Crate", "Barrel"):
        story.create(manifest("example.com/v1", kind, "base"))
    return story.create(web(labels={"barrel": "base"}), "barrel")


def test_two_instances_of_one_class_each_answer_for_their_own(story, governed):
    story.set(governed, {"spec.replicas": 5})
    story.set(governed, {"spec.replicas": 2}, "barrel")
    (revert,) = story.explain(registry=REGISTRY).reverts
    assert (revert.reconciler, str(revert.chain[0])) == ("barrel", "Barrel/base")
    with story.view(registry=REGISTRY) as view:
        healths = [view.reading(resolve(view, f"{k}/base")).health for k in ("crate", "barrel")]
    assert healths == ["Healthy", "Degraded"]


def test_why_says_what_a_reconciler_without_the_optional_parts_does_not_tell(story, governed):
    with story.view(registry=REGISTRY) as view:
        found = governance(view, resolve(view, governed), ("spec", "replicas"))
    assert (found.verdict, found.fixes) == ("reverted", [])
    assert [(loop.active, loop.declaration) for loop in found.loops] == [(None, None)]


def test_a_bookkeeping_path_counts_at_any_depth():
    deployment, stamp = GroupKind("apps", "Deployment"), parse_path(STAMP)
    assert REGISTRY.is_bookkeeping(deployment, stamp)
    assert not REGISTRY.is_bookkeeping(deployment, (*stamp[:-1], "another"))
    assert not BUILT_IN.is_bookkeeping(deployment, stamp)


def test_a_deep_bookkeeping_field_that_goes_and_returns_is_no_finding(story, governed):
    for value, manager in (("1", "barrel"), ("2", "kubectl-patch"), ("1", "barrel")):
        story.set(governed, {STAMP: value}, manager)
    assert len(story.explain().reverts) == 1
    assert story.explain(registry=REGISTRY).reverts == []


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("import nowhere", "No module named 'nowhere'"),
        ("Made = dict", "it is no Reconciler"),
        ("from forensics.reconcilers import Reconciler as Made", "claim, links, stance"),
        ("from forensics.reconcilers.helm import Helm as Made", "already called 'helm'"),
    ],
)
def test_one_that_cannot_be_loaded_is_named_with_its_package(tmp_path, source, complaint):
    env = installed(tmp_path, "faulty", source, "faulty:Made")
    error = " ".join(forensics("explain", RECORDING, env=env, status=2).stderr.split())
    assert complaint in error.replace("'claim', 'links', 'stance'", "claim, links, stance")
    assert "uninstall the package faulty" in error
