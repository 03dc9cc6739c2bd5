"""Replaces user names, addresses, hosts and configuration values, so that findings stay the same.

A first pass learns the private words from the fields that hold them. The second replaces them
there, and wherever else they are quoted.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain

from forensics.evidence.observations import RECALLED, Evidence, Observation
from forensics.kube.tokens import TOKEN
from forensics.kube.users import is_person
from forensics.reconcilers.registry import Registry
from forensics.transfer import hosts
from forensics.transfer.private import Role, rewritten
from forensics.transfer.stand_ins import EMAIL, Phrases, StandIns

_HOST = r"(?:\[[0-9A-Fa-f:]+\]|[A-Za-z0-9](?:[\w.-]{0,252}[A-Za-z0-9])?)"
_PATTERNS = re.compile(
    rf"""(?<=://)(?:[^\s/@"]{{1,200}}@)?(?P<url>{_HOST})(?![\w{{])
      | (?<![\w.+-])git@(?P<ssh>{_HOST})
      | (?P<email>{EMAIL})
      | (?<![\w.])(?P<v4>(?:\d{{1,3}}\.){{3}}\d{{1,3}})(?!\.?\d)
      | (?<=\bip-)(?P<node>(?:\d{{1,3}}-){{3}}\d{{1,3}})\b
      | (?<![\w:])(?P<v6>(?:[0-9A-Fa-f]{{0,4}}:){{2,7}}
          (?:(?:\d{{1,3}}\.){{3}}\d{{1,3}}|[0-9A-Fa-f]{{1,4}}|(?<=::)|:))(?!\w|:[\w:])
      | (?<![\w./:@-])(?P<registry>[a-z][\w-]{{0,62}})(?=:\d{{2,5}}/)
    """,
    re.VERBOSE,
)
# How Argo CD's Events, and the API server's refusals, name a person.
_NAMED = re.compile(
    r"^(?!Unknown user)(\S+|\S+ [A-Z]\S*) (?:initiated|terminated running|ran action"
    r"|(?:created|updated|deleted|patched) (?:[Aa]pplication|resource|project))|\bUser \"([^\"]+)\""
)
_IN_CLUSTER = "kubernetes.default.svc"
# Words that rules depend on. A user or a value that happens to be one is replaced only in its own
# field, not wherever the word occurs.
_VOCABULARY = re.compile(
    r"(?i)apps?|applications?(ets?)?|argocd|automated|completed|created|default|deleted|failed|false"
    r"|flux|helm|initiated|kubectl|kubernetes|null|operation|partial|patched|project|resource|spec"
    r"|status|succeeded|sync|true|unknown|updated|user|[\d.]{1,5}"
)
_SHORTEST_QUOTED = 4
_QUOTING = (Role.PROSE, Role.REMARK)


def redacted(evidence: Callable[[], Iterable[Evidence]], registry: Registry) -> Iterator[Evidence]:
    """`evidence` is called twice, and must give the same both times."""
    survey = _Survey()
    survey.groups.update(registry.domains())
    for piece in evidence():
        rewritten(piece, survey.note, registry)
        if isinstance(piece, Observation):
            survey.groups.add(piece.identity.group)
    rewrite = lru_cache(maxsize=1 << 15)(_Redactor(survey).rewrite)
    return (rewritten(piece, rewrite, registry) for piece in evidence())


class _Survey:
    def __init__(self) -> None:
        self.found: dict[Role, set[str]] = {
            role: set()
            for role in (Role.USER, Role.GROUP, Role.VALUE, Role.NAME, Role.KEY, Role.TYPE)
        }
        self.hosts: set[str] = set()
        #: Names that look like a host's, in text.
        self.mentioned: set[str] = set()
        self.groups = {"kubernetes.io", "k8s.io"}

    def note(self, role: Role, text: str) -> str:
        if role is Role.LOCATION:
            self.hosts.update(hosts.in_address(text))
        elif role in (Role.REMARK, Role.MARK):
            self.mentioned.update(hosts.in_text(text))
        elif role in self.found:
            self.found[role].add(text)
        if role in _QUOTING and (named := _NAMED.search(text)):
            self.found[Role.USER].add(named[1] or named[2])
        return text

    def all_hosts(self) -> set[str]:
        types = {text.partition("/")[0].lower() for text in self.found[Role.TYPE]}
        kinds = {word for word in types if word.isalpha() and len(word) > 2}
        likely = hosts.without_api_names(self.mentioned, self.groups | types, kinds)
        likely -= {key.partition("/")[0] for key in self.found[Role.KEY] if "/" in key}
        likely -= self.found[Role.NAME] | self.found[Role.USER]
        return hosts.outside(self.hosts | likely, self.groups | {_IN_CLUSTER})


class _Redactor:
    def __init__(self, survey: _Survey) -> None:
        self._stand_ins = StandIns()
        found = survey.found
        self._users = Phrases(
            user for user in found[Role.USER] if is_person(user) and not _VOCABULARY.fullmatch(user)
        )
        self._hosts = Phrases(survey.all_hosts())
        # A value that is also in a name is in plain sight anyway, and the name must stay whole.
        names = {part for name in found[Role.NAME] for part in (name, *re.split("[.-]", name))}
        self._values = {
            spelling: value
            for value in sorted(found[Role.VALUE] - names)
            if len(value) >= _SHORTEST_QUOTED and not _VOCABULARY.fullmatch(value)
            for spelling in (value, value.strip(), _escaped(value))
        }
        self._quoted = Phrases(self._values)
        self._groups = Phrases(
            group
            for group in found[Role.GROUP] - names
            if is_person(group) and not _VOCABULARY.fullmatch(group)
        )

    def rewrite(self, role: Role, text: str) -> str:
        if not text or role is Role.TYPE:
            return text
        if role is Role.VALUE:
            return self._value(text)
        if role is Role.GROUP and is_person(text):
            return self._stand_ins.word("group", text)
        if role is Role.ORIGIN:
            mark = RECALLED if text.startswith(RECALLED) else ""
            return mark + self._stand_ins.word("origin", text)
        if role is Role.USER and is_person(text):
            return self._stand_ins.word("user", text)
        found = chain(self._known(role, text), self._by_pattern(text))
        parts: list[str] = []
        done = 0
        for start, end, stand_in in sorted(found, key=lambda span: (span[0], -span[1])):
            if start >= done:
                parts += text[done:start], stand_in
                done = end
        return "".join(parts) + text[done:]

    def _value(self, text: str) -> str:
        """Its tokens stay beside it: under two keys, two stand-ins would read as a change."""
        tokens = (token[0] for token in TOKEN.finditer(text))
        return " ".join((self._stand_ins.word("value", TOKEN.sub("\0", text)), *tokens))

    def _known(self, role: Role, text: str) -> Iterator[tuple[int, int, str]]:
        for start, end in self._users.spans(text, whole_words=True):
            yield start, end, self._stand_ins.word("user", text[start:end])
        for start, end in self._hosts.spans(text, whole_words=True):
            yield start, end, self._stand_ins.host(text[start:end])
        if role in _QUOTING:
            for start, end in self._groups.spans(text, whole_words=True):
                yield start, end, self._stand_ins.word("group", text[start:end])
            for start, end in self._quoted.spans(text, whole_words=False):
                yield start, end, self._value(self._values[text[start:end]])

    def _by_pattern(self, text: str) -> Iterator[tuple[int, int, str]]:
        for match in _PATTERNS.finditer(text):
            sort = match.lastgroup or ""
            if stand_in := self._stand_in(sort, match[sort]):
                yield *match.span(sort), stand_in

    def _stand_in(self, sort: str, found: str) -> str | None:
        if sort == "email":
            return self._stand_ins.word("user", found)
        if sort == "node":
            return (self._stand_ins.address(found.replace("-", ".")) or "").replace(".", "-")
        if sort in ("v4", "v6"):
            return self._stand_ins.address(found)
        if found.startswith("["):
            return f"[{self._stand_ins.host(found[1:-1])}]"
        return None if found == _IN_CLUSTER else self._stand_ins.host(found)


def _escaped(value: str) -> str:
    """As a message quotes it from a patch."""
    return value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
