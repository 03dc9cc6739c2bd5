"""Runs the command as a user would."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RECORDINGS = ROOT / "recordings"
COMMAND = [sys.executable, "-m", "forensics"]


def forensics(*args, status=0, env=None, stdin=None, cwd=None):
    done = subprocess.run(
        [*COMMAND, *map(str, args)],
        capture_output=True,
        text=True,
        input=stdin,
        cwd=cwd,
        env={**os.environ, "FORENSICS_DEBUG": "1", **(env or {})},
        timeout=300,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def forensics_json(*args, **options):
    return json.loads(forensics(*args, "-o", "json", **options).stdout)


def installed(site, module, source, point, group="forensics.reconcilers"):
    """The environment in which a package of one module, with one entry point, is installed."""
    info = site / f"{module}-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[{group}]\n{module} = {point}\n")
    (site / f"{module}.py").write_text(source)
    return {"PYTHONPATH": os.pathsep.join(map(str, (site, ROOT)))}
