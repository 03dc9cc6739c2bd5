"""Keeps Secret values and URL credentials out of everything that is stored or shown."""

import base64
import binascii
import hashlib
import os
import re
from typing import Any

import orjson

from forensics.evidence.quotations import without_quoted_secrets
from forensics.kube.tokens import MASK, PREFIX, token_key
from forensics.kube.values import Object, dig, mapping, string

_VALUE_FIELDS = ("data", "stringData")
# The address of an Argo CD cluster Secret is no credential, and chains need it to cross clusters.
_CLUSTER_LABEL, _CLUSTER_KEYS = "argocd.argoproj.io/secret-type", ("name", "server")
# An HTTP user name alone is often a token; `ssh://git@` is no credential.
_USERINFO = re.compile(
    rb'(?i)((?:https?|oci)://)[^\s/"\\]+@|((?:ssh|git)://)[^\s/:"\\]*:[^\s/"\\]+@'
)
_EMBEDDED = re.compile(rb'kind\\*": ?\\*"Secret\\*"')


def mask_credentials(raw: bytes) -> bytes:
    if b"@" not in raw:
        return raw
    return _USERINFO.sub(lambda m: (m[1] or m[2]) + MASK.encode() + b"@", raw)


class SecretTokens:
    """Turns each Secret value into a keyed hash. The key lives only as long as this object."""

    def __init__(self) -> None:
        self._key = os.urandom(32)
        self.key_id = os.urandom(4).hex()

    def scrub(self, obj: Object) -> Object:
        """The object as it may be stored or shown."""
        clean: Object = orjson.loads(self.scrubbed_json(obj))
        return clean

    def scrubbed_json(self, value: Any) -> bytes:
        raw = orjson.dumps(value)
        if b"Secret" in raw and _EMBEDDED.search(raw):
            raw = orjson.dumps(self._embedded(value))
        return mask_credentials(without_quoted_secrets(raw))

    def scrub_request(self, body: Any) -> Any:
        """The body of a request to a Secret, which may be a patch that names no kind."""
        if isinstance(body, dict):
            return self._secret(body)
        if isinstance(body, list):
            return [self._patch_operation(op) for op in body if isinstance(op, dict)]
        return None

    def token(self, value: Any, *, encoded: bool = False) -> Any:
        if value is None or token_key(value):
            return value
        raw = value.encode() if isinstance(value, str) else orjson.dumps(value)
        if encoded:
            try:
                raw = base64.b64decode(raw)
            except binascii.Error:
                raw = b"not base64:" + raw
        digest = hashlib.blake2b(raw, key=self._key, digest_size=12).hexdigest()
        return f"{PREFIX}{self.key_id}:{digest}"

    def _embedded(self, value: Any) -> Any:
        """Finds Secrets at any depth, such as in a List or in another object's last-applied."""
        if isinstance(value, list):
            return [self._embedded(item) for item in value]
        if isinstance(value, dict):
            if value.get("kind") == "Secret":
                return self._secret(value)
            return {name: self._embedded(item) for name, item in value.items()}
        if isinstance(value, str) and value.startswith("{") and _EMBEDDED.search(value.encode()):
            return self._serialized(value, secret=False)
        return value

    def _secret(self, secret: Object) -> Object:
        clean = dict(secret)
        is_cluster = dig(secret, "metadata", "labels", _CLUSTER_LABEL) == "cluster"
        for field in _VALUE_FIELDS:
            values, encoded = secret.get(field), field == "data"
            if isinstance(values, dict):
                clean[field] = {
                    k: v if is_cluster and k in _CLUSTER_KEYS else self.token(v, encoded=encoded)
                    for k, v in values.items()
                }
            elif field in secret:
                clean[field] = self.token(values)
        if annotations := mapping(secret, "metadata", "annotations"):
            # Deploy tools other than kubectl keep their own copy of the manifest in an annotation.
            copies = {
                name: self._serialized(text, secret=True)
                for name in annotations
                if (text := string(annotations, name)) and _may_hold_values(name, text)
            }
            clean["metadata"] = {**secret["metadata"], "annotations": annotations | copies}
        return clean

    def _serialized(self, text: str, *, secret: bool) -> Any:
        try:
            document = orjson.loads(text)
        except orjson.JSONDecodeError:
            document = None
        if not isinstance(document, dict):
            return self.token(text)
        clean = self._secret(document) if secret else self._embedded(document)
        return text if clean == document else orjson.dumps(clean).decode()

    def _patch_operation(self, operation: Object) -> Object:
        if "value" not in operation:
            return operation
        names = [
            name.replace("~1", "/").replace("~0", "~")
            for name in string(operation, "path").split("/")[1:]
        ]
        wrapped = operation["value"]
        for name in reversed(names):
            wrapped = {name: wrapped}
        clean = dig(self._secret(wrapped), *names) if isinstance(wrapped, dict) else None
        return {**operation, "value": clean}


def _may_hold_values(annotation: str, text: str) -> bool:
    named = any(word in annotation for word in ("last-applied", "/original", "/applied", "token"))
    return (named and not annotation.endswith("name")) or '"data"' in text or '"stringData"' in text
