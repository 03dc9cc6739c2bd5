"""A timeline as one HTML page that loads nothing."""

import base64
import hashlib
import html
from importlib.resources import files
from string import Template
from typing import Any

import orjson

from forensics.render.json import inert
from forensics.render.terminal import printable

# They run as one script, in this order.
_SCRIPTS = ("dom", "data", "yaml", "timeline", "graph", "step", "findings", "address", "main")


def to_html(title: str, payload: dict[str, Any]) -> str:
    script = '\n"use strict";\n' + "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    style = _asset("page.css")
    # With no `<` in it, recorded text cannot end the element or open a comment.
    data = inert(orjson.dumps(payload).decode()).replace("<", "\\u003c")
    return Template(_asset("page.html")).substitute(
        title=html.escape(printable(title)),
        policy=f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}",
        style=style,
        script=script,
        data=data,
    )


def _asset(name: str) -> str:
    return files("forensics.render.replay").joinpath(name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
