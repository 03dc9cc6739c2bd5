"""Follows the printed fix for a lost edit, and then its undo."""

import forensics
from forensics.kube.schema import PAUSE_MARKS
from tests.campaign import editors
from tests.campaign.scoring import RIGHT, UNKNOWN, WRONG, Score
from tests.lab import dig

_MADE_BY_KEDA = "HorizontalPodAutoscaler/keda-hpa-web"


def follow(played):
    """A score for the fix and, where one was run, for its undo."""
    scene = played.scene
    if scene.read() is None:
        return {}
    if scene.edit.fix == "patch":
        return {"patch": _patch(played)}
    before = scene.configuration()
    commands, undo, checked = (_script if scene.edit.fix == "script" else _commands)(played)
    if not commands:
        return {"fix": Score(UNKNOWN, "none is offered")}
    scores = {"fix": _run(scene, commands) or _holds(played, checked, commands)}
    if scores["fix"].grade != WRONG and (commands := undo()):
        scores["undo"] = _run(scene, commands) or _restores(scene, before, commands)
    return scores


def _script(played):
    reason = f"CHG-{played.scene.edit.number}"
    runbook = played.ask(forensics.fix, **played.change, reason=reason).now

    def lift():
        found = played.asker(forensics.pauses, reason=reason, lift=True, look_back=False).runbook
        return found and found.script

    return runbook.script, lift, runbook.checked


def _commands(played):
    fixes = played.ask(forensics.predict, **played.change, **played.how).fixes
    if not (fix := next((each for each in fixes if each.kind == "pause"), None)):
        return None, None, False
    return "\n".join(fix.commands), lambda: "\n".join(fix.undo), fix.checked


def _patch(played):
    scene = played.scene
    patch = played.ask(forensics.fix, **played.change, repos=[scene.repo.folder]).patch
    if patch is None:
        return Score(UNKNOWN, "none is offered")
    file = scene.repo.folder / ".git" / "fix.patch"
    file.write_text(patch.diff)
    scene.repo.git("apply", str(file))
    scene.repo.commit({}, "Make the edit last", "alice")
    scene.offer()
    scene.sync()
    scene.wake()
    if played.stands():
        return Score(RIGHT)
    if patch.warnings:
        return Score(UNKNOWN, f"as it warned: {patch.warnings}")
    editors.make(scene, "patch")
    scene.wake()
    scene.sync(requested=True)
    return Score(RIGHT) if played.stands() else Score(WRONG, f"it did not last:\n{patch.diff}")


def _run(scene, commands):
    try:
        scene.lab.shell(commands)
    except RuntimeError as error:
        return Score(WRONG, f"it failed: {str(error)[-600:]}")
    return None


def _holds(played, checked, commands):
    """Through what the controllers do by themselves, and then through a commit."""
    scene = played.scene
    scene.wake()
    if not played.stands():
        return Score(WRONG, f"the edit was undone after:\n{commands[-1500:]}")
    if not checked:
        return Score(UNKNOWN, "it is not checked")
    scene.commit()
    scene.wake()
    if not played.stands():
        return Score(WRONG, f"a commit undid the edit after:\n{commands[-1500:]}")
    if _heals_in_vain(scene):
        return Score(WRONG, f"self-heal runs in vain after:\n{commands[-1500:]}")
    return Score(RIGHT)


def _heals_in_vain(scene):
    """A neighbour, and server-side diff before 3.1, can keep it busy without any fix."""
    if scene.governor.kind != "Application" or scene.neighbours or "diff" in scene.edit.settings:
        return False

    def looping():
        status = scene.governor.read()["status"]
        last = dig(status, "operationState.operation.sync") or {}
        healed = last.get("resources") and last.get("revision") == scene.repo.head()
        return healed and dig(status, "sync.status") == "OutOfSync"

    if looping():
        scene.wake()
    return looping()


def _restores(scene, before, commands):
    scene.wake()
    scene.sync(requested=True)
    scene.wake()
    after = scene.configuration()
    if made := after.get(_MADE_BY_KEDA):
        # KEDA makes it with the ScaledObject's annotations, while the pause's are still among them.
        copied = PAUSE_MARKS, "kustomize.toolkit.fluxcd.io/reconcile"
        after[_MADE_BY_KEDA] = made[0], [key for key in made[1] if not key.startswith(copied)]
    left = {
        name: (before[name], after.get(name)) for name in before if before[name] != after.get(name)
    }
    return Score(WRONG, f"it left {left} after:\n{commands[-1500:]}") if left else Score(RIGHT)
