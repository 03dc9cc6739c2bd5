"""One Application against edits to what it deploys."""

from tests.lab import kubelet, scenes
from tests.lab.incidents.incident import incident, overwritten, reverted
from tests.lab.objects import AUTO_SYNC, application, config_map, deployment
from tests.lab.scenes import IMAGE, LOG_LEVEL, release, settings, standalone, undone, web


def healed(app, target="ConfigMap/settings", field="data.mode"):
    return reverted(target, field, "self-heal", f"Application/{app}")


@incident(
    healed("orders", "Deployment/web", "spec.replicas"),
    healed("orders", "Deployment/web", LOG_LEVEL),
    title="Self-heal reverts what Git declares, and only that",
    commands=("blame deploy/web --from {}", "predict deploy/web spec.replicas --to 5 --from {}"),
)
def self_heal(lab, recording):
    """alice adds the variable DEBUG to a Deployment, scales it up, and changes LOG_LEVEL. Argo CD
    puts back the two fields that Git declares. DEBUG stays, and the Application reads Synced.
    """
    standalone(lab, "orders", web())
    variables = "spec.template.spec.containers.0.env"
    with recording():
        lab.kubectl("-n", "orders", "set", "env", "deploy/web", "DEBUG=1")
        lab.kubectl("-n", "orders", "scale", "deploy/web", "--replicas=3")
        lab.wait("deploy/web", "spec.replicas", 1, "orders")
        lab.synced("orders")
        lab.kubectl("-n", "orders", "set", "env", "deploy/web", "LOG_LEVEL=debug")
        lab.wait("deploy/web", f"{variables}.0.value", "info", "orders")
        lab.synced("orders")
        assert lab.value("deploy/web", f"{variables}.1.name", "orders") == "DEBUG"


@incident(title="A Git revert is no revert", commands=("replay {}",))
def git_revert(lab, recording):
    """A release changes the image, and `git revert` takes it back. The field goes and returns,
    but Argo CD made both writes and followed Git each time. There is nothing to find.
    """
    repo = standalone(lab, "catalog", web())
    with recording():
        release(lab, repo, "catalog", web("web:1.1"), "Release 1.1")
        revision = repo.revert()
        lab.refresh("catalog")
        lab.synced("catalog", revision=revision)


@incident(
    overwritten("Deployment/web", IMAGE, "auto-sync", "Application/invoices"),
    title="A hotfix is lost to the next release",
    commands=("report {}", "status --from {}"),
)
def hotfix_lost(lab, recording):
    """Self-heal is off, so alice's hotfix image stays, and the Application reads OutOfSync.
    Then a release that lacks her fix is merged, and automated sync deploys it over the hotfix.
    """
    repo = standalone(lab, "invoices", web(), automated=AUTO_SYNC)
    with recording():
        scenes.set_image(lab, "invoices", "web:1.0-hotfix")
        lab.wait("app/invoices", "status.sync.status", "OutOfSync")
        release(lab, repo, "invoices", web("web:1.1"), "Release 1.1")


def _no_lead(explanation):
    assert explanation["leads"] == []


@incident(also=_no_lead)
def hotfix_committed(lab, recording):
    """alice changes an image, scales up and deletes a ConfigMap, then commits just that. Nothing
    differs, so no sync runs. The next release changes all three, but they were Git's by then.
    """

    def files(image, replicas, configured=True):
        extra = config_map("settings", mode="normal") if configured else None
        return web(image, replicas=replicas) | {"web/settings.yaml": extra}

    modes = {"refunds": [], "returns": ["ServerSideApply=true"]}
    repos = {
        name: standalone(lab, name, files("web:1.0", 1), automated=AUTO_SYNC, options=options)
        for name, options in modes.items()
    }
    with recording():
        for name in repos:
            scenes.set_image(lab, name, "web:1.0-hotfix")
            lab.kubectl("-n", name, "scale", "deploy/web", "--replicas=2")
            lab.kubectl("-n", name, "delete", "cm/settings")
            lab.wait(f"app/{name}", "status.sync.status", "OutOfSync")
        for commit in files("web:1.0-hotfix", 2, configured=False), files("web:1.1", 1):
            for name, repo in repos.items():
                release(lab, repo, name, commit, "Change the Deployment")


