"""A row that cannot be measured, or whose answer is wrong, is missed."""

import sys

from benchmarks import questions
from benchmarks.measure import Report, run
from benchmarks.offline import Bench


def test_a_command_that_fails_is_a_missed_row(capsys):
    report = Report()
    with report.about("failing"):
        run(sys.executable, "-c", "raise SystemExit(3)")
    assert report.missed
    assert "| failing | exited with 3" in capsys.readouterr().out


def test_a_wrong_answer_is_a_missed_row(tmp_path, capsys):
    bench = Bench(questions.Inputs(tmp_path), Report(), None)
    with bench.report.about("wrong"):
        bench.ask(questions.report_wide(bench.inputs, 2)._replace(expected={"proven": 2}))
    assert bench.report.missed
    assert "answered {'proven': 1}, not {'proven': 2}" in capsys.readouterr().out
