"""Compares what a manifest authors with a live object. What it does not author is no drift."""

from dataclasses import dataclass, field
from typing import Any

from forensics.kube import lists, managed, schema
from forensics.kube.diff import Change
from forensics.kube.groups import is_custom
from forensics.kube.identity import SECRET, GroupKind
from forensics.kube.paths import Path, get, within_any
from forensics.kube.quantities import same_quantity
from forensics.kube.string_data import with_string_data
from forensics.kube.tokens import UNKNOWABLE, incomparable, token_key, with_masked_urls
from forensics.kube.values import ABSENT, Object, same

MASKED = "compared without the credentials in its URL"


@dataclass(slots=True)
class Comparison:
    """In each change, `old` is the live value and `new` the authored one."""

    compared: list[Path] = field(default_factory=list)
    differences: list[Change] = field(default_factory=list)
    not_authored: list[Change] = field(default_factory=list)
    #: Keyed lists whose authored items stand in another order.
    reordered: list[Change] = field(default_factory=list)
    #: Lists that match, but whose live items hold more than was authored.
    padded: list[Change] = field(default_factory=list)
    left_out: list[tuple[Path, str]] = field(default_factory=list)
    unknown: list[tuple[Path, str]] = field(default_factory=list)
    #: URLs that match but for their credentials, which are hidden.
    masked: list[Path] = field(default_factory=list)


def compare(authored: Object, live: Object, *, keyed: bool = True) -> Comparison:
    """Without `keyed`, every list is one value, as it is to a JSON merge patch."""
    walk = _Walk(live, keyed, converted=authored.get("apiVersion") != live.get("apiVersion"))
    walk.visit((), as_stored(authored), live)
    return walk.result


def compare_field(live: Object, path: Path, authored: Any) -> Comparison:
    walk = _Walk(live, keyed=True, converted=False)
    walk.visit(path, authored, get(live, path))
    return walk.result


def as_stored(obj: Object) -> Object:
    if GroupKind.of(obj) != SECRET or not isinstance(obj.get("stringData"), dict):
        return obj
    return {name: value for name, value in with_string_data(obj).items() if name != "stringData"}


def is_authorable(path: Path) -> bool:
    return not within_any(path, schema.NOT_AUTHORED)


def list_keys(path: Path, entries: list[managed.Entry]) -> tuple[str, ...]:
    return lists.key_names(path, entries) or lists.key_names(path, [])


def managers(live: Object, path: Path) -> list[str]:
    return list(dict.fromkeys(entry.manager for entry in managed.holders_in(live, path)))


