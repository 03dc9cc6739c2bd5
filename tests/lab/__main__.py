"""python -m tests.lab: the lab by hand."""

import argparse
import math
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from tests.lab import Cluster, FluxLab, Lab, recordings
from tests.lab.incidents import SHIPPED
from tests.lab.processes import stop_listed


def up(folder, bare):
    lab = (Cluster if bare else Lab)(folder).up()
    introduce(lab, None if bare else lab.repo("manifests"))
    print(f"Stop it: python -m tests.lab down {shlex.quote(str(folder))}")


def serve_flux(folder):
    """It stays in the foreground, as the stand-in for source-controller is part of it."""
    with suppress(KeyboardInterrupt), FluxLab(folder) as lab:
        repo = lab.repo("manifests", {})
        introduce(lab, repo)
        print("Stop it: Ctrl-C", flush=True)
        while True:
            offered = repo.head()
            lab.sources.publish("manifests", repo)
            lab.until(lambda offered=offered: repo.head() != offered, "a commit", math.inf)


def introduce(lab, repo):
    env = lab.env() | ({"LAB_REPO": repo.url, "LAB_WORK": str(repo.folder)} if repo else {})
    lines = [f"export {name}={shlex.quote(value)}\n" for name, value in env.items()]
    (lab.folder / "env").write_text("".join(lines))
    print(f"Use it:  . {shlex.quote(str(lab.folder / 'env'))}")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.lab")
    verbs = parser.add_subparsers(dest="verb", required=True)
    starting = verbs.add_parser("up", help="start a lab in a new folder")
    starting.add_argument("folder", type=Path)
    kinds = starting.add_mutually_exclusive_group()
    kinds.add_argument("--bare", action="store_true", help="only etcd and the API server")
    kinds.add_argument("--flux", action="store_true", help="Flux in place of Argo CD")
    verbs.add_parser("down", help="stop what `up` started").add_argument("folder", type=Path)
    making = verbs.add_parser("recordings", help="make the recordings that ship")
    making.add_argument("names", nargs="*", metavar="NAME", help="only these incidents")
    args = parser.parse_args()
    if args.verb == "up" and args.folder.exists() and any(args.folder.iterdir()):
        sys.exit(f"{args.folder} is not empty. Give the lab a new folder.")
    elif args.verb == "up" and args.flux:
        serve_flux(args.folder)
    elif args.verb == "up":
        up(args.folder, args.bare)
    elif args.verb == "down":
        stop_listed(args.folder)
    elif unknown := set(args.names) - set(SHIPPED):
        parser.error(f"no incident {min(unknown)}; there are {', '.join(SHIPPED)}")
    else:
        recordings.make(args.names or SHIPPED)


main()
