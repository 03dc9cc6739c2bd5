"""One installation of Argo CD: its settings, its version, and the flags of its controllers."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.identity import CONFIG_MAP, DEPLOYMENT, STATEFUL_SET, GroupKind, Identity
from forensics.kube.values import Object, mapping, mappings, string, strings

SETTINGS, PARAMETERS = "argocd-cm", "argocd-cmd-params-cm"
_IMAGE = re.compile(r"argo-?cd[^/:]*:v?([2-9])\.(\d{1,3})")


class Component(NamedTuple):
    #: What its workload's name ends with, whatever the release is called.
    name: str
    kinds: tuple[GroupKind, ...]
    #: How the names of its variables, and its keys in `argocd-cmd-params-cm`, begin.
    variables: str
    keys: str


CONTROLLER = Component(
    "application-controller",
    (STATEFUL_SET, DEPLOYMENT),
    "ARGOCD_APPLICATION_CONTROLLER_",
    "controller.",
)
SET_CONTROLLER = Component(
    "applicationset-controller",
    (DEPLOYMENT,),
    "ARGOCD_APPLICATIONSET_CONTROLLER_",
    "applicationsetcontroller.",
)


class Flag(NamedTuple):
    component: Component
    option: str
    variable: str
    key: str
    #: What a value must match. The controller falls back to its default otherwise.
    form: str = ".+"

    def __str__(self) -> str:
        return self.component.keys + self.key


def _flag(component: Component, option: str, form: str, key: str = "", variable: str = "") -> Flag:
    variable = variable or option.upper().replace("-", "_")
    return Flag(component, option, variable, key or option.replace("-", "."), form)


_SWITCH, _NUMBER = "(?i)true|false", "[0-9]{1,10}"
POLICY = _flag(SET_CONTROLLER, "policy", "sync|create-(only|update|delete)")
POLICY_OVERRIDE = _flag(SET_CONTROLLER, "enable-policy-override", _SWITCH)
PROGRESSIVE_SYNCS = _flag(SET_CONTROLLER, "enable-progressive-syncs", _SWITCH)
DRY_RUN = _flag(SET_CONTROLLER, "dry-run", _SWITCH, "dryrun")
PRESERVED = {
    section: _flag(
        SET_CONTROLLER,
        f"preserved-{section}",
        ".+",
        f"global.preserved.{section}",
        f"GLOBAL_PRESERVED_{section.upper()}",
    )
    for section in ("annotations", "labels")
}
HEAL_TIMEOUT = _flag(CONTROLLER, "self-heal-timeout-seconds", _NUMBER)
BACKOFF_START = _flag(CONTROLLER, "self-heal-backoff-timeout-seconds", _NUMBER)
BACKOFF_FACTOR = _flag(CONTROLLER, "self-heal-backoff-factor", _NUMBER)
BACKOFF_CAP = _flag(CONTROLLER, "self-heal-backoff-cap-seconds", _NUMBER)
SERVER_SIDE_DIFF = _flag(
    CONTROLLER, "server-side-diff-enabled", _SWITCH, "diff.server.side", "SERVER_SIDE_DIFF"
)
#: The keys of `argocd-cmd-params-cm` that answers rest on.
KEYS = tuple(
    str(flag)
    for flag in (
        *(POLICY, POLICY_OVERRIDE, PROGRESSIVE_SYNCS, DRY_RUN, *PRESERVED.values()),
        *(HEAL_TIMEOUT, BACKOFF_START, BACKOFF_FACTOR, BACKOFF_CAP, SERVER_SIDE_DIFF),
    )
)


class Installation:
    """Making one reads nothing. `beside` is any object in its cluster."""

    def __init__(self, view: View, beside: Identity, namespace: str) -> None:
        self._view, self._beside, self._namespace = view, beside, namespace
        self._containers: dict[Component, Object] = {}

    @cached_property
    def settings(self) -> Object:
        """The data of `argocd-cm`; empty if it cannot be seen."""
        return self._data(SETTINGS) or {}

    @property
    def settings_seen(self) -> bool:
        return self._data(SETTINGS) is not None

    @property
    def version(self) -> tuple[int, int] | None:
        """From a controller's image, where its tag is Argo CD's own version."""
        for component in (CONTROLLER, SET_CONTROLLER):
            if found := _IMAGE.search(string(self._container(component), "image")):
                return int(found[1]), int(found[2])
        return None

    def value(self, flag: Flag, *, arguments: bool = True) -> str:
        """What a flag is set to, in the controller's own order; "" if nothing seen sets it."""
        container = self._container(flag.component)
        found = list(_arguments(container, flag))[::-1] if arguments else []
        name = flag.component.variables + flag.variable
        found += [string(e, "value") for e in mappings(container, "env") if e.get("name") == name]
        found.append(string(self._parameters, str(flag)))
        return next((text for text in found if re.fullmatch(flag.form, text)), "")

    def is_on(self, flag: Flag) -> bool | None:
        return {"true": True, "false": False}.get(self.value(flag).lower())

    def number(self, flag: Flag, default: int) -> int:
        return int(self.value(flag) or default)

    def assumed(self, flag: Flag, default: str) -> tuple[str, ...]:
        """The warning for an answer that rests on a default which could not be checked."""
        if self._parameters is not None or self._container(flag.component):
            return ()
        unseen = f"Neither {PARAMETERS} nor the {flag.component.name} was seen"
        return (f"{unseen}, so {flag} is assumed to be {default}, its default.",)

    @cached_property
    def _parameters(self) -> Object | None:
        return self._data(PARAMETERS)

    def _data(self, name: str) -> Object | None:
        found = self._view.get(self._beside.sibling(CONFIG_MAP, name, self._namespace)).last_seen
        return mapping(found.object, "data") if found else None

    def _container(self, component: Component) -> Object:
        if component not in self._containers:
            self._containers[component] = next(self._running(component), {})
        return self._containers[component]

    def _running(self, component: Component) -> Iterator[Object]:
        for kind in component.kinds:
            for seen in self._workloads(kind, component):
                containers = mappings(seen.object, "spec", "template", "spec", "containers")
                # A sidecar may come first.
                yield from sorted(containers, key=lambda c: "argo" not in string(c, "image"))

    def _workloads(self, kind: GroupKind, component: Component) -> list[Observation]:
        if kind == DEPLOYMENT and self._view.live:
            # The StatefulSet gives the release's name, which spares a cluster a second list.
            names = (seen.identity.name for seen in self._workloads(STATEFUL_SET, CONTROLLER))
            name = next(names, "argocd-").removesuffix(CONTROLLER.name) + component.name
            found = self._view.get(self._beside.sibling(kind, name, self._namespace)).last_seen
            return [found] if found else []
        listed = self._view.find(kind, cluster=self._beside.cluster, namespace=self._namespace)
        return [seen for seen in listed if seen.identity.name.endswith(component.name)]


def _arguments(container: Object, flag: Flag) -> Iterator[str]:
    words = [*strings(container, "command"), *strings(container, "args")]
    for word, following in zip(words, [*words[1:], ""], strict=False):
        option, sign, value = word.partition("=")
        if option == f"--{flag.option}":
            yield value if sign else "true" if flag.form == _SWITCH else following
