"""What was lately made of rows, within a size."""

from typing import Generic, TypeVar

_Value = TypeVar("_Value")


class Recent(Generic[_Value]):
    """Two generations of plain dicts: this is too hot a path to keep an exact order in."""

    def __init__(self, size: int, fewest: int = 1) -> None:
        """Both are for one generation."""
        self._size = self._room = size
        self._fewest = fewest
        self._newer: dict[int, tuple[_Value, int]] = {}
        self._older: dict[int, tuple[_Value, int]] = {}

    def get(self, row: int) -> _Value | None:
        if (kept := self._newer.get(row)) is None:
            if (kept := self._older.get(row)) is None:
                return None
            self.keep(row, *kept)
        return kept[0]

    def keep(self, row: int, value: _Value, size: int) -> None:
        if self._room < 0 and len(self._newer) >= self._fewest:
            self._older, self._newer, self._room = self._newer, {}, self._size
        self._newer[row] = value, size
        self._room -= size
