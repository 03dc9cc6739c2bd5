"""Runs a kubeconfig's credential plugin as kubectl does."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import IO, Any

import orjson

from forensics.kube.values import Object, mapping, mappings, string


class PluginFailure(Exception):
    """Its text never quotes the plugin's standard output, which may hold a credential."""


def run_plugin(spec: Object, folder: Path, cluster: Object) -> Object:
    """The `status` of its answer. `folder` is that of the kubeconfig which names it."""
    name, mode = string(spec, "command"), spec.get("interactiveMode")
    interactive = mode != "Never" and _is_terminal(sys.stdin)
    if mode == "Always" and not interactive:
        raise PluginFailure(f"{name} needs a terminal on standard input")
    asked: Object = {"interactive": interactive}
    if spec.get("provideClusterInfo"):
        asked["cluster"] = cluster
    request = {"kind": "ExecCredential", "apiVersion": spec["apiVersion"], "spec": asked}
    env = os.environ | {string(e, "name"): str(e.get("value", "")) for e in mappings(spec, "env")}
    env["KUBERNETES_EXEC_INFO"] = orjson.dumps(request).decode()
    program = shutil.which(os.path.join(folder, name) if os.path.dirname(name) else name)
    if program is None:
        raise PluginFailure(_with(f"{name} was not found", string(spec, "installHint")))
    try:
        done = subprocess.run(
            [program, *map(str, spec.get("args") or ())],
            env=env,
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            # A person must see its prompts while it waits.
            stderr=None if interactive or _is_terminal(sys.stderr) else subprocess.PIPE,
        )
    except OSError as error:
        raise PluginFailure(f"{name} cannot be run: {error.strerror}") from None
    if done.returncode:
        said = "see above" if done.stderr is None else done.stderr.decode(errors="replace")
        raise PluginFailure(_with(f"{name} exited with {done.returncode}", said))
    return _status(done.stdout, name, spec["apiVersion"])


def _status(output: bytes, name: str, version: str) -> Object:
    try:
        answer = orjson.loads(output)
    except orjson.JSONDecodeError:
        answer = None
    if string(answer, "apiVersion") != version:
        raise PluginFailure(f"{name} printed no ExecCredential of {version}")
    status = mapping(answer, "status")
    certificate, key = string(status, "clientCertificateData"), string(status, "clientKeyData")
    if bool(certificate) != bool(key) or not (certificate or string(status, "token")):
        raise PluginFailure(f"{name} gave neither a token nor a certificate with its key")
    return status


def _with(problem: str, said: str) -> str:
    """The end of a long message, where a traceback has its cause."""
    words = " ".join(said.split()).rstrip(".")[-500:]
    return f"{problem}: {words}" if words else problem


def _is_terminal(stream: IO[Any] | None) -> bool:
    return stream is not None and not stream.closed and stream.isatty()
