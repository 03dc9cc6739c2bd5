"""Draws an edit and its setting. The seed and the edit's number decide all of it."""

import json
from dataclasses import dataclass, replace
from random import Random

from forensics.kube.values import ABSENT
from tests.campaign.fields import COMPUTED, FIELDS, REPLICAS, SUSPEND, Field
from tests.lab.scenes import ENABLED

#: So many edits share a lab, and are played at once.
BATCH = 40
#: Each delivery path's reconcilers, from the top, and the kind of root that may stand above them.
DELIVERIES = {
    "applicationset": (["ApplicationSet", "Application"], "Application"),
    "app-of-apps": (["Application", "Application"], None),
    "application": (["Application"], None),
    "kustomization": (["Kustomization"], "Kustomization"),
    "helmrelease": (["HelmRelease"], "Kustomization"),
    "helm": (["Helm"], None),
}
#: Each neighbour's own object, and what it makes of that.
NEIGHBOURS = {
    "autoscaler": ("HorizontalPodAutoscaler", None),
    "keda": ("ScaledObject", "HorizontalPodAutoscaler"),
    "prometheus": ("Prometheus", "StatefulSet"),
}
OPERATORS = ("keda", "prometheus")

_WORKLOADS = {"Deployment": 10, "ConfigMap": 3, "Service": 3, "Widget": 2, "CronJob": 1, "Role": 1}
_HOOKED = ("ConfigMap", "Widget")
#: For each reconciler, its settings with their weights. None leaves one at its default.
_SETTINGS = {
    "Application": {
        "apply": {None: 5, "server-side": 4, "replace": 1},
        "automation": {None: 6, "no-self-heal": 1, "manual": 1},
        "ignore": {None: 8, "pointer": 2, "jq": 2, "manager": 1, "elsewhere": 1},
        "respect": {None: 1, "on": 1},
        "window": {None: 12, "deny": 1, "allow-later": 1, "allow": 1},
        "diff": {None: 7, "server-side": 1},
        "selective": {None: 7, "on": 1},
        "source": {None: 4, "kustomize": 1, "helm": 1},
        "hook": {None: 4, "argocd": 1, "helm": 1},
    },
    "ApplicationSet": {
        "ignore": {None: 6, "pointer": 1, "jq": 1, "elsewhere": 1},
        "preserve": {None: 3, "on": 1},
        "policy": {None: 8, "create-only": 1, "create-update": 1},
    },
    "Kustomization": {
        "apply": {None: 6, "Merge": 1, "IfNotPresent": 1},
        "ignore": {None: 6, "pointer": 1, "elsewhere": 1},
        "suspend": {None: 7, "on": 1},
    },
    "HelmRelease": {
        "drift": {"enabled": 5, "warn": 1, None: 2},
        "ignore": {None: 6, "pointer": 1, "elsewhere": 1, "annotation": 1},
        "suspend": {None: 7, "on": 1},
        "hook": {None: 4, "helm": 1},
    },
    "Helm": {"apply": {None: 1, "server-side": 1}, "hook": {None: 4, "helm": 1}},
}


@dataclass(frozen=True)
class Edit:
    seed: int
    number: int
    #: The kinds of its reconcilers, from the top.
    reconcilers: tuple[str, ...]
    #: How many of them stand above the edited object. The last of those has the `settings`.
    depth: int
    settings: dict
    neighbour: str | None
    kind: str
    #: The neighbour makes the object, so no manifest has it.
    computed: bool
    #: None for the whole object.
    field: Field | None
    declared: bool
    #: ABSENT removes.
    value: object
    editor: str
    #: What forces the sync: a `request` alone, a `commit` to another field, or a `release` of this.
    sync: str
    #: The form of the fix to try if the edit is lost: `script`, `commands`, `patch` or None.
    fix: str | None
    #: She commits the edit before anything undoes it, and a release then replaces it.
    committed: bool = False

    @property
    def name(self):
        return f"e{self.number}"

    def __str__(self):
        settings = " ".join(f"{key}={value}" for key, value in self.settings.items())
        above = " > ".join(self.reconcilers[: self.depth])
        what = self.kind
        if self.field:
            value = "removed" if self.value is ABSENT else f"to {json.dumps(self.value)}"
            what += f" {self.field.text} ({'declared' if self.declared else 'undeclared'}) {value}"
        parts = [f"{above} [{settings}]", self.neighbour, f"{self.editor} {what}"]
        parts += ["committed" * self.committed, self.sync]
        return "; ".join(filter(None, parts))


def tracking(seed, number):
    """Argo CD's tracking method is the whole lab's. None is the version's default."""
    return Random(f"{seed}/lab/{number // BATCH}").choice([None, "label", "annotation"])


