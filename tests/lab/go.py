"""Builds programs that conda-forge does not carry from their Go modules."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from tests.lab import tools

# Without optimisation or debug information, a build takes much less time and memory.
_FLAGS = ["-mod=mod", "-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w"]


@dataclass(frozen=True)
class GoProgram:
    """`go install` refuses a module that has `replace` lines, so a module of our own needs it."""

    #: The file's name, which client-go makes the user agent and the default field manager.
    name: str
    module: str
    version: str
    #: The main package's folder in the module.
    package: str = ""
    #: Each as "old => new version". None takes the module's own, except those to a folder.
    replace: tuple[str, ...] | None = None

    def built(self):
        """The program's path. It is built on first use."""
        folder = self._workspace()
        program = folder / self.name
        with FileLock(folder / "lock"):
            if not program.exists():
                print(f"Building {self.module} {self.version} in {folder}", file=sys.stderr)
                package = f"{self.module}/{self.package}".rstrip("/")
                replaced = self._own_replacements() if self.replace is None else self.replace
                lines = ["module lab", "go 1.26.0", f"tool {package}"]
                lines += [f"require {self.module} {self.version}"]
                lines += [f"replace {each}" for each in replaced]
                (folder / "go.mod").write_text("\n".join(lines) + "\n")
                _go(folder, "build", *_FLAGS, "-o", "unfinished", package)
                (folder / "unfinished").rename(program)
        return program

    def source(self):
        """The module's folder, which is read-only. It is downloaded on first use."""
        found = _go(tools.cache(), "mod", "download", "-json", f"{self.module}@{self.version}")
        return Path(json.loads(found)["Dir"])

    def _workspace(self):
        folder = tools.cache() / f"{self.name}-{self.version}"
        folder.mkdir(exist_ok=True)
        return folder

    def _own_replacements(self):
        declared = json.loads(_go(self.source(), "mod", "edit", "-json")).get("Replace") or []
        return [
            f"{' '.join(each['Old'].values())} => {' '.join(each['New'].values())}"
            for each in declared
            if "Version" in each["New"]
        ]


def _go(folder, *args):
    if not shutil.which("go"):
        raise RuntimeError("The lab needs Go 1.26 or later on PATH to build its controllers.")
    env = os.environ | {"CGO_ENABLED": "0", "GOWORK": "off"}
    done = subprocess.run(["go", *args], cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"go {' '.join(args)} failed:\n{done.stdout}{done.stderr[-3000:]}")
    return done.stdout
