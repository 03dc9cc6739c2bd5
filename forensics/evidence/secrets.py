"""Keeps Secret values and URL credentials out of everything that is stored or shown."""

import base64
import hashlib
import os
from typing import Any

import orjson

from forensics.evidence import credentials
from forensics.evidence.quotations import without_quoted_secrets
from forensics.evidence.secret_values import Hiding, may_hold_values
from forensics.kube.tokens import MASK, PREFIX, token_key
from forensics.kube.values import Object, string


def mask_credentials(raw: bytes) -> bytes:
    return credentials.replaced(raw, lambda _: MASK)


def masked(text: str) -> str:
    """For an address or a message, which nothing compares."""
    return mask_credentials(text.encode(errors="backslashreplace")).decode()


class SecretTokens:
    """Turns each hidden value into a keyed hash. The key lives only as long as this object."""

    def __init__(self) -> None:
        self._key = os.urandom(32)
        self.key_id, self.stand_in_id = os.urandom(4).hex(), os.urandom(4).hex()
        self._hiding = Hiding(self.token, mask_credentials)

    def scrub(self, obj: Object) -> Object:
        """The object as it may be stored or shown."""
        clean: Object = orjson.loads(self.scrubbed_json(obj))
        return clean

    def scrubbed_json(self, value: Any) -> bytes:
        if string(value, "kind") == "Secret":
            value = self._hiding.secret(value)
        return self.rescrubbed(orjson.dumps(value))

    def rescrubbed(self, raw: bytes) -> bytes:
        """JSON that an earlier release may have stored with less hidden. Else it is unchanged."""
        raw = without_quoted_secrets(raw)
        if may_hold_values(raw):
            document = orjson.loads(raw)
            if (clean := self._hiding.inside(document)) != document:
                raw = orjson.dumps(clean)
        return credentials.replaced(raw, lambda text: self.token(text, template="{{" in text))

    def scrub_request(self, body: Any) -> Any:
        """The body of a request to a Secret, which may be a patch that names no kind."""
        if isinstance(body, list):
            body = [operation for operation in body if isinstance(operation, dict)]
        return self._hiding.patch(body) if isinstance(body, dict | list) else None

    def token(self, value: Any, *, encoded: bool = False, template: bool = False) -> Any:
        if value is None or token_key(value):
            return value
        raw = value.encode() if isinstance(value, str) else orjson.dumps(value)
        if encoded:
            try:
                raw = base64.b64decode(raw)
            except ValueError:
                raw = b"not base64:" + raw
        # Neither a template nor what was rendered from a token may compare with the real value.
        key_id = self.stand_in_id if template or PREFIX.encode() in raw else self.key_id
        digest = hashlib.blake2b(raw, key=self._key, digest_size=12).hexdigest()
        return f"{PREFIX}{key_id}:{digest}"
