"""Argo CD's kinds, marks and field managers."""

from forensics.kube.identity import GroupKind

APPLICATION = GroupKind("argoproj.io", "Application")
APPLICATION_SET = GroupKind("argoproj.io", "ApplicationSet")
PROJECT = GroupKind("argoproj.io", "AppProject")

TRACKING_ID = "argocd.argoproj.io/tracking-id"
INSTALLATION_ID = "argocd.argoproj.io/installation-id"
INSTANCE_LABEL = "app.kubernetes.io/instance"
SKIP_RECONCILE = "argocd.argoproj.io/skip-reconcile"
HOOK = "argocd.argoproj.io/hook"
CLUSTER_SECRET_LABEL = "argocd.argoproj.io/secret-type"
#: Annotations that ask for work or note it down, and that an ApplicationSet leaves alone.
TRANSIENT_ANNOTATIONS = (
    "argocd.argoproj.io/refresh",
    "argocd.argoproj.io/hydrate",
    "notified.notifications.argoproj.io",
)

SYNC_MANAGER = "argocd-controller"
APPLICATION_CONTROLLER = "argocd-application-controller"
#: What a sync writes as, depending on the version and on Replace.
SYNC_MANAGERS = (SYNC_MANAGER, APPLICATION_CONTROLLER, "argocd")
APPLICATION_SET_MANAGER = "argocd-applicationset-controller"
SERVER_MANAGER = "argocd-server"
