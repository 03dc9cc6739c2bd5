"""Objects by names that cannot be mistaken for each other."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from forensics.render import markdown as md
from forensics.render.finding_parts import counted, subject_text
from forensics.render.words import series
from forensics.results.document import ObjectRef


class Names:
    """What was hit always has its namespace. A reconciler has it if another shares its name."""

    def __init__(self, reconcilers: Iterable[ObjectRef] = (), several: bool = False) -> None:
        self.several = several
        self._namesakes = Counter({ref.identity: str(ref) for ref in reconcilers}.values())

    def of(self, ref: ObjectRef, field: str | None = None) -> str:
        name = md.code(subject_text(ref, None, self.several))
        return f"{md.code(field)} of {name}" if field else name

    def some(self, refs: Iterable[ObjectRef], most: int) -> str:
        return series(counted(list(dict.fromkeys(map(self.of, refs))), most))

    def reconciler(self, ref: ObjectRef) -> str:
        return subject_text(ref, None, self.several) if self._namesakes[str(ref)] > 1 else str(ref)

    def placed(self, prose: str, chain: Sequence[ObjectRef]) -> str:
        """Words that name the first of a chain."""
        if not chain:
            return prose
        name = rf"{re.escape(str(chain[0]))}(?![\w.-])"
        return re.sub(name, lambda _: self.reconciler(chain[0]), prose, count=1)

    def above(self, chain: Sequence[ObjectRef]) -> list[str]:
        """A sentence on what manages the first of a chain, if anything does."""
        first, *rest = [md.code(self.reconciler(ref)) for ref in chain] or [""]
        return [f"{first} is managed by {', and that by '.join(rest)}"] if rest else []
