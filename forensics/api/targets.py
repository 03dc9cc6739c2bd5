"""Finds the object that `KIND/NAME` means."""

import os
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import chain

from forensics.errors import UsageError
from forensics.evidence.observations import Cluster, Observation
from forensics.evidence.view import Presence, View
from forensics.kube.identity import NAMESPACE, GroupKind, Identity
from forensics.reconcilers.estate import Estate
from forensics.render.words import series


class MissingError(UsageError):
    """No such object is there."""


def split_target(view: View, target: str) -> tuple[list[GroupKind], str]:
    word, _, name = target.partition("/")
    if os.path.isfile(target) and not view.kinds.has_name(word.partition(".")[0] * bool(name)):
        raise UsageError(
            f"{target} is a file, not KIND/NAME. To read it too, give --with {target}."
        )
    if not word or not name:
        guesses = f"deploy/{word or name} or app/{word or name}"
        example = f"{word}/NAME" if view.kinds.has_name(word) else guesses
        raise UsageError(f"{target!r} is not KIND/NAME. Write one word, such as {example}.")
    return [info.kind for info in view.kinds.matching(word)], name


def cluster_named(view: View, name: str | None) -> str | None:
    """The name that identities use for a cluster that is given by any of its names."""
    if name is None:
        return None
    if found := Cluster.named(name, view.clusters()):
        return found
    known = ", ".join(cluster.name for cluster in view.clusters()) or "none"
    raise UsageError(f"No cluster is called {name!r}. The evidence has: {known}.")


def resolve(
    view: View, target: str, namespace: str | None = None, cluster: str | None = None
) -> Observation:
    """The one object that a target names at the view's moment.

    Without a namespace, the context's own is tried first and then every other.
    """
    kinds, name = split_target(view, target)
    cluster = cluster_named(view, cluster)
    found: list[Observation] = []
    forbidden = False
    for scope in dict.fromkeys((namespace or view.default_namespace, namespace)):
        for kind in kinds:
            where = scope if view.kinds.info(kind).namespaced else None
            listing = view.find(kind, cluster=cluster, namespace=where, name=name)
            found += listing
            forbidden |= listing.presence is Presence.FORBIDDEN
        if found:
            break
    if found:
        require_one(target, [observation.identity for observation in found])
        return found[0]
    if forbidden and namespace:
        raise UsageError(
            f"This account is forbidden to read {target} in namespace {namespace}. Use one that "
            "can, with --context or --kubeconfig."
        )
    if forbidden:
        raise UsageError(
            f"This account is forbidden to look for {target} in every namespace. Give its "
            "namespace with -n."
        )
    others = (o.identity for kind in kinds for o in view.find(kind, cluster=cluster))
    raise _missing(
        target,
        name,
        namespace,
        others,
        "the cluster" if view.live else "the recording at that moment",
    )


def resolve_syncing(
    view: Estate, target: str, namespace: str | None, cluster: str | None
) -> Observation:
    kinds, default = view.registry.sync_kinds(), view.registry.app_kind
    found = resolve(view, target if "/" in target else f"{default}/{target}", namespace, cluster)
    if found.identity.group_kind not in kinds:
        raise UsageError(
            f"{target} is no {series([kind.kind for kind in kinds], 'or')}. "
            f"`forensics why {target}` names the one that manages it."
        )
    return found


def every_syncing(
    view: Estate, namespace: str | None, cluster: str | None
) -> tuple[list[Observation], list[str]]:
    """What syncs, and the kinds of which there may be more."""
    kinds = view.registry.sync_kinds()
    each = view.ask_each(lambda v, kind: v.find(kind, cluster=cluster, namespace=namespace), kinds)
    listings = dict(zip(kinds, each, strict=True))
    unseen = [kind.kind for kind, found in listings.items() if found.presence is not Presence.FOUND]
    return [seen for listing in listings.values() for seen in listing], unseen