@incident(
    reverted("Deployment/web", "spec.replicas", "auto-sync", "Application/tickets"),
    title="An ignored field is still reset by the next sync",
    commands=("predict deploy/web spec.replicas --to 3 --from {}", "status --from {}"),
)
def ignored_not_respected(lab, recording):
    """ignoreDifferences covers the replicas, so alice's scale-up stays and the Application reads
    Synced. But the rule only hides the drift. Without RespectIgnoreDifferences=true, the next
    release resets the replicas along with the image.
    """
    rule = {"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}
    repo = standalone(lab, "tickets", web(), ignoreDifferences=[rule])
    with recording():
        lab.kubectl("-n", "tickets", "scale", "deploy/web", "--replicas=3")
        lab.refresh("tickets")
        lab.synced("tickets")
        assert lab.value("deploy/web", "spec.replicas", "tickets") == 3
        release(lab, repo, "tickets", web("web:1.1"), "Release 1.1")


@incident(
    title="Synced, and no Pod can start",
    commands=("status --from {}", "graph --from {}"),
)
def false_green(lab, recording):
    """A release makes the Deployment read the Secret parcel-db, which does not exist. Every object
    matches Git, so the Application reads Synced. Nothing is reverted: this is a case for `status`.
    The Pods' status was written by a stand-in for the kubelet; Argo CD's verdicts are its own.
    """
    repo = standalone(lab, "parcel", {"web/settings.yaml": config_map("settings", mode="normal")})
    workload = deployment(progressDeadlineSeconds=5)
    workload["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [
        {"secretRef": {"name": "parcel-db"}}
    ]
    with recording():
        release(lab, repo, "parcel", {"web/deployment.yaml": workload}, "Add the web server")
        missing = 'secret "parcel-db" not found'
        kubelet.report_waiting(lab, "parcel", "CreateContainerConfigError", missing)
        lab.wait("app/parcel", "status.health.status", "Degraded")


@incident(healed("media"))
def multi_source(lab, recording):
    """Self-heal by an Application with two sources."""
    repo = lab.repo("media", settings() | web())
    lab.apply(application("media", repo, ["web", "config"], lab.namespace("media")))
    lab.synced("media")
    with recording():
        undone(lab, "cm/settings", "data.mode", "maintenance", "media")
        lab.synced("media")


@incident(healed("wiki"))
def label_tracking(lab, recording):
    """Self-heal where Argo CD tracks by a label of its operator's choosing."""
    key = "example.com/application"
    method = {"application.resourceTrackingMethod": "label", "application.instanceLabelKey": key}
    lab.configure(method)
    standalone(lab, "wiki", settings())
    assert lab.value("cm/settings", "metadata.labels", "wiki") == {key: "wiki"}
    with recording():
        undone(lab, "cm/settings", "data.mode", "maintenance", "wiki")
        lab.synced("wiki")


def in_the_teams_namespace(explanation):
    assert explanation["reverts"][0]["chain"][0]["namespace"] == "team"


@incident(healed("forum"), also=in_the_teams_namespace)
def application_in_any_namespace(lab, recording):
    """Self-heal by an Application outside Argo CD's namespace, which has a namesake inside it."""
    repo = standalone(lab, "forum", settings(), namespace=lab.namespace("team"))
    lab.apply(application("forum", repo, "config", lab.namespace("other-forum")))
    lab.synced("forum")
    with recording():
        undone(lab, "cm/settings", "data.mode", "maintenance", "forum")
        lab.synced("forum", namespace="team")


@incident(healed("radio", field=None))
def deleted_and_healed(lab, recording):
    """alice deletes a ConfigMap, and server-side self-heal makes it again."""
    standalone(lab, "radio", settings(), options=["ServerSideApply=true"])
    with recording():
        lab.kubectl("-n", "radio", "delete", "cm/settings", "--wait=false")
        lab.wait("cm/settings", "data.mode", "normal", "radio")
        lab.synced("radio")
