"""What it shows of a source that an edit outlasted a reconciler's run."""

from forensics.kube.paths import get
from forensics.kube.values import same
from forensics.reconcilers.base.writes import Write


def was_adopted(edit: Write, write: Write, met: bool | None, compared: bool | None) -> bool | None:
    """Whether a source had an edit's value, given that the value stayed until `write`.

    `met` says if a run of another revision met the edit, and `compared` if it would have undone
    a value that differed.
    """
    # To get its old value back, the edit would have had to be committed, and that commit reverted.
    restores = edit.before is not None and same(get(edit.before.object, edit.path), write.value)
    if met is False or (compared is False and restores):
        return False
    return True if met and compared else None
