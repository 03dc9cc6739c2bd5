"""The program that does the running. It is started as a script, and imports nothing of ours.

A request is two lines of JSON: `[task, program]`, and the subject. An answer is one.
The system ends this process at a limit, so that needs neither its parent nor its own consent.
"""

import json
import os
import re
import signal
import struct
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

#: Of CPU, for one program on one subject. Argo CD gives a rule as long.
SECONDS = 1
MEMORY = 256 << 20
READY = b"ready\n"
# It is jq's one function that reads a file. After a definition, `import` is no longer allowed.
_NO_MODULES = "def modulemeta: error; "

if sys.platform == "win32":

    def _confine() -> Callable[[float], object]:
        """Returns what sets the CPU time that is left, where 0 is no limit."""
        import ctypes

        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        kernel.AssignProcessToJobObject(job, ctypes.c_void_p(-1))
        extended_limits, process_time, process_memory, no_dialog = 9, 0x2, 0x100, 0x400

        def allow(seconds: float) -> object:
            ticks = int((os.times().user + seconds) * 1e7)
            flags = process_memory | no_dialog | (process_time if seconds else 0)
            limits = struct.pack("qqINNINII6QNNNN", ticks, 0, flags, *[0] * 12, MEMORY, 0, 0, 0)
            return kernel.SetInformationJobObject(job, extended_limits, limits, len(limits))

        return allow

else:

    def _confine() -> Callable[[float], object]:
        """Returns what sets the CPU time that is left, where 0 is no limit."""
        import resource

        limits = {resource.RLIMIT_AS: MEMORY, resource.RLIMIT_CORE: 0, resource.RLIMIT_NOFILE: 0}
        for kind, most in limits.items():
            # macOS refuses a limit on memory.
            with suppress(ValueError, OSError):
                resource.setrlimit(kind, (most, most))
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
        return lambda seconds: signal.setitimer(signal.ITIMER_PROF, seconds)


def _serve(folder_of_jq: str) -> None:
    sys.path.append(folder_of_jq)
    import warnings

    import jq

    warnings.simplefilter("ignore")
    compiled = lru_cache(maxsize=256)(lambda program: jq.compile(_NO_MODULES + program))

    def answer(task: str, program: str, subject: str) -> tuple[str, Any]:
        try:
            runnable: Any = re.compile(program) if task == "match" else compiled(program)
        except (ValueError, re.error, OverflowError) as error:
            return "invalid", str(error)[:1000]
        if task == "match":
            return "done", [text for text in json.loads(subject) if runnable.fullmatch(text)]
        try:
            return "done", runnable.input_text(subject).all() if task == "jq" else []
        except ValueError:
            return "failed", None

    os.environ.clear()
    allow = _confine()
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    line = READY
    while True:
        answers.write(line)
        answers.flush()
        request, subject = requests.readline(), requests.readline()
        if not subject:
            return
        began = time.process_time()
        allow(SECONDS)
        task, program = json.loads(request)
        found = answer(task, program, subject.decode())
        line = (
            json.dumps([*found, time.process_time() - began], ensure_ascii=False).encode() + b"\n"
        )
        allow(0)


if __name__ == "__main__":
    _serve(sys.argv[1])
