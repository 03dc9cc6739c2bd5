"""The files and arguments for one `helm template`."""

import re
import shlex

from forensics.kube.values import mappings, string
from forensics.recipes.inputs import File, Inputs
from forensics.recipes.recipe import Helm, read_mapping
from forensics.recipes.repository import Missing, Unavailable
from forensics.sources.git.programs import Job

_DEEPEST = 8
# After an unescaped `=` or `,`, --set-file would take the rest of a key for a path.
_KEY = re.compile(r"(?:[^=,\\]|\\.)+")


def job(tool: Helm, inputs: Inputs) -> Job:
    own = {name: text.encode(errors="replace") for name, text in tool.files.items()}
    files = {f"chart/{name}": data for name, data in (own or _chart(inputs, tool.chart)).items()}
    if not tool.defaults:
        files.pop("chart/values.yaml", None)
    # A schema may refer to a URL, which Helm would fetch.
    arguments = ["--include-crds", "--skip-schema-validation"]
    arguments += [f"--namespace={tool.namespace}"] * bool(tool.namespace)
    arguments += [f"--kube-version={tool.kube_version}"] * bool(tool.kube_version)
    arguments += (f"--api-versions={version}" for version in tool.api_versions)

    def stored(text: str) -> str:
        files[name := f"values/{len(files)}"] = text.encode(errors="surrogateescape")
        return name

    arguments += [f"--values={stored(text)}" for text in tool.values]
    for flag, key, value in tool.parameters:
        if flag == "set-file" and not _KEY.fullmatch(key):
            raise Unavailable("The name of a file parameter is not a Helm key.")
        arguments.append(f"--{flag}={key}={stored(value) if flag == 'set-file' else value}")
    return Job("helm", [*arguments, "--", tool.release, "./chart"], files, tool.chart.path)


def _chart(inputs: Inputs, folder: File, depth: int = 0) -> dict[str, bytes]:
    """With the charts that it takes from elsewhere in the repository. None is downloaded."""
    if not inputs.is_file(folder / "Chart.yaml") or depth > _DEEPEST:
        raise Missing(f"There is no chart in {folder.path or '.'} at that revision.")
    start = len(folder.path) + bool(folder.path)
    files = {file.path[start:]: inputs.read(file) for file in inputs.walk(folder)}
    lists = [folder / name for name in ("Chart.yaml", "requirements.yaml") if name in files]
    for needed in (d for f in lists for d in mappings(read_mapping(inputs, f), "dependencies")):
        name, place = string(needed, "name"), string(needed, "repository")
        vendored = re.compile(rf"charts/{re.escape(name)}(/Chart\.yaml|-v?\d[^/]*\.tgz)")
        if not place or any(map(vendored.fullmatch, files)):
            continue
        if not place.startswith("file://") or not re.fullmatch(r"\w[\w.-]*", name):
            command = f"helm dependency build {shlex.quote(folder.path or '.')}"
            raise Unavailable(
                f"{folder.path or '.'} needs the remote chart {name}, and nothing is downloaded. "
                f"To have it rendered, run `{command}` and commit the result."
            )
        inner = _chart(inputs, folder / place.removeprefix("file://"), depth + 1)
        files |= {f"charts/{name}/{path}": content for path, content in inner.items()}
    return files
