"""What commands need of a live view's past: objects that have gone, and how to save it."""

import os
import shlex
from collections.abc import Collection

from forensics.analysis.recall import recall_with_chain
from forensics.api.evidence import Where
from forensics.api.targets import MissingError, cluster_named, require_one, resolve, split_target
from forensics.kube.identity import Identity
from forensics.reconcilers.estate import Estate

_NAMESPACES_NAMED = 5


def recall_gone(
    view: Estate, target: str, namespace: str | None, cluster: str | None
) -> list[Identity]:
    """Has a live view look back for a name that it did not find. Returns what had that name."""
    kinds, name = split_target(view, target)
    named = cluster_named(view, cluster)

    def known() -> list[Identity]:
        found = (i for kind in kinds for i in view.identities(kind=kind, name=name))
        there = (i for i in found if namespace is None or i.namespace in ("", namespace))
        return [identity for identity in there if named in (None, identity.cluster)]

    if not view.live or known():
        return []
    if namespace is None:
        view.recall_kinds(kinds, name=name)
    if not known():
        home = namespace or view.default_namespace or ""
        sought = [
            Identity(each.name, *kind, home if view.kinds.info(kind).namespaced else "", name)
            for each in view.clusters()
            if named in (None, each.name)
            for kind in kinds
        ]
        view.recall(sought, asked=sought)
    for identity in (gone := known()):
        recall_with_chain(view, view.history(identity)[-1])
    return gone


def recall_target(
    view: Estate, target: str, namespace: str | None, cluster: str | None
) -> Identity:
    """Has a live view look back on one object, which may be gone, and on its chain."""
    try:
        found = resolve(view, target, namespace, cluster)
    except MissingError:
        if not (gone := recall_gone(view, target, namespace, cluster)):
            raise
        require_one(target, gone)
        return gone[0]
    recall_with_chain(view, found)
    return found.identity


def saving_command(view: Estate, where: Where | None, objects: Collection[Identity]) -> str:
    """The command that stores what the API server remembers of some objects and their chains."""
    from forensics.sources.cluster.plan import COMMON_KINDS

    words = ["forensics", "record", "now.rec", "--once"]
    if where and where.kubeconfig:
        words += ["--kubeconfig", os.fspath(where.kubeconfig)]
    for cluster in view.clusters():
        words += [word for context in cluster.contexts[:1] for word in ("--context", context)]
    namespaces = sorted({identity.namespace for identity in objects} - {""})
    for namespace in namespaces if len(namespaces) <= _NAMESPACES_NAMED else ():
        words += ["-n", namespace]
    whole = (watch.kind for watch in view.registry.watches() if not watch.label_selector)
    for kind in sorted({identity.group_kind for identity in objects} - {*COMMON_KINDS, *whole}):
        words += ["--include", str(kind).lower()]
    return shlex.join(words)
