"""JSON values, compared strictly: false, null and absent differ, and so do 1, "1" and true."""

from enum import Enum
from typing import Any, Final, TypeAlias

import orjson

Object: TypeAlias = dict[str, Any]


class Absent(Enum):
    ABSENT = "absent"

    def __bool__(self) -> bool:
        return False


ABSENT: Final = Absent.ABSENT


def same(a: Any, b: Any) -> bool:
    if a is b:
        return True
    if a != b:
        return False
    # Python holds that 1 == True, also deep inside containers.
    if isinstance(a, dict | list):
        if canonical_json(a) == canonical_json(b):
            return True
        pairs = ((a[k], b[k]) for k in a) if isinstance(a, dict) else zip(a, b, strict=True)
        return all(same(x, y) for x, y in pairs)
    return isinstance(a, bool) == isinstance(b, bool)


def without_empties(value: Any) -> Any:
    """A value with its nulls, empty strings and empty maps left out; ABSENT if that is all."""
    if isinstance(value, dict):
        kept = ((name, without_empties(item)) for name, item in value.items())
        return {name: item for name, item in kept if item is not ABSENT} or ABSENT
    if isinstance(value, list):
        return [without_empties(item) or item for item in value] or ABSENT
    return ABSENT if value is None or value == "" else value


def merge_patch(target: Any, patch: Any) -> Any:
    """By RFC 7386: a null in the patch removes, and one in the target stays."""
    if not isinstance(patch, dict):
        return patch
    own = target if isinstance(target, dict) else {}
    merged = own | {key: merge_patch(own.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in merged.items() if patch.get(key, True) is not None}


def canonical_json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def show(value: Any) -> str:
    """A value as compact JSON, or the word `absent`."""
    return "absent" if value is ABSENT else orjson.dumps(value).decode()


def dig(value: Any, *names: str) -> Any:
    """The value under nested keys, or None where the way is missing or is not a mapping."""
    try:
        for name in names:
            value = value.get(name)
    except AttributeError:
        return None
    return value


def mapping(value: Any, *names: str) -> Object:
    found = dig(value, *names)
    return found if isinstance(found, dict) else {}


def mappings(value: Any, *names: str) -> list[Object]:
    found = dig(value, *names)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def string(value: Any, *names: str) -> str:
    found = dig(value, *names)
    return found if isinstance(found, str) else ""


def strings(value: Any, *names: str) -> list[str]:
    found = dig(value, *names)
    return [item for item in found if isinstance(item, str)] if isinstance(found, list) else []


def compact(raw: bytes) -> bytes:
    """For JSON that is kept: orjson's result holds its whole buffer, many times its length."""
    return bytes(memoryview(raw))
