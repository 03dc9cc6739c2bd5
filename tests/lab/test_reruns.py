"""Which failures earn a live test a second run, under the project's own pytest settings."""

import pytest

from tests.support.cli import ROOT

SUITE = """
import itertools
import pytest
from tests.lab.waiting import LabTimeout, claiming, eventually, stays, until

runs = itertools.count(1)

def slow_lab():
    until(lambda: False, "the controller", timeout=0)

@pytest.fixture
def late_start():
    if next(runs) == 1:
        slow_lab()

@pytest.fixture
def late_reset():
    yield
    slow_lab()

@pytest.mark.{marker}
def test_it({fixture}):
    if next(runs) <= {failures}:
        {failure}
"""


@pytest.fixture
def run(pytester):
    def run(failure, *, failures=1, fixture="", marker="live"):
        failure = failure.replace("\n", "\n" + " " * 8)
        suite = SUITE.format(marker=marker, fixture=fixture, failures=failures, failure=failure)
        settings = "-c", ROOT / "pyproject.toml", "--rootdir", pytester.path
        return pytester.runpytest(
            *settings, "-p", "tests.lab.reruns", "-m", marker, pytester.makepyfile(suite)
        )

    return run


def outcomes(result):
    return {name: n for name, n in result.parseoutcomes().items() if name != "warnings"}


@pytest.mark.parametrize("fixture", ["", "late_start"])
def test_a_wait_on_the_lab_is_tried_again_and_reported(run, fixture):
    result = run("slow_lab()", fixture=fixture)
    assert outcomes(result) == {"passed": 1, "rerun": 1}
    result.stdout.fnmatch_lines(["RERUN *::test_it", "E *LabTimeout: Waited * the controller"])


def test_it_is_tried_again_only_once(run):
    assert outcomes(run("slow_lab()", failures=2)) == {"failed": 1, "rerun": 1}


FINAL = {
    "an assertion": "assert False",
    "a wait on the product": "eventually(lambda: False, 'a finding', timeout=0)",
    "a condition that must stay true": "stays(lambda: False, 'the edit holds')",
    "a wait that states a claim": "with claiming(): slow_lab()",
    "any other timeout": "raise TimeoutError",
    "a message that names the exception": "pytest.fail('\\nLabTimeout: no')",
    "an assertion, then a slow clean-up": "try: assert False\nfinally: slow_lab()",
    "a crash, then a slow clean-up": "try: {}['key']\nfinally: slow_lab()",
    "a slow lab, then an assertion": "try: slow_lab()\nfinally: assert False",
}


@pytest.mark.parametrize("failure", FINAL.values(), ids=FINAL)
def test_every_other_failure_is_final(run, failure):
    assert outcomes(run(failure)) == {"failed": 1}


def test_a_slow_teardown_does_not_excuse_a_failed_assertion(run):
    assert outcomes(run("assert False", fixture="late_reset")) == {"failed": 1, "errors": 1}


def test_only_live_tests_are_tried_again(run):
    assert outcomes(run("slow_lab()", marker="browser")) == {"failed": 1}
