"""Which Applications an ApplicationSet's generators give, as far as the cluster's objects tell.

Lists, cluster Secrets, matrices and selectors are worked out. Other generators may give any name.
"""

import glob
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence, View
from forensics.kube.identity import SECRET
from forensics.kube.paths import Path
from forensics.kube.selectors import selects
from forensics.kube.values import (
    ABSENT,
    Object,
    canonical_json,
    dig,
    mapping,
    mappings,
    string,
    without_empties,
)
from forensics.reconcilers.argocd import template
from forensics.reconcilers.argocd.generators import git, merging, plain
from forensics.reconcilers.argocd.generators.parameters import LARGEST_MATRIX
from forensics.reconcilers.argocd.reader import (
    IN_CLUSTER,
    LOCAL_NAME,
    LOCAL_SERVER,
    cluster_data,
    is_cluster_secret,
)

_CONTROL = re.compile(r"\{\{-|-\}\}|\{\{\s*(?:if|range|with|\$)")


class _Parameters(NamedTuple):
    known: Object
    #: Whatever else decides whether there is such a set, and what is in it.
    unread: tuple[bytes, ...] = ()
    #: The list element that gives it, and no other.
    element: Path | None = None


class Name(NamedTuple):
    """A name that the generators give or, with anything `unread`, may give."""

    pattern: str
    unread: tuple[bytes, ...]


class Offspring:
    def __init__(self, view: View, parent: Observation, home: str) -> None:
        self._view, self._parent, self._home = view, parent, home
        self._go = dig(parent.object, "spec", "goTemplate") is True
        self._names: dict[Name, Path | None] = {}
        usual = string(parent.object, "spec", "template", "metadata", "name")
        for number, generator in enumerate(mappings(parent.object, "spec", "generators")):
            own = (string(spec, "template", "metadata", "name") for spec in generator.values())
            text = next(filter(None, own), usual)
            for found in self._generated(generator, ("spec", "generators", number)):
                self._names[self._name(text, found)] = found.element
        self._open = [name for name in self._names if name.unread]

    def giving(self, name: str) -> set[Name]:
        """One that is certain stands alone, since a name may be given only once."""
        if (certain := Name(glob.escape(name), ())) in self._names:
            return {certain}
        return {found for found in self._open if fnmatchcase(name, found.pattern)}

    def element(self, name: str) -> Path | None:
        return self._names.get(Name(glob.escape(name), ()))

    def still_gives(self, name: str, before: "Offspring") -> bool | None:
        """For the name of one of the Applications that it had `before`."""
        was, now = before.giving(name), self.giving(name)
        if not was:
            return True if self._names.keys() >= before._names.keys() else None
        if was <= now or any(not found.unread for found in now):
            return True
        if not any(found.unread for found in was):
            now -= before._names.keys()
        return None if now else False

    def _name(self, text: str, found: _Parameters) -> Name:
        if (whole := template.rendered(text, found.known, self._go)) is not None:
            return Name(glob.escape(whole), found.unread)
        unread = (*found.unread, canonical_json([text, found.known]))
        if _CONTROL.search(text):
            return Name("*", unread)
        parts = ("{{" + p + "}}" if n % 2 else p for n, p in enumerate(plain.tags(text)))
        pieces = (template.rendered(part, found.known, self._go) for part in parts)
        return Name("".join("*" if p is None else glob.escape(p) for p in pieces), unread)

    def _generated(self, generator: Object, place: Path) -> Iterator[_Parameters]:
        selector = mapping(generator, "selector")
        keys = {*mapping(selector, "matchLabels")}
        keys |= {string(term, "key") for term in mappings(selector, "matchExpressions")}
        for kind in sorted(generator.keys() - {"selector"}):
            for found in self._of_kind(kind, mapping(generator, kind), (*place, kind)):
                flat = dict(plain.flat(found.known))
                # Nested generators' selectors count only in some versions, or on request.
                if keys and (len(place) > 3 or (kind != "list" and not keys <= flat.keys())):
                    yield found._replace(unread=(*found.unread, canonical_json(selector)))
                elif selects(selector, flat):
                    yield found

    def _of_kind(self, kind: str, spec: Object, place: Path) -> list[_Parameters]:
        unread = _Parameters({}, (canonical_json([kind, _without_templates(spec)]),))
        if kind == "list" and not spec.get("elementsYaml"):
            elements = enumerate(mappings(spec, "elements"))
            return [_Parameters(item, (), (*place, "elements", n)) for n, item in elements]
        if (
            kind == "clusters"
            and not spec.get("flatList")
            and "{{" not in str(spec.get("selector"))
        ):
            return list(self._clusters(spec))
        if kind == "matrix" and len(parts := mappings(spec, "generators")) == 2:
            first, second = ([*self._generated(p, (*place, "generators"))] for p in parts)
            if len(first) * len(second) <= LARGEST_MATRIX:
                return [
                    _Parameters(merging.combined(a.known, b.known), a.unread + b.unread)
                    for a in first
                    for b in second
                ]
        # Which clusters it has to work with may change, while its own spec does not.
        selected = [c.known for inner in _nested_clusters(spec) for c in self._clusters(inner)]
        return [unread._replace(unread=(*unread.unread, canonical_json(selected)))]

    def _clusters(self, spec: Object) -> Iterator[_Parameters]:
        selector = mapping(spec, "selector")
        listing = self._view.find(
            SECRET, cluster=self._parent.identity.cluster, namespace=self._home
        )
        secrets = [s for s in listing if is_cluster_secret(s)]
        for secret in secrets:
            if selects(selector, secret.labels):
                name, server = (cluster_data(secret, key) for key in ("name", "server"))
                known = {"name": name, "server": server, "metadata": {"labels": secret.labels}}
                yield _Parameters(known | {"nameNormalized": git.normalized(name)})
        registered = any(cluster_data(secret, "server") in IN_CLUSTER for secret in secrets)
        if not (registered or selector.get("matchLabels") or selector.get("matchExpressions")):
            local = dict.fromkeys(("name", "nameNormalized"), LOCAL_NAME)
            yield _Parameters(local | {"server": LOCAL_SERVER})
        if listing.presence is not Presence.FOUND:
            yield _Parameters({}, (canonical_json(selector),))


def _nested_clusters(spec: Object) -> Iterator[Object]:
    for generator in mappings(spec, "generators"):
        for kind in generator:
            inner = mapping(generator, kind)
            yield from [inner] if kind == "clusters" else _nested_clusters(inner)


def _without_templates(spec: Object) -> Any:
    """What chooses the parameters. The controller writes empty templates back."""
    chosen = {k: v for k, v in spec.items() if k not in ("template", "requeueAfterSeconds")}
    return None if (found := without_empties(chosen)) is ABSENT else found
