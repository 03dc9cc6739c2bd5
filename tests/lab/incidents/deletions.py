"""Objects that are deleted, and stay away."""

import json
from collections import Counter
from datetime import UTC, datetime

from tests.lab import FluxLab, flux_scenes, scenes
from tests.lab.incidents.incident import in_a_dying_namespace, incident, named
from tests.lab.objects import application, application_set, config_map, deployment, manifest

TEAMS = ["cart", "mail", "web"]
CASCADES = ["resources-finalizer.argocd.argoproj.io"]
#: Without an audit log, nothing names whoever deletes with kubectl.
BY_HAND = "by hand"


def deletions(expected, occasions=None):
    """Each object has its cause, mechanism and chain. The names of ReplicaSets are cut."""

    def check(explanation):
        found = [each for each in explanation["deletions"] if not in_a_dying_namespace(each)]
        audited = any(each["deleter"]["auditId"] for each in found)
        by_hand = ("deleted", "client") if audited else ("unknown", "unknown")
        wanted = [(name, *(by_hand if how == BY_HAND else how)) for name, how in expected.items()]
        rows = [
            (_name(each["object"]), each["cause"], each["mechanism"], *map(_name, each["chain"]))
            for each in found
        ]
        assert Counter(rows) == Counter(wanted)
        by_id = {each["id"]: each for each in found}
        for each in found:
            unnamed = "unknown" if each["cause"] == "unknown" else "inferred"
            assert each["confidence"] == ("proven" if audited else unnamed)
            if each["cause"] == "collected":
                assert by_id[each["follows"]]["object"] == each["chain"][0]
            if each["cause"] == "deleted" or each["initiator"]:
                assert each["deleter"]["user"] == "bob"
            assert (occasions or {}).get(_name(each["object"]), "") in " ".join(each["occasion"])

    return check


def _name(ref):
    name = named(ref)
    if ref["kind"] == "ConfigMap" and ref["name"] == "settings":
        return f"{name} in {ref['namespace']}"
    return name.rpartition("-")[0] if ref["kind"] == "ReplicaSet" else name


def _gone(lab, namespace, *targets):
    for target in targets:
        lab.until(lambda target=target: not lab.get(target, namespace), f"{target} to go")


def _no_replica_sets(lab, namespace):
    lab.until(lambda: not lab.kubectl("-n", namespace, "get", "rs", "-o", "name"), "no ReplicaSet")


def _of_prod(how):
    return {name.format(team): [x.format(team) for x in row] for team in TEAMS for name, row in how}


SET = ["ApplicationSet/teams", "Application/teams-root"]


@incident(
    title="A narrower glob deletes every production Application",
    commands=("why cm/settings -n mail-prod --from {}", "log --from {}"),
    also=deletions(
        _of_prod(
            [
                ("Application/{}-prod", ["removed", "applicationset", *SET]),
                (
                    "ConfigMap/settings in {}-prod",
                    ["collected", "cascade", "Application/{}-prod", *SET],
                ),
            ]
        ),
        {
            "Application/mail-prod": "teams/*/staging",
            "ConfigMap/settings in web-prod": "teams-root",
        },
    ),
)
def mass_deletion(lab, recording):
    """A commit narrows the glob of a Git generator by one word. The ApplicationSet deletes the
    three production Applications, and each takes what it had deployed with it."""
    folders = [(team, stage) for team in TEAMS for stage in scenes.STAGES]
    apps = [f"{team}-{stage}" for team, stage in folders]
    files = {f"teams/{t}/{s}/settings.yaml": config_map("settings", mode=s) for t, s in folders}
    repo = lab.repo("teams", files)
    each = "{{index .path.segments 1}}-{{.path.basename}}"

    def teams(glob):
        generator = {"repoURL": repo.url, "revision": "main", "directories": [{"path": glob}]}
        generated = application_set("teams", application(each, repo, "{{.path.path}}", each), [])
        generated["spec"]["generators"] = [{"git": generator}]
        return {"root/set.yaml": generated}

    for name in apps:
        lab.namespace(name)
    repo.commit(teams("teams/*/*"), "Add the ApplicationSet")
    lab.apply(application("teams-root", repo, "root", "argocd"))
    lab.synced("teams-root", *apps)
    with recording():
        scenes.release(lab, repo, "teams-root", teams("teams/*/staging"), "Tidy the generator")
        _gone(lab, None, *(f"app/{team}-prod" for team in TEAMS))


