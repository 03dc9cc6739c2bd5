"""Prepares scripts with the command, and runs them as a person would."""

import itertools
import subprocess
from concurrent.futures import ThreadPoolExecutor

from tests.support.cli import forensics

_NUMBERS = itertools.count()


def prepare(lab, *args):
    path = lab.folder / f"script-{next(_NUMBERS)}.sh"
    forensics(*args, "--out", path, env=lab.env(), cwd=lab.folder)
    return path


def run(lab, script, status=0, user="alice"):
    done = subprocess.run(
        ["sh", script], env=lab.environment(user), capture_output=True, text=True, timeout=180
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def overlapping(work, items):
    """They start in this order, and three run at once."""
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(work, items))


def lifting(lab, reasons, order):
    """Scripts that each lift a few of the pauses, and then the one for the last."""
    groups = sorted({reason.split()[0] for reason in reasons[:-1]})
    chosen = [*order.sample(groups, len(groups)), reasons[-1]]
    return overlapping(lambda words: prepare(lab, "pauses", "--reason", words), chosen)


def reasons_for(asked):
    return [*(f"CHG-{number % 4} part {number}" for number in range(len(asked) - 1)), "INC-1"]


def specs(lab, *kinds):
    return {
        (kind, each["metadata"]["namespace"], each["metadata"]["name"]): (
            each.get("spec") or each.get("data"),
            [key for key in each["metadata"].get("annotations", ()) if "forensics" in key],
        )
        for kind in kinds
        for each in lab.list(kind)
        if each["metadata"]["name"] != "kube-root-ca.crt"
        and not each["metadata"]["namespace"].startswith("kube-")
    }
