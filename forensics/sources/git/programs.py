"""Runs helm or kustomize on other people's files, in a temporary folder and within limits."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache

from forensics.recipes.repository import Unavailable

SECONDS = 30
LARGEST = 64 << 20
_MEMORY, _REMEMBERED = 4 << 30, 512 << 20
_COMMANDS = {
    "helm": [("helm", "template")],
    "kustomize": [("kustomize", "build"), ("kubectl", "kustomize")],
}
_INSTALL = {"helm": "brew install helm", "kustomize": "brew install kustomize"}


class Job(NamedTuple):
    program: str
    arguments: Sequence[str]
    #: By their paths in the temporary folder. Nothing else is there, and none is a link.
    files: Mapping[str, bytes]
    #: The folder in the repository, for notes.
    subject: str


class Programs:
    def __init__(self) -> None:
        self.runs = 0
        self._done: LRUCache[bytes, tuple[str, str]] = LRUCache(
            _REMEMBERED, lambda done: len(done[0]) + 1024
        )

    def run(self, job: Job) -> str:
        digest = hashlib.sha256(repr((job.arguments, [*job.files])).encode(errors="replace"))
        for content in job.files.values():
            digest.update(b"%d:%b" % (len(content), content))
        if (key := digest.digest()) not in self._done:
            self.runs += 1
            self._done[key] = _run(job)
        output, failure = self._done[key]
        if failure:
            raise Unavailable(failure)
        return output


def _run(job: Job) -> tuple[str, str]:
    """Its output, or a note. What it says on failing may quote a Secret, and is never passed on."""
    found = [(path, verb) for name, verb in _COMMANDS[job.program] if (path := shutil.which(name))]
    if not found:
        return "", f"{job.program} is not on PATH. Install it, as with `{_INSTALL[job.program]}`."
    (program, verb), subject = found[0], job.subject or "."
    name = Path(program).name
    with tempfile.TemporaryDirectory(prefix="forensics-") as top, tempfile.TemporaryFile() as log:
        try:
            work = _write(Path(top, "work"), job.files)
            process = subprocess.Popen(
                [os.path.abspath(program), verb, *job.arguments],
                cwd=work,
                env=_environment(top),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            return "", f"{name} could not be run on {subject} ({type(error).__name__})."
        output, late = _collect(process)
        log.seek(0)
        outdated = log.read(100).startswith(b"Error: unknown flag")
    if late:
        return "", f"{name} was stopped after {SECONDS} s of rendering {subject}."
    if len(output) > LARGEST:
        return "", f"{name} was stopped after rendering {LARGEST >> 20} MiB from {subject}."
    if outdated:
        return "", f"{name} is too old. Install helm 3.16, kustomize 4, or a later one."
    if process.returncode:
        return "", f"{subject} does not render. To see why, run `{name} {verb}` on it."
    return output.decode(errors="replace"), ""


def _write(work: Path, files: Mapping[str, bytes]) -> Path:
    for name, content in files.items():
        if not (path := Path(os.path.normpath(work / name))).is_relative_to(work):
            raise ValueError(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return work


def _environment(home: str) -> dict[str, str]:
    """No credentials, cluster, plugins or Git transports."""
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    homes = dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "APPDATA"), home)
    return kept | homes | {"KUBECONFIG": os.devnull, "GIT_ALLOW_PROTOCOL": "none"}


def _collect(process: "subprocess.Popen[bytes]") -> tuple[bytes, bool]:
    """Its output, and whether it ran out of time."""
    late = threading.Event()

    def stop() -> None:
        with suppress(OSError):
            if sys.platform == "win32":
                process.kill()
            elif process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)

    def expire() -> None:
        late.set()
        stop()

    if sys.platform == "linux":
        import resource

        with suppress(OSError, ValueError):
            resource.prlimit(process.pid, resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
    timer = threading.Timer(SECONDS, expire)
    timer.start()
    assert process.stdout
    with process:
        try:
            output = process.stdout.read(LARGEST + 1)
            if len(output) <= LARGEST:
                process.wait()
        finally:
            timer.cancel()
            stop()
    return output, late.is_set()
