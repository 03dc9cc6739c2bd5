"""Finds a cluster's address and credentials as kubectl would, without its default host."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml
from kubernetes.client import Configuration
from kubernetes.config import ConfigException, incluster_config, kube_config

from forensics.errors import ClusterError
from forensics.evidence.observations import Cluster
from forensics.kube.values import Object, mapping, string, strings
from forensics.sources.cluster.exec_plugin import PluginFailure
from forensics.sources.cluster.logins import Login
from forensics.sources.cluster.proxies import set_proxy

IN_CLUSTER = "in-cluster"


@dataclass(frozen=True, slots=True)
class Credentials:
    configuration: Any
    #: The kubeconfig's `as` and its `as-` keys, which the kubernetes client ignores.
    impersonation: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Context:
    """One way into a cluster. Without `files`, it is the Pod's own service account."""

    name: str
    server: str
    namespace: str
    files: tuple[Path, ...] = ()
    #: The kubeconfig itself, where it came through a pipe and cannot be read again.
    piped: Any = field(default=None, repr=False)

    def cluster(self, uid: str = "") -> Cluster:
        # A Pod's service account is no context that a printed kubectl command could name.
        return Cluster(self.name, uid, (self.name,) if self.files else (), self.server)

    def load(self) -> Credentials:
        """Reads the credentials afresh, which runs an exec plugin again."""
        configuration = Configuration(host=self.server)
        if not self.files:
            try:
                incluster_config.load_incluster_config(configuration)
            except (ConfigException, OSError) as error:
                raise ClusterError(
                    f"There is no kubeconfig, and this Pod's service account is unusable: {error} "
                    "Mount its token, or give --kubeconfig."
                ) from error
            set_proxy(configuration, "")
            return Credentials(configuration)
        with _loading(self.files):
            merger = self.piped or _merged(self.files)
            loader = Login(
                merger.config,
                active_context=self.name,
                config_base_path=None,
                # An OIDC refresh token may work only once, so its successor has to be saved.
                config_persister=merger.save_changes,
            )
            try:
                loader.load_and_set(configuration)
            except PluginFailure as failure:
                raise ClusterError(
                    f"The credential plugin of context {self.name} failed ({failure}). "
                    "Log in again, and check that kubectl works with this context."
                ) from None
            context = _entry(merger, "context", self.name)
            user = _entry(merger, "user", string(context, "user"))
            cluster = _entry(merger, "cluster", string(context, "cluster"))
        set_proxy(configuration, string(cluster, "proxy-url"))
        return Credentials(configuration, tuple(pair for pair in _acting_as(user) if pair[1]))


def _acting_as(user: Object) -> Iterator[tuple[str, str]]:
    yield "Impersonate-User", string(user, "as")
    yield "Impersonate-Uid", string(user, "as-uid")
    yield from (("Impersonate-Group", group) for group in strings(user, "as-groups"))
    for key in mapping(user, "as-user-extra"):
        header = f"Impersonate-Extra-{quote(str(key), safe='')}"
        yield from ((header, value) for value in strings(user, "as-user-extra", key))


def find_contexts(names: Sequence[str], kubeconfig: str | os.PathLike[str] | None) -> list[Context]:
    """The named contexts, or else the current one."""
    listed = os.environ.get("KUBECONFIG", "")
    wanted = [kubeconfig] if kubeconfig else (listed or "~/.kube/config").split(os.pathsep)
    paths = [Path(path).expanduser() for path in wanted if path]
    files = tuple(path for path in paths if path.exists() and not _is_empty(path))
    if not files:
        if not (kubeconfig or listed or names) and os.environ.get("KUBERNETES_SERVICE_HOST"):
            return [_in_cluster()]
        raise ClusterError(
            f"There is no kubeconfig at {', '.join(map(str, paths))}, or it is empty. Give one "
            "with --kubeconfig or KUBECONFIG; `forensics demo` needs no cluster."
        )
    with _loading(files):
        merger = _merged(files)
        # kubectl takes the first file's choice, and the kubernetes client the last one's.
        current = [string(file, "current-context") for file in merger.config_files.values()]
        chosen = list(dict.fromkeys(names)) or [next(filter(None, current), "")]
        return [_context(merger, name, files) for name in chosen]


def _is_empty(path: Path) -> bool:
    return path.is_file() and not path.stat().st_size


def _context(merger: Any, name: str, files: tuple[Path, ...]) -> Context:
    context = _entry(merger, "context", name)
    if not context:
        known = ", ".join(str(node["name"]) for node in merger.config.value["contexts"])
        problem = f"no context called {name!r}" if name else "no current context"
        advice = f"Choose one with --context: {known}." if known else "Add one, or use another."
        raise ClusterError(f"The kubeconfig {_shown(files)} has {problem}. {advice}")
    server = string(_entry(merger, "cluster", string(context, "cluster")), "server").rstrip("/")
    if not server.startswith(("https://", "http://")):
        raise ClusterError(
            f"Context {name} in {_shown(files)} names no server that starts with https://. "
            "Check it with `kubectl config view`."
        )
    piped = None if all(file.is_file() for file in files) else merger
    return Context(name, server, string(context, "namespace") or "default", files, piped)


def _in_cluster() -> Context:
    server = Context(IN_CLUSTER, "", "").load().configuration.host
    own = Path(incluster_config.SERVICE_TOKEN_FILENAME).with_name("namespace")
    return Context(IN_CLUSTER, server, own.read_text().strip() if own.is_file() else "default")


def _merged(files: Sequence[Path]) -> Any:
    return kube_config.KubeConfigMerger(os.pathsep.join(map(str, files)))


def _entry(merger: Any, section: str, name: str) -> Object:
    entries = (node.value for node in merger.config.value[f"{section}s"])
    return next((mapping(entry, section) for entry in entries if entry["name"] == name), {})


def _shown(files: Sequence[Path]) -> str:
    return ", ".join(map(str, files))


@contextmanager
def _loading(files: Sequence[Path]) -> Iterator[None]:
    """The libraries' own messages quote the file, credentials included, so none is passed on."""
    try:
        yield
    except ClusterError:
        raise
    except Exception as error:
        if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
            cause = f"line {error.problem_mark.line + 1} is not valid YAML"
        elif isinstance(error, FileNotFoundError) and error.filename:
            cause = f"it refers to {error.filename}, which does not exist"
        elif isinstance(error, OSError) and error.strerror:
            cause = error.strerror.lower()
        elif isinstance(error, ConfigException) and str(error).startswith("File does not exist"):
            cause = f"it refers to {str(error).partition(': ')[2]}, which does not exist"
        else:
            cause = "it is not a valid kubeconfig, or its credentials cannot be renewed"
        raise ClusterError(
            f"The kubeconfig {_shown(files)} cannot be used: {cause}. "
            "Check it with `kubectl config view`."
        ) from None
