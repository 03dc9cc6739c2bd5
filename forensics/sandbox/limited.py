"""What callers ask, and the memory of what is not worth asking again."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import orjson
from cachetools import LRUCache, TTLCache

#: Of CPU, for all the programs of one `Series`.
_SERIES_SECONDS = 3
# One odd object can make a sound program overrun, so it gets another chance in the end.
_REMEMBERED_SECONDS = 3600
_ANSWERS_KEPT = 2 << 20


class Unevaluated(Exception):
    """Whatever rests on the program is unknown. The text says why, and quotes no subject."""


class Invalid(Unevaluated):
    """The program does not compile. The text is the compiler's."""


class Failed(Unevaluated):
    """The program raised an error on this subject."""


@dataclass(slots=True)
class Allowance:
    """CPU time that programs share. Once it is spent, none is run."""

    seconds: float = math.inf


_allowances: ContextVar[tuple[Allowance, ...]] = ContextVar("allowances", default=())
_lock = threading.Lock()
_given_up: TTLCache[bytes, str] = TTLCache(10_000, _REMEMBERED_SECONDS)
#: For a series, the first program for which no time was left.
_cut_at: TTLCache[int, float] = TTLCache(10_000, _REMEMBERED_SECONDS)
_answers: LRUCache[bytes, bytes] = LRUCache(
    _ANSWERS_KEPT, lambda answer: min(len(answer) + 200, _ANSWERS_KEPT)
)


@contextmanager
def within(allowance: Allowance) -> Iterator[None]:
    token = _allowances.set((*_allowances.get(), allowance))
    try:
        yield
    finally:
        _allowances.reset(token)


def check_jq(program: str) -> None:
    _run("compile", program, None)


def jq(program: str, subject: Any) -> list[Any]:
    return _run("jq", program, subject)


def matching(pattern: str, texts: Sequence[str]) -> list[str]:
    """Those that a regular expression matches whole."""
    return _run("match", pattern, texts)


class Series:
    """Programs that are run one after another on one object, and share a limit as well."""

    def __init__(self, programs: Sequence[str]) -> None:
        self._key, self._position = hash(tuple(programs)), 0
        self._allowance = Allowance(_SERIES_SECONDS)

    def jq(self, program: str, subject: Any) -> list[Any]:
        self._position += 1
        with _lock:
            if self._allowance.seconds <= 0:
                _cut_at.setdefault(self._key, self._position)
            if self._position >= _cut_at.get(self._key, math.inf):
                raise Unevaluated("those before it take too long")
        with within(self._allowance):
            return jq(program, subject)


def _run(task: str, program: str, subject: Any) -> list[Any]:
    try:
        heading = orjson.dumps([task, program])
        outcome, found, _ = orjson.loads(_answer(heading, orjson.dumps(subject)))
        orjson.dumps(found)
    except (orjson.JSONEncodeError, orjson.JSONDecodeError):
        raise Unevaluated("its input or its result is no JSON that can be read") from None
    if outcome != "done":
        raise Invalid(found) if outcome == "invalid" else Failed("it fails on this object")
    return list(found)


def _answer(heading: bytes, subject: bytes) -> bytes:
    from forensics.sandbox import processes, worker

    request = b"%b\n%b\n" % (heading, subject)
    program, question = _digest(heading), _digest(request)
    with _lock:
        answer, why = _answers.get(question), _given_up.get(program)
    if answer:
        return answer
    if why or any(allowance.seconds <= 0 for allowance in _allowances.get()):
        raise Unevaluated(why or "others have taken too long")
    try:
        answer = processes.exchange(request)
    except processes.NoWorker:
        _charge(worker.SECONDS)
        raise Unevaluated("no process could be had to run it in") from None
    except processes.Overrun as overrun:
        _charge(worker.SECONDS)
        with _lock:
            _given_up[program] = str(overrun)
        raise Unevaluated(str(overrun)) from None
    _charge(float(answer[answer.rindex(b",") + 1 : -2]))
    with _lock:
        _answers[question] = answer
    return answer


def _charge(seconds: float) -> None:
    for allowance in _allowances.get():
        allowance.seconds -= seconds


def _digest(raw: bytes) -> bytes:
    return blake2b(raw, digest_size=16).digest()
