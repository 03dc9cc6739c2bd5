"""What an API user's name says."""

SERVICE_ACCOUNT = "system:serviceaccount:"
#: Where the built-in controllers have theirs.
KUBE_SYSTEM = f"{SERVICE_ACCOUNT}kube-system:"


def is_person(user: str | None) -> bool:
    """As far as a name can tell: Kubernetes' and the providers' own accounts all start alike."""
    return bool(user and not user.startswith(("system:", "eks:", "aks:")))


def is_account_of(user: str, controller: str) -> bool:
    """Of a built-in controller. Their names differ in where they have dashes."""
    account = user.removeprefix(KUBE_SYSTEM).replace("-", "")
    return user.startswith(KUBE_SYSTEM) and account == controller.lower().replace("-", "")
