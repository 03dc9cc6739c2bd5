"""Stories for what the shipped recordings lack: scale, gaps, Flux, Helm, and awkward text."""

from forensics.kube.paths import get, parse_path
from tests.support.objects import config_map, edited, manifest, owned
from tests.support.stories import (
    APP_CONTROLLER,
    APPSET,
    ARGO,
    ENABLED,
    Deployed,
    account,
    by_applicationset,
    generate,
    generated,
    settings,
    web,
)

KCM = "kube-controller-manager"
FLUX = {
    "Kustomization": ("kustomize.toolkit.fluxcd.io/v1", "kustomize-controller"),
    "HelmRelease": ("helm.toolkit.fluxcd.io/v2", "helm-controller"),
}
AWKWARD = {
    "quotes": 'a"];n1->n2["b\' \\',
    "script": "</script><img src=x id=pwn><!--",
    "backticks": "```\n# h `x` *y* [a](b) $z$",
    "pipes": "a|b\\|c -->|d| e",
    "newlines": "a\nb\r\n\u2028c\x00\ufffe",
    "escapes": "\x1b[2J\x1b]0;t\x07\x9b\u202ed",
    "graphviz": "\\N \\G &foo; &lt; <b>",
    "mermaid": "direction LR %%{x}%% #35; _a_",
    "shell": "$(id) `id`; it's",
    "templates": "$script ${data} $$ {0}",
}


COLLECTOR = "system:serviceaccount:kube-system:generic-garbage-collector", KCM


def appset(story, name, spec=None):
    spec = {"template": {"spec": spec or {"project": "default"}}}
    return story.create(
        manifest("argoproj.io/v1alpha1", "ApplicationSet", name, "argocd", spec=spec)
    )


def reverted(story, app, value, path=("spec", "project"), manager="kubectl-patch"):
    """An edit to a generated Application, which its ApplicationSet undoes."""
    old = get(story.objects[app], path)
    story.wait(2).set(app, {path: value}, manager)
    by_applicationset(story.wait(0.001), app, {path: old})


def scale(story, name, replicas):
    user = "system:serviceaccount:kube-system:horizontal-pod-autoscaler"
    story.set(name, {"spec.replicas": replicas}, KCM, user, subresource="scale")


def autoscale(story):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "minReplicas": 3, "maxReplicas": 9}
    story.create(manifest("autoscaling/v2", "HorizontalPodAutoscaler", "scaler", spec=spec))


def by_flux(story, kind, obj, status=None, **spec):
    """KIND/shop applies `obj`. Returns the object's name."""
    api_version = FLUX[kind][0]
    group = api_version.partition("/")[0]
    spec = {"interval": "5m", **spec}
    story.create(manifest(api_version, kind, "shop", spec=spec, status=status or {}))
    labels = {f"{group}/name": "shop", f"{group}/namespace": "shop"}
    return story.create(edited(obj, {"metadata.labels": labels}), *flux_writer(kind))


def flux_writer(kind):
    manager = FLUX[kind][1]
    return manager, f"system:serviceaccount:flux-system:{manager}"


def awkward(story, text):
    """A revert in which every name, key, value and manager is `text`, and a gap."""
    source = {"repoURL": f"https://u:hunter2@git.example/{text}", "path": text}
    parent = appset(story, text, {"project": "default", "source": source, text: "declared"})
    app = generate(story, parent, text)
    by_applicationset(story, app, {"status.sync.revision": text})
    reverted(story, app, text, ("spec", text), manager=text)
    story.gap(5, f"interrupted: {text}").set(app, {("metadata", "annotations", text): text}, text)
    return story


def fleet(story, size):
    """One ApplicationSet; each Application has a repository and a Deployment. app-7 is reverted."""
    parent = appset(story, "fleet")
    for number in range(size):
        name = f"app-{number}"
        source = {"repoURL": f"https://git.example/{name}.git", "path": "deploy"}
        destination = {"server": "https://kubernetes.default.svc", "namespace": name}
        spec = {"project": "default", "source": source, "destination": destination}
        app = generate(story, parent, name, spec)
        mark = {"argocd.argoproj.io/tracking-id": f"{name}:apps/Deployment:{name}/web"}
        story.create(web(namespace=name, annotations=mark), ARGO)
        listed = [{"group": "apps", "kind": "Deployment", "namespace": name, "name": "web"}]
        story.set(app, {"status.resources": listed}, APP_CONTROLLER)
        if number == 7:
            reverted(story, app, "other")
    return story


def every_tie(story):
    """The kinds of edge that no shipped recording has."""

    def child(name, parent, controller=True):
        story.create(owned(config_map(name), story.objects[parent], controller), "operator")

    old, lost = (story.create(web(name=name)) for name in ("reborn", "lost"))
    child("stale", old)
    child("dangling", lost)
    story.wait(10).delete(old)
    story.delete(lost)
    new = story.wait(10).create(web(name="reborn"))
    child("controlled", new)
    child("owned", new, controller=False)
    release = {"meta.helm.sh/release-name": "cache", "meta.helm.sh/release-namespace": "shop"}
    story.create(web(name="charted", annotations=release), "helm")
    source = {"kind": "GitRepository", "name": "infra"}
    by_flux(story, "Kustomization", web(name="applied"), sourceRef=source)
    return story


def _turned_back_on(story):
    reverted(story, generated(story)[1], False, parse_path(ENABLED))


def _healed_overwritten_and_recreated(story):
    app = Deployed(story, settings(mode="normal"))
    story.set(app.target, {"data.mode": "debug"})
    app.heal()
    story.set(app.target, {"data.mode": "hotfix"})
    app.commit({"data.mode": "new"})
    story.delete(app.target)
    app.heal()


def _fought(story):
    app = Deployed(story, web(1))
    autoscale(story)
    for _ in range(3):
        scale(story, app.target, 3)
        app.heal()


def _corrected_by(kind, **spec):
    def play(story):
        name = by_flux(story, kind, settings(mode="normal"), **spec)
        story.wait(10).set(name, {"data.mode": "debug"})
        story.wait(60).set(name, {"data.mode": "normal"}, *flux_writer(kind))

    return play


def mass_deletion(story, size=8):
    """bob empties a generator. Each Application that it removes takes a ConfigMap along."""
    envs = [f"env{number}" for number in range(size)]
    parent, _ = generated(story, elements=envs)
    for env in envs:
        owners = {"ownerReferences": story.owned_by(f"Application/shop-{env}")}
        story.create(manifest("v1", "ConfigMap", env, "argocd", owners))
    story.wait(60).set(parent, {"spec.generators": [{"list": {"elements": []}}]}, user="bob")
    for env in envs:
        story.wait(0.1).delete(f"Application/shop-{env}", account(APPSET), APPSET)
        story.delete(f"ConfigMap/{env}", *COLLECTOR)
    return story


def changed_back(story):
    app = Deployed(story, settings(mode="normal"))
    app.commit({"data.mode": "debug"})
    app.commit({"data.mode": "normal"})
    return story


#: Each takes a story, and gives it at least one finding.
INCIDENTS = {
    "applicationset": _turned_back_on,
    "application": _healed_overwritten_and_recreated,
    "fight": _fought,
    "kustomization": _corrected_by("Kustomization"),
    "helmrelease": _corrected_by("HelmRelease", driftDetection={"mode": "enabled"}),
}