def draw(seed, number, has_enabled=True):
    """`has_enabled` is false for an Argo CD that has no `automated.enabled`."""
    dice = _Dice(f"{seed}/{number}")
    weights = dict(zip(DELIVERIES, (5, 3, 4, 4, 3, 1), strict=True))
    kinds, root = DELIVERIES[dice.pick(weights)]
    reconcilers = (root, *kinds) if root and dice.chance(0.4) else tuple(kinds)
    depth, neighbour, kind, computed = _target(dice, reconcilers)
    governor = reconcilers[depth - 1]
    settings = {key: dice.pick(values) for key, values in _SETTINGS[governor].items()}
    settings = {key: value for key, value in settings.items() if value}
    if kind not in _HOOKED:
        settings.pop("hook", None)
    if depth < len(reconcilers):
        settings.pop("source", None)
    if computed:
        settings = {}

    fields = COMPUTED[neighbour] if computed else FIELDS[kind]
    field = dice.choice([each for each in fields if has_enabled or each.text != ENABLED])
    if kind == "Deployment" and neighbour and dice.chance(0.7):
        field = REPLICAS
    declared = field.declared is not ABSENT and (not field.optional or dice.chance(0.6))
    removes = declared and field.removable and (not field.edits or dice.chance(0.2))
    edits = field.edits
    if field is REPLICAS and not declared:
        edits = [count for count in edits if count != 1 or neighbour]
    value = ABSENT if removes else dice.choice(edits)
    editor = _editor(dice, governor, kind, field, value, computed)
    if editor == "argocd" and "hook" in settings:
        editor = "patch"  # The CLI patches no hook.
    if "apply" in editor and computed and neighbour == "keda":
        editor = "patch"  # Its last-applied is a copy of the ScaledObject's.
    if editor == "delete":
        field, declared, value = None, False, ABSENT
        settings = {key: value for key, value in settings.items() if key != "ignore"}

    syncs = {"commit": 2}
    # Argo CD's selective sync passes over an object whose only drift is ignored.
    if governor == "Application" and not computed and "selective" not in settings:
        syncs["request"] = 2
    # Helm leaves a custom resource's field alone only until the chart changes that very value.
    helm_leaves = governor in ("Helm", "HelmRelease") and kind not in _BUILT_IN
    if declared and field.released is not ABSENT and not helm_leaves:
        syncs["release"] = 1
    fix = dice.pick({None: 6, "script": 2, "commands": 1, "patch": 1})
    if editor == "commit" or (field is None and fix in ("script", "patch")):
        fix = None
    parts = reconcilers, depth, settings, neighbour, kind, computed, field, declared, value, editor
    edit = Edit(seed, number, *parts, dice.pick(syncs), fix)
    if _can_be_committed(edit) and dice.chance(0.3):
        return replace(edit, fix=None, committed=True)
    return edit


def _can_be_committed(edit):
    """Nothing undoes it by itself, and the evidence can show that a commit had it."""
    settings, governor = edit.settings, edit.reconcilers[edit.depth - 1]
    contested = edit.neighbour and edit.field is REPLICAS
    if not edit.declared or edit.editor == "commit" or edit.computed or contested:
        return False
    if settings.keys() & {"hook", "suspend"} or settings.get("ignore") not in (None, "elsewhere"):
        return False
    return {
        "Application": "automation" in settings
        or settings.get("window") in ("deny", "allow-later"),
        "ApplicationSet": False,
        "Kustomization": settings.get("apply") != "IfNotPresent",
        "HelmRelease": True,
        "Helm": "apply" in settings and edit.value is not ABSENT,
    }[governor]


_BUILT_IN = {*_WORKLOADS, "HorizontalPodAutoscaler"} - {"Widget"}


class _Dice(Random):
    def pick(self, weights):
        return self.choices(list(weights), weights.values())[0]

    def chance(self, share):
        return self.random() < share


def _target(dice, reconcilers):
    """The depth, the neighbour, the kind, and whether the neighbour makes the object."""
    if len(reconcilers) > 1 and dice.chance(0.5):
        depth = dice.randrange(1, len(reconcilers))
        return depth, None, reconcilers[depth], False
    depth = len(reconcilers)
    neighbour = dice.pick({None: 14, "autoscaler": 3, "keda": 2, "prometheus": 1})
    if not neighbour:
        return depth, None, dice.pick(_WORKLOADS), False
    own, made = NEIGHBOURS[neighbour]
    kind = dice.pick({own: 1, made: 2 * bool(made), "Deployment": 4 * (neighbour != "prometheus")})
    return depth, neighbour, kind, kind == made


def _editor(dice, governor, kind, field, value, computed):
    editors = {"patch": 8, "delete": 2}
    if value is not ABSENT:
        editors |= {"apply": 3, "server-side apply": 2}
    if field.text == "spec.replicas" and kind != "Prometheus" and value is not ABSENT:
        editors["scale"] = 10
    if kind == "Application" or (governor == "Application" and not computed):
        editors["argocd"] = 3
    if field is SUSPEND:
        editors["flux"] = 10
    if not computed and field is not SUSPEND:
        editors["commit"] = 1
    return dice.pick(editors)
