"""YAML that Argo CD keeps inside a string."""

import json
from functools import lru_cache

from forensics.kube.values import Object


@lru_cache(maxsize=64)
def embedded_yaml(text: str) -> Object | None:
    """None if it is anything but a mapping. The result is shared, so never change it."""
    import yaml

    try:
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
            return None
        document = json.loads(json.dumps(yaml.safe_load(text) or {}, default=str))
    except (yaml.YAMLError, ValueError, TypeError, RecursionError):
        return None
    return document if isinstance(document, dict) else None
