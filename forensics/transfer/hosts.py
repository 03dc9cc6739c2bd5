"""Finds host names: in a field that holds an address, and in text where nothing marks them."""

import re
from collections.abc import Iterable, Iterator

_NAME = r"[\w-]+(?:\.[\w-]+)+"
_ADDRESS = re.compile(rf"(?:[\w+-]+://(?:[^/@]*@)?|[\w.-]+@|\*?\.)?({_NAME})(?:[:/]|$)")
# Istio writes NAMESPACE/HOST.
_NAMESPACED = re.compile(rf"[\w*-]+/(?:\*\.)?({_NAME})(?<=[a-z])$")
_IN_TEXT = re.compile(
    rf"(?P<before>(?:lookup|dial tcp|[Hh]ost(?:name)?|valid for|[Dd]omain)[ :=(\"'`]{{1,3}})?"
    rf"(?<![\w-])(?<![\w-]\.)(?<!webhook \")(?P<name>{_NAME})(?P<port>:\d{{2,5}}\b)?"
)
# With any ending of two letters, but for those of files and fields.
_ENDINGS = re.compile(
    r"com|net|org|edu|gov|mil|int|info|biz|app|dev|cloud|tech|xyz|online|site|shop|store|ninja"
    r"|aws|goog|arpa|local|localdomain|internal|intranet|private|corp|lan|home|svc|consul"
    r"|example|test|(?!go|gz|id|ip|js|md|os|py|rb|sh|tf|ts|xz)[a-z]{2}"
)
_FILES = re.compile(r"go|py|js|java|ya?ml|json|jsonnet|libsonnet|tpl|txt|lua")


def in_address(text: str) -> Iterator[str]:
    """Kustomize writes an image as `old=new`."""
    for part in text.split("=") if "://" not in text else [text]:
        if found := _ADDRESS.match(part) or _NAMESPACED.match(part):
            yield found[1]


def in_text(text: str) -> Iterator[str]:
    """Names that end as a domain does, have a port, or follow a word such as `lookup`."""
    for found in _IN_TEXT.finditer(text) if "." in text else ():
        ending = found["name"].rpartition(".")[2]
        is_placed = (found["before"] or found["port"]) and not _FILES.fullmatch(ending)
        if ending.isalpha() and (is_placed or _ENDINGS.fullmatch(ending)):
            yield found["name"]


def without_api_names(names: Iterable[str], groups: set[str], kinds: set[str]) -> set[str]:
    """Leaves out `cert-manager.io` and `certificates.cert-manager.io`."""

    def is_of_the_api(name: str) -> bool:
        first, _, group = name.lower().partition(".")
        is_kind = any(first.startswith(kind[:-1]) for kind in kinds)
        is_built_in = name.endswith((".k8s.io", ".x-k8s.io", ".kubernetes.io"))
        return is_built_in or (is_kind and group in groups)

    return {name for name in outside(names, groups) if not is_of_the_api(name)}


def outside(names: Iterable[str], domains: set[str]) -> set[str]:
    """Those that are no part of one of these, which must stay whole."""
    whole = " ".join(f".{domain}." for domain in domains)
    return {name for name in names if f".{name}." not in whole}
