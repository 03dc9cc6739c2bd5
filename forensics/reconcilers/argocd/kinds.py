"""Argo CD's kinds, marks and field managers."""

from forensics.kube.identity import GroupKind

APPLICATION = GroupKind("argoproj.io", "Application")
APPLICATION_SET = GroupKind("argoproj.io", "ApplicationSet")
PROJECT = GroupKind("argoproj.io", "AppProject")

TRACKING_ID = "argocd.argoproj.io/tracking-id"
INSTALLATION_ID = "argocd.argoproj.io/installation-id"
INSTANCE_LABEL = "app.kubernetes.io/instance"
SKIP_RECONCILE = "argocd.argoproj.io/skip-reconcile"
COMPARE_OPTIONS = "argocd.argoproj.io/compare-options"
HOOK = "argocd.argoproj.io/hook"
REFRESH = "argocd.argoproj.io/refresh"
SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
CLUSTER_SECRET_LABEL = "argocd.argoproj.io/secret-type"
#: Annotations that ask for work or note it down, and that an ApplicationSet leaves alone.
TRANSIENT_ANNOTATIONS = (
    REFRESH,
    "argocd.argoproj.io/hydrate",
    "notified.notifications.argoproj.io",
)

#: How the finalizers begin that the application controller sets for a source's deletion hooks.
HOOK_FINALIZERS = (
    "pre-delete-finalizer.argocd.argoproj.io",
    "post-delete-finalizer.argocd.argoproj.io",
)
RESOURCES_FINALIZER = "resources-finalizer.argocd.argoproj.io"

SYNC_MANAGER = "argocd-controller"
APPLICATION_CONTROLLER = "argocd-application-controller"
#: The program's plain name. `argocd --core` writes under it, and so have some controllers.
PROGRAM = "argocd"
CONTROLLER_MANAGERS = (SYNC_MANAGER, APPLICATION_CONTROLLER)
#: What a sync may write as, depending on the version and on Replace.
SYNC_MANAGERS = (*CONTROLLER_MANAGERS, PROGRAM)
APPLICATION_SET_MANAGER = "argocd-applicationset-controller"
SERVER_MANAGER = "argocd-server"
