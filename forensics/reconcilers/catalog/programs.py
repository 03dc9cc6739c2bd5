"""A set of entries: which program a field manager is, and how its own objects are doing."""

from collections.abc import Iterable
from functools import lru_cache

from forensics.evidence.observations import AuditWrite, Observation
from forensics.kube.users import is_person
from forensics.reconcilers.catalog import expressions
from forensics.reconcilers.catalog.entry import Entry, Nature, group_kind
from forensics.results.status import Health

_AUTOMATIC_WORDS = ("controller", "operator", "reconciler")


class Programs:
    """Where two entries have one name, field manager or kind, the first counts."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        by_name: dict[str, Entry] = {}
        for entry in entries:
            by_name.setdefault(entry.name, entry)
        self.entries = tuple(by_name.values())
        names = [(name, entry) for entry in self.entries for name in entry.managers]
        self._exact = dict(reversed(names))
        self._prefixes = [(name[:-1], entry) for name, entry in names if name.endswith("*")]
        kinds = ((entry, kind) for entry in reversed(self.entries) for kind in entry.kinds)
        self._health = {group_kind(k.kind): (e, k.health) for e, k in kinds if k.health}
        #: The entry for a field manager. It is asked about every manager of every version.
        self.known = lru_cache(1024)(self._known)

    def _known(self, manager: str) -> Entry | None:
        return self._exact.get(manager) or next(
            (entry for prefix, entry in self._prefixes if manager.startswith(prefix)), None
        )

    def is_client(self, manager: str) -> bool:
        program = self.known(manager)
        return program is not None and Nature(program.nature) is Nature.CLIENT

    def nature(self, manager: str, audit: AuditWrite | None) -> Nature:
        """Whether a person or script made a write, or something that runs by itself."""
        program = self.known(manager)
        if audit and is_person(audit.user) and (program is None or self.is_client(audit.agent)):
            return Nature.CLIENT
        if program:
            return Nature(program.nature)
        if any(word in manager.lower() for word in _AUTOMATIC_WORDS):
            return Nature.AUTOMATIC
        return Nature.CLIENT if audit and self.is_client(audit.agent) else Nature.UNKNOWN

    def health(self, seen: Observation) -> tuple[Health, str] | None:
        """With the reason. None where no entry says how to read its kind."""
        if (found := self._health.get(seen.identity.group_kind)) is None:
            return None
        (entry, rules), obj = found, seen.object
        caveat = f" ({entry.caveat})" if entry.caveat else ""
        try:
            for rule in rules:
                if expressions.is_true(rule.condition, obj):
                    detail = rule.detail and expressions.value(rule.detail, obj)
                    return rule.health, f"{rule.because}{f': {detail}' if detail else ''}{caveat}"
        except expressions.Unevaluated:
            return Health.UNKNOWN, f"the entry for {entry.title} could not read its status"
        return Health.UNKNOWN, f"its status is none that the entry for {entry.title} describes"
