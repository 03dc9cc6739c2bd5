"""Where a Secret's values stand: in a Secret, or in a manifest or a patch inside something else."""

import base64
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Protocol

import orjson

from forensics.evidence.credentials import REFERENCE
from forensics.kube.paths import parse_pointer
from forensics.kube.values import Object, dig, mapping, string

_VALUE_FIELDS = ("data", "stringData")
# The address of an Argo CD cluster Secret is no credential, and chains need it to cross clusters.
_CLUSTER_LABEL, _CLUSTER_KEYS = "argocd.argoproj.io/secret-type", ("name", "server")
# Each starts with a literal, which keeps the search of every body quick.
_DATA = re.compile(rb"""data(?<!metadata)(?:\\*["']? *:|(?<=[/.]data))""")
_SECRET = re.compile(rb"Secret\b(?<![A-Za-z]Secret)")
_PATCH = re.compile(rb"""patch(?:\\*["']? *:|(?<=/patch))|/values(?:Object)?/""")
_KIND = re.compile(r"""kind\\*["']? *: *\\*["']?Secret\b""")
_VALUES_BEGIN = re.compile(r"""\b(?:data|(stringData))\\*["']? *:""")
_POINTER = re.compile(r"""path\\*["']? *: *\\*["']?/(?:data|stringData)\b""")
_HOLDS_MANIFESTS = {"values", "valuesObject", "patch", "patches"}
_PARAMETER = re.compile(r"(.*?)\b(data|stringData)\.")


class Token(Hashable, Protocol):
    def __call__(self, value: Any, *, encoded: bool = False, template: bool = False) -> Any: ...


def may_hold_values(raw: bytes) -> bool:
    """False for JSON in which `Hiding.inside` would change nothing. It is not parsed."""
    return b"stringData" in raw or bool(
        _DATA.search(raw) and (_SECRET.search(raw) or _PATCH.search(raw))
    )


