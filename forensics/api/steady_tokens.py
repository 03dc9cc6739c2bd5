"""Makes output repeatable for a file that is read directly, whose tokens are new each run."""

import re
from typing import TypeVar

from forensics.evidence.view import View
from forensics.kube.tokens import PREFIX, TOKEN
from forensics.results.document import Document

_Result = TypeVar("_Result", bound=Document)


class SteadyTokens:
    """Numbers this run's tokens in order of appearance. Equal values keep equal tokens."""

    def __init__(self, view: View) -> None:
        self._key_ids = view.secrets.key_id, view.secrets.stand_in_id
        self._numbers: dict[str, int] = {}

    def in_json(self, raw: bytes) -> bytes:
        if not any(key_id.encode() in raw for key_id in self._key_ids):
            return raw
        return TOKEN.sub(self._numbered, raw.decode()).encode()

    def in_document(self, document: _Result) -> _Result:
        raw = document.model_dump_json().encode()
        steady = self.in_json(raw)
        return document if steady == raw else type(document).model_validate_json(steady)

    def _numbered(self, match: re.Match[str]) -> str:
        if match[1] not in self._key_ids:
            return match[0]
        number = self._numbers.setdefault(match[0], len(self._numbers) + 1)
        return f"{PREFIX}{self._key_ids.index(match[1]):08d}:{number:024d}"
