"""A stand-in for Flux's source-controller, one of whose dependencies cannot be fetched.

It packs a repository's commit, or a chart in it, serves that on loopback, and reports it in the
status of each GitRepository and HelmChart. It fetches nothing from the address in their spec.
"""

import hashlib
import threading
from datetime import UTC, datetime
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import yaml

from tests.lab.objects import definition
from tests.lab.waiting import dig

API = "source.toolkit.fluxcd.io/v1"
DEFINITIONS = [
    definition(API, kind, plural, status=True)
    for kind, plural in {
        "GitRepository": "gitrepositories",
        "OCIRepository": "ocirepositories",
        "HelmRepository": "helmrepositories",
        "HelmChart": "helmcharts",
        "Bucket": "buckets",
    }.items()
]


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class SourceStandIn:
    def __init__(self, cluster):
        self._cluster, self._api = cluster, cluster.client("source-controller")
        self._api.session.headers["User-Agent"] = "source-controller/stand-in"
        self._folder = cluster.folder / "artifacts"
        self._folder.mkdir()
        self._server = ThreadingHTTPServer(
            ("127.0.0.1", 0), partial(_Quiet, directory=self._folder)
        )
        #: By the GitRepository's name and a chart's folder in it, which is "" for the whole commit.
        self._artifacts = {}
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=work, daemon=True)
            for work in (self._server.serve_forever, self._report)
        ]
        for thread in self._threads:
            thread.start()

    def stop(self):
        self._stopping.set()
        self._server.shutdown()
        for thread in self._threads:
            thread.join()
        self._server.server_close()

    def publish(self, name, repo):
        """Offers a repository's newest commit as the GitRepository of that name."""
        for chart in repo.folder.rglob("Chart.yaml"):
            about, packed = yaml.safe_load(chart.read_text()), self._folder / repo.head()
            self._cluster.run("helm", "package", chart.parent, "--destination", packed)
            key = name, str(chart.parent.relative_to(repo.folder))
            # As by default, a chart is packed again only when its version changes.
            if dig(self._artifacts.get(key), "revision") != about["version"]:
                path = packed / f"{about['name']}-{about['version']}.tgz"
                self._artifacts[key] = self._artifact(path, about["version"])
        path = self._folder / f"{repo.head()}.tar.gz"
        repo.git("archive", "--output", str(path), "HEAD")
        self._artifacts[name, ""] = self._artifact(path, f"main@sha1:{repo.head()}")
        return self._artifacts[name, ""]["revision"]

    def forget(self):
        self._artifacts = {}

    def _artifact(self, path, revision):
        relative = path.relative_to(self._folder)
        return {
            "path": str(relative),
            "url": f"http://127.0.0.1:{self._server.server_port}/{relative}",
            "revision": revision,
            "digest": f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}",
            "lastUpdateTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        }

    def _report(self):
        while not self._stopping.wait(2 * self._cluster.poll):
            for kind in ("GitRepository", "HelmChart"):
                for source in self._api.request("GET", self._api.path(kind))["items"]:
                    self._update(kind, source)

    def _update(self, kind, source):
        metadata, spec = source["metadata"], source["spec"]
        name = dig(spec, "sourceRef.name") or metadata["name"]
        artifact = self._artifacts.get((name, spec.get("chart", "").removeprefix("./")))
        observed = {"observedGeneration": metadata["generation"]}
        wanted = observed | {"artifact": artifact}
        if artifact and any(dig(source, ("status", key)) != wanted[key] for key in wanted):
            ready = {"type": "Ready", "status": "True", "reason": "Succeeded", **observed}
            ready["message"] = f"stored artifact for revision '{artifact['revision']}'"
            ready["lastTransitionTime"] = artifact["lastUpdateTime"]
            path = self._api.path(kind, metadata["namespace"], metadata["name"]) + "/status"
            status = {"status": wanted | {"conditions": [ready]}}
            self._api.request("PATCH", path, status, "application/merge-patch+json")
