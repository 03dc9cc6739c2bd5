"""Why only some objects of a kind were kept."""

from typing import NamedTuple

_APPS, _OWNERS, _EXPORTED = "what belongs to ", "owners of recorded objects", "exported for "


class Narrowing(NamedTuple):
    """If anything is set, an object that was not seen may still exist."""

    #: Label and field selectors.
    selectors: tuple[str, ...] = ()
    #: Only what belongs to these Applications.
    apps: tuple[str, ...] = ()
    #: Only the owners of other objects that were kept.
    owners: bool = False
    #: What each `export` that it has been through was for.
    exports: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return any(self)

    def __str__(self) -> str:
        """As format 1 stores it."""
        apps = [_APPS + ", ".join(self.apps)] if self.apps else []
        exports = (_EXPORTED + part for part in self.exports)
        return "; ".join((*self.selectors, *apps, *[_OWNERS] * self.owners, *exports))

    @classmethod
    def from_format_1(cls, text: str) -> "Narrowing":
        parts = text.split("; ") if text else []

        def after(prefix: str) -> list[str]:
            return [part.removeprefix(prefix) for part in parts if part.startswith(prefix)]

        return cls(
            tuple(part for part in parts if not part.startswith((_APPS, _OWNERS, _EXPORTED))),
            tuple(app for apps in after(_APPS) for app in apps.split(", ")),
            _OWNERS in parts,
            tuple(after(_EXPORTED)),
        )


WHOLE = Narrowing()
