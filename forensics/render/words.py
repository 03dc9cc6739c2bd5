"""The words in which every output names writers and causes."""

import re
from collections.abc import Iterable, Sequence

from forensics.kube.times import SECOND, format_duration
from forensics.kube.users import SERVICE_ACCOUNT, is_person
from forensics.results.causes import Action, Mechanism, short_commits
from forensics.results.findings import Confidence, Revert, Writer
from forensics.results.log import LoggedChange

_CAUSES = {
    Mechanism.APPLICATIONSET: "{}",
    Mechanism.SELF_HEAL: "self-heal of {}",
    Mechanism.AUTO_SYNC: "an automated sync of {}",
    Mechanism.MANUAL_SYNC: "a manual sync of {}",
    Mechanism.AUTOSCALER: "{}",
    Mechanism.OWNER: "its owner, {}",
    Mechanism.OPERATOR: "{} ({})",
    Mechanism.FLUX: "{}",
}
_ACTORS = {
    Mechanism.SELF_HEAL: "self-heal of {}",
    Mechanism.AUTO_SYNC: "auto-sync of {}",
    Mechanism.MANUAL_SYNC: "manual sync of {}",
    Mechanism.PRUNE: "a sync of {}",
    Mechanism.CASCADE: "the deletion of {}",
}
_ACTIONS = {
    Action.INSTALL: "an install of {}",
    Action.UPGRADE: "an upgrade of {}",
    Action.ROLLBACK: "a rollback of {}",
    Action.DRIFT_CORRECTION: "drift correction of {}",
}


def writer_text(writer: Writer) -> str:
    """Such as `alice (kubectl-patch)`. A controller's own service account is left out."""
    manager, user = writer.manager or "", writer.user or ""
    inferred = bool(manager and writer.manager_inferred)
    if not is_person(user) and manager and not _is_telling(user, manager):
        user = ""
    user = user.removeprefix(SERVICE_ACCOUNT)
    if writer.impersonated:
        user += f" as {writer.impersonated}"
    if writer.proxy:
        return f"{user} (through {writer.proxy.rpartition(':')[2]})"
    if user and manager:
        return f"{user} ({manager}{', inferred' * inferred})"
    return user or manager + " (inferred)" * inferred or "an unknown writer"


def cause_text(finding: Revert) -> str:
    """What made the write, as it reads after "by"."""
    if finding.chain and finding.action in _ACTIONS:
        return _ACTIONS[finding.action].format(finding.chain[0])
    if finding.chain and finding.mechanism in _CAUSES:
        return _CAUSES[finding.mechanism].format(finding.chain[0], finding.reconciler)
    if finding.mechanism is Mechanism.HELM:
        user = finding.revert.user
        return "a Helm upgrade or rollback" + (f" that {user} ran" if user else "")
    if finding.mechanism is Mechanism.CONTROLLER and not finding.revert.manager:
        return "a built-in controller"
    if finding.mechanism is Mechanism.UNKNOWN:
        return f"a write as {finding.revert.manager or 'an unknown manager'}"
    return writer_text(finding.revert)


def actor_text(change: LoggedChange) -> str:
    """Who made a change and why, as the subject of a sentence."""
    mechanism, writer = change.mechanism, change.writer
    if not change.chain:
        return writer_text(writer)
    pattern = _ACTIONS.get(change.doing) if change.doing else _ACTORS.get(mechanism)
    text = (pattern or "{}").format(change.chain[0], change.reconciler)
    if change.revision:
        text += f" at {short_commits(change.revision)}"
    return f"{text} by {writer.user}" if writer.proxy else text


def confidence_text(confidence: Confidence, unknown: str) -> str:
    return unknown if confidence is Confidence.UNKNOWN else confidence.value


def levels_text(levels: Iterable[Confidence]) -> str:
    """Of several findings that are told as one, such as "proven or inferred"."""
    found = set(levels)
    return " or ".join(confidence_text(x, "cause unknown") for x in Confidence if x in found)


def plural(kind: str) -> str:
    if kind.endswith(("ss", "x", "ch", "sh")):
        return f"{kind}es"
    if re.search("[^aeiou]y$", kind):
        return f"{kind[:-1]}ies"
    return kind if kind.endswith("s") else f"{kind}s"


def series(words: Sequence[str], conjunction: str = "and") -> str:
    """Such as "a, b and c"."""
    return f" {conjunction} ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def seconds_text(seconds: float) -> str:
    return format_duration(seconds * SECOND)


def _is_telling(user: str, manager: str) -> bool:
    """Whether an account says more than the manager's name already does."""
    return manager.partition("-")[0].lower() not in user.rpartition(":")[2]


def editor_text(revert: Revert) -> str:
    """Who made the edit: the reconciler if it was one, since several share a field manager."""
    return str(revert.edited_by or writer_text(revert.edit))
