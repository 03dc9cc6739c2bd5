"""Measures what needs no cluster against its targets, as ratios in one run.

CPU is user plus system time of a fresh process, and most figures are medians of repeats.
A wrong answer, a crash or a passed limit is a missed row. Exits 1 if a row is missed.
The row `scale` needs about 4 GB of temporary space.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

import orjson

from benchmarks import questions
from benchmarks.measure import FORENSICS, Cost, Failed, Report, run, typical
from benchmarks.questions import Inputs, Question
from benchmarks.streams import REVERTS_A_STORM, ROUNDS_A_WEEK

Asker = Callable[[Inputs, int], Question]
PARSE = "import orjson, sys\nfor line in open(sys.argv[1], 'rb'): orjson.loads(line)"
_LONG = 600
#: In a clone, a command would also look for origins.
_NO_CLONE = Path("/")


def _check(question: Question, answer: Path) -> None:
    found = question.summary(orjson.loads(answer.read_bytes()))
    if found != question.expected:
        raise Failed(f"answered {found!s:.200}, not {question.expected}")


class Bench:
    def __init__(self, inputs: Inputs, report: Report, options: argparse.Namespace) -> None:
        self.inputs, self.report, self.options = inputs, report, options

    def ask(self, question: Question, timeout: int = 120) -> Cost:
        """What the command costs with `-o json`, provided that its answer is right."""
        answer = self.inputs.folder / f"answer-{os.getpid()}.json"
        command = *FORENSICS, *question.arguments, "-o", "json"
        cost = run(*command, out=answer, timeout=timeout, cwd=_NO_CLONE)
        # Read elsewhere, since a child's peak memory starts at what this process holds.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(_check, question, answer).result()
        answer.unlink()
        return cost

    def in_turns(self, *runs: Callable[[], Cost], times: int = 0) -> list[Cost]:
        turns = [[each() for each in runs] for _ in range(times or self.options.repeat)]
        return [typical(list(costs)) for costs in zip(*turns, strict=True)]

    def compare(self, first: Question, second: Question) -> list[Cost]:
        return self.in_turns(lambda: self.ask(first), lambda: self.ask(second))

    def growth(self, asker: Asker, size: int, limit: float) -> None:
        """At `size` against a tenth of it."""
        large, small = (asker(self.inputs, each) for each in (size, round(size / 10)))
        self.report.ratio(*self.compare(large, small), limit)

    def import_storms(self, count: int) -> Cost:
        stream = self.inputs.stream("storms", count)
        stream.with_suffix(".rec").unlink(missing_ok=True)
        return run(*FORENSICS, "import", stream.with_suffix(".rec"), stream, timeout=_LONG)

    def explain_storms(self, count: int) -> Cost:
        return self.ask(questions.explain_storms(self.inputs, count), _LONG)


def _side_by_side(measure: Callable[[int], Cost], many: int, few: int) -> tuple[Cost, Cost]:
    """One long run, and the mean of short ones made meanwhile: a machine's speed drifts."""
    with ProcessPoolExecutor(1) as pool:
        long, short = pool.submit(measure, many), [measure(few)]
        while not long.done():
            short.append(measure(few))
        return long.result(), typical(short)._replace(seconds=mean(c.seconds for c in short))


def help_rows(bench: Bench) -> None:
    with bench.report.about("`--help` against `import typer`"):
        ours, bare = (*FORENSICS, "--help"), (sys.executable, "-c", "import typer")
        bench.report.ratio(*bench.in_turns(lambda: run(*ours), lambda: run(*bare), times=15), 2.5)


def import_rows(bench: Bench) -> None:
    report, count = bench.report, bench.options.copies
    with report.about(f"`import` of {count} storms against `orjson.loads`"):
        stream = bench.inputs.stream("storms", count)
        parsing = partial(run, sys.executable, "-c", PARSE, stream)
        report.ratio(*bench.in_turns(partial(bench.import_storms, count), parsing), 25)
    with report.about("that recording against the stream"):
        raw = bench.inputs.stream("storms", count).stat().st_size
        stored = bench.inputs.recording("storms", count).stat().st_size
        measured = f"1/{raw / stored:.1f} ({stored / 1e6:.0f} MB / {raw / 1e6:.0f} MB)"
        report.row(measured, "at most 1/6", met=stored * 6 <= raw)


def explain_rows(bench: Bench) -> None:
    count = bench.options.copies
    with bench.report.about(f"`explain` of {count * REVERTS_A_STORM:,} reverts against `import`"):
        both = partial(bench.explain_storms, count), partial(bench.import_storms, count)
        bench.report.ratio(*bench.in_turns(*both), 1)


def scale_rows(bench: Bench) -> None:
    few, many = bench.options.copies, bench.options.copies * 10
    sizes = f"{many:,} storms against {few}"
    for command, measure in (("import", bench.import_storms), ("explain", bench.explain_storms)):
        with bench.report.about(f"`{command}`, {sizes}"):
            for count in (few, many):
                bench.inputs.stream("storms", count)
            large, small = _side_by_side(measure, many, few)
            bench.report.ratio(large, small, 12)
            bench.report.memory(large, 500)
    with bench.report.about(f"`explain` of one object, {sizes}"):
        bench.growth(questions.explain_one_in_storms, many, 2)
    with bench.report.about(f"`graph` of one object, {sizes}"):
        bench.growth(questions.graph_one_in_storms, many, 2)


