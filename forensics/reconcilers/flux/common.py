"""What Kustomizations and HelmReleases have in common."""

import re
from collections.abc import Iterator, Sequence
from typing import ClassVar

from forensics.evidence.observations import Observation
from forensics.evidence.timing import STREAM_SKEW
from forensics.evidence.view import Presence, View
from forensics.kube import managed
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.paths import Path, get, parse_pointer, put
from forensics.kube.values import ABSENT, Object, dig, mapping, mappings, string, strings
from forensics.reconcilers import declared
from forensics.reconcilers.base import (
    Brake,
    Claim,
    Edit,
    Link,
    Reconciler,
    Relation,
    Remedy,
    SourceRef,
    Write,
)
from forensics.reconcilers.flux.kinds import SOURCE_GROUP
from forensics.results.causes import Declaration, Mechanism
from forensics.results.document import FieldValue

SUSPEND = ("spec", "suspend")
REQUESTS = tuple(
    ("metadata", "annotations", f"reconcile.fluxcd.io/{name}")
    for name in ("requestedAt", "forceAt", "resetAt")
)


class FluxReconciler(Reconciler):
    kind: ClassVar[GroupKind]

    def links(self, view: View, child: Observation) -> Iterator[Link]:
        name, namespace = (
            string(child.labels, f"{self.kind.group}/{k}") for k in ("name", "namespace")
        )
        if not name:
            return
        listing = view.find(self.kind, namespace=namespace, name=name)
        local = [p for p in listing if p.identity.cluster == child.identity.cluster]
        parent = next(
            iter(local or [p for p in listing if dig(p.object, "spec", "kubeConfig")]), None
        )
        inventory = [i[1:] for i in self.members(view, parent)] if parent else []
        writers = {entry.manager for entry in managed.entries(child.object)}
        # Labels get copied, to a Service's Endpoints for one.
        copied = bool(writers) and writers.isdisjoint(self.profile.managers)
        in_inventory = child.identity[1:] in inventory
        if (copied and not in_inventory) or (parent is None and listing.presence is Presence.FOUND):
            return
        evidence = f"its {self.kind.group}/name label names it"
        evidence += ", and it is in its inventory" if in_inventory else ""
        yield Link(
            self,
            Relation.FLUX,
            parent.identity if parent else child.identity.sibling(self.kind, name, namespace),
            parent.uid if parent else "",
            parent,
            Presence.FOUND if parent else listing.presence,
            evidence,
            verified=in_inventory,
        )

    def members(self, view: View, parent: Observation) -> Iterator[Identity]:
        if parent.identity.group_kind != self.kind:
            return
        for entry in mappings(parent.object, "status", "inventory", "entries"):
            # A colon in an RBAC object's name is written as two underscores.
            parts = re.fullmatch(r"([^_]*)_(.+)_([^_]*)_([^_]+)", string(entry, "id"))
            if parts:
                namespace, name, group, kind = parts.groups()
                yield Identity(
                    parent.identity.cluster, group, kind, namespace, name.replace("__", ":")
                )

    def sources(self, view: View, parent: Observation) -> Sequence[SourceRef]:
        if parent.identity.group_kind != self.kind:
            return ()
        spec = mapping(parent.object, "spec")
        chart = mapping(spec, "chart", "spec")
        ref = mapping(spec, "sourceRef") or mapping(spec, "chartRef") or mapping(chart, "sourceRef")
        kind, namespace = GroupKind(SOURCE_GROUP, string(ref, "kind")), string(ref, "namespace")
        identity = parent.identity.sibling(kind, string(ref, "name"), namespace or None)
        source = view.get(identity).observation if ref else None
        found = mapping(source.object, "spec") if source else {}
        target = next((v for v in mapping(found, "ref").values() if isinstance(v, str)), "")
        return [
            SourceRef(
                string(found, "url") or str(identity),
                string(spec, "path") or string(chart, "chart"),
                string(chart, "version") or target,
                applied_revision(parent).rpartition(":")[2],
                str(identity) if string(found, "url") else "",
            )
        ]

    def declaration(
        self, view: View, link: Link, child: Observation, path: Path
    ) -> Declaration | None:
        sent = declared.sent_by(child, path, self.profile.managers)
        if sent is False or link.observation is None:
            return None
        value = FieldValue.of(get(child.object, path)) if sent else None
        return Declaration(source="git", description=self.origin(view, link), value=value)

    def claim(self, view: View, link: Link, write: Write) -> Claim | None:
        if write.manager not in self.profile.managers:
            return None
        parent = link.observation
        if (
            parent
            and suspended(parent)
            and not write.audit
            and not self._resumes(view, link, write)
        ):
            return None
        evidence = f"{link.parent} applies this object: {link.evidence}"
        revision = applied_revision(parent) if parent else ""
        return Claim(link, Mechanism.FLUX, write.manager, (evidence,), link.verified, revision)

    def delivery(self, view: View, parent: Observation) -> str | None:
        if parent.identity.group_kind != self.kind or not (applied := applied_revision(parent)):
            return None
        attempted = string(parent.object, "status", "lastAttemptedRevision")
        pending = f", and has not applied {attempted}" if attempted not in ("", applied) else ""
        return f"{parent.identity} last applied {applied}{pending}"

    def pauses(self, view: View, link: Link, edit: Edit) -> Iterator[Remedy]:
        if link.observation:
            effect = f"No change reaches anything that {link.parent} manages until it is resumed."
            suspend = Edit(link.observation, SUSPEND, True)
            yield Remedy(f"Suspend {link.parent}", (suspend,), (effect,), (link.parent,))

    def lasting(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        return Remedy.commit(self.origin(view, link), edit)

    def concession(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        return Remedy.commit(self.origin(view, link), Edit(edit.target, edit.path, ABSENT))

    def brakes(self, view: View, parent: Observation) -> Iterator[Brake]:
        if parent.identity.group_kind == self.kind and suspended(parent):
            yield Brake(parent, "it is suspended", (Edit(parent, SUSPEND, ABSENT),))

    def origin(self, view: View, link: Link) -> str:
        sources = self.sources(view, link.observation) if link.observation else ()
        return str(sources[0]) if sources else f"the source of {link.parent}"

    def _resumes(self, view: View, link: Link, write: Write) -> bool:
        later = view.at(write.after.moment + STREAM_SKEW).get(link.parent).observation
        return later is not None and not suspended(later)


def suspended(parent: Observation) -> bool:
    return dig(parent.object, *SUSPEND) is True


def interval(parent: Observation) -> str:
    return f"within its interval of {string(parent.object, 'spec', 'interval') or 'unknown length'}"


def applied_revision(parent: Observation) -> str:
    status = mapping(parent.object, "status")
    history = mappings(status, "history")
    return string(status, "lastAppliedRevision") or string(
        history[0] if history else {}, "chartVersion"
    )


def ignores(rules: list[Object], edit: Edit) -> bool | None:
    """Whether drift rules cover an edit; None if that depends on a selector."""
    identity = edit.target.identity
    answer: bool | None = False
    probe = put(edit.target.object, edit.path, "any value")
    for rule in rules:
        target = mapping(rule, "target")
        covers = any(
            not pointer or get(put(probe, parse_pointer(pointer), ABSENT), edit.path) is ABSENT
            for pointer in strings(rule, "paths")
        )
        parts = {k: string(target, k) for k in ("group", "kind", "name", "namespace")}
        if covers and all(_fits(pattern, getattr(identity, k)) for k, pattern in parts.items()):
            if not (target.get("labelSelector") or target.get("annotationSelector")):
                return True
            answer = None
    return answer


def _fits(pattern: str, name: str) -> bool:
    try:
        return not pattern or bool(re.fullmatch(pattern, name))
    except re.error:
        return False
