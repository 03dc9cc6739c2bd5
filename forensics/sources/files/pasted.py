"""What gets saved or pasted around a document, and what gets saved in place of one."""

import re

from forensics.sources.files.embedded import AUDIT_MARK

#: A whole line that stands between documents.
NOISE = re.compile(
    r"""^(?:
        (?:```|~~~|//|\^C).*
      | Warning:\ .* | [IW]\d{4}\ \d\d:\d\d:.*             # what kubectl says on standard error
      | (?:kubectl|oc|argocd|gcloud|aws|az)\ .*
      | (?![\w./-]+:\s)                                    # a prompt, which a YAML key is not
        (?:\[[^]"{\n]{1,200}\]\#?|[^\s"'{\[\#-][^"{\n]{0,200}?)?[$%>\#\u276f\u279c](?:\ .*)?
    )$""",
    re.MULTILINE | re.VERBOSE,
)
NOISE_REASON = "prompts, fences and messages around the documents"
#: The time, and perhaps the stream, that `aws logs tail` or an export to S3 puts before a line.
LOG_PREFIX = re.compile(r"\d{4}-\d\d-\d\dT[\d:.+Z-]+[ \t]+(?:[\w.-]+[ \t]+){0,2}(?=\{\s*\")")

_SAVE = "Save objects with `kubectl get KIND NAME -o yaml --show-managed-fields`."
_MISTAKES = (
    (
        r"(NAMESPACE|NAME|EVENT|LAST SEEN)(\s{2,}|\t)[A-Z]|NAME$",
        f"is a table from `kubectl get`, which leaves the fields out. {_SAVE}",
    ),
    (r"Name:\s+\S", f"is the output of `kubectl describe` or `argocd app get`. {_SAVE}"),
    (
        r"Error from server|error: |No resources found|The connection to the server|Unable to conn",
        f"holds an error message from kubectl, and no object. {_SAVE}",
    ),
    (
        r"[a-z0-9.]+/[\w.:-]+( [a-z -]+)?$",
        f"holds only the names that kubectl prints. {_SAVE} `kubectl patch` takes those flags too.",
    ),
    (r"(?i)<!doctype html|<html", "is a web page, perhaps a login form. Download the file again."),
)


def skip_preamble(head: str) -> str:
    """The text from its first line that is neither blank, a comment nor noise."""
    start = 0
    for line in head.split("\n"):
        if line.strip() and not line.lstrip().startswith("#") and not NOISE.match(line):
            break
        if AUDIT_MARK.search(line) and not line.lstrip().startswith("#"):
            break
        start += len(line) + 1
    return head[start:].lstrip()


def mistake(start: str) -> str | None:
    """What to do instead, if text that starts so is a common stand-in for the real thing."""
    line = start[:2000].partition("\n")[0].rstrip()
    return next((advice for pattern, advice in _MISTAKES if re.match(pattern, line)), None)
