"""Where private things stand in evidence: one walk, which both finds and replaces them."""

import base64
import binascii
import re
from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto
from typing import Any, TypeAlias

import orjson

from forensics.analysis.plans import literals
from forensics.errors import UsageError
from forensics.evidence.horizons import Horizon
from forensics.evidence.narrowing import Narrowing
from forensics.evidence.observations import (
    AuditWrite,
    Cluster,
    Coverage,
    Evidence,
    Gap,
    Observation,
)
from forensics.kube.paths import parse_path, parse_pointer
from forensics.kube.schema import LAST_APPLIED, PAUSE_MARKS
from forensics.kube.tokens import token_key
from forensics.kube.values import string
from forensics.reconcilers.registry import Registry


class Role(Enum):
    USER = auto()
    GROUP = auto()
    #: An environment variable's or a ConfigMap's value.
    VALUE = auto()
    #: A URL, a host or an image.
    LOCATION = auto()
    #: An object's or a field manager's name, which other objects refer to.
    NAME = auto()
    #: Prose or configuration, which may quote a value.
    PROSE = auto()
    #: Prose that may also name a host: a message, an annotation or a route's rule.
    REMARK = auto()
    #: An annotation under a reconciler's domain. It may name a host, but quotes no value.
    MARK = auto()
    #: An API group or a kind, which stays.
    TYPE = auto()
    #: Such as a label's, which may start with a domain.
    KEY = auto()
    ORIGIN = auto()
    OTHER = auto()


Rewrite: TypeAlias = Callable[[Role, str], str]
_Path: TypeAlias = tuple[str, ...]

_TYPES = {"apiVersion", "apiGroup", "group", "kind"}
_FIXED = {*_TYPES, "uid", "resourceVersion"}
_LOCATIONS = {"repoURL", "repo", "sourceRepos", "url", "server", "dest-server", "image", "images"}
_LOCATIONS |= {"host", "hosts", "hostname", "externalName", "dnsNames", "imageID", "newName"}
_LOCATION_KEY = re.compile(
    r"(?i)(?:host|hostname|domain|fqdn|dnsname|servername|commonname|registry|url|endpoint)s?$"
)
_REMARKS = {"message", "note", "annotations", "match"}
_PROSE = {"message", "note", "annotations", "args", "command", "elements", "info", "plugin"}
_PROSE |= {"values", "valuesObject", "parameters", "patch", "patches", "templatePatch"}
_ACCOUNT = re.compile(r"((?:f:)?accounts\.)([^.]+)")
_TEMPLATE = re.compile(r"\{\{[^{}\"]*\}\}")


def rewritten(piece: Evidence, rewrite: Rewrite, registry: Registry) -> Evidence:
    """A copy in which every string has passed through `rewrite`."""

    def other(text: str) -> str:
        return rewrite(Role.OTHER, text)

    match piece:
        case Observation():
            return Observation.of(
                _Walk(rewrite, registry).value(piece.object, ()),
                cluster=other(piece.identity.cluster),
                source=piece.source,
                type=piece.type,
                time=piece.time,
                origin=rewrite(Role.ORIGIN, piece.origin),
                recalled_at=piece.recalled_at,
            )
        case AuditWrite():
            walk = _Walk(rewrite, registry, piece.resource if not piece.group else "", piece.name)
            return replace(
                piece,
                cluster=other(piece.cluster),
                namespace=rewrite(Role.NAME, piece.namespace),
                name=rewrite(Role.NAME, piece.name),
                user=rewrite(Role.USER, piece.user),
                impersonated=rewrite(Role.USER, piece.impersonated),
                user_agent=other(piece.user_agent),
                source_ip=other(piece.source_ip),
                field_manager=rewrite(Role.NAME, piece.field_manager),
                request=walk.request(piece.request),
                partial_response=walk.value(piece.partial_response, ()),
                mutators=[other(name) for name in piece.mutators],
            )
        case Cluster():
            return Cluster(
                other(piece.name),
                piece.uid,
                tuple(map(other, piece.contexts)),
                rewrite(Role.LOCATION, piece.server),
                tuple(
                    rewrite(Role.LOCATION if "/" in d else Role.OTHER, d)
                    for d in piece.destinations
                ),
            )
        case Coverage() | Gap() | Horizon():
            namespace = rewrite(Role.NAME, piece.namespace)
            piece = replace(piece, cluster=other(piece.cluster), namespace=namespace)
            if isinstance(piece, Horizon):
                piece = replace(piece, cause=rewrite(Role.PROSE, piece.cause))
            else:
                piece = replace(piece, reason=rewrite(Role.PROSE, piece.reason))
            if not isinstance(piece, Gap):
                selectors, apps, owners, exports = piece.narrowing
                selectors, apps, exports = (
                    tuple(map(other, x)) for x in (selectors, apps, exports)
                )
                return replace(piece, narrowing=Narrowing(selectors, apps, owners, exports))
    return piece


