"""The reconcilers that every command reads the evidence with."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from forensics.errors import UsageError
from forensics.reconcilers.base import Profile, Reconciler
from forensics.reconcilers.registry import BUILT_IN, Registry


@cache
def installed() -> Registry:
    """Other packages' come first, since each knows its own objects better than a general rule."""
    added: list[Reconciler] = []
    for point in sorted(entry_points(group="forensics.reconcilers"), key=lambda p: p.name):
        try:
            for reconciler in _load(point):
                if any(reconciler.name == other.name for other in (*added, *BUILT_IN.reconcilers)):
                    raise ValueError(f"another is already called {reconciler.name!r}")
                added.append(reconciler)
        except Exception as error:
            raise UsageError(
                f"The reconciler {point.value} could not be loaded: {error}. Mend or uninstall "
                f"the package {point.dist.name if point.dist else point.module}."
            ) from error
    return Registry((*added, *BUILT_IN.reconcilers))


def _load(point: EntryPoint) -> Iterator[Reconciler]:
    made = point.load()()
    for reconciler in made if isinstance(made, list | tuple) else [made]:
        if not (isinstance(reconciler, Reconciler) and isinstance(reconciler.profile, Profile)):
            raise TypeError("it is no Reconciler with a Profile")
        yield reconciler
