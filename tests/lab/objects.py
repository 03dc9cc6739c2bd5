"""Builders for the manifests that tests use."""

ARGO = "argoproj.io/v1alpha1"
SELF_HEAL = {"enabled": True, "selfHeal": True, "prune": True}
AUTO_SYNC = {"enabled": True}
#: When a sync window is open.
ALWAYS_OPEN = {"schedule": "* * * * *", "duration": "1h"}
NEVER_OPEN = {"schedule": "0 0 29 2 *", "duration": "1m"}


def manifest(api_version, kind, name, namespace=None, **rest):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **rest}


def config_map(name, namespace=None, **data):
    return manifest("v1", "ConfigMap", name, namespace, data=data)


def deployment(name="web", namespace=None, replicas=1, image="web:1.0", env=None, **spec):
    """`replicas=None` leaves the field out."""
    container = {"name": "app", "image": f"registry.example.com/{image}"}
    if env:
        container["env"] = [{"name": key, "value": value} for key, value in env.items()]
    if replicas is not None:
        spec["replicas"] = replicas
    spec["selector"] = {"matchLabels": {"app": name}}
    spec["template"] = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
    return manifest("apps/v1", "Deployment", name, namespace, spec=spec)


def autoscaler(name="web", namespace=None, least=3, most=6):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
    spec = {"scaleTargetRef": target, "minReplicas": least, "maxReplicas": most}
    return manifest("autoscaling/v2", "HorizontalPodAutoscaler", name, namespace, spec=spec)


def source(repo, path):
    return {"repoURL": repo.url, "targetRevision": "main", "path": path}


def application(
    name, repo, path, destination, automated=SELF_HEAL, options=(), namespace="argocd", **spec
):
    """`automated=None` is synced by hand. A list of paths makes a multi-source Application."""
    policy = {} if automated is None else {"automated": dict(automated)}
    if options:
        policy["syncOptions"] = list(options)
    spec = {
        "project": "default",
        "destination": {"server": "https://kubernetes.default.svc", "namespace": destination},
        **({"syncPolicy": policy} if policy else {}),
        **spec,
    }
    if isinstance(path, list):
        spec["sources"] = [source(repo, each) for each in path]
    else:
        spec["source"] = source(repo, path)
    return manifest(ARGO, "Application", name, namespace, spec=spec)


def application_set(name, template, elements, **spec):
    """A list generator over `elements`; `template` is an `application` with `{{.key}}` in it."""
    metadata = {key: value for key, value in template["metadata"].items() if key != "namespace"}
    spec = {
        "goTemplate": True,
        "generators": [{"list": {"elements": elements}}],
        "template": {"metadata": metadata, "spec": template["spec"]},
        **spec,
    }
    return manifest(ARGO, "ApplicationSet", name, "argocd", spec=spec)


def project(name, **spec):
    spec = {
        "sourceRepos": ["*"],
        "sourceNamespaces": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
        **spec,
    }
    return manifest(ARGO, "AppProject", name, "argocd", spec=spec)


def definition(api_version, kind, plural=None, short=(), status=False):
    """A namespaced CustomResourceDefinition that keeps any field."""
    group, version = api_version.split("/")
    plural = plural or f"{kind.lower()}s"
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served = {"name": version, "served": True, "storage": True}
    served["schema"] = {"openAPIV3Schema": schema}
    served["subresources"] = {"status": {}} if status else {}
    names = {"kind": kind, "plural": plural, "shortNames": list(short)}
    spec = {"group": group, "scope": "Namespaced", "names": names, "versions": [served]}
    name = f"{plural}.{group}"
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec)


def argo_definitions():
    # As upstream, only ApplicationSet has a status subresource; the controllers rely on that.
    return [
        definition(ARGO, "Application", short=["app", "apps"]),
        definition(ARGO, "ApplicationSet", short=["appset", "appsets"], status=True),
        definition(ARGO, "AppProject", short=["appproj", "appprojs"]),
    ]


def read_rights(user, namespace, resources, groups):
    rbac = "rbac.authorization.k8s.io"
    kind = "Role" if namespace else "ClusterRole"
    name = "-".join([user, "reads", *resources]).replace("*", "all")
    verbs = ["get", "list", "watch"]
    rule = {"apiGroups": list(groups), "resources": list(resources), "verbs": verbs}
    binding = {
        "roleRef": {"apiGroup": rbac, "kind": kind, "name": name},
        "subjects": [{"apiGroup": rbac, "kind": "User", "name": user}],
    }
    return [
        manifest(f"{rbac}/v1", kind, name, namespace, rules=[rule]),
        manifest(f"{rbac}/v1", f"{kind}Binding", name, namespace, **binding),
    ]
