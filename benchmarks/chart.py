"""Writes a chart with many values and a long history, and a recording of its last sync."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from tests.lab.git import Repository
from tests.support.origins import TEMPLATE, URL, VALUES, Synced, chart
from tests.support.stories import Story

_SETTINGS = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
{{- range $name, $group := .Values.groups }}
{{- range $key, $value := $group }}
  {{ $name }}.{{ $key }}: {{ $value | quote }}
{{- end }}
{{- end }}
"""


def _history(count: int) -> Iterator[tuple[str, dict[str, str]]]:
    """The second commit sets the field. Each later one changes another value in the same file."""
    numbers = [number % 5 for number in range(count)]

    def values(own: str) -> str:
        lines = (
            f"  group{n // 10}:\n" * (n % 10 == 0) + f"    setting{n % 10}: {value}\n"
            for n, value in enumerate(numbers)
        )
        return f"groups:\n{''.join(lines)}{own}"

    first = chart(values=values(VALUES.replace("replicas: 2", "replicas: 1")), template=TEMPLATE)
    yield "Add the chart", first | {"app/templates/settings.yaml": _SETTINGS}
    yield "Scale up", {"app/values.yaml": values(VALUES)}
    for n in range(count - 2):
        numbers[n] += 1
        yield f"Tune setting {n}", {"app/values.yaml": values(VALUES)}


def write(folder: Path, count: int) -> None:
    repo, stream = Repository(folder / "clone", URL), []
    for number, (subject, files) in enumerate(_history(count)):
        author = f"alice <alice@example.com> {1_700_000_000 + 600 * number} +0000"
        stream += [f"commit refs/heads/main\ncommitter {author}\ndata {len(subject)}\n{subject}\n"]
        for name, text in files.items():
            stream += [f"M 644 inline {name}\ndata {len(text)}\n{text}\n"]
    importing = ["git", "-C", repo.folder, "fast-import", "--quiet"]
    subprocess.run(importing, input="".join(stream), text=True, check=True)
    repo.git("reset", "--hard")
    repo.git("gc", "--quiet")
    story = Story(folder=folder)
    Synced(story, repo)
    story.save().rename(folder / "synced.rec")


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]))
