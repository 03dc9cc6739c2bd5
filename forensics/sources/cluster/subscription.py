"""What one watch follows."""

from functools import cache
from typing import NamedTuple

from forensics.evidence.narrowing import WHOLE, Narrowing
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.selectors import LabelSelector
from forensics.kube.values import Object, dig, mapping

_label_selector = cache(LabelSelector)


class Subscription(NamedTuple):
    kind: GroupKind
    #: "" is every namespace.
    namespace: str = ""
    labels: str = ""
    fields: str = ""
    #: If set, only some of what it delivers is kept.
    sieve: Narrowing = WHOLE

    @property
    def query(self) -> dict[str, str]:
        selectors = {"labelSelector": self.labels, "fieldSelector": self.fields}
        return {name: value for name, value in selectors.items() if value}

    @property
    def narrowing(self) -> Narrowing:
        return self.sieve._replace(selectors=tuple(self.query.values()))

    @property
    def leavable(self) -> bool:
        """Whether an object can drop out of it and still exist."""
        return bool(self.labels) or any(
            not path.startswith("metadata.") for path, *_ in self._terms
        )

    def spans(self, identity: Identity) -> bool:
        return identity.group_kind == self.kind and self.namespace in ("", identity.namespace)

    def selects(self, obj: Object) -> bool:
        return _label_selector(self.labels).matches(mapping(obj, "metadata", "labels")) and all(
            (dig(obj, *path.split(".")) == value) != negated for path, value, negated in self._terms
        )

    def includes(self, other: "Subscription") -> bool:
        """Whether it keeps all that the other would."""
        return (
            self.kind == other.kind
            and self.namespace in ("", other.namespace)
            and self.labels in ("", other.labels)
            and self.fields in ("", other.fields)
            and (not self.sieve or bool(other.sieve))
        )

    @property
    def _terms(self) -> list[tuple[str, str, bool]]:
        pairs = (term.partition("=") for term in self.fields.split(",") if term)
        return [(path.rstrip("!"), value.lstrip("="), path[-1] == "!") for path, _, value in pairs]
