"""Runs commands under limits, and prints what they cost as rows of a table."""

import os
import resource
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

FORENSICS = (sys.executable, "-m", "forensics")
_MOST_BYTES = 1_500_000_000


class Failed(Exception):
    """A command crashed, passed a limit or gave a wrong answer."""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def run(
    *command: str | Path, out: Path = Path(os.devnull), timeout: int = 120, cwd: Path | None = None
) -> Cost:
    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
        signal.alarm(timeout)

    with out.open("wb") as stream:
        process = subprocess.Popen(command, stdout=stream, cwd=cwd, preexec_fn=limit)  # noqa: PLW1509
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    unit = 1 if sys.platform == "darwin" else 1024
    cost = Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6)
    if code := process.returncode:
        ending = f"stopped after {timeout} s" if code == -signal.SIGALRM else f"exited with {code}"
        raise Failed(f"{ending}, at {cost.megabytes:.0f} MB")
    return cost


def typical(costs: list[Cost]) -> Cost:
    return Cost(median(c.seconds for c in costs), max(c.megabytes for c in costs))


class Report:
    def __init__(self) -> None:
        self.missed = False
        self._what = ""
        print("| What | Measured | Target | |\n|---|---|---|---|", flush=True)

    @contextmanager
    def about(self, what: str) -> Iterator[None]:
        """Names the rows that are printed inside it. A failure there is a missed row."""
        self._what = what
        try:
            yield
        except Failed as failure:
            self.row(str(failure), "a right answer", met=False)

    def row(self, measured: str, target: str, *, met: bool) -> None:
        self.missed |= not met
        verdict = "met" if met else "MISSED"
        print(f"| {self._what} | {measured} | {target} | {verdict} |", flush=True)

    def ratio(self, ours: Cost, other: Cost, limit: float) -> None:
        ratio = ours.seconds / other.seconds
        measured = f"{ratio:.2f}x ({ours.seconds:.3g} s / {other.seconds:.3g} s)"
        self.row(measured, f"at most {limit:g}x", met=ratio <= limit)

    def memory(self, cost: Cost, limit: int) -> None:
        measured = f"{cost.megabytes:.0f} MB at the peak"
        self.row(measured, f"under {limit} MB", met=cost.megabytes < limit)
