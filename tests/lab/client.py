"""The lab's own API client. It is quicker than kubectl, and polling needs that."""

import json

import requests


class Client:
    def __init__(self, server, authority, token):
        self.server = server
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.mount("https://", requests.adapters.HTTPAdapter(pool_maxsize=64))
        self.session.verify = str(authority)
        self.session.headers.update({"Authorization": f"Bearer {token}", "User-Agent": "lab"})
        self._resources = {}

    def request(self, method, path, body=None, content_type="application/json", **params):
        """The decoded answer; None for 404."""
        answer = self.session.request(
            method,
            self.server + path,
            params=params,
            data=None if body is None else json.dumps(body),
            headers={"Content-Type": content_type},
            timeout=30,
        )
        if answer.status_code == 404:
            return None
        if not answer.ok:
            raise RuntimeError(f"{method} {path}: {answer.status_code} {answer.text}")
        return answer.json()

    def ready(self):
        try:
            return self.session.get(f"{self.server}/readyz", timeout=5).ok
        except OSError:
            return False

    def serves(self, kind):
        if kind.lower() not in self._resources:
            self._discover()
        return kind.lower() in self._resources

    def path(self, kind, namespace=None, name=None):
        if not self.serves(kind):
            raise LookupError(f"The API server has no kind {kind}")
        prefix, resource = self._resources[kind.lower()]
        scope = f"/namespaces/{namespace}" if namespace and resource["namespaced"] else ""
        return f"{prefix}{scope}/{resource['name']}" + (f"/{name}" if name else "")

    def _discover(self):
        groups = self.request("GET", "/apis")["groups"]
        versions = [version["groupVersion"] for group in groups for version in group["versions"]]
        for prefix in ["/api/v1", *(f"/apis/{version}" for version in versions)]:
            for resource in (self.request("GET", prefix) or {}).get("resources", []):
                if "/" not in resource["name"]:
                    for name in [resource["kind"].lower(), *resource.get("shortNames", [])]:
                        self._resources.setdefault(name, (prefix, resource))
