"""The kinds that could not be read, in words."""

from collections.abc import Iterable

from forensics.evidence.observations import Access, Coverage


def describe_holes(holes: Iterable[Coverage], *, fleet: bool, ongoing: bool = False) -> list[str]:
    """One line for each cause and place. Of `ongoing` holes, it also says why a server is away."""
    kinds: dict[str, set[str]] = {}
    for hole in holes:
        outage = ongoing and hole.access is Access.UNREACHABLE
        of, within = (f" {word} {hole.cluster}" if fleet else "" for word in ("of", "in"))
        if hole.namespace:
            place = f" in namespace {hole.namespace}{of}"
        elif outage:
            place = within
        else:
            place = f"{within} across namespaces" if ongoing else f" across namespaces{of}"
        how = hole.access.value + place + (f" ({hole.reason})" if outage else "")
        kinds.setdefault(how, set()).add(hole.kind.kind or "every kind")
    return [f"{how}: {', '.join(sorted(names))}" for how, names in sorted(kinds.items())]
