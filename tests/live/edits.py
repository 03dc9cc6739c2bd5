"""The table of edits that predictions are held against. Each row has its own Application."""

from dataclasses import dataclass, field

from tests.lab import dig
from tests.lab.objects import ALWAYS_OPEN, AUTO_SYNC, NEVER_OPEN, SELF_HEAL
from tests.lab.scenes import ENABLED, LOG_LEVEL, nested

NOW, NEXT_SYNC, HOLDS = "reverted", "on-next-sync", "holds"
REMOVE = object()


@dataclass(frozen=True)
class Edit:
    #: As `predict` takes it.
    field: str
    value: object
    #: As `dig` takes it.
    place: str | tuple
    #: A JSON patch, where a merge patch of `place` will not do.
    operation: dict | None = None

    @property
    def patch(self):
        stored = None if self.value is REMOVE else self.value
        return [self.operation] if self.operation else nested(self.place, stored)

    def stands_in(self, obj):
        return dig(obj, self.place) == (None if self.value is REMOVE else self.value)


def plain(path, value):
    return Edit(path, value, path)


_ENV, _ENV_POINTER = "spec.template.spec.containers.0.env", "/spec/template/spec/containers/0/env"
REPLICAS = plain("spec.replicas", 2)
DEFAULTED = plain("spec.revisionHistoryLimit", 3)
REMOVAL = plain("spec.minReadySeconds", REMOVE)
LABEL = plain("metadata.labels.oncall", "alice")
VARIABLE = Edit(
    LOG_LEVEL,
    "debug",
    f"{_ENV}.0.value",
    {"op": "replace", "path": f"{_ENV_POINTER}/0/value", "value": "debug"},
)
_DEBUG = {"name": "DEBUG", "value": "on"}
NEW_VARIABLE = Edit(
    "spec.template.spec.containers[name=app].env[name=DEBUG]",
    _DEBUG,
    f"{_ENV}.1",
    {"op": "add", "path": f"{_ENV_POINTER}/-", "value": _DEBUG},
)

SERVER_SIDE, REPLACE = "ServerSideApply=true", "Replace=true"
RESPECT = "RespectIgnoreDifferences=true"
_DEPLOYMENTS = {"group": "apps", "kind": "Deployment"}
POINTER = _DEPLOYMENTS | {"jsonPointers": ["/spec/replicas"]}
JQ = _DEPLOYMENTS | {
    "jqPathExpressions": [
        '.spec.template.spec.containers[].env[] | select(.name == "LOG_LEVEL") | .value'
    ]
}
MANAGER = _DEPLOYMENTS | {"managedFieldsManagers": ["kubectl-patch"]}
NO_GROUP = {"kind": "Deployment", "jsonPointers": ["/spec/replicas"]}


@dataclass(frozen=True)
class WorkloadRow:
    """An edit to a Deployment that an Application deploys."""

    name: str
    edit: Edit
    outcome: str
    options: tuple = ()
    rule: dict | None = None
    automated: dict | None = field(default_factory=lambda: SELF_HEAL)
    window: dict | None = None
    #: The window is a global project's, not that of the Application's own.
    inherited: bool = False
    skip_reconcile: bool = False
    #: Annotations of the Deployment's manifest.
    annotations: dict | None = None
    #: The field manager that the edit is made with.
    manager: str = "kubectl-patch"
    #: A change to the Application's source after its first sync, which renders the same.
    new_source: dict | None = None
    #: The objects cannot tell the outcome, so `unknown` is a right answer too.
    hidden: bool = False