def resolve_recorded(
    view: View, target: str, namespace: str | None = None, cluster: str | None = None
) -> list[Identity]:
    """Every object that a target ever named in a recording; at least one."""
    kinds, name = split_target(view, target)
    cluster = cluster_named(view, cluster)

    def fits(identity: Identity) -> bool:
        in_namespace = namespace is None or identity.namespace in ("", namespace)
        return identity.name == name and in_namespace and cluster in (None, identity.cluster)

    found = [i for kind in kinds for i in view.identities(kind=kind, name=name) if fits(i)]
    found = found or [i for i in view.audited() if i.group_kind in kinds and fits(i)]
    if not found:
        others = (i for kind in kinds for i in view.identities(kind=kind))
        raise _missing(target, name, namespace, others, "the recording")
    return found


def app_targets(apps: Iterable[str], kind: GroupKind) -> list[tuple[str, str | None]]:
    """The target and namespace of each `--app`, which is NAME or NAMESPACE/NAME."""
    named = (app.rpartition("/") for app in apps)
    return [(f"{kind}/{name}", place or None) for place, _, name in named]


def resolve_apps(view: View, apps: Iterable[str], kind: GroupKind) -> list[Identity]:
    return [found for app in app_targets(apps, kind) for found in resolve_recorded(view, *app)]


def require_one(target: str, found: list[Identity]) -> None:
    if len(found) > 1:
        raise _ambiguous(target, found)


def _ambiguous(target: str, found: list[Identity]) -> UsageError:
    for part, advice in (
        ("group", "KIND.GROUP/NAME"),
        ("namespace", "-n"),
        ("cluster", "--cluster"),
    ):
        choices = sorted({getattr(identity, part) or "(none)" for identity in found})
        if len(choices) > 1:
            shown = ", ".join(choices[:8]) + (", ..." if len(choices) > 8 else "")
            return UsageError(
                f"{target} is in more than one {part}: {shown}. Choose with {advice}."
            )
    return UsageError(f"{target} names more than one kind. Spell the kind out.")


def _missing(
    target: str, name: str, namespace: str | None, others: Iterable[Identity], place: str
) -> UsageError:
    by_name = {identity.name: identity for identity in others}
    close = get_close_matches(name, by_name, n=1) or [n for n in by_name if name in n]
    if close:
        nearest = by_name[close[0]]
        flag = f" -n {nearest.namespace}" if nearest.namespace else ""
        hint = f"Did you mean {nearest}{flag}?"
    elif by_name:
        hint = f"It has: {', '.join(sorted(by_name)[:8])}{', ...' if len(by_name) > 8 else ''}."
    else:
        hint = "It shows no object of that kind."
    where = f" in namespace {namespace}" if namespace else ""
    return MissingError(f"There is no {target}{where} in {place}. {hint}")


def require_namespace(view: View, namespace: str, cluster: str | None = None) -> None:
    """Refuses one in which a recording never had anything."""
    there = chain(view.identities(namespace=namespace), view.audited())
    if any(i.namespace == namespace and cluster in (None, i.cluster) for i in there):
        return
    names = sorted({i.namespace for i in chain(view.identities(), view.audited())} - {""})
    close = get_close_matches(namespace, names, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"It has: {', '.join(names[:8]) or 'none'}."
    raise UsageError(f"The recording has nothing in namespace {namespace}. {hint}")


def require_live_namespace(view: View, namespace: str) -> None:
    # An account with rights in one namespace may not list them, and then nothing is known.
    listing = view.find(NAMESPACE)
    names = sorted({seen.identity.name for seen in listing})
    if names and listing.presence is Presence.FOUND and namespace not in names:
        close = get_close_matches(namespace, names, n=1)
        hint = f"Did you mean {close[0]}?" if close else "`kubectl get namespaces` lists them."
        raise UsageError(f"The cluster has no namespace {namespace}. {hint}")
