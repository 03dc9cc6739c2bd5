"""Richer Go templates, rendered by the real `helm`, which has the same engine and Sprig."""

import base64
import re
from collections.abc import Sequence

import orjson

from forensics.kube.values import Object
from forensics.recipes.inputs import File, Inputs
from forensics.recipes.positions import load
from forensics.recipes.recipe import Helm, Workshop
from forensics.recipes.repository import Unavailable

_QUOTED = r""""(?:[^"\\]|\\.)*"|`[^`]*`|'(?:[^'\\]|\\.)*'|/\*.*?\*/"""
_ACTION = re.compile(rf"\{{\{{(?>{_QUOTED}|[^\"`'])*?\}}\}}", re.DOTALL)
_TOKEN = re.compile(
    rf"{_QUOTED}|(?<![\w).$])(?:(?P<root>\$\w*)?(?P<fields>(?:\.[A-Za-z_]\w*)+)|(?P<word>\w+))",
    re.DOTALL,
)
# Functions that only one of the two has, that differ between them, or that never repeat a result.
_UNLIKE = re.compile(
    r"slugify|include|tpl|required|lookup|define|block|template|getHostByName|\w*Toml|toYamlPretty"
    r"|mustToYaml|fromJson\w*|now|ago|date\w*|htmlDate\w*|rand[A-Z]\w*|shuffle|uuidv4|gen[A-Z]\w*"
    r"|bcrypt|htpasswd|encryptAES"
)
_CHART = {
    "Chart.yaml": "{apiVersion: v2, name: set, version: 1.0.0}",
    "templates/_normalize": '{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253'
    ' | trimAll "-." }}',
    # `tpl` would hide a missing value. Each call gets parameters of its own, as `set` alters them.
    "templates/all.yaml": """texts:
{{- range .Values.calls }}
- {{ include (print "set/templates/_" .text) (fromJson .parameters) | b64enc | quote }}
{{- end }}""",
}


def rendered(workshop: Workshop, calls: Sequence[tuple[str, Object]], strict: bool) -> list[str]:
    """Each text with its parameters, in one run. `strict` is `missingkey=error`."""
    names = {text: f"t{n}" for n, text in enumerate(dict.fromkeys(text for text, _ in calls))}
    files = _CHART | {f"templates/_{name}": _for_helm(text, strict) for text, name in names.items()}
    listed = [{"text": names[text], "parameters": orjson.dumps(p).decode()} for text, p in calls]
    values = [orjson.dumps({"calls": listed}).decode()]
    tool = Helm(File(0, "A Go template of the ApplicationSet"), "set", "", values, files=files)
    try:
        output = workshop.run(tool, Inputs((), {}))
    except Unavailable as error:
        raise Unavailable(str(error).partition(" To see why")[0]) from None
    texts = [base64.b64decode(text).decode(errors="replace") for text in load(output)["texts"]]
    if any("<no value>" in text for text in texts):
        raise Unavailable("A Go template of the ApplicationSet prints a parameter that is missing.")
    return texts


def _for_helm(text: str, strict: bool) -> str:
    def token(found: re.Match[str]) -> str:
        if found["word"] == "normalize":
            return 'include "set/templates/_normalize"'
        if _UNLIKE.fullmatch(found["word"] or ""):
            raise Unavailable(f"A Go template uses `{found['word']}`, which is not evaluated.")
        if not (strict and found["fields"]):
            return found[0]
        # helm has no switch for `missingkey=error`.
        holder, checks = found["root"] or "", []
        for key in found["fields"][1:].split("."):
            checks.append(f'(or (hasKey {holder or "."} "{key}") (fail ""))')
            holder += f".{key}"
        return f"(and {' '.join(checks)} {holder})"

    return _ACTION.sub(lambda action: _TOKEN.sub(token, action[0]), text)