_ALWAYS = ALWAYS_OPEN | {"manualSync": True}
_HOOK, _HELM_HOOK = "argocd.argoproj.io/hook", "helm.sh/hook"
_APPLY, _NO_MIGRATION = "kubectl-client-side-apply", "ClientSideApplyMigration=false"
_NEVER = NEVER_OPEN | {"manualSync": True}
W = WorkloadRow
WORKLOADS = [
    W("client-replicas", REPLICAS, NOW),
    W("client-variable", VARIABLE, NOW),
    W("client-removal", REMOVAL, NOW),
    W("client-defaulted", DEFAULTED, HOLDS),
    W("client-label", LABEL, HOLDS),
    W("client-new-variable", NEW_VARIABLE, HOLDS),
    W("client-pointer", REPLICAS, NEXT_SYNC, rule=POINTER),
    W("client-pointer-respect", REPLICAS, HOLDS, (RESPECT,), POINTER),
    W("client-pointer-elsewhere", VARIABLE, NOW, (RESPECT,), POINTER),
    W("client-jq", VARIABLE, NEXT_SYNC, rule=JQ),
    W("client-jq-respect", VARIABLE, HOLDS, (RESPECT,), JQ),
    W("client-manager", REPLICAS, NEXT_SYNC, rule=MANAGER),
    W("client-manager-respect", REPLICAS, HOLDS, (RESPECT,), MANAGER),
    W("client-other-manager", REPLICAS, NOW, rule=MANAGER | {"managedFieldsManagers": ["keda"]}),
    W("client-no-group", REPLICAS, NOW, (RESPECT,), NO_GROUP),
    W("client-other-name", REPLICAS, NOW, (RESPECT,), POINTER | {"name": "another"}),
    W("server-replicas", REPLICAS, NOW, (SERVER_SIDE,)),
    W("server-variable", VARIABLE, NOW, (SERVER_SIDE,)),
    W("server-removal", REMOVAL, NOW, (SERVER_SIDE,)),
    W("server-defaulted", DEFAULTED, HOLDS, (SERVER_SIDE,)),
    W("server-label", LABEL, HOLDS, (SERVER_SIDE,)),
    W("server-new-variable", NEW_VARIABLE, HOLDS, (SERVER_SIDE,)),
    W("server-pointer", REPLICAS, NEXT_SYNC, (SERVER_SIDE,), POINTER),
    W("server-pointer-respect", REPLICAS, HOLDS, (SERVER_SIDE, RESPECT), POINTER),
    W("server-jq-respect", VARIABLE, HOLDS, (SERVER_SIDE, RESPECT), JQ),
    W("server-manager", REPLICAS, NEXT_SYNC, (SERVER_SIDE,), MANAGER),
    W("replace-replicas", REPLICAS, NOW, (REPLACE,), hidden=True),
    W("replace-defaulted", DEFAULTED, NEXT_SYNC, (REPLACE,), hidden=True),
    W("replace-label", LABEL, NEXT_SYNC, (REPLACE,), hidden=True),
    W("replace-pointer", REPLICAS, NEXT_SYNC, (REPLACE,), POINTER),
    W("replace-pointer-respect", REPLICAS, HOLDS, (REPLACE, RESPECT), POINTER),
    W("no-self-heal", REPLICAS, NEXT_SYNC, automated=AUTO_SYNC),
    W("no-automation", REPLICAS, NEXT_SYNC, automated=None),
    W("enabled-false", REPLICAS, NEXT_SYNC, automated={"enabled": False, "selfHeal": True}),
    W("enabled-absent", REPLICAS, NOW, automated={"selfHeal": True}),
    W("enabled-null", REPLICAS, NOW, automated={"enabled": None, "selfHeal": True}),
    W("window-denies", REPLICAS, NEXT_SYNC, window={"kind": "deny", **_ALWAYS}),
    W("window-denies-later", REPLICAS, NOW, window={"kind": "deny", **_NEVER}),
    W("window-allows", REPLICAS, NOW, window={"kind": "allow", **_ALWAYS}),
    W("window-allows-later", REPLICAS, NEXT_SYNC, window={"kind": "allow", **_NEVER}),
    W("skip-reconcile", REPLICAS, NEXT_SYNC, skip_reconcile=True),
    W("window-global", REPLICAS, NEXT_SYNC, window={"kind": "deny", **_ALWAYS}, inherited=True),
    W(
        "window-zoned",
        REPLICAS,
        NOW,
        window={"kind": "deny", **_NEVER, "schedule": "CRON_TZ=Asia/Tokyo 0 0 29 2 *"},
    ),
    W("window-in-days", REPLICAS, NEXT_SYNC, window={"kind": "allow", **_ALWAYS, "duration": "1d"}),
    W(
        "window-sunday-7",
        REPLICAS,
        NEXT_SYNC,
        window={"kind": "deny", **_NEVER, "schedule": "0 0 29 2 7"},
    ),
    W(
        "window-no-such-day",
        REPLICAS,
        NEXT_SYNC,
        window={"kind": "deny", **_NEVER, "schedule": "0 0 30 2 *"},
    ),
    W("braces", REPLICAS, NEXT_SYNC, rule=POINTER | {"kind": "{Deployment,StatefulSet}"}),
    W(
        "source-changed",
        REPLICAS,
        NOW,
        automated=AUTO_SYNC,
        new_source={"directory": {"recurse": True}},
    ),
    W("hook", LABEL, NEXT_SYNC, annotations={_HOOK: "PreSync"}),
    W("helm-hook", REPLICAS, NEXT_SYNC, annotations={_HELM_HOOK: "pre-upgrade"}),
    W(
        "replace-false",
        LABEL,
        NEXT_SYNC,
        (REPLACE,),
        annotations={"argocd.argoproj.io/sync-options": "Replace=false"},
        hidden=True,
    ),
    W("migration", LABEL, NEXT_SYNC, (SERVER_SIDE,), manager=_APPLY),
    W("migration-off", LABEL, NEXT_SYNC, (SERVER_SIDE, _NO_MIGRATION), manager=_APPLY),
]


