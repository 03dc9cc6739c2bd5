"""The reconcilers that every command reads the evidence with."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from forensics.api import own_entries
from forensics.errors import UsageError
from forensics.reconcilers.base import Profile, Reconciler
from forensics.reconcilers.registry import BUILT_IN, CODED, Registry, registry_of


def installed() -> Registry:
    """Other packages' and the user's entries come first: each knows its own objects best."""
    return _registry(tuple(own_entries.files()))


@cache
def _registry(files: tuple[own_entries.EntryFile, ...]) -> Registry:
    added: list[Reconciler] = []
    for point in sorted(entry_points(group="forensics.reconcilers"), key=lambda p: p.name):
        try:
            for reconciler in _load(point):
                if any(reconciler.name == other.name for other in (*added, *CODED)):
                    raise ValueError(f"another is already called {reconciler.name!r}")
                added.append(reconciler)
        except Exception as error:
            raise UsageError(
                f"The reconciler {point.value} could not be loaded: {error}. Mend or uninstall "
                f"the package {point.dist.name if point.dist else point.module}."
            ) from error
    entries = [entry for _, entry in own_entries.read(files)]
    return registry_of(added, entries) if added or entries else BUILT_IN


def _load(point: EntryPoint) -> Iterator[Reconciler]:
    made = point.load()()
    for reconciler in made if isinstance(made, list | tuple) else [made]:
        if not (isinstance(reconciler, Reconciler) and isinstance(reconciler.profile, Profile)):
            raise TypeError("it is no Reconciler with a Profile")
        yield reconciler
