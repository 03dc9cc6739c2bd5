"""Everything that a program may rely on, a line each. `make docs` adds new lines to the list."""

import inspect
from pathlib import Path

import forensics
from forensics import reconcilers
from forensics.api.schema import DOCUMENTS, schema
from tests.docs.generate import commands

PROMISED = Path(__file__).with_name("surface.txt")


def _json_keys():
    for name in DOCUMENTS:
        root = schema(name)
        yield from (f"json {name} {key}" for key in root["properties"])
        for title, part in root.get("$defs", {}).items():
            yield from (f"json {title}.{key}" for key in part.get("properties", ()))
            yield from (f"json {title}={value}" for value in part.get("enum", ()))


def _python():
    for name in forensics.__all__:
        yield f"python {name}"
        member = getattr(forensics, name)
        if inspect.isfunction(member) or member is forensics.Where:
            for number, parameter in enumerate(inspect.signature(member).parameters.values()):
                place = "" if parameter.kind is parameter.KEYWORD_ONLY else f"{number}:"
                yield f"python {name}({place}{parameter.name})"


def _extension_points():
    for name, member in vars(reconcilers).items():
        if not name.startswith("_") and not inspect.ismodule(member):
            yield f"python reconcilers.{name}"


def surface():
    flags = (
        f"command {name} {flag}"
        for name, command in commands().items()
        for parameter in command.params
        for flag in parameter.opts
    )
    return {*flags, *_python(), *_extension_points(), *_json_keys()}


def promised():
    return set(PROMISED.read_text().splitlines())


if __name__ == "__main__":
    PROMISED.write_text("".join(f"{line}\n" for line in sorted(promised() | surface())))