class _Walk:
    def __init__(self, live: Object, keyed: bool, converted: bool) -> None:
        self.live, self.keyed, self.converted = live, keyed, converted
        self.entries = managed.entries(live)
        self.kind = GroupKind.of(live)
        self.result = Comparison()

    def visit(self, path: Path, want: Any, have: Any) -> None:
        if path in schema.IDENTITY:
            return
        if reason := self._not_compared(path, want, have):
            self.result.left_out.append((path, reason))
        elif self._is_unset(have) and self._not_stored(path, want):
            self.result.compared.append(path)
        elif isinstance(want, dict) and (isinstance(have, dict) or _is_map(path, have)):
            self._mapping(path, want, have or {})
        elif isinstance(want, list) and isinstance(have, list):
            self._list(path, want, have)
        elif want == UNKNOWABLE and have is not ABSENT:
            self.result.unknown.append((path, "a field is rendered from a hidden value"))
        elif _match_but_for_credentials(want, have):
            self.result.compared.append(path)
            self.result.masked.append(path)
            self.result.left_out.append((path, MASKED))
        elif incomparable(want, have) or (
            have is not ABSENT and token_key(want) != token_key(have)
        ):
            self.result.unknown.append((path, "a recorded Secret value compares with no file"))
        else:
            self._settle(path, want, have, same(want, have) or same_quantity(path, want, have))

    def _not_compared(self, path: Path, want: Any, have: Any) -> str | None:
        if path in schema.NOT_AUTHORED or (
            path[-1:] == ("status",) and "volumeClaimTemplates" in path
        ):
            return "the server sets it"
        if want is None and have is not None:
            return "null in the manifest leaves it to the server"
        if path == ("rules",) and "aggregationRule" in self.live:
            return "an aggregated ClusterRole's rules are generated"
        filled = self._in_struct(path) and path[-1] in schema.ZERO_IS_FILLED and want in ("", 0)
        return "empty in the manifest leaves it to the server" if filled and have else None

    def _in_struct(self, path: Path) -> bool:
        return (
            not is_custom(self.kind)
            and bool(path)
            and ("", *path)[-2] not in (*schema.MAPS, "selector")
        )

    def _is_unset(self, have: Any) -> bool:
        """A built-in kind gives some empty lists and maps back as null."""
        return have is ABSENT or (have is None and not is_custom(self.kind))

    def _not_stored(self, path: Path, want: Any) -> bool:
        if isinstance(want, list):
            return not want
        if isinstance(want, dict):
            return not want and schema.is_map(self.kind.kind, path)
        if not self._in_struct(path):
            return False
        if want == "":
            return path[-1] != "storageClassName"
        return want == 0 and path[-1] in schema.ZERO_NOT_STORED

    def _mapping(self, path: Path, want: dict[Any, Any], have: dict[Any, Any]) -> None:
        if path and not want:
            # An empty selector selects everything, so it authors the absence of terms.
            is_selector = path[-1] in ("podSelector", "namespaceSelector", "objectSelector")
            self._settle(path, want, have, not (is_selector and any(have.values())))
        for step, value in want.items():
            self.visit((*path, step), value, have.get(step, ABSENT))
        if path in (("data",), ("spec", "selector")) or path[-1:] == ("nodeSelector",):
            self._note_others(path, want, have)

    def _note_others(self, path: Path, want: dict[Any, Any], have: dict[Any, Any]) -> None:
        self.result.not_authored += [
            Change((*path, step), value, ABSENT) for step, value in have.items() if step not in want
        ]

    def _list(self, path: Path, want: list[Any], have: list[Any]) -> None:
        names = list_keys(path, self.entries) if self.keyed else ()
        wanted, held = lists.keyed(want, names), lists.keyed(have, names)
        if wanted is not None and held is not None:
            for key, item in wanted.items():
                self.visit((*path, key), item, held.get(key, ABSENT))
            self._note_others(path, wanted, held)
            if [key for key in wanted if key in held] != [key for key in held if key in wanted]:
                self.result.reordered.append(Change(path, have, want))
        elif self._is_added_to(path):
            found = all(any(self._fits(path, [w], [h]) for h in have) for w in want)
            self._settle(path, want, have, found)
        else:
            fits = len(want) == len(have) and self._fits(path, want, have)
            self._settle(path, want, have, fits)
            if fits and not same(want, have):
                self.result.padded.append(Change(path, have, want))

    def _is_added_to(self, path: Path) -> bool:
        """A set, or a list to which admission appends."""
        nodes = (entry.node(path) or {} for entry in self.entries)
        return (
            path == ("metadata", "finalizers")
            or (self.kind.kind == "Pod" and path == ("spec", "tolerations"))
            or any(name.startswith("v:") for node in nodes for name in node)
        )

    def _fits(self, path: Path, want: list[Any], have: list[Any]) -> bool:
        """The server fills defaults into the items of a list that is one value, too."""
        outer, self.result = self.result, Comparison()
        for index, pair in enumerate(zip(want, have, strict=True)):
            self.visit((*path, index), *pair)
        inner, self.result = self.result, outer
        outer.left_out += inner.left_out
        outer.masked += inner.masked
        outer.unknown += inner.unknown
        return not inner.differences

    def _settle(self, path: Path, want: Any, have: Any, equal: bool) -> None:
        if not equal and have is ABSENT and self.converted and path[0] != "metadata":
            seen = self.live.get("apiVersion")
            self.result.unknown.append((path, f"the object was read as {seen}, which lacks it"))
            return
        self.result.compared.append(path)
        if not equal:
            self.result.differences.append(Change(path, have, want))


def _match_but_for_credentials(want: Any, have: Any) -> bool:
    if not (isinstance(want, str) and incomparable(want, have)):
        return False
    return with_masked_urls(want) == with_masked_urls(have)


def _is_map(path: Path, have: Any) -> bool:
    """A missing map is reported key by key."""
    return have is ABSENT and path[-1] in ("labels", "annotations", "data")
