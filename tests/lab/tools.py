"""Installs the lab's programs from conda-forge, and two that it lacks from Debian."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock

KUBERNETES = "1.34"
ARGO_CD = os.environ.get("LAB_ARGO", "3.4.3")
#: Read once: a test that moves HOME must not get a gigabyte of programs installed again.
_CACHE_HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")


def kubernetes():
    """The folder that holds kube-apiserver, kubectl, etcd, Helm and Redis."""
    packages = [f"kubernetes-server={KUBERNETES}", f"kubernetes-client={KUBERNETES}"]
    packages += ["etcd", "kubernetes-helm", "kustomize", "redis-server", "openssl"]
    return _installed("kube", "kube-apiserver", packages)


def argocd():
    return _installed(f"argo-{ARGO_CD}", "argocd", [f"argocd-cli={ARGO_CD}"]) / "argocd"


def flux():
    return _installed("flux-cli", "flux", ["flux=2.8"]) / "flux"


def promtool():
    return _from_debian("prometheus", "promtool")


def amtool():
    return _from_debian("prometheus-alertmanager", "amtool")


def cache():
    root = Path(os.environ.get("LAB_TOOLS") or _CACHE_HOME / "forensics-lab").resolve()
    root.mkdir(parents=True, exist_ok=True)
    return root


def _installed(name, program, packages):
    root = cache()
    programs = root / name / "bin"
    with FileLock(root / f"{name}.lock"):
        if not (programs / program).exists():
            if not shutil.which("micromamba"):
                raise RuntimeError(f"The lab needs micromamba on PATH to install {program}.")
            print(f"Installing {', '.join(packages)} in {root / name}", file=sys.stderr)
            create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge"]
            subprocess.run([*create, "--prefix", root / name, *packages], check=True)
    return programs


def _from_debian(package, program):
    """One on PATH, or else unpacked from its package, which would install a service."""
    if found := shutil.which(program):
        return Path(found)
    target = cache() / program
    with FileLock(f"{target}.lock"), tempfile.TemporaryDirectory(dir=cache()) as folder:
        if not target.exists():
            if not shutil.which("apt-get"):
                raise RuntimeError(f"This test needs {program} or apt-get on PATH.")
            Path(folder, "partial").mkdir()
            apt = ["apt-get", "-qq", f"-oDir::State::Lists={folder}", f"-oDir::Cache={folder}"]
            for arguments in (["update"], ["download", package]):
                subprocess.run([*apt, *arguments], cwd=folder, check=True)
            subprocess.run(["dpkg", "--extract", *Path(folder).glob("*.deb"), folder], check=True)
            Path(folder, "usr/bin", program).rename(target)
    return target
