"""One kind of an entry's objects, as a reconciler."""

from collections.abc import Collection, Iterator
from itertools import chain

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, format_path, get
from forensics.kube.values import ABSENT
from forensics.reconcilers import events
from forensics.reconcilers.base import (
    UNSPECIFIED,
    ActivePause,
    Activity,
    Claim,
    Declares,
    Deletes,
    DeletionClaim,
    Edit,
    Fixable,
    Link,
    Lists,
    ParentKind,
    Profile,
    Recreates,
    Remedy,
    Stance,
    Write,
)
from forensics.reconcilers.catalog.entry import Entry, Kind, Pause, group_kind
from forensics.reconcilers.kubernetes.owner import goes_with_owner, owner_deletion
from forensics.reconcilers.operators import claims, clues, remedies, rules, ties
from forensics.reconcilers.operators.scene import Scene
from forensics.results.causes import Declaration, Mechanism
from forensics.results.document import FieldValue
from forensics.results.governance import Sign, Verdict


def operators(entry: Entry) -> list["Operator"]:
    """Last comes the one for the ties that name no kind, which the others know better."""
    unnamed = [Operator(entry, None)] if any(not tie.parents for tie in entry.ties) else []
    return [*(Operator(entry, kind) for kind in entry.kinds), *unnamed]


def _parent_kind(kind: Kind) -> ParentKind:
    named = group_kind(kind.kind)
    return ParentKind(named, kind.short_names, plural=kind.plural, namespaced=kind.namespaced)


