"""The order of resourceVersions."""


def number(version: str) -> int | None:
    """None unless it is one of etcd's, which have 64 bits. Any other gives no order."""
    return int(version) if version.isascii() and version.isdigit() and len(version) < 21 else None
