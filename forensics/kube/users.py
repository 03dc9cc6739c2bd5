"""What an API user's name says."""

SERVICE_ACCOUNT = "system:serviceaccount:"


def is_person(user: str | None) -> bool:
    """As far as a name can tell: Kubernetes' and the providers' own accounts all start alike."""
    return bool(user and not user.startswith(("system:", "eks:", "aks:")))