def fight_rows(bench: Bench) -> None:
    rounds = bench.options.rounds
    for what, asker, limit in (
        ("`explain --since 10m`", questions.explain_recent_fight, 1.5),
        ("`status --since 10m`", questions.status_of_recent_fight, 1.5),
        ("`graph` of one object", questions.graph_of_fight, 3),
    ):
        with bench.report.about(f"{what}, a fight of {rounds:,} rounds against a tenth"):
            bench.growth(asker, rounds, limit)


def log_rows(bench: Bench) -> None:
    rounds = bench.options.rounds
    with bench.report.about(f"`log --since 10m`, a fight of {rounds:,} rounds against a tenth"):
        bench.growth(questions.log_of_recent_fight, rounds, 1.5)


def audit_rows(bench: Bench) -> None:
    rounds = bench.options.rounds
    with bench.report.about(f"`explain` of {rounds:,} rounds, with their log against without"):
        logged, plain = bench.compare(
            questions.explain_fight_with_log(bench.inputs, rounds),
            questions.explain_fight(bench.inputs, rounds),
        )
        bench.report.ratio(logged, plain, 3)
        bench.report.memory(logged, 400)


def wide_rows(bench: Bench) -> None:
    count = bench.options.objects
    for command, asker in (
        ("review", questions.review_wide),
        ("graph", questions.graph_wide),
        ("report", questions.report_wide),
    ):
        with bench.report.about(f"`{command}`, an Application of {count:,} against a tenth"):
            both = [asker(bench.inputs, each) for each in (count, round(count / 10))]
            for question in both:
                bench.ask(question)
            # Measured as people run them: their JSON skips the folding and the drawing.
            runs = [lambda q=question: run(*FORENSICS, *q.arguments) for question in both]
            bench.report.ratio(*bench.in_turns(*runs), 10)


def large_rows(bench: Bench) -> None:
    count = bench.options.versions
    with bench.report.about(f"`explain` over {count:,} versions of 1 MB"):
        bench.report.memory(bench.ask(questions.explain_large(bench.inputs, count)), 250)


def origin_rows(bench: Bench) -> None:
    count = bench.options.values
    with bench.report.about(f"One origin among {count:,} values and commits, against a render"):
        question, folder = questions.origin_in_chart(bench.inputs, count)
        if not shutil.which("helm"):
            from tests.lab import tools

            os.environ["PATH"] += f"{os.pathsep}{tools.kubernetes()}"
        plain = partial(run, *FORENSICS, *question.arguments[:-2], "-o", "json", cwd=_NO_CLONE)
        render = partial(run, "helm", "template", folder)
        traced, bare, one = bench.in_turns(partial(bench.ask, question), plain, render, times=7)
        bench.report.ratio(Cost(traced.seconds - bare.seconds, 0), one, 20)


def record_rows(bench: Bench) -> None:
    report, rounds = bench.report, bench.options.rounds

    def recorder(task: str, *recordings: Path) -> Any:
        answer = bench.inputs.folder / "answer.json"
        run(sys.executable, "-m", "benchmarks.recorder", task, *recordings, out=answer)
        return orjson.loads(answer.read_bytes())

    def explaining(stream: str, field: str, history: int) -> Cost:
        recordings = (bench.inputs.recording(stream, count) for count in (0, history))
        seconds, reverts = recorder("explain", *recordings)
        if reverts != [[field, "kubectl-edit", "self-heal", "proven"]]:
            raise Failed(f"reported the reverts {reverts!s:.200}")
        return Cost(seconds, 0)

    for stream, field in questions.EDITED_FIELDS.items():
        with report.about(f"`record` explaining `{stream}`, after {rounds:,} rounds against none"):
            runs = [partial(explaining, stream, field, history) for history in (rounds, 0)]
            report.ratio(*bench.in_turns(*runs, times=15), 2)
    with report.about("`record` storing, while it explains the whole fight"):
        busy, pause, stored = recorder("store", bench.inputs.recording("fight", rounds))
        measured = f"longest pause {pause:.2f} s ({stored} versions stored in {busy:.1f} s)"
        report.row(measured, "under 1 s", met=pause < 1)


ROWS = {
    "help": help_rows,
    "import": import_rows,
    "explain": explain_rows,
    "scale": scale_rows,
    "fight": fight_rows,
    "log": log_rows,
    "audit": audit_rows,
    "wide": wide_rows,
    "large": large_rows,
    "origin": origin_rows,
    "record": record_rows,
}
_NUMBERS = (
    ("repeat", 3, 1, "runs of each command"),
    ("copies", 100, 1, "storms; `scale` also takes ten times as many"),
    ("rounds", ROUNDS_A_WEEK, 40, "rounds of the longer fight"),
    ("objects", 5_000, 10, "ConfigMaps in the wider Application"),
    ("versions", 1_000, 3, "versions of the large ConfigMap"),
    ("values", 1_000, 10, "values in the chart, and commits to it"),
)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", default=",".join(ROWS), help="any of %(default)s")
    parser.add_argument("--keep", type=Path, help="keep the inputs in this folder, and reuse them")
    for name, default, _, meaning in _NUMBERS:
        parser.add_argument(f"--{name}", type=int, default=default, help=f"{meaning} ({default})")
    options = parser.parse_args()
    rows = options.rows.split(",")
    if not set(rows) <= set(ROWS):
        parser.error(f"the rows are {', '.join(ROWS)}")
    for name, _, least, _ in _NUMBERS:
        if getattr(options, name) < least:
            parser.error(f"--{name} must be at least {least}")
    with tempfile.TemporaryDirectory() as temporary:
        folder = (options.keep or Path(temporary)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        bench = Bench(Inputs(folder), Report(), options)
        for row in rows:
            ROWS[row](bench)
    sys.exit(bench.report.missed)


if __name__ == "__main__":
    main()