@incident(
    also=deletions(
        {
            "Deployment/cache": ["pruned", "prune", "Application/store"],
            "ReplicaSet/cache": ["collected", "cascade", "Deployment/cache", "Application/store"],
            "ConfigMap/late": ["pruned", "prune", "Application/store"],
            "ConfigMap/old": ["pruned", "prune", "Application/kiosk"],
            "Application/kiosk": BY_HAND,
            "ConfigMap/settings in kiosk": ["collected", "cascade", "Application/kiosk"],
            "Deployment/worker": BY_HAND,
            "ReplicaSet/worker": ["collected", "cascade", "Deployment/worker"],
            "ConfigMap/note": BY_HAND,
            "Job/once": ["expired", "controller"],
        }
    )
)
def ways_to_go(lab, recording):
    """A commit drops two objects, and bob prunes another by hand. Then he deletes an Application,
    a Deployment and a ConfigMap, and a Job outlives its time."""
    late = config_map("late")
    late["metadata"]["annotations"] = {"argocd.argoproj.io/sync-options": "PruneLast=true"}
    dropped = {"config/cache.yaml": deployment("cache", replicas=0), "config/late.yaml": late}
    pruning = {"prune": True, "selfHeal": True}
    store = scenes.standalone(lab, "store", scenes.settings() | dropped, automated=pruning)
    old = {"config/old.yaml": config_map("old")}
    kiosk = scenes.standalone(lab, "kiosk", scenes.settings() | old, automated={"prune": False})
    lab.patch("app/kiosk", {"metadata": {"finalizers": CASCADES}})
    pod = {"containers": [{"name": "once", "image": "once:1"}], "restartPolicy": "Never"}
    spec = {"template": {"spec": pod}, "ttlSecondsAfterFinished": 1, "managedBy": "example.com/lab"}
    job = manifest("batch/v1", "Job", "once", "store", spec=spec)
    lab.apply(deployment("worker", "store"), config_map("note", "store"), job)
    with recording():
        revision = store.commit(dict.fromkeys(dropped), "Drop the cache")
        kiosk.commit(dict.fromkeys(old), "Drop the old settings")
        lab.refresh("store", "kiosk")
        lab.kubectl("-n", "store", "delete", "deploy/worker", "cm/note", user="bob")
        _finish(lab, "job/once", "store")
        lab.argocd("app", "sync", "kiosk", "--prune", user="bob")
        lab.kubectl("-n", "argocd", "delete", "app/kiosk", user="bob")
        _gone(lab, "store", "deploy/cache", "cm/late", "job/once")
        _no_replica_sets(lab, "store")
        lab.synced("store", revision=revision)


def _finish(lab, job, namespace):
    """As the controller that its `managedBy` names would."""
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    conditions = [
        {"type": name, "status": "True", "lastTransitionTime": now}
        for name in ("SuccessCriteriaMet", "Complete")
    ]
    status = {"startTime": now, "completionTime": now, "succeeded": 1, "conditions": conditions}
    patch = json.dumps({"status": status})
    lab.kubectl("-n", namespace, "patch", job, "--subresource=status", "--type=merge", "-p", patch)


@incident(
    also=deletions(
        {
            "Deployment/web": ["pruned", "prune", "Kustomization/store"],
            "ReplicaSet/web": ["collected", "cascade", "Deployment/web", "Kustomization/store"],
            "Kustomization/store": BY_HAND,
            "ConfigMap/settings in store": ["collected", "cascade", "Kustomization/store"],
            "ConfigMap/extra": ["pruned", "prune", "HelmRelease/kiosk"],
            "HelmRelease/kiosk": BY_HAND,
            "HelmChart/flux-system-kiosk": ["collected", "cascade", "HelmRelease/kiosk"],
            "ConfigMap/settings in kiosk": ["collected", "cascade", "HelmRelease/kiosk"],
        },
        {"ConfigMap/extra": "changed spec.values"},
    ),
    lab=FluxLab,
)
def flux_prunes_and_cascades(lab, recording):
    """A commit drops a Deployment, and a value takes a ConfigMap out of a release. Then bob deletes
    the Kustomization and the HelmRelease."""
    repo = flux_scenes.kustomized(lab, "store")
    chart = flux_scenes.chart()
    del chart["chart/templates/web.yaml"]
    extra = json.dumps(config_map("extra"))
    chart["chart/templates/extra.yaml"] = f"{{{{ if not .Values.lean }}}}\n{extra}\n{{{{ end }}}}"
    flux_scenes.deployed(lab, "kiosk", chart, flux_scenes.helm_release("kiosk"))
    with recording():
        lab.push(repo, {"app/web.yaml": None}, "Drop the web server")
        lab.patch("helmrelease/kiosk", {"spec": {"values": {"lean": True}}})
        _gone(lab, "kiosk", "cm/extra")
        _no_replica_sets(lab, "store")
        lab.ready("Kustomization/store", "HelmRelease/kiosk")
        both = "kustomization/store", "helmrelease/kiosk"
        lab.kubectl("-n", flux_scenes.NAMESPACE, "delete", *both, user="bob")
