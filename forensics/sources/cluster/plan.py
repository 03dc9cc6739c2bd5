"""Decides which watches to hold, from the user's flags and from what has been seen so far."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from forensics.evidence.narrowing import WHOLE, Narrowing
from forensics.kube.identity import (
    EVENT,
    NAMESPACE,
    SECRET,
    WORKLOAD_KINDS,
    GroupKind,
)
from forensics.kube.kinds import Kinds
from forensics.sources.cluster.connection import field_selector
from forensics.sources.cluster.subscription import Subscription

COMMON_KINDS = (*WORKLOAD_KINDS, NAMESPACE)
# Beyond this, trying each namespace would be a burst of refused requests.
_NAMESPACES_TRIED = 50
_OWNERS = Narrowing(owners=True)


@dataclass(frozen=True, slots=True)
class Choice:
    """What was asked for."""

    #: What the reconcilers need, which only `excluded` narrows.
    governors: tuple[Subscription, ...] = ()
    namespaces: tuple[str, ...] = ()
    kinds: tuple[GroupKind, ...] = ()
    included: tuple[GroupKind, ...] = ()
    excluded: tuple[GroupKind, ...] = ()
    labels: str = ""
    #: `NAME` or `NAMESPACE/NAME`, of the kind `app_kind`.
    apps: tuple[str, ...] = ()
    app_kind: GroupKind | None = None

    @property
    def sieve(self) -> Narrowing:
        return Narrowing(apps=self.apps)


@dataclass(slots=True)
class Needs:
    """What one cluster's objects have shown to matter. It only grows."""

    #: Kinds that something manages, and kinds that own something, each with its namespace.
    managed: set[tuple[GroupKind, str]] = field(default_factory=set)
    owners: set[tuple[GroupKind, str]] = field(default_factory=set)
    #: Where the objects that do the managing live, and so their Events.
    homes: set[str] = field(default_factory=set)
    namespaces: set[str] = field(default_factory=set)

    @property
    def size(self) -> int:
        return len(self.managed) + len(self.owners) + len(self.homes) + len(self.namespaces)


@dataclass(frozen=True, slots=True)
class Planned:
    #: A guess at where a user without cluster-wide rights may read.
    tentative: bool = False
    #: Wanted only because of something that was seen.
    learned: bool = False


def plan(
    choice: Choice,
    needs: Needs,
    kinds: Kinds,
    own_namespace: str,
    forbidden: Callable[[Subscription], bool],
) -> dict[Subscription, Planned]:
    """The watches to hold. None is included in another that is allowed."""
    wanted: dict[Subscription, Planned] = {}

    def want(subscriptions: Iterable[Subscription], how: Planned) -> None:
        for subscription in subscriptions:
            if subscription.kind not in choice.excluded:
                wanted.setdefault(subscription, how)

    want(_governors(choice), Planned())
    want(_asked_for(choice, needs, kinds), Planned(learned=bool(choice.apps)))
    want(_managed(choice, needs), Planned(learned=True))
    want(_owners(choice, needs), Planned(learned=True))
    for subscription in list(wanted):
        namespaced = kinds.info(subscription.kind).namespaced
        if namespaced and not subscription.namespace and forbidden(subscription):
            places = _places_to_try(subscription, choice, needs, own_namespace)
            want((subscription._replace(namespace=n) for n in places), Planned(tentative=True))
    by_kind: dict[GroupKind, list[Subscription]] = {}
    for subscription in wanted:
        if not forbidden(subscription):
            by_kind.setdefault(subscription.kind, []).append(subscription)
    return {
        subscription: how
        for subscription, how in wanted.items()
        if not any(
            other.includes(subscription) and not subscription.includes(other)
            for other in by_kind.get(subscription.kind, ())
        )
    }


def _governors(choice: Choice) -> Iterator[Subscription]:
    for governor in choice.governors:
        yield governor._replace(sieve=choice.sieve if governor.kind == choice.app_kind else WHOLE)


def _asked_for(choice: Choice, needs: Needs, kinds: Kinds) -> Iterator[Subscription]:
    places = sorted({n for _, n in needs.managed if n}) if choice.apps else [""]
    places = list(choice.namespaces) or places
    named = (*choice.kinds, *choice.included)
    for kind in (*(() if choice.kinds else COMMON_KINDS), *named):
        subject = Subscription(kind, labels=choice.labels, sieve=choice.sieve)
        if kinds.info(kind).namespaced:
            yield from (subject._replace(namespace=place) for place in places)
        elif kind == NAMESPACE and choice.namespaces:
            yield from (
                subject._replace(fields=field_selector({"metadata.name": n})) for n in places
            )
        elif kind in named or not choice.apps:
            yield subject
    for place in (*places, *sorted(needs.homes)):
        yield Subscription(EVENT, place, sieve=choice.sieve)


def _managed(choice: Choice, needs: Needs) -> Iterator[Subscription]:
    whole = {governor.kind for governor in choice.governors if not governor.query}
    for kind, namespace in sorted(needs.managed):
        if not (choice.kinds or kind in whole):
            yield from _place(
                choice, Subscription(kind, namespace, choice.labels, "", choice.sieve)
            )


def _owners(choice: Choice, needs: Needs) -> Iterator[Subscription]:
    for kind, namespace in sorted(needs.owners):
        narrow = bool(choice.namespaces or choice.apps)
        yield Subscription(kind, namespace if narrow else "", sieve=choice.sieve or _OWNERS)


def _place(choice: Choice, subscription: Subscription) -> Iterator[Subscription]:
    if choice.namespaces:
        if subscription.namespace in choice.namespaces:
            yield subscription
    else:
        yield subscription if choice.apps else subscription._replace(namespace="")


def _places_to_try(
    subscription: Subscription, choice: Choice, needs: Needs, own_namespace: str
) -> list[str]:
    near = [*choice.namespaces, own_namespace, *sorted(needs.homes)]
    known = [n for kind, n in sorted(needs.managed | needs.owners) if kind == subscription.kind]
    is_setting = subscription in choice.governors and subscription.query
    if subscription.kind == SECRET or is_setting or choice.namespaces or choice.apps:
        far = [] if is_setting or choice.namespaces else known
    else:
        far = [*known, *sorted({n for _, n in needs.managed}), *sorted(needs.namespaces)]
    return list(dict.fromkeys(filter(None, (*near, *far))))[:_NAMESPACES_TRIED]
