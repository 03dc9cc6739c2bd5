"""A Git generator's parameters, under the controller's default flags."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import takewhile

from forensics.kube.values import Object, mappings, string
from forensics.recipes.inputs import File, Inputs
from forensics.recipes.positions import Malformed, load
from forensics.recipes.repository import Unavailable
from forensics.reconcilers.argocd.generators.plain import flat

_WILDCARD = re.compile(r"[*?\[\\]")


def parameters(spec: Object, inputs: Inputs, root: File, go: bool) -> Iterator[Object]:
    """Without its `values`."""
    prefix = string(spec, "pathParamPrefix")
    if rules := mappings(spec, "directories"):
        wanted = (string(rule, "path") for rule in rules if not rule.get("exclude"))
        found = {f.path for pattern in wanted for f in _folders(inputs, root, pattern.split("/"))}
        for path in sorted(found, key=lambda path: path.split("/")):
            if gives(rules, path):
                yield _of_path(path, "", prefix, go)
    elif rules := mappings(spec, "files"):
        listed: dict[bool, set[str]] = {True: set(), False: set()}
        for rule in rules:
            listed[bool(rule.get("exclude"))].update(_files(inputs, root, string(rule, "path")))
        for path in sorted(listed[False] - listed[True]):
            place = _of_path(posixpath.dirname(path) or ".", posixpath.basename(path), prefix, go)
            for content in objects(inputs.text(root / path), path):
                yield (content if go else dict(flat(content))) | place
    else:
        raise Unavailable("A Git generator has neither directories nor files.")


def gives(rules: list[Object], directory: str) -> bool:
    """An exclusion wins wherever it stands."""
    names = directory.split("/")

    def matches(rule: Object) -> bool:
        wanted = string(rule, "path").split("/")
        return len(wanted) == len(names) and all(map(_matches, names, wanted))

    matching = list(filter(matches, rules))
    return bool(matching) and not any(rule.get("exclude") for rule in matching)


def normalized(name: str) -> str:
    return re.sub("[^-a-z0-9.]", "-", name.lower())[:253].strip("-.")


def objects(text: str, subject: str) -> list[Object]:
    """One mapping, or a list of them."""
    try:
        found = load(text)
    except Malformed:
        raise Unavailable(f"{subject} is not valid YAML or JSON.") from None
    items = found if isinstance(found, list) else [found]
    if not all(isinstance(item, dict | None) for item in items):
        raise Unavailable(f"{subject} is neither a mapping nor a list of mappings.")
    return [item or {} for item in items]


def _matches(name: str, pattern: str) -> bool:
    """To Go's path.Match, `[^` negates and `[!` does not."""
    return fnmatchcase(name, _unescaped(re.sub(r"\[!([^]]*)", r"[\1!", pattern)))


def _unescaped(pattern: str) -> str:
    return re.sub(r"\\(.)", r"[\1]", pattern.replace("[^", "[!"))


def _folders(inputs: Inputs, folder: File, patterns: list[str]) -> Iterator[File]:
    """Neither hidden ones nor links."""
    if not patterns:
        yield folder
        return
    for child in inputs.children(folder):
        named = not child.name.startswith(".") and _matches(child.name, patterns[0])
        if named and inputs.is_folder(child) and not _is_linked(inputs, child):
            yield from _folders(inputs, child, patterns[1:])


def _files(inputs: Inputs, root: File, pattern: str) -> Iterator[str]:
    """As `git ls-files` has it: `*` crosses slashes, and a folder stands for all below it."""
    if not pattern or pattern.startswith(":"):
        raise Unavailable("A Git generator's file pattern is empty, or is Git's pathspec magic.")
    pattern = (root / pattern).path
    fixed = root / "/".join(takewhile(lambda name: not _WILDCARD.search(name), pattern.split("/")))
    for file in [fixed] if inputs.is_file(fixed) else inputs.walk(fixed):
        named = fixed.path == pattern or fnmatchcase(file.path, _unescaped(pattern))
        if named and not _is_linked(inputs, file / ".."):
            yield file.path


def _is_linked(inputs: Inputs, folder: File) -> bool:
    tree = inputs.tree(folder.source)
    entry = tree.clone.entry(tree.commit, folder.path)
    return entry is not None and entry.path != folder.path


def _of_path(folder: str, filename: str, prefix: str, go: bool) -> Object:
    names = {"basename": posixpath.basename(folder)} | ({"filename": filename} if filename else {})
    names |= {f"{key}Normalized": normalized(name) for key, name in names.items()}
    if go:
        path = {"path": {"path": folder, "segments": folder.split("/"), **names}}
        return {prefix: path} if prefix else path
    key = f"{prefix}.path" if prefix else "path"
    segments = {f"{key}[{number}]": name for number, name in enumerate(folder.split("/"))}
    return {key: folder, **segments, **dict(flat(names, f"{key}."))}
