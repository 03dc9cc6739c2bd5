"""YAML that Argo CD keeps inside a string."""

import json
from functools import lru_cache
from typing import Any

from forensics.kube.values import Object


def embedded_yaml(text: str) -> Object | None:
    """None if it is anything but a mapping. The result is shared, so never change it."""
    document = _load(text)
    return document if isinstance(document, dict) else None


def embedded_list(text: str) -> list[Object]:
    document = _load(text)
    return (
        [item for item in document if isinstance(item, dict)] if isinstance(document, list) else []
    )


@lru_cache(maxsize=64)
def _load(text: str) -> Any:
    import yaml

    try:
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
            return None
        return json.loads(json.dumps(yaml.safe_load(text) or {}, default=str))
    except (yaml.YAMLError, ValueError, TypeError, RecursionError):
        return None
