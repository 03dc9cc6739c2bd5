"""Results as JSON."""

import re
from typing import TextIO

import orjson
from pydantic import BaseModel

from forensics.render.terminal import ACTIVE

# JSON leaves these unescaped, but a terminal acts on them.
_ACTIVE = re.compile(f"[{ACTIVE}]")


def inert(json_text: str) -> str:
    """The same JSON, with nothing in it that a terminal would act on."""
    return _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", json_text)


def write_json(stream: TextIO, document: BaseModel) -> None:
    """Indented JSON. Top-level lists go out item by item, since they can be very long."""
    long_lists = {
        name
        for name, value in document
        if isinstance(value, list) and value and isinstance(value[0], BaseModel)
    }
    small = document.model_dump(mode="json", exclude=long_lists)
    separator = "{"
    for name, info in type(document).model_fields.items():
        key = info.serialization_alias or name
        if name in long_lists:
            stream.write(f'{separator}\n  "{key}": ')
            opening = "["
            for item in getattr(document, name):
                stream.write(f"{opening}\n    {_indented(item.model_dump_json(indent=2), 4)}")
                opening = ","
            stream.write("\n  ]")
        elif key in small:
            text = orjson.dumps(small[key], option=orjson.OPT_INDENT_2).decode()
            stream.write(f'{separator}\n  "{key}": {_indented(text, 2)}')
        else:
            continue
        separator = ","
    stream.write("\n}\n")


def json_line(document: BaseModel) -> str:
    return inert(document.model_dump_json()) + "\n"


def _indented(text: str, depth: int) -> str:
    return inert(text).replace("\n", "\n" + " " * depth)