@dataclass(frozen=True)
class ChildRow:
    """An edit to the Application NAME-child, which the ApplicationSet NAME generates."""

    name: str
    edit: Edit
    outcome: str
    parent: dict = field(default_factory=dict)
    child: dict = field(default_factory=dict)


def ignoring(**rule):
    return {"ignoreApplicationDifferences": [rule]}


def policy(name):
    return {"syncPolicy": {"applicationsSync": name}}


OFF = plain(ENABLED, False)
NOTE = plain("metadata.annotations.note", "paused")
_POLICY = ["/spec/syncPolicy"]
_MISPLACED = {"group": "argoproj.io", "kind": "Application", "jsonPointers": _POLICY}
_EVERY = {"matchExpressions": [{"key": "stage", "operator": "NotIn", "values": ["none"]}]}
ROLLING = {"strategy": {"type": "RollingSync", "rollingSync": {"steps": [_EVERY]}}}
C = ChildRow
CHILDREN = [
    C("set-plain", OFF, NOW),
    C("set-addition", plain("spec.revisionHistoryLimit", 3), NOW),
    C("set-label", LABEL, NOW),
    C("set-annotation", NOTE, NOW),
    C("set-preserved-label", LABEL, HOLDS, {"preservedFields": {"labels": ["oncall"]}}),
    C("set-preserved-annotation", NOTE, HOLDS, {"preservedFields": {"annotations": ["note"]}}),
    C("set-pointer", OFF, HOLDS, ignoring(jsonPointers=_POLICY)),
    C("set-jq", OFF, HOLDS, ignoring(jqPathExpressions=[".spec.syncPolicy.automated"])),
    C("set-named", OFF, HOLDS, ignoring(name="set-named-child", jsonPointers=_POLICY)),
    C("set-other-name", OFF, NOW, ignoring(name="another", jsonPointers=_POLICY)),
    C("set-other-field", OFF, NOW, ignoring(jsonPointers=["/spec/source"])),
    C("set-rule-on-child", OFF, NOW, child={"ignoreDifferences": [_MISPLACED]}),
    C("set-create-only", OFF, HOLDS, policy("create-only")),
    C("set-create-delete", OFF, HOLDS, policy("create-delete")),
    C("set-create-update", OFF, NOW, policy("create-update")),
    C("set-finalizer", plain("metadata.finalizers", ["example.com/keep"]), NOW),
    C("set-rolling", plain(ENABLED, True), NOW, ROLLING),
]
