"""Stores what look backs bring, once it is known which objects belong in the recording."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from forensics.evidence.observations import Observation
from forensics.recorder.ledger import Ledger
from forensics.recording.writer import RecordingWriter
from forensics.sources.cluster.look_back import Past
from forensics.sources.cluster.selection import Selection
from forensics.sources.cluster.subscription import Subscription


class Intake:
    """A horizon is stored last, in the transaction that completes what it vouches for."""

    def __init__(
        self,
        writer: RecordingWriter,
        ledger: Ledger,
        selection: Selection,
        stored: Callable[[list[Observation]], None],
    ) -> None:
        """`stored` is given each name's new versions."""
        self._writer, self._ledger, self._selection = writer, ledger, selection
        self._stored = stored
        self._waiting: list[tuple[Past, Subscription]] = []

    @property
    def pending(self) -> bool:
        return bool(self._waiting)

    def add(self, past: Past, via: Subscription) -> None:
        self._waiting.append((past, via))

    def step(self) -> bool:
        """True if it stored a version, which may show that more belongs."""
        before, waiting, self._waiting = self._ledger.recalled, self._waiting, []
        for past, via in waiting:
            rest = dict(past.histories)
            for history in self._belonging(past, via):
                del rest[history[0].identity]
                if new := self._ledger.store_recalled(history):
                    self._stored(new)
            if rest:
                self._waiting.append((Past(rest, past.horizon), via))
            else:
                self._writer.add(past.horizon)
        return self._ledger.recalled > before

    def close(self) -> None:
        """What a sieve has held back so far does not belong."""
        for past, _ in self._waiting:
            held = sum(map(len, past.histories.values()))
            self._writer.add(replace(past.horizon, versions=past.horizon.versions - held))
        self._waiting = []

    def _belonging(self, past: Past, via: Subscription) -> Iterator[list[Observation]]:
        for identity, history in past.histories.items():
            if not via.sieve or self._ledger.holds(identity) or self._selection.wants(history[-1]):
                yield history
