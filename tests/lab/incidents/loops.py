"""Reconcilers above reconcilers, and reconcilers against each other."""

from itertools import groupby

from tests.lab import dig, loop_scenes, scenes
from tests.lab.incidents.incident import Looped, fought, incident, reverted
from tests.lab.objects import application, config_map, deployment
from tests.lab.scenes import ENABLED, turn_off, undone

PLATFORM = ["Application/platform-prod", "ApplicationSet/platform", "Application/platform-root"]
TEMPLATE_PRUNE = "spec.template.spec.syncPolicy.automated.prune"
RULES = "spec.ignoreApplicationDifferences"


@incident(
    reverted("ConfigMap/settings", "data.mode", "self-heal", *PLATFORM),
    reverted(PLATFORM[0], ENABLED, "applicationset", *PLATFORM[1:]),
    reverted(PLATFORM[1], scenes.TEMPLATE_ENABLED, "self-heal", PLATFORM[2]),
    title="Three loops, each reverting the edit below it",
    commands=("graph --from {}", "why cm/settings data.mode -n platform-prod --from {}"),
)
def three_loops(lab, recording):
    """alice edits a ConfigMap, and its Application heals it. She turns that Application's automated
    sync off, and its ApplicationSet turns it on. She edits the template, and the root Application
    restores it from Git.
    """
    scenes.three_loops(lab, "platform")
    with recording():
        undone(lab, "cm/settings", "data.mode", "maintenance", "platform-prod")
        lab.synced("platform-prod")
        undone(lab, "app/platform-prod", ENABLED, False)
        undone(lab, "appset/platform", scenes.TEMPLATE_ENABLED, False)
        lab.synced("platform-root")
        for child in scenes.children("platform"):
            lab.wait(f"app/{child}", ENABLED, True)


@incident(
    reverted("Application/portal-prod", ENABLED, "self-heal", "Application/portal-root"),
    title="A parent Application heals its child",
    commands=("graph --from {}", f"why app/portal-prod {ENABLED} --from {{}}"),
)
def app_of_apps(lab, recording):
    """portal-prod has no ownerReference and no ApplicationSet, so it looks free to edit. But
    portal-root deploys it from Git, and self-heal turns its automated sync back on.
    """
    scenes.app_of_apps(lab, "portal")
    with recording():
        undone(lab, "app/portal-prod", ENABLED, False)
        lab.synced("portal-root")


@incident(
    reverted("ApplicationSet/ledger", RULES, "self-heal", "Application/ledger-root"),
    reverted(
        "Application/ledger-prod",
        ENABLED,
        "applicationset",
        "ApplicationSet/ledger",
        "Application/ledger-root",
    ),
    title="The usual fix is itself reverted",
    commands=("replay {}", f"why app/ledger-prod {ENABLED} --from {{}}"),
)
def pause_undone(lab, recording):
    """alice adds an ignore rule for ledger-prod to its ApplicationSet, and turns automated sync
    off. That holds for a moment. But Git declares that list of rules, so the root Application takes
    her rule away, and then the ApplicationSet reverts her edit.
    """
    rules = [{"jsonPointers": ["/spec/info"]}]
    scenes.three_loops(lab, "ledger", ignoreApplicationDifferences=rules)
    # Self-heal backs off. These rounds make the next one wait long enough for both edits.
    while scenes.self_heals(lab, "ledger-root") < 2:
        undone(lab, "appset/ledger", TEMPLATE_PRUNE, False)
        lab.synced("ledger-root")
    with recording():
        rule = {"name": "ledger-prod", "jsonPointers": ["/spec/syncPolicy"]}
        lab.patch("appset/ledger", scenes.nested(RULES, [*rules, rule]))
        turn_off(lab, "ledger-prod")
        lab.wait("appset/ledger", RULES, rules)
        lab.wait("app/ledger-prod", ENABLED, True)
        lab.synced("ledger-root")


@incident(
    fought(
        "Deployment/web", "spec.replicas", "Application/checkout", "HorizontalPodAutoscaler/web"
    ),
    title="Self-heal and an autoscaler take turns",
    commands=("replay {}", "why deploy/web spec.replicas --from {}"),
)
def autoscaler_fight(lab, recording):
    """Git declares one replica, and alice adds an autoscaler whose minimum is three. Each undoes
    the other. In later rounds self-heal backs off, so the fight will seem to end; it never does.
    """
    scenes.standalone(lab, "checkout", scenes.web())
    with recording():
        scenes.start_autoscaler_fight(lab, "checkout")


GATEWAYS = ["Application/gateway-blue", "Application/gateway-green"]


@incident(
    fought("ConfigMap/settings", "data.mode", *GATEWAYS),
    title="Two Applications declare one object",
    commands=("replay {}", "why cm/settings data.mode --from {}"),
)
def two_applications(lab, recording):
    """gateway-blue and gateway-green both declare the ConfigMap settings, with different values.
    Both write as the field manager argocd-controller, so managedFields cannot tell them apart.
    """
    colours = ["blue", "green"]
    files = {f"{each}/settings.yaml": config_map("settings", mode=each) for each in colours}
    repo = lab.repo("gateway", files)
    lab.namespace("gateway")
    blue, green = (application(f"gateway-{each}", repo, each, "gateway") for each in colours)
    lab.apply(blue)
    lab.synced("gateway-blue")
    mark = lab.audit_mark()
    with recording():
        lab.apply(green)

        def rounds():
            lab.refresh(*(f"gateway-{each}" for each in colours))
            stored = (dig(event, "responseObject.data.mode") for event in lab.audit(mark))
            return len(list(groupby(filter(None, stored))))

        lab.until(lambda: rounds() >= 5, "two rounds each")
        for each in colours:
            lab.wait(f"app/gateway-{each}", "operation", None)


@incident(
    Looped("Deployment/web", scenes.IMAGE, "admission", "Application/mirror"),
    title="It syncs for ever, and is always OutOfSync",
    commands=("status --from {}", "explain {} app/mirror"),
    audited=True,
)
def sync_loop(lab, recording):
    """An admission policy points each image at the company's mirror. The image in Git is never
    stored, so mirror stays OutOfSync, and self-heals again and again. Each sync succeeds, and
    changes nothing.
    """
    loop_scenes.mirror_images(lab, "mirror", deployment())
    repo = lab.repo("mirror", scenes.web(replicas=0))
    with recording():
        lab.apply(application("mirror", repo, "web", "mirror"))
        lab.until(lambda: loop_scenes.healed(lab, "mirror", 3), "three self-heals")
