"""How many origins one answer works out."""

from collections.abc import Callable, Hashable, Iterable

from forensics.results.causes import Origin

#: By whether the user named a clone, or only happens to be in one.
_MOST = {True: 100, False: 20}
#: A question that no clone serves costs no rendering, but is not free.
_TRIES_EACH = 10


class Budget:
    def __init__(self, chosen: bool) -> None:
        self._most = _MOST[chosen]
        self._known: dict[Hashable, Origin | None] = {}
        self._found, self._spent = 0, False
        self._notes: list[str] = []

    def origin(self, key: Hashable, work: Callable[[], Origin | None]) -> Origin | None:
        """Questions with one key share their answer."""
        if key not in self._known:
            if self._found >= self._most or len(self._known) >= self._most * _TRIES_EACH:
                self._spent = True
                return None
            self._known[key] = work()
            self._found += self._known[key] is not None
        return self._known[key]

    def remember(self, notes: Iterable[str]) -> None:
        """Those of an origin that is not given."""
        self._notes += notes

    def notes(self, remedy: str) -> list[str]:
        """Each origin's own, once."""
        notes = (note for origin in self._known.values() if origin for note in origin.notes)
        more = f"Origins stop at {self._found} in one answer. {remedy}"
        return [*dict.fromkeys((*notes, *self._notes)), *[more] * bool(self._spent and self._found)]
