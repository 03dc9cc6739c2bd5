"""The runs in which Flux found objects to differ, and the ways to end a loop of them."""

from collections.abc import Hashable, Iterator
from shlex import quote

from forensics.evidence.observations import Observation
from forensics.evidence.query import Window
from forensics.evidence.timing import FOLLOW_UP
from forensics.evidence.view import View
from forensics.kube.identity import EVENT, GroupKind, Identity
from forensics.kube.times import Time
from forensics.kube.values import dig, mapping, string
from forensics.reconcilers import events
from forensics.reconcilers.base import Apply, Edit, Link, Reapplies, Remedy
from forensics.reconcilers.flux import remedies, runs
from forensics.reconcilers.flux.reader import FluxObject, diff_command
from forensics.results.causes import Mechanism
from forensics.results.sync_loops import LoopCause


class Corrections(Reapplies):
    """Its status says the same after every run, so only its Events tell what a run wrote."""

    def applies(self, view: View, parent: Identity, window: Window) -> Iterator[Apply]:
        for event in reversed(runs.listings(view, parent, window)):
            seen = view.at(event.moment, nearest=True).get(parent).observation
            if seen and (members := _members(own := FluxObject(view, seen), event)):
                yield _apply(own, event, members)

    def tells_of(self, seen: Observation) -> tuple[Identity, Hashable] | None:
        if seen.identity.group_kind != EVENT or events.reason(seen) not in runs.LISTING_EVENTS:
            return None
        about, own = mapping(seen.object, "involvedObject"), self.profile.parent
        if own is None or GroupKind.of(about) != own.kind:
            return None
        parent = seen.identity.sibling(own.kind, string(about, "name"), string(about, "namespace"))
        return parent, (seen.uid, seen.resource_version)

    def differed(self, view: View, member: Identity, start: Apply, end: Time) -> bool:
        parent = FluxObject(view, start.parent)
        # A HelmRelease that finds no drift leaves no trace, so the interval has to tell.
        in_time = end - start.end < 1.5 * self.longest_wait(view, start.parent)
        ended = (run.end for run in runs.around(parent, start.end) if run.start > start.end)
        return in_time and not any(at is not None and at < end for at in ended)

    def longest_wait(self, view: View, parent: Observation) -> int:
        period = FluxObject(view, parent).period
        return super().longest_wait(view, parent) if period is None else period

    def comparison(self, parent: Observation) -> str:
        name, place = quote(parent.identity.name), f"-n {quote(parent.identity.namespace)}"
        if parent.identity.kind == "HelmRelease":
            return f"flux events --for HelmRelease/{name} {place}"
        return diff_command(parent)

    def loop_breakers(
        self, view: View, link: Link, edit: Edit, cause: LoopCause
    ) -> Iterator[Remedy]:
        if link.observation and edit.path:
            yield remedies.ignore_rule(FluxObject(view, link.observation), edit)
        elif link.observation:
            yield remedies.suspension(link.observation)

    def stops(self, view: View, link: Link, edit: Edit, cause: LoopCause) -> bool:
        if link.observation is None:
            return False
        parent = FluxObject(view, link.observation)
        if not edit.path:
            return parent.suspended
        return parent.ignore_rules.cover(edit.target, edit.path) is True


def _apply(parent: FluxObject, event: Observation, members: dict[Identity, str]) -> Apply:
    moment = event.moment
    run = next(reversed(runs.during(runs.around(parent, moment), moment)), None)
    revision = run.revision if run else parent.attempted or parent.applied
    release = str(parent.release.get("version"))
    substituted = bool(dig(parent.spec, "postBuild", "substituteFrom"))
    return Apply(
        parent.observation,
        min(run.start, moment) if run else moment - FOLLOW_UP,
        moment,
        Mechanism.FLUX,
        revision,
        (parent.observation.uid, revision, parent.observation.generation, release),
        members,
        repeatable=None if substituted else True,
        dry_run=True,
    )


def _members(parent: FluxObject, event: Observation) -> dict[Identity, str]:
    """An Event leaves out an object's group, which the inventory or the evidence has."""
    listed = {} if parent.remote else {runs.subject(x): x for x in parent.members()}
    found = {}
    for line in events.message(event).splitlines():
        subject, _, outcome = line.partition(" ")
        written = outcome in ("configured", "created")
        if written and (member := listed.get(subject) or _seen_as(parent, subject)):
            found[member] = line
    return found


def _seen_as(parent: FluxObject, subject: str) -> Identity | None:
    named = parent.view.identities(name=subject.rpartition("/")[2])
    placed = (x for x in named if (x.cluster == parent.identity.cluster) != parent.remote)
    found = [identity for identity in placed if runs.subject(identity) == subject]
    return found[0] if len(found) == 1 else None
