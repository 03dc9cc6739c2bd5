"""The fields, marks and objects that Kubernetes' own controllers give a meaning to."""

from forensics.kube.identity import CONFIG_MAP, SERVICE_ACCOUNT

REPLICAS = ("spec", "replicas")
#: A Deployment has the annotation of its current ReplicaSet.
REVISION = "deployment.kubernetes.io/revision"
#: How many old ReplicaSets or ControllerRevisions stay, by default.
REVISIONS_KEPT = 10
NAMESPACE_NAME = "kubernetes.io/metadata.name"
ADDON_MODE = "addonmanager.kubernetes.io/mode"
ROOT_CA = "kube-root-ca.crt"
IN_EVERY_NAMESPACE = ((SERVICE_ACCOUNT, "default"), (CONFIG_MAP, ROOT_CA))
