"""Keeps worker processes: one for each thread that is asking, started when it is first needed."""

import atexit
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from queue import Empty, SimpleQueue

from forensics.sandbox import worker

# The limit is on CPU time. This is only for a process that is given none.
_PATIENCE = 60
# What an interpreter may need to start. The worker drops these too, before it runs anything.
_PASSED_ON = ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_GROWTH, _SLACK = 4, 1 << 20


class Overrun(Exception):
    """The request went past a limit, which the text names."""


class NoWorker(Exception):
    """No fault of the request's."""


class _Worker:
    def __init__(self) -> None:
        jq = find_spec("jq")
        folder = Path(jq.origin).parent if jq and jq.origin else Path(worker.__file__).parent
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-B", worker.__file__, folder],
                env={name: os.environ[name] for name in _PASSED_ON if name in os.environ},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                # Ctrl-C is for the parent, which may still have questions.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except (OSError, TypeError) as error:
            raise NoWorker from error
        self._requests: SimpleQueue[bytes | None] = SimpleQueue()
        self._answers: SimpleQueue[bytes] = SimpleQueue()
        # On Windows, only another thread can wait for a pipe with a timeout.
        threading.Thread(target=self._relay, name="sandbox", daemon=True).start()
        if self.ask(b"") != worker.READY:
            self.close()
            raise NoWorker

    def ask(self, request: bytes) -> bytes:
        """A whole line, unless the process has ended or says too much."""
        try:
            self._requests.put(request)
            return self._answers.get(timeout=_PATIENCE)
        except BaseException as error:
            self.close()
            if isinstance(error, Empty):
                raise NoWorker from None
            raise

    def close(self) -> bool:
        """Whether it had run out of time."""
        self._process.kill()
        self._requests.put(None)
        status = self._process.wait()
        if sys.platform == "win32":
            return status in (1816, 0xC0000044)  # Both say that a quota was exceeded.
        return status == -signal.SIGPROF

    def _relay(self) -> None:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        with suppress(OSError), requests, answers:
            while (request := self._requests.get()) is not None:
                with suppress(OSError):
                    requests.write(request)
                    requests.flush()
                self._answers.put(answers.readline(_GROWTH * len(request) + _SLACK))


_idle: list[_Worker] = []


def exchange(request: bytes) -> bytes:
    try:
        process, is_new = _idle.pop(), False
    except IndexError:
        process, is_new = _Worker(), True
    while not (answer := process.ask(request)).endswith(b"\n"):
        if process.close():
            raise Overrun(f"it takes more than {worker.SECONDS} s")
        if answer or is_new:
            raise Overrun("it takes too much memory")
        # An earlier request may have used up its memory, or someone may have ended it.
        process, is_new = _Worker(), True
    _idle.append(process)
    return answer


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.pop().close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)
