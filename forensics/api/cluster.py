"""Opens live clusters as a view."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from forensics.api.plugins import installed
from forensics.evidence.view import View
from forensics.sources.cluster.config import find_contexts
from forensics.sources.cluster.live import LiveView


@contextmanager
def open_live(
    contexts: Sequence[str] = (), kubeconfig: str | os.PathLike[str] | None = None
) -> Iterator[View]:
    """The named contexts, or else the current one, as one view."""
    with closing(LiveView(find_contexts(contexts, kubeconfig), installed().known_kinds())) as view:
        yield view
