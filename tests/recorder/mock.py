"""How to reach the stand-in that the `serve` fixture starts."""

import json

TOKEN = "a-token-that-must-not-be-shown"


def kubeconfig(server, user=None, name="prod", cluster=None, **changes):
    config = {
        "current-context": name,
        "clusters": [{"name": name, "cluster": {"server": server, **(cluster or {})}}],
        "users": [{"name": name, "user": user or {"token": TOKEN}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    }
    return json.dumps(config | changes)
