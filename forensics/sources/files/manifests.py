"""Reads rendered manifests. Unlike evidence, a part of them is worse than none."""

import hashlib
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from forensics.errors import InputError
from forensics.kube.values import Object, mapping, string
from forensics.sources.files.envelope import Parsed
from forensics.sources.files.faults import CutOff, FileFault, check_depth
from forensics.sources.files.inputs import Input, find_inputs
from forensics.sources.files.json_text import JsonText
from forensics.sources.files.objects import as_object
from forensics.sources.files.tally import Tally
from forensics.sources.files.text import Text, peek

_JSON = re.compile(r'\s*(?:\{\s*["}]|\[\s*[\[{\]])')
_EXTENSION = re.compile(r"\.(ya?ml|json|jsonl)(\.gz|\.zst)?$", re.IGNORECASE)
_KUSTOMIZATION = re.compile(r"kustomization\.ya?ml", re.IGNORECASE)


class ManifestFile(NamedTuple):
    name: str
    #: Secret values are still in them.
    objects: list[Object]
    #: Of its bytes. None if a part was passed over, since that may hold anything.
    sha256: str | None


def read_manifests(
    files: Iterable[str | os.PathLike[str]],
) -> tuple[list[ManifestFile], list[str]]:
    """The files, and notes on what was passed over."""
    found: list[ManifestFile] = []
    notes: list[str] = []
    for source in find_inputs(files):
        if source.in_folder and not _EXTENSION.search(source.base_name):
            continue
        if _KUSTOMIZATION.fullmatch(source.base_name):
            raise InputError(f"{source} is not rendered yet. Pipe `kustomize build` into --file -.")
        tally, sha = Tally(), hashlib.sha256()
        objects: list[Object] = []
        for line, value in _documents(source, tally, sha.update):
            try:
                objects += _objects(value, lenient=source.in_folder, tally=tally)
            except FileFault as fault:
                raise InputError(f"{source}, line {line:,}, {fault}") from None
        notes += [f"{source}: {warning}" for warning in tally.warnings]
        notes += [f"{source}: passed over {what}." for what in tally.skipped]
        found.append(ManifestFile(str(source), objects, None if tally.skipped else sha.hexdigest()))
    return found, notes


def read_document(file: str | os.PathLike[str]) -> Any:
    """The one document in a JSON or YAML file; None if it is empty."""
    sources = find_inputs([file])
    if len(sources) != 1 or sources[0].in_folder:
        raise InputError(f"{file} is a folder. Name one file.")
    values = [value for _, value in _documents(sources[0], Tally())]
    if values and values[-1] == []:
        return [entry for value in values for entry in value]
    if len(values) > 1:
        raise InputError(f"{sources[0]} holds more than one document. Keep one in a file.")
    return values[0] if values else None


def _documents(source: Input, tally: Tally, note: Callable[[bytes], object] = len) -> list[Parsed]:
    """`note` is given every byte that was read."""
    from forensics.sources.files.yaml_text import YamlText  # PyYAML is slow to load

    def noted(chunk: bytes) -> bytes:
        note(chunk)
        return chunk

    chunks = map(noted, source.chunks())
    text = Text(chunks, tally)
    try:
        head, blocks = peek(iter(text), 1024, "")
        parser = JsonText if _JSON.match(head) else YamlText
        documents = list(parser(text, blocks, tally).documents())
        if parser is JsonText and any("cut off" in warning for warning in tally.warnings):
            raise CutOff
    except FileFault as fault:
        place = f", line {fault.line:,}," if fault.line else ""
        raise InputError(f"{source}{place} {fault}") from None
    deque(chunks, maxlen=0)
    return documents


def _objects(value: Any, *, lenient: bool, tally: Tally) -> Iterator[Object]:
    check_depth([value])
    kind = string(value, "kind")
    if isinstance(value, list):
        for item in value:
            yield from _objects(item, lenient=lenient, tally=tally)
    elif isinstance(value, dict) and "items" in value and (not kind or kind.endswith("List")):
        yield from _objects(value["items"] or [], lenient=lenient, tally=tally)
    elif value in (None, {}):
        return
    elif kind and string(value, "apiVersion"):
        metadata = mapping(value, "metadata")
        if not (as_object(value) or string(metadata, "generateName")):
            raise FileFault("starts a manifest whose metadata.name is missing or no text. Mend it.")
        if not isinstance(metadata.get("namespace"), str | None):
            raise FileFault("starts a manifest whose namespace is no text. Put it in quotes.")
        yield value
    elif lenient and not (kind or mapping(value, "metadata")):
        tally.skip("what is no Kubernetes object")
    else:
        raise FileFault(
            "starts a document that lacks an apiVersion or a kind. Give rendered manifests, such "
            "as `helm template` or `kustomize build` print."
        )
