"""Runs `forensics record` as a user would."""

import re
import signal
import subprocess
import tempfile
from pathlib import Path

from tests.lab.waiting import LabTimeout, eventually
from tests.support.cli import COMMAND

READY = re.compile(r"\bready\b", re.IGNORECASE)


class Recorder:
    def __init__(self, path, args, env, processes):
        self.path = Path(path)
        self._command = [*COMMAND, "record", str(path), *map(str, args)]
        self._env = env | {"FORENSICS_DEBUG": "1"}
        self._processes = processes

    def __enter__(self):
        logs = Path(tempfile.mkdtemp(prefix="record-", dir=self._processes.folder / "logs"))
        self._out, self._err = logs / "stdout", logs / "stderr"
        with open(self._out, "wb") as out, open(self._err, "wb") as err:
            self.process = subprocess.Popen(
                self._command,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        self._processes.adopt(self.process)
        try:
            self.wait_for(READY)
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, failure, *_):
        try:
            if failure is None and self.process.returncode is None:
                self.stop()
            elif failure is LabTimeout:  # A slow lab must not hide that the recorder had crashed.
                assert "Traceback" not in self.output, self.output
        finally:
            self.kill()

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def stderr(self):
        return self._err.read_text()

    @property
    def output(self):
        return self.stderr + self.stdout

    def wait_for(self, pattern, timeout=90):
        """Asserts that the recorder comes to print a match of the regular expression."""

        def printed():
            ended = self.process.poll() is not None
            found = re.search(pattern, self.output)
            assert found or not ended, f"The recorder ended:\n{self.output}"
            return found

        return eventually(printed, lambda: f"{pattern!r} in:\n{self.output}", timeout)

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        assert self.process.wait(60) == 0, self.output
        assert "Traceback" not in self.output, self.output

    def kill(self):
        self.process.kill()
        self.process.wait()
