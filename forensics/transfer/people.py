"""Replaces the names and e-mail addresses of people in an answer."""

import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from forensics.kube.users import is_person
from forensics.results.causes import Origin
from forensics.results.document import Document
from forensics.transfer.stand_ins import EMAIL, StandIns

_Result = TypeVar("_Result", bound=Document)
_USERS = ("user", "impersonated", "initiator")
_SHORTEST_PART = 3


def without_people(answer: _Result, authors: Callable[[str], Iterable[tuple[str, str]]]) -> _Result:
    """`authors` gives those up to a revision, since a commit's subject may mention any of them."""
    people: set[tuple[str, str]] = set()
    revisions: set[str] = set()
    users: set[str] = set()

    def note(owner: Document | None, key: str, text: str) -> str:
        if isinstance(owner, Origin) and key in ("author", "email"):
            people.add((owner.author or "", owner.email or ""))
            revisions.update(filter(None, (owner.revision, owner.commit)))
        elif owner and key in _USERS and is_person(text):
            users.add(text)
        return text

    _rewritten(answer, note)
    stand_ins = StandIns()
    # Each spelling's owner. A subject may also have a first name, or an address's first half.
    whole = {user.lower(): user for user in users}
    parts: dict[str, str] = {}
    for name, email in sorted(people.union(*map(authors, revisions))):
        words = name, email, *name.split(), *re.split("[+@]", email)[:-1]
        parts |= {word.lower(): name or email for word in words if len(word) >= _SHORTEST_PART}
    for name, email in sorted(people):
        whole |= {each.lower(): name or email for each in (name, email) if each}
    owners = parts | whole
    in_subjects, elsewhere = _pattern(owners, r"[^\W_]"), _pattern(whole, r"[\w-]")

    def stand_in(found: str) -> str:
        return stand_ins.word("user", owners.get(found.lower(), found).lower())

    def replace(owner: Document | None, key: str, text: str) -> str:
        if isinstance(owner, Origin) and key in ("author", "email"):
            return stand_in(text)
        pattern = in_subjects if isinstance(owner, Origin) and key == "subject" else elsewhere
        return pattern.sub(lambda match: stand_in(match[0]), text)

    redacted: _Result = _rewritten(answer, replace)
    return redacted


def _pattern(names: Iterable[str], joined: str) -> re.Pattern[str]:
    spellings = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    return re.compile(f"(?!git@){EMAIL}|(?<!{joined})(?:{spellings})(?!{joined})", re.IGNORECASE)


def _rewritten(
    value: Any,
    rewrite: Callable[[Document | None, str, str], str],
    owner: Document | None = None,
    key: str = "",
) -> Any:
    """A copy in which every text but an enumeration's has passed through `rewrite`."""
    if type(value) is str:
        return rewrite(owner, key, value)
    if isinstance(value, Document):
        return value.model_copy(update={k: _rewritten(v, rewrite, value, k) for k, v in value})
    if isinstance(value, list):
        return [_rewritten(item, rewrite, owner, key) for item in value]
    if isinstance(value, dict):
        return {name: _rewritten(item, rewrite) for name, item in value.items()}
    return value
