"""Whether the ApplicationSet controller updates a child at all, and under which flags."""

import re
from bisect import bisect_left
from dataclasses import replace
from typing import NamedTuple

from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence, View
from forensics.kube import managed
from forensics.kube.paths import Path, get, overlap, put
from forensics.kube.tokens import contains_token
from forensics.kube.values import dig, mapping, mappings, string
from forensics.reconcilers.argocd import installation, kinds, template
from forensics.reconcilers.argocd.installation import Installation
from forensics.reconcilers.argocd.operations import Operation
from forensics.reconcilers.argocd.reader import AUTOMATED
from forensics.results.document import FieldValue

APPLICATIONS_SYNC = ("spec", "syncPolicy", "applicationsSync")
_WITHOUT_UPDATES = ("create-only", "create-delete")
_MORE = re.compile(r" \(and \d+ more\)$")


class Idle(NamedTuple):
    """Why it updates none of its Applications."""

    reason: str
    warnings: tuple[str, ...] = ()
    #: Its own policy says so, as against the controller's flags.
    chosen: bool = False


class Halt(NamedTuple):
    """An error that keeps it from a child until it clears."""

    error: str
    #: False where the error may be about other children only.
    certain: bool = True


class Generation:
    """One version of an ApplicationSet, with the controller that runs it."""

    def __init__(self, view: View, parent: Observation, child: Observation | None = None) -> None:
        self.view, self.parent = view, parent
        home = string(child.object, "status", "controllerNamespace") if child else ""
        self.home = home or parent.identity.namespace
        self.installation = Installation(view, parent.identity, self.home)
        self._own_policy = string(parent.object, *APPLICATIONS_SYNC)

    @property
    def idle(self) -> Idle | None:
        name, flags = self.parent.identity, self.installation
        if self.parent.deleting:
            return Idle(f"{name} is being deleted", ("Its Applications may go with it.",))
        if flags.is_on(installation.DRY_RUN):
            return Idle(f"the controller of {name} runs with {installation.DRY_RUN}")
        if self._own_policy and self._may_choose:
            if self._own_policy not in _WITHOUT_UPDATES:
                return None
            assumed = flags.assumed(installation.POLICY_OVERRIDE, "true")
            return Idle(f"the policy of {name} is {self._own_policy}", assumed, chosen=True)
        if (policy := flags.value(installation.POLICY)) in _WITHOUT_UPDATES:
            return Idle(f"the controller of {name} has the policy {policy}")
        return None

    @property
    def writes_nothing(self) -> bool:
        """Under every policy it otherwise creates the Applications that are missing."""
        return self.parent.deleting or bool(self.installation.is_on(installation.DRY_RUN))

    @property
    def deletes(self) -> bool:
        """Whether it deletes the Applications that it no longer generates."""
        own = self._own_policy if self._may_choose else ""
        policy = own or self.installation.value(installation.POLICY)
        dry = self.installation.is_on(installation.DRY_RUN)
        return policy not in ("create-only", "create-update") and not dry

    @property
    def caveats(self) -> tuple[str, ...]:
        """What the answer that it does update rests on."""
        if self._own_policy in _WITHOUT_UPDATES:
            return (
                f"applicationsSync: {self._own_policy} does nothing here. It needs "
                f"{installation.POLICY_OVERRIDE} to be true in {installation.PARAMETERS}.",
            )
        return self.installation.assumed(installation.POLICY, "sync")

    @property
    def _may_choose(self) -> bool:
        allowed = self.installation.is_on(installation.POLICY_OVERRIDE)
        # The default is fixed before the arguments are read, so --policy does not change it.
        by_default = not self.installation.value(installation.POLICY, arguments=False)
        return by_default if allowed is None else allowed

    def preserved(self, section: str) -> list[str]:
        """The labels or annotations that the controller keeps on every Application."""
        flag = installation.PRESERVED.get(section)
        return [key.strip() for key in self.installation.value(flag).split(",")] if flag else []

    def declared(self, child: Observation, path: Path) -> template.Declared:
        found = self._scrubbed(template.declared(self.parent, child, path), child, path)
        if len(path) < 2 or not overlap(path, AUTOMATED) or not self.rolls(child):
            return found
        wanted = template.declared(self.parent, child, AUTOMATED).declaration.value
        if version := self.installation.version:
            removes = version < (3, 3)
        else:
            removes = (wanted is None or template.turns_on(wanted.raw)) and self._had_none(child)
        return template.under_rolling_sync(found, wanted, path, removes=removes)

    def _scrubbed(
        self, found: template.Declared, child: Observation, path: Path
    ) -> template.Declared:
        """A parameter may become a Secret's value or a URL's credentials only in the child."""
        value = found.declaration.value
        if not (value and value.present and contains_token(get(child.object, path))):
            return found
        value = FieldValue.of(
            get(self.view.secrets.scrub(put(child.object, path, value.raw)), path)
        )
        return replace(found, declaration=found.declaration.model_copy(update={"value": value}))

    def _had_none(self, child: Observation) -> bool:
        """Whether the controller has left a child without `automated`, as only older ones do."""
        history = self.view.history(child.identity, child.moment)
        place = bisect_left(history, child.moment, key=lambda version: version.moment)
        # The version at hand may be someone's removal of the block.
        return not any(map(_is_held_off, (child, *history[max(place - 2, 0) : place + 3])))

    @property
    def asks_to_roll(self) -> bool:
        strategy = mapping(self.parent.object, "spec", "strategy")
        return strategy.get("type") == "RollingSync" and bool(dig(strategy, "rollingSync", "steps"))

    def rolls(self, child: Observation) -> bool:
        """RollingSync needs a flag. What the controller has done counts before any setting."""
        if not self.asks_to_roll:
            return False
        if dig(self.parent.object, "status", "applicationStatus"):
            return True
        if (flag := self.installation.is_on(installation.PROGRESSIVE_SYNCS)) is not None:
            return flag
        if self._condition("ResourcesUpToDate", "True"):
            return False  # It has been reconciled, and no step was noted.
        last = Operation(mapping(child.object, "status", "operationState", "operation"))
        wanted = template.declared(self.parent, child, AUTOMATED).declaration.value
        held_off = dig(child.object, *AUTOMATED, "enabled") is False
        return last.rolling or bool(held_off and wanted and template.turns_on(wanted.raw))

    def rolling_caveats(self, child: Observation, path: Path) -> tuple[str, ...]:
        if not (self.asks_to_roll and overlap(path, AUTOMATED)) or self.rolls(child):
            return ()
        flag = installation.PROGRESSIVE_SYNCS
        assumed = (
            ()
            if self._condition("ResourcesUpToDate", "True")
            else self.installation.assumed(flag, "false")
        )
        return (f"Its RollingSync strategy does nothing unless {flag} is true.", *assumed)

    def halt(self, child: Observation) -> Halt | None:
        if failed := self._condition("ParametersGenerated", "False"):
            return Halt(string(failed, "message") or "parameters could not be generated")
        failed = self._condition("ErrorOccurred", "True")
        if not failed or failed.get("reason") != "ApplicationValidationError":
            return None
        message = string(failed, "message")
        invalid = self._is_invalid(child, message)
        return None if invalid is False else Halt(message, certain=bool(invalid))

    def _is_invalid(self, child: Observation, message: str) -> bool | None:
        """It skips only the children that fail, and its message gives just one of the errors."""
        error, others = _MORE.subn("", message)
        project = self._text(child, "project")
        if project:
            sought = self.parent.identity.sibling(kinds.PROJECT, project, self.home)
            if others and self.view.get(sought).presence is Presence.ABSENT:
                return True
        about: bool | None = None
        if "duplicate name: " in error:
            about = error.endswith(f": {child.identity.name}")
        elif "references project " in error and project is not None:
            about = f"references project {project} " in error
        elif "destination spec is invalid" in error:
            names = [self._text(child, "destination", key) for key in ("server", "name")]
            words = {word.rstrip(":") for word in re.split(r"""[\s"']""", error)} - {""}
            if not words.isdisjoint(names):
                about = True
            elif None not in names and len([*filter(None, names)]) == 1:
                about = False
        return None if others and not about else about

    def _text(self, child: Observation, *names: str) -> str | None:
        value = template.declared(self.parent, child, ("spec", *names)).declaration.value
        return None if value is None else value.raw if isinstance(value.raw, str) else ""

    def _condition(self, kind: str, status: str) -> dict[str, object] | None:
        conditions = mappings(self.parent.object, "status", "conditions")
        return next(
            (c for c in conditions if (c.get("type"), c.get("status")) == (kind, status)), None
        )


def _is_held_off(child: Observation) -> bool:
    if not child.has_managed_fields:
        return dig(child.object, *AUTOMATED, "enabled") is False
    held = managed.holders_in(child.object, AUTOMATED)
    return any(entry.manager == kinds.APPLICATION_SET_MANAGER for entry in held)
