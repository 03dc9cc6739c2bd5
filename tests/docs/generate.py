"""The pages that are made from the code. `make docs` rewrites them."""

import inspect
import json
from enum import Enum
from typing import get_args, get_type_hints

import typer

from forensics.api.schema import DOCUMENTS, schema
from forensics.cli.main import build
from tests.support.cli import ROOT

INTRODUCTION = """# Commands

`make docs` writes this page from the commands' own help.

- An object is `KIND/NAME` or `KIND.GROUP/NAME`, in any case, plural or short, as with kubectl.
  A field is a [path](findings.md#field-paths).
- Times are UTC. `-` is standard input. On a recording, no `-n` means every namespace. Live, an
  object is sought in the context's namespace, then in the others.
- The exit status is 0 when the command ran, 1 when `--fail-on` matched (or `verify --check`
  failed), 2 on an error, and 141 when its reader closed the pipe. `FORENSICS_DEBUG=1` shows the
  traceback of an unexpected error.
- Without `-o`, the ending of `--out` chooses the format. A file is replaced once the new one is
  whole, and keeps its mode; a recording is never replaced. A pipe or a device gets the output as it
  comes. Both always get UTF-8.
- Every command but `demo` and `schema` takes `--catalog PATH`, or `FORENSICS_CATALOG`: a file or a
  folder of [your own entries](catalog.md).
- `-o json` follows the [schemas](../schemas), and has every key, with or without `-v`.
- Colour is used only on a terminal, and never under `NO_COLOR`.
- `forensics --version` prints the version. `--install-completion` and `--show-completion` set up
  the shell.
"""


def commands():
    return typer.main.get_command(build()).commands


def _choices(hint):
    if isinstance(hint, type) and issubclass(hint, Enum):
        return [member.value for member in hint]
    return [choice for inner in get_args(hint) for choice in _choices(inner)]


def _row(command, parameter):
    is_option = parameter.opts[0].startswith("-")
    choices = _choices(get_type_hints(inspect.unwrap(command.callback))[parameter.name])
    value = "\\|".join(choices) or parameter.metavar or ""
    names = ", ".join(sorted(parameter.opts, key=len)) if is_option else ""
    return f"| `{f'{names} {value}'.strip()}` | {parameter.help} |"


def reference():
    lines = [INTRODUCTION]
    for name, command in commands().items():
        text, _, examples = inspect.cleandoc(command.help).partition("\b\nExamples:\n")
        lines += [f"## `{name}`\n", text.strip(), "", "| Argument | Meaning |", "|---|---|"]
        lines += [_row(command, p) for p in command.params if p.name != "catalog"]
        lines += ["", "```sh", *(line[2:] for line in examples.splitlines()), "```", ""]
    return "\n".join(lines)


def pages():
    yield ROOT / "docs/reference/commands.md", reference()
    for name in DOCUMENTS:
        yield ROOT / f"docs/schemas/{name}.json", json.dumps(schema(name), indent=1) + "\n"


if __name__ == "__main__":
    for path, text in pages():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
