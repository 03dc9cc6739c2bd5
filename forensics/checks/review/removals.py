"""Who approved a removal, and which removals are really moves."""

from collections.abc import Sequence

from forensics.checks.compare import compare
from forensics.checks.manifests import Manifest
from forensics.errors import UsageError
from forensics.evidence.observations import Observation
from forensics.kube.identity import Identity
from forensics.kube.values import Object, string
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.review import Move


def approved(view: Estate, given: Sequence[str], candidates: Sequence[Identity]) -> set[Identity]:
    """Each word must name exactly one candidate, so that an approval never covers a surprise."""
    chosen = set()
    for word in given:
        kind, *place = word.split("/")
        if len(place) not in (1, 2) or not all((kind, *place)):
            raise UsageError(
                f"--approve-removal {word!r} is not KIND/NAME or KIND/NAMESPACE/NAME. "
                "Name each object on its own."
            )
        named = [
            c
            for c in candidates
            if [c.namespace, c.name][-len(place) :] == place and _is_called(view, c, kind.lower())
        ]
        if len(named) != 1:
            choices = ", ".join(approval_word(c) for c in (named or candidates)[:8]) or "none"
            problem = "more than one removal" if named else "nothing that this sync would remove"
            raise UsageError(f"--approve-removal {word} names {problem}. Candidates: {choices}.")
        chosen.add(named[0])
    return chosen


def approval_word(identity: Identity) -> str:
    return "/".join(filter(None, (str(identity.group_kind), identity.namespace, identity.name)))


def _is_called(view: Estate, identity: Identity, word: str) -> bool:
    name, _, group = word.partition(".")
    return name in view.kinds.info(identity.group_kind).names and group in ("", identity.group)


def moves(added: Sequence[Manifest], removed: dict[Identity, Observation | None]) -> list[Move]:
    """The same name in another namespace, or much the same content under another name."""
    namesakes = {(i.group_kind, i.name) for i in removed} & {
        (m.identity.group_kind, m.identity.name) for m in added
    }
    pairs = []
    for new, manifest in added:
        for old, live in removed.items():
            if old.group_kind != new.group_kind:
                continue
            moved = (old.group_kind, old.name) in namesakes or (
                new.group_kind,
                new.name,
            ) in namesakes
            if old.name == new.name or not moved:
                likeness = _likeness(manifest, live.object) if live else 0
                if moved or likeness >= 0.5:
                    pairs.append((not moved, -likeness, old, new))
    found, taken = [], set[Identity]()
    for renamed, _, old, new in sorted(pairs):
        if not {old, new} & taken:
            taken |= {old, new}
            found.append(
                Move(
                    kind="rename" if renamed else "namespace-move",
                    removed=ObjectRef.of(removed[old] or old),
                    added=ObjectRef.of(new),
                )
            )
    return found


def _likeness(manifest: Object, live: Object) -> float:
    """The share of authored fields that match. Labels that spell the name say nothing."""
    found = compare({key: value for key, value in manifest.items() if key != "metadata"}, live)
    names = string(live, "metadata", "name"), string(manifest, "metadata", "name")
    differing = [
        change
        for change in found.differences
        if not (isinstance(change.old, str) and change.old.replace(*names) == change.new)
    ]
    return 1 - len(differing) / len(found.compared) if found.compared else 0
