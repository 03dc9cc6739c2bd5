"""Opens live clusters as a view."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from forensics.api.plugins import installed
from forensics.evidence.view import View
from forensics.sources.cluster.config import find_contexts
from forensics.sources.cluster.live import LiveView
from forensics.sources.cluster.remembered import SPARE_CONNECTIONS, RememberedView


@contextmanager
def open_live(
    contexts: Sequence[str] = (),
    kubeconfig: str | os.PathLike[str] | None = None,
    *,
    look_back: bool = False,
) -> Iterator[View]:
    """The named contexts, or else the current one, as one view."""
    found, spare = find_contexts(contexts, kubeconfig), SPARE_CONNECTIONS if look_back else 0
    with closing(LiveView(found, installed().known_kinds(), spare)) as view:
        yield RememberedView(view) if look_back else view