class Operator(Declares, Deletes, Fixable, Lists, Recreates):
    def __init__(self, entry: Entry, kind: Kind | None) -> None:
        self.name, self.entry = entry.name, entry
        self._ties = [t for t in entry.ties if (kind.kind in t.parents if kind else not t.parents)]
        self.clues = {clue for tie in self._ties for clue in clues.wanted(entry, tie)}
        parent = _parent_kind(kind) if kind else None
        groups = {group_kind(each.kind).group for each in entry.kinds}
        marks = {mark.partition("/")[0] for tie in self._ties for mark in tie.marks}
        self.profile = Profile(parent, domains=tuple(sorted(filter(None, groups | marks))))

    def links(self, view: View, child: Observation) -> Iterator[Link]:
        for tie in self._ties:
            yield from ties.links(self, self.entry, tie, view, child)

    def claim(self, view: View, link: Link, write: Write) -> Claim | None:
        return claims.claim(view, self.entry, link, write)

    def stance(self, view: View, link: Link, edit: Edit) -> Stance:
        return rules.stance(view, Scene(self.entry, link, edit))

    def on_deletion(self, view: View, link: Link, child: Observation) -> Stance:
        if goes_with_owner(link):
            return Stance(Verdict.HOLDS, f"{link.parent} is being deleted")
        if link.observation and self.retires(link.observation, child.identity):
            reason = f"{link.parent} is paused, and so has no such object"
            return Stance(Verdict.ON_NEXT_SYNC, reason, "once that pause is lifted")
        return rules.on_deletion(view, Scene(self.entry, link, Edit(child, (), ABSENT)))

    def deletion_pauses(self, view: View, link: Link, child: Observation) -> Iterator[Remedy]:
        """A pause on the child would go with it."""
        scene = Scene(self.entry, link, Edit(child, (), ABSENT))
        kind, pauses = child.identity.group_kind, self._pauses_on("parent")
        own = (p for p in pauses if p in scene.tie.pauses or kind in map(group_kind, p.deletes))
        return remedies.offered(scene, own)

    def writers(self, link: Link, child: Observation) -> Collection[str]:
        return ties.writers(self.entry, link, child)

    def members(self, view: View, parent: Observation) -> Iterator[Identity]:
        return (member for tie in self._ties for member in ties.named_by(view, tie, parent))

    def unfollowed(self, view: View, child: Observation, path: Path) -> str:
        if (parent := self.profile.parent) is None:
            return ""
        faults = (ties.unfollowed(tie, view, child, path, parent.kind) for tie in self._ties)
        fault = next(filter(None, faults), "")
        return fault and f"the entry for {self.entry.title} cannot be followed: {fault}"

    def unmarked(self, child: Observation, path: Path) -> bool:
        return any(ties.may_name(tie, child.identity, path) for tie in self._ties)

    def deleted(self, view: View, link: Link, last: Observation) -> bool | None:
        parent = link.observation
        retired = parent and self.retires(parent, last.identity)
        return True if retired or goes_with_owner(link) else None

    def deletion(self, view: View, link: Link, write: Write) -> DeletionClaim | None:
        if not link.is_object:
            return None
        found, parent = owner_deletion(view, link, write), link.observation
        if found or write.audit or not (parent and self.retires(parent, write.after.identity)):
            return found
        evidence = f"{link.parent} is paused, and {self.entry.title} then deletes this object"
        return DeletionClaim(link, Mechanism.OPERATOR, "", (evidence,), tied=False)

    def activity(self, view: View, link: Link, child: Observation) -> Activity:
        if link.is_object and link.observation is None:
            return Activity.unreadable(link)
        if link.observation and self.retires(link.observation, child.identity):
            return Activity(False, "it is paused, and so deletes this object", "nothing")
        scene = self._about(link, child, ())
        tie = scene.tie
        undone = [rule for rule in tie.rules if rule.verdict is Verdict.REVERTED]
        fields = dict.fromkeys(field for rule in undone for field in rule.fields or tie.fields)
        unsure = any(rule.verdict is Verdict.UNKNOWN for rule in tie.rules)
        otherwise = "unknown" if unsure else "nothing at once"
        what = ", ".join(fields) or ("the fields that it sets" if undone else otherwise)
        for pause in tie.pauses:
            holder = scene.holder(pause.target)
            if holder and (found := next(remedies.active(self.entry, [pause], holder), None)):
                return Activity(False, found.description, f"{what}, once that is lifted")
        state = f"{self.entry.title} is not paused" if tie.pauses else f"it is {self.entry.title}"
        caveat = f" ({self.entry.caveat})" if self.entry.caveat else ""
        return Activity(True, state + caveat, what if tie.rules else "unknown")

    def declaration(
        self, view: View, link: Link, child: Observation, path: Path
    ) -> Declaration | None:
        source = remedies.source_field(self._about(link, child, path))
        if link.observation is None or source is None:
            return None
        value = get(link.observation.object, source)
        return Declaration(
            source="spec",
            field=format_path(source),
            description=f"{format_path(source)} of {link.parent}",
            value=None if value is ABSENT else FieldValue.of(value),
        )

    def signs(self, view: View, link: Link, child: Observation) -> Iterator[Sign]:
        reasons = [event.reason for event in self._about(link, child, ()).tie.events]
        return events.signs(view, link.parent, *reasons) if reasons and link.is_object else iter(())

    def pauses(self, view: View, link: Link, edit: Edit) -> Iterator[Remedy]:
        scene = Scene(self.entry, link, edit)
        return chain(remedies.offered(scene, scene.tie.pauses), remedies.passed_down(scene))

    def lasting(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        scene = Scene(self.entry, link, edit)
        found = chain(remedies.passed_down(scene), remedies.offered(scene, scene.tie.lasting))
        advice = Remedy(f"Change {link.parent}, from which {self.entry.title} writes this")
        return next(found, advice if link.is_object else None)

    def release_field(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        scene = Scene(self.entry, link, edit)
        if edit.path and scene.tie.release:
            return Remedy(scene.say(scene.tie.release))
        advice = f"Change or delete {link.parent}, for which {self.entry.title} writes this"
        effect = f"Deleting {link.parent} also deletes whatever else it owns."
        return Remedy(advice, side_effects=(effect,)) if link.is_object else None

    def active_pauses(self, view: View, parent: Observation) -> Iterator[ActivePause]:
        return remedies.active(self.entry, self._pauses_on("parent"), parent)

    def opt_outs(self, child: Observation) -> Iterator[ActivePause]:
        # Where any kind may be the parent, any object may carry the parent's pause.
        anywhere = () if self.profile.parent else self._pauses_on("parent")
        return remedies.active(self.entry, (*self._pauses_on("child"), *anywhere), child)

    def retires(self, parent: Observation, child: Identity) -> bool:
        pauses = self._pauses_on("parent")
        deleting = (p for p in pauses if child.group_kind in map(group_kind, p.deletes))
        return any(remedies.active(self.entry, deleting, parent))

    def _pauses_on(self, target: str) -> list[Pause]:
        return [pause for tie in self._ties for pause in tie.pauses if pause.target == target]

    def _about(self, link: Link, child: Observation, path: Path) -> Scene:
        return Scene(self.entry, link, Edit(child, path, UNSPECIFIED))