class _Walk:
    """A path here is the keys above a value, without the positions in lists."""

    def __init__(
        self, rewrite: Rewrite, registry: Registry, resource: str = "", name: str = ""
    ) -> None:
        self._rewrite, self._resource, self._name = rewrite, resource, name
        self._registry, self._settings = registry, registry.settings(name)

    def request(self, body: Any) -> Any:
        if not isinstance(body, list):
            return self.value(body, ())
        return [self._operation(operation) for operation in body]

    def _operation(self, operation: Any) -> Any:
        if not isinstance(operation, dict):
            return self.value(operation, ())
        steps = [*map(str, parse_pointer(string(operation, "path")))]
        path = tuple(
            step
            for number, step in enumerate(steps)
            if not (step.isdigit() or step == "-") or steps[:number] == ["data"]
        )
        if path == ("subjects", "name"):
            path = ("roles", "groups")  # Whose name it is does not show.
        return {k: self.value(v, path if k == "value" else (k,)) for k, v in operation.items()}

    def value(self, value: Any, path: _Path) -> Any:
        if isinstance(value, str):
            return self._text(value, path)
        if isinstance(value, list):
            return [self.value(item, path) for item in value]
        if not isinstance(value, dict):
            return value
        walk, kind = self, value.get("kind")
        if kind in ("ConfigMap", "Secret"):
            name = string(value, "metadata", "name") or self._name
            walk, path = _Walk(self._rewrite, self._registry, f"{kind.lower()}s", name), ()
        elif kind in ("User", "Group") and string(value, "name"):
            return {**value, "name": self._rewrite(Role[kind.upper()], value["name"])}
        return {walk._key(key): walk.value(item, (*path, key)) for key, item in value.items()}

    def _key(self, key: str) -> str:
        if key.startswith(("k:", "v:")):
            return key[:2] + self._embedded(key[2:], ("k",))
        if self._settings is not None and (account := _ACCOUNT.match(key)):
            return account[1] + self._rewrite(Role.USER, account[2]) + key[account.end() :]
        # A plain word is a field of the API, whoever shares its name.
        if "." in key or "/" in key or "@" in key:
            return self._rewrite(Role.KEY, key)
        return key

    def _text(self, text: str, path: _Path) -> str:
        last = path[-1] if path else ""
        in_data = len(path) > 1 and path[0] in ("data", "binaryData", "stringData")
        if not text or token_key(text):
            return text
        if in_data and self._resource == "configmaps":
            if not last.startswith(self._settings or ()):
                return self._rewrite(Role.VALUE, text)
        elif in_data and self._resource == "secrets" and path[0] == "data":
            return self._encoded(text, Role.LOCATION if last == "server" else Role.OTHER)
        elif path[-2:] == ("env", "value") and not _TEMPLATE.fullmatch(text):
            return self._rewrite(Role.VALUE, text)
        elif last in _FIXED and _PROSE.isdisjoint(path):
            return self._rewrite(Role.TYPE, text) if last in _TYPES else text
        elif last.startswith(PAUSE_MARKS):
            return "\n".join(map(self._fact, text.split("\n")))
        elif text.startswith(("{", "[")):
            return self._embedded(text, path)
        return self._rewrite(_role(path, self._registry), text)

    def _embedded(self, text: str, path: _Path) -> str:
        """JSON inside a string, such as last-applied or a list's key in managedFields."""
        try:
            document = orjson.loads(text)
        except orjson.JSONDecodeError:
            return self._rewrite(_role(path, self._registry), text)
        is_copy = path[-1:] == (LAST_APPLIED,) or string(document, "kind")
        clean = self.value(document, () if is_copy else path)
        ending = text[len(text.rstrip()) :]
        return text if clean == document else orjson.dumps(clean).decode() + ending

    def _fact(self, line: str) -> str:
        """A line of a pause's mark, whose values are as private as the field that they are from."""
        try:
            fact = dict(literals.parse(line))
            field = parse_path(string(fact, "path") or "spec")
        except (ValueError, TypeError, RecursionError, UsageError):
            return self._rewrite(Role.VALUE, line)
        place = tuple(step for step in field if isinstance(step, str))
        resource = "configmaps" if string(fact, "object").startswith("ConfigMap/") else ""
        own = _Walk(self._rewrite, self._registry, resource)
        places: dict[str, _Path] = {"by": ("username",), "reason": ("message",)}
        places |= dict.fromkeys(("set", "was", "add", "had"), place)
        return literals.literal({k: own.value(v, places.get(k, (k,))) for k, v in fact.items()})

    def _encoded(self, text: str, role: Role) -> str:
        try:
            plain = base64.b64decode(text).decode()
        except (binascii.Error, ValueError):
            return self._rewrite(Role.VALUE, text)
        return base64.b64encode(self._rewrite(role, plain).encode()).decode()


def _role(path: _Path, registry: Registry) -> Role:
    last = path[-1] if path else ""
    if last == "username" or path == ("metadata", "annotations", "user"):
        return Role.USER
    if path[-2:] == ("roles", "groups"):
        return Role.GROUP
    if last in _LOCATIONS or (_PROSE.isdisjoint(path) and _LOCATION_KEY.search(last)):
        return Role.LOCATION
    if last == "manager" or path[-2:] in (("metadata", "name"), ("metadata", "namespace")):
        return Role.NAME
    # Reconcilers keep their own marks in annotations.
    is_mark = "/" in last and last.partition("/")[0].endswith(tuple(registry.domains()))
    if not _REMARKS.isdisjoint(path) and last != LAST_APPLIED:
        return Role.MARK if is_mark else Role.REMARK
    return Role.OTHER if is_mark or _PROSE.isdisjoint(path) else Role.PROSE
