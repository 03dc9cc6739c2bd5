"""A cluster that has answered: who it is, what it serves, and its objects."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from operator import call
from typing import Any

from forensics.errors import ClusterError
from forensics.kube.identity import GroupKind
from forensics.kube.kinds import KindInfo
from forensics.kube.values import Object, mappings, string
from forensics.sources.cluster.at_once import at_once
from forensics.sources.cluster.client import CONNECT_SECONDS, ApiError, Client
from forensics.sources.cluster.config import Context
from forensics.sources.cluster.discovery import Discovery, api_version, discover, resource_path

PAGE_SIZE = 250
#: Stands in a Coverage for a cluster that could not even say what it serves.
EVERY_KIND = GroupKind("", "")


class Connection:
    def __init__(self, context: Context, spare: int = 0) -> None:
        """It opens `spare` more TLS connections meanwhile, as each takes two round trips."""
        self.context, self.client = context, Client(context)
        self.client.log_in()
        opening = [self._open_spare] * (spare if context.server.startswith("https:") else 0)
        steps = [lambda: discover(self.client), self._uid, *opening]
        first: list[Any] = at_once(call, steps, len(steps))
        self.discovery: Discovery = first[0]
        self._discovered = time.monotonic()
        self._discovering = threading.Lock()
        #: Held while listing, which bounds both memory and the load on the server.
        self.listing = threading.Semaphore(3)
        self.cluster = context.cluster(first[1])

    def rediscover(self, older_than: float) -> None:
        with self._discovering:
            if time.monotonic() - self._discovered >= older_than:
                self.discovery = discover(self.client)
                self._discovered = time.monotonic()

    def served(self, kind: GroupKind) -> KindInfo | None:
        """None means that the cluster has no such kind."""
        info = self.discovery.kinds.get(kind)
        if info is None and kind.group in self.discovery.silent_groups:
            raise ApiError(self.context, 503, f"503 (the API group {kind.group} is unavailable)")
        return info

    def pages(
        self, info: KindInfo, namespace: str, query: Mapping[str, str]
    ) -> Iterator[tuple[list[Object], str]]:
        """A list's objects, a page at a time, with the resourceVersion that all pages share."""
        asked = {"limit": str(PAGE_SIZE), **query}
        # Items of built-in kinds come without these two.
        header = {"kind": info.kind.kind, "apiVersion": api_version(info)}
        while True:
            page = self.client.get(resource_path(info, namespace), asked)
            if "items" not in page:
                raise ApiError(self.context, 200, "with something that is no list")
            items = [item if "kind" in item else header | item for item in mappings(page, "items")]
            yield items, string(page, "metadata", "resourceVersion")
            if not (token := string(page, "metadata", "continue")):
                return
            asked["continue"] = token
            # The token says which version it continues, and the server refuses to be told twice.
            asked = {k: v for k, v in asked.items() if not k.startswith("resourceVersion")}

    def read(self, info: KindInfo, namespace: str, name: str) -> Object | None:
        if name in ("", ".", "..") or "/" in name or "%" in name or namespace in (".", ".."):
            return None
        try:
            return self.client.get(resource_path(info, namespace, name))
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def _open_spare(self) -> None:
        with suppress(ApiError):
            self.client.open("/version", {}, CONNECT_SECONDS).drain_conn()

    def _uid(self) -> str:
        try:
            return string(self.client.get("/api/v1/namespaces/kube-system"), "metadata", "uid")
        except ApiError as error:
            if error.status in (403, 404):
                return ""
            raise


def connect(contexts: Sequence[Context], spare: int = 0) -> list[Connection | ClusterError]:
    """Each context's connection or its failure. If none answers, the first failure is raised."""

    def attempt(context: Context) -> Connection | ClusterError:
        try:
            return Connection(context, spare)
        except ClusterError as error:
            return error

    results = at_once(attempt, contexts, 16)
    failures = [result for result in results if isinstance(result, ClusterError)]
    if len(failures) == len(results):
        raise failures[0]
    return results


def cause_of(error: ClusterError) -> str:
    return error.cause if isinstance(error, ApiError) else str(error)


def named(name: str) -> dict[str, str]:
    """The query that narrows a list or a watch to one name, if one is given."""
    return {"fieldSelector": field_selector({"metadata.name": name})} if name else {}


def field_selector(fields: Mapping[str, str]) -> str:
    escapes = str.maketrans({"\\": "\\\\", ",": "\\,", "=": "\\="})
    return ",".join(f"{name}={value.translate(escapes)}" for name, value in fields.items())
