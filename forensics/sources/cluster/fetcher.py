"""Sends a live view's requests to one cluster: each once, many at a time, and few in all."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from forensics.evidence.observations import Observation, Source
from forensics.evidence.secrets import SecretTokens
from forensics.kube.identity import SECRET
from forensics.kube.kinds import KindInfo
from forensics.kube.times import now
from forensics.kube.values import Object
from forensics.sources.cluster.at_once import at_once
from forensics.sources.cluster.client import ApiError
from forensics.sources.cluster.connection import Connection

AT_ONCE = 32
#: From this many requests about one kind, lists are cheaper than the requests to come.
_MANY = 25


class Request(NamedTuple):
    info: KindInfo
    #: "" is all of them.
    namespace: str = ""
    #: Without a selector it is a get. With one, it repeats the name that the selector has.
    name: str = ""
    selector: str = ""

    @property
    def is_get(self) -> bool:
        return bool(self.name) and not self.selector

    @property
    def wider(self) -> list["Request"]:
        """The lists that would answer it too."""
        return [r for r in (Request(self.info), Request(self.info, self.namespace)) if r != self]

    @property
    def is_modest(self) -> bool:
        """Whether it may be sent on a guess."""
        narrowed = self.namespace or self.selector
        return self.is_get or (bool(narrowed) and self.info.kind != SECRET)


class _Found:
    def __init__(self, observations: list[Observation]) -> None:
        self._by_place: dict[tuple[str, str], list[Observation]] = defaultdict(list)
        for seen in observations:
            namespace, name = seen.identity.namespace, seen.identity.name
            for place in {("", ""), (namespace, ""), ("", name), (namespace, name)}:
                self._by_place[place].append(seen)

    def part(self, request: Request) -> list[Observation]:
        return self._by_place.get((request.namespace, request.name), [])


class Fetcher:
    """Keeps every answer, failures too. Its caller has one thread."""

    def __init__(self, connection: Connection, secrets: SecretTokens) -> None:
        self.connection, self._secrets = connection, secrets
        self._answers: dict[Request, _Found | ApiError] = {}
        self._asked: set[Request] = set()
        self._namespaces: dict[KindInfo, Counter[str]] = defaultdict(Counter)
        #: Once the server has failed or asked for less, requests go one by one.
        self.strained = False

    def has(self, request: Request) -> bool:
        return self._answer(request) is not None

    def result(self, request: Request) -> list[Observation]:
        """It may be wider than the selector. A failure is raised each time that it is asked for."""
        while (answer := self._answer(request)) is None:
            [cheapest] = self._cheapest([request])
            self._answers[cheapest] = self._send(cheapest)
        if isinstance(answer, ApiError):
            raise answer
        return answer.part(request)

    def fetch(self, requests: Iterable[Request]) -> None:
        """All at once. It raises nothing for a server, and may leave some to `result`."""

        def send(request: Request) -> None:
            answer = self._send(request)
            throttled = isinstance(answer, ApiError) and answer.status == 429
            if not throttled:
                self._answers[request] = answer
            if isinstance(answer, ApiError) and (throttled or answer.is_fatal):
                self.strained = True
                raise answer

        missing = list(requests)
        while not self.strained and (missing := [r for r in missing if not self.has(r)]):
            with suppress(ApiError):
                at_once(send, self._cheapest(missing), AT_ONCE)

    def _answer(self, request: Request) -> _Found | ApiError | None:
        for wider in request.wider:
            if isinstance(found := self._answers.get(wider), _Found):
                return found
        return self._answers.get(request)

    def _cheapest(self, requests: list[Request]) -> list[Request]:
        for request in set(requests) - self._asked:
            self._namespaces[request.info][request.namespace] += 1
        self._asked.update(requests)
        chosen = dict.fromkeys(map(self._widened, requests))
        return [r for r in chosen if not any(wider in chosen for wider in r.wider)]

    def _widened(self, request: Request) -> Request:
        """A list that has not been tried, if one is due. Secrets are never read unasked."""
        info, asked = request.info, self._namespaces[request.info]
        due = [Request(info)] * (len(asked) >= _MANY)
        if asked[request.namespace] > 1 and (due or asked.total() >= _MANY):
            due.append(Request(info, request.namespace))
        untried = (wider for wider in due if wider not in self._answers and info.kind != SECRET)
        return next(untried, request)

    def _send(self, request: Request) -> _Found | ApiError:
        info, namespace = request.info, request.namespace
        try:
            if request.is_get:
                obj = self.connection.read(info, namespace, request.name)
                return _Found([self._observe(obj)] if obj else [])
            query = {"fieldSelector": request.selector} if request.selector else {}
            pages = self.connection.pages(info, namespace, query)
            return _Found([self._observe(obj) for items, _ in pages for obj in items])
        except ApiError as error:
            return error

    def _observe(self, obj: Object) -> Observation:
        cluster = self.connection.cluster.name
        return Observation.of(
            self._secrets.scrub(obj), cluster=cluster, source=Source.LIST, time=now()
        )
