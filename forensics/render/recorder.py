"""What `record` prints: findings on standard output, and all else on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager
from shlex import quote
from typing import TextIO

from forensics.errors import debugging
from forensics.kube.times import SECOND, format_duration
from forensics.render.explanation import write_findings
from forensics.render.json import json_line
from forensics.render.terminal import Page, count
from forensics.results.explanation import Explanation
from forensics.results.recorder import RecorderStatus, alerts_in

_CLEAR_LINE = "\r\x1b[K"
_NOTABLE_LAG = 3


class RecorderConsole:
    def __init__(self, out: Page, err: TextIO, *, json_lines: bool, counts: bool) -> None:
        """With `counts`, the last line of `err` is kept up to date."""
        self._out, self._err = out, Page(err)
        self._json_lines, self._counts = json_lines, counts
        self._shown = self._had_earlier = False

    def ready(self, status: RecorderStatus) -> None:
        self.clear()
        self._say(
            "ready",
            f"Recording {count(status.objects, 'object')} of {count(status.kinds, 'kind')} in "
            f"{', '.join(status.clusters)} to {status.recording}.",
            "green" if status.kinds else "yellow",
        )
        if status.recalled:
            recalled = count(status.recalled, "earlier version")
            self._say("past", f"Stored {recalled} that the API server remembered.")
        self._err.labelled("not seen", *status.holes, indent=0)
        if status.forbidden_kinds > 1:
            where = ", ".join(status.namespaces)
            advice = f"Where allowed, these kinds are still recorded in {where}."
            if not where:
                advice = "No namespace that was tried is readable. -n names those to try."
            self._err.labelled("note", advice, indent=0)
        if status.listening:
            self._err.labelled("metrics", f"{status.listening}/metrics", indent=0)
        self._err.stream.flush()

    def progress(self, status: RecorderStatus) -> None:
        if not self._counts:
            return
        if status.ready:
            parts = [format_duration(round(status.seconds) * SECOND).replace(".0", "")]
            parts += _tally(status)
            if status.lag_seconds > _NOTABLE_LAG:
                parts.append(f"{status.lag_seconds:.0f} s behind")
            line = f"{', '.join(parts)}. Ctrl-C stops."
        else:
            line = f"Listing: {count(status.objects, 'object')} so far"
        self._err.stream.write(_CLEAR_LINE + self._err.paint(line[: self._err.width - 1], "dim"))
        self._err.stream.flush()
        self._shown = True

    def findings(self, explanation: Explanation) -> None:
        self.clear()
        if self._json_lines:
            for alert in alerts_in(explanation):
                with self._printing():
                    self._out.stream.write(json_line(alert))
        else:
            with self._printing():
                write_findings(self._out, explanation)
        self._out.stream.flush()

    def earlier(self, explanation: Explanation) -> None:
        self.clear()
        if self._json_lines:
            self.notice("There are findings from before the start. `forensics explain` has them.")
            return
        self._out.text("Before the start, from what the API server remembered:", style="bold")
        self._out.blank()
        with self._printing():
            write_findings(self._out, explanation)
        self._out.text("End of the findings from before the start.", style="bold")
        self._out.blank()
        self._out.stream.flush()
        self._had_earlier = True

    def notice(self, message: str) -> None:
        self.clear()
        self._say("note", message, "yellow")
        self._err.stream.flush()

    def stopped(self, status: RecorderStatus) -> None:
        self.clear()
        self._say(
            "stopped",
            f"{', '.join(_tally(status))} in {format_duration(status.seconds * SECOND)}"
            f"{', not counting the past' * self._had_earlier}. "
            f"The recording is {status.size_bytes / 1e6:,.1f} MB.",
        )
        self._err.verbatim(("next      ", "cyan"), f"forensics explain {quote(status.recording)}")

    @contextmanager
    def _printing(self) -> Iterator[None]:
        """A finding that cannot be put into words must not end the recording."""
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError) or debugging():
                raise
            self.notice(
                f"A finding is recorded, but could not be printed ({type(error).__name__}). "
                "Run `forensics explain` for it."
            )

    def _say(self, word: str, text: str, style: str = "bold") -> None:
        self._err.hanging(f"{word:<10}", text, lead_style=style)

    def clear(self) -> None:
        if self._shown:
            self._err.stream.write(_CLEAR_LINE)
            self._err.stream.flush()
            self._shown = False


def _tally(status: RecorderStatus) -> list[str]:
    rare = {"overwrite": status.overwrites, "fight": status.fights}
    rare |= {"sync loop": status.sync_loops, "deletion": status.deletions, "gap": status.gaps}
    return [
        count(status.observations, "observation"),
        count(status.reverts, "revert"),
        *(count(number, noun) for noun, number in rare.items() if number),
    ]
