"""Tells versions that differ from those that differ only in status and the server's stamps."""

import hashlib

from forensics.kube.diff import without_stamps
from forensics.kube.values import Object, canonical_json


def digest(raw: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(raw, digest_size=8).digest(), signed=True)


def content_hash(obj: Object) -> int:
    return digest(canonical_json(without_stamps(obj, status=False)))