@dataclass(frozen=True)
class Hiding:
    token: Token
    #: What becomes of a cluster's address.
    address: Callable[[bytes], bytes]
    #: Whether a value such as `${PASSWORD}` stays, as it does in a manifest yet to be rendered.
    keeps_references: bool = False

    def secret(self, secret: Object) -> Object:
        """A Secret, or a merge patch to one."""
        clean = {
            name: self._values(secret, name) if name in _VALUE_FIELDS else self.inside(item)
            for name, item in secret.items()
        }
        if annotations := mapping(secret, "metadata", "annotations"):
            # Deploy tools other than kubectl keep their own copy of the manifest in an annotation.
            copies = {
                name: self._copy(text)
                for name in annotations
                if (text := string(annotations, name)) and _is_copy(name, text)
            }
            others = mapping(clean, "metadata", "annotations")
            clean["metadata"] = {**clean["metadata"], "annotations": others | copies}
        return clean

    def patch(self, patch: Any) -> Any:
        """One that is meant for a Secret, in any form."""
        if isinstance(patch, str):
            return _in_text(patch, self.patch, self.token)
        if isinstance(patch, list):
            return [self._operation(operation) for operation in patch]
        return self.secret(patch) if isinstance(patch, dict) else patch

    def inside(self, value: Any) -> Any:
        """Anything else, in which manifests may lie at any depth, also as text."""
        if not (isinstance(value, dict | list | str) and may_hold_values(orjson.dumps(value))):
            return value
        nested = self if self.keeps_references else replace(self, keeps_references=True)
        if isinstance(value, str):
            return _in_text(value, self.inside, self._unreadable)
        if isinstance(value, list):
            kinds = {string(item, "name"): dig(item, "value") for item in value}
            return [nested._parameter(item, kinds) or self.inside(item) for item in value]
        if value.get("kind") == "Secret" or _has_string_data(value):
            return nested.secret(value)
        if "patch" in value and _may_target_a_secret(value):
            return {k: (nested.patch if k == "patch" else self.inside)(v) for k, v in value.items()}
        if "op" in value and "value" in value:
            return nested._operation_on_a_holder(value)
        return {name: self.inside(item) for name, item in value.items()}

    def _values(self, secret: Object, field: str) -> Any:
        values, encoded = secret[field], field == "data"
        if not isinstance(values, dict):
            return self._value(values)
        is_cluster = dig(secret, "metadata", "labels", _CLUSTER_LABEL) == "cluster"
        clean = dict(values)
        for key, value in values.items():
            if is_cluster and key in _CLUSTER_KEYS:
                clean[key] = self._address(value) if encoded else value
            elif key != "$patch" or value not in ("replace", "delete", "merge"):
                clean[key] = self._value(value, encoded=encoded)
        return clean

    def _value(self, value: Any, *, encoded: bool = False) -> Any:
        text = value if self.keeps_references and isinstance(value, str) else ""
        if REFERENCE.fullmatch(text):
            return value
        return self.token(value, encoded=encoded, template=bool(REFERENCE.search(text)))

    def _address(self, value: Any) -> Any:
        try:
            plain = base64.b64decode(value)
        except (TypeError, ValueError):
            return value
        clean = self.address(plain)
        return value if clean == plain else base64.b64encode(clean).decode()

    def _copy(self, text: str) -> Any:
        return _in_text(text, self.patch, self._value) if text[0] == "{" else self._value(text)

    def _operation(self, operation: Any) -> Any:
        if not (isinstance(operation, dict) and "value" in operation):
            return operation
        wrapped, steps = operation["value"], _steps(operation)
        for step in reversed(steps):
            wrapped = {step: wrapped}
        clean = dig(self.secret(wrapped), *steps) if isinstance(wrapped, dict) else None
        return {**operation, "value": self.token(operation["value"]) if clean is None else clean}

    def _operation_on_a_holder(self, operation: Object) -> Object:
        """It reaches into a manifest or a patch, whose kind or target it does not show."""
        steps, value = _steps(operation), operation["value"]
        for at, step in enumerate(steps):
            if step == "stringData" or (step == "data" and _HOLDS_MANIFESTS & {*steps[:at]}):
                inner = {"path": "/".join(("", *steps[at:])), "value": value}
                return {**operation, "value": self._operation(inner)["value"]}
        if steps[-1:] == ["patch"]:
            return {**operation, "value": self.inside({"patch": value, "target": {}})["patch"]}
        return {**operation, "value": self.inside(value)}

    def _parameter(self, item: Any, others: Object) -> Object | None:
        """A Helm parameter such as `extraObjects[0].stringData.password`."""
        found = _PARAMETER.match(string(item, "name"))
        if not found or "value" not in item:
            return None
        if found[2] == "data" and others.get(f"{found[1]}kind") != "Secret":
            return None
        return {**item, "value": self._value(item["value"], encoded=found[2] == "data")}

    def _unreadable(self, text: str) -> Any:
        """Such as a script. It is hidden from where a Secret's values may begin."""
        is_secret = _KIND.search(text)
        if is_secret and _POINTER.search(text):
            return self.token(text)
        for found in _VALUES_BEGIN.finditer(text):
            if (is_secret or found[1]) and (rest := text[found.end() :].strip()):
                return f"{text[: found.end()]} {self.token(rest)}"
        return text


# An Application has its source's text a dozen times, and again in each version.
@lru_cache(maxsize=32)
def _in_text(text: str, change: Callable[[Any], Any], otherwise: Callable[[str], Any]) -> Any:
    try:
        try:
            document = orjson.loads(text)
        except orjson.JSONDecodeError:
            from forensics.evidence.yaml_rewriting import rewritten

            return rewritten(text, change)
        return text if (clean := change(document)) == document else orjson.dumps(clean).decode()
    except (ValueError, RecursionError, orjson.JSONEncodeError):
        return otherwise(text)


def _steps(operation: Object) -> list[str]:
    return list(map(str, parse_pointer(string(operation, "path"))))


def _has_string_data(value: Object) -> bool:
    """Only a Secret has that field. A schema that describes it has a `type` there."""
    values = mapping(value, "stringData")
    return bool(values) and values.get("type") != "object"


def _may_target_a_secret(entry: Object) -> bool:
    """A target's kind is a regular expression, and a target without one selects every kind."""
    if not isinstance(entry.get("target"), dict):
        return False
    if kind := string(entry, "target", "kind"):
        return any(choice == "Secret" or not choice.isalnum() for choice in kind.split("|"))
    return not re.search(r"""kind["']? *: *["']?ConfigMap""", str(entry["patch"]))


def _is_copy(annotation: str, text: str) -> bool:
    named = any(word in annotation for word in ("last-applied", "/original", "/applied", "token"))
    return (named and not annotation.endswith("name")) or '"data"' in text or '"stringData"' in text
