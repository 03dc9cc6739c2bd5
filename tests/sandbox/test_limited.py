"""Other people's programs, in the real worker process."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from forensics.sandbox import limited, processes
from tests.lab.waiting import eventually

ENDLESS = "until(false; .)"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc, or limits memory.")


@pytest.fixture
def exchanges(monkeypatch):
    asked, real = [], processes.exchange
    monkeypatch.setattr(processes, "exchange", lambda r: asked.append(r) or real(r))
    return asked


def idle_worker(subject):
    limited.jq(".", subject)
    return processes._idle[-1]._process.pid


def test_an_endless_program_is_paid_for_once(exchanges):
    for subject in range(3):
        with pytest.raises(limited.Unevaluated, match="more than 1 s"):
            limited.jq(ENDLESS, subject)
    assert len(exchanges) == 1
    assert limited.jq(".a", {"a": "é\n🚀"}) == ["é\n🚀"]


@on_linux
@pytest.mark.parametrize("program", ['"x" * 1e9 | length', '"x" * 1e7'])
def test_a_greedy_program_is_unevaluated(program):
    with pytest.raises(limited.Unevaluated, match="memory"):
        limited.jq(program, None)


@pytest.mark.parametrize("depth", [300, 2000])
def test_a_result_that_is_too_deep_is_unevaluated(depth):
    with pytest.raises(limited.Unevaluated):
        limited.jq(f"reduce range({depth}) as $_ (0; [.])", None)


def test_a_program_sees_no_environment_and_no_files(tmp_path, monkeypatch):
    (tmp_path / "own.jq").write_text("def f: 1;")
    monkeypatch.chdir(tmp_path)
    processes._close_idle()
    assert limited.jq("$ENV, env", None) == [{}, {}]
    for program in ('import "own" as o {search: "./"}; o::f', '"own" | modulemeta', "input"):
        with pytest.raises(limited.Unevaluated):
            limited.jq(program, None)


def test_a_regular_expression_is_limited_too():
    assert limited.matching("web-(a|b)+", ["web-ab", "web-abc"]) == ["web-ab"]
    with pytest.raises(limited.Invalid):
        limited.matching("(", ["web"])
    with pytest.raises(limited.Unevaluated, match="more than 1 s"):
        limited.matching("(a+)+b", ["a" * 60])


def test_a_series_shares_a_limit_and_remembers_where_it_ended(exchanges, monkeypatch):
    monkeypatch.setattr(limited, "_SERIES_SECONDS", 1)
    programs = [".", *(f"{n} | {ENDLESS}" for n in range(50))]
    for subject in ("first version", "second version"):
        series = limited.Series(programs)
        assert series.jq(".", subject) == [subject]
        for program in programs[1:]:
            with pytest.raises(limited.Unevaluated):
                series.jq(program, subject)
    assert len(exchanges) == 3


def test_a_spent_allowance_condemns_no_program():
    with limited.within(limited.Allowance(0)), pytest.raises(limited.Unevaluated):
        limited.jq(". + 41", 1)
    assert limited.jq(". + 41", 1) == [42]


def test_each_thread_gets_its_own_answers():
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda n: limited.jq(". * 2", n), range(200)))
    assert answers == [[n * 2] for n in range(200)]


@on_linux
def test_waiting_for_the_processor_does_not_count():
    os.kill(pid := idle_worker("to be stopped"), signal.SIGSTOP)
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(limited.jq, "length", "after the wait")
        with pytest.raises(TimeoutError):
            answer.result(1.5)
        os.kill(pid, signal.SIGCONT)
        assert answer.result() == [14]


def test_a_worker_that_someone_ended_is_replaced():
    os.kill(idle_worker("to be ended"), signal.SIGTERM)
    assert limited.jq("length", "after the end") == [13]


def test_without_an_interpreter_a_program_is_unevaluated(monkeypatch):
    processes._close_idle()
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    with pytest.raises(limited.Unevaluated, match="no process"):
        limited.jq(".", "no interpreter")


@on_linux
@pytest.mark.parametrize("last", ["input()", f"limited.jq({ENDLESS!r}, 1)"], ids=["idle", "busy"])
def test_the_worker_of_an_unguarded_script_goes_with_it(tmp_path, last):
    (script := tmp_path / "script.py").write_text(
        "from forensics.sandbox import limited, processes\n"
        "limited.jq('.', 1)\n"
        f"print(processes._idle[0]._process.pid, flush=True)\n{last}\n"
    )
    env = os.environ | {"PYTHONPATH": str(Path(limited.__file__).parents[2])}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, script], env=env, **pipes) as parent:
        stat = Path(f"/proc/{int(parent.stdout.readline())}/stat")

        def state():
            try:
                return stat.read_text().rpartition(") ")[2][0]
            except OSError:
                return "Z"

        eventually(lambda: last == "input()" or state() != "S", "the worker to run")
        parent.kill()
    eventually(lambda: state() == "Z", "the worker to end")
