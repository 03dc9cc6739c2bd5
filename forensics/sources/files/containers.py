"""What container runtimes and `kubectl cluster-info dump` do to a Pod's output."""

import re
from collections.abc import Iterator
from typing import Any

from forensics.kube.values import string
from forensics.sources.files import faults
from forensics.sources.files.embedded import AUDIT_MARK, decoded
from forensics.sources.files.envelope import LogLine, Parsed
from forensics.sources.files.tally import Tally

#: The start of a line in a CRI log. `P` marks a piece that the next one continues.
CRI = re.compile(r"[^{\n]{0,300}?\b(stdout|stderr) ([PF])(?: |$)")
_DOCKER_KEYS = frozenset(("log", "stream", "time", "attrs"))
_START, _END = "==== START logs for ", "==== END logs for "
_STARTS = re.compile(rf"^{_START}(container \S+ of pod \S+) ====$", re.MULTILINE)


class SplitLines:
    """Joins the pieces of a line. A runtime splits one that is longer than 16 KiB."""

    def __init__(self) -> None:
        self._held: dict[str, tuple[int, list[str]]] = {}

    def join(self, value: Any, line: int) -> Parsed | None:
        """The value as it is, or its whole line. None while that goes on."""
        if isinstance(value, LogLine) and (found := CRI.match(value)):
            stream, piece, ends = found[1], value[found.end() :], found[2] == "F"
        elif string(value, "log") and string(value, "stream") and value.keys() <= _DOCKER_KEYS:
            stream, piece = value["stream"], value["log"]
            ends = piece.endswith("\n") or (stream not in self._held and bool(decoded(piece)))
        else:
            return Parsed(line, value)
        first, pieces = self._held.setdefault(stream, (line, []))
        pieces.append(piece)
        if not len(pieces) % 64 and sum(map(len, pieces)) > faults.MAX_DOCUMENT:
            raise faults.too_large(first)
        return self._release(stream) if ends else None

    def rest(self) -> list[Parsed]:
        return [self._release(stream) for stream in list(self._held)]

    def _release(self, stream: str) -> Parsed:
        first, pieces = self._held.pop(stream)
        return Parsed(first, LogLine("".join(pieces)))


def without_pod_logs(blocks: Iterator[str], tally: Tally) -> Iterator[str]:
    """A dump's text with empty lines in place of its Pods' logs, which may hold anything."""
    end, tail = "", ""
    while (block := next(blocks, None)) is not None:
        while end or _START in block:
            if end:
                log, closed, block = (tail + block).partition(end)
                _note_events(log, tally)
                yield "\n" * log.count("\n")
                if not closed:
                    tail = log[-len(end) :].rpartition("\n")[2]
                    break
                end = tail = ""
            elif found := _STARTS.search(block):
                tally.skip("Pods' logs")
                yield block[: found.start()]
                end, block = f"{_END}{found[1]} ====", block[found.end() :]
            else:
                break
        yield block
    if end:
        tally.warn("It is cut off in a Pod's log, so the objects after that are missing.")


def _note_events(log: str, tally: Tally) -> None:
    if "auditID" in log and AUDIT_MARK.search(log):
        tally.warn(
            "Audit events in a Pod's log were not read, since any Pod can print one. If they are "
            "the API server's, save them with `kubectl logs`."
        )
