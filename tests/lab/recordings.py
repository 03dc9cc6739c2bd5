"""Makes the recordings that ship, and the index of their stories."""

import json
import shutil
import tempfile
from pathlib import Path

from tests.lab.incidents import SHIPPED
from tests.lab.incidents.incident import record
from tests.support.cli import RECORDINGS, forensics

# The rest of the log is about the lab itself, such as its leases and tokens.
_AUDITED = {"applications", "applicationsets", "deployments", "configmaps"}
_AUDITED |= {"kustomizations", "helmreleases"}


def index():
    return [
        {
            "name": each.name,
            "title": each.title,
            "story": each.story,
            "commands": [f"forensics {line.format(f'{each.name}.rec')}" for line in each.commands],
        }
        for each in SHIPPED.values()
    ]


def make(names):
    """Each incident gets a new lab, so that no recording holds another's objects."""
    for name in names:
        with tempfile.TemporaryDirectory(prefix="lab-") as scratch:
            with SHIPPED[name].lab(Path(scratch) / "lab") as lab:
                path, audit_log = record(lab, SHIPPED[name].play, Path(scratch))
            if SHIPPED[name].audited:
                lines = audit_log.read_text().splitlines(keepends=True)
                audit_log.write_text("".join(filter(_is_audited, lines)))
                forensics("import", path.name, audit_log.name, cwd=scratch)
            made = Path(shutil.copy(path, RECORDINGS / f"{name}.rec"))
            for clone in Path(scratch).glob("clone.zip"):
                shutil.copy(clone, made.with_suffix(".zip"))
        print(f"{made.name}: {made.stat().st_size // 1024} KiB", flush=True)
    (RECORDINGS / "index.json").write_text(json.dumps(index(), indent=2) + "\n")


def _is_audited(line):
    return json.loads(line).get("objectRef", {}).get("resource") in _AUDITED
