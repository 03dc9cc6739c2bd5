"""python -m tests.campaign: plays random edits, and exits 1 if the product was at fault."""

import argparse
import sys
import tempfile
from itertools import groupby
from pathlib import Path

from tests.campaign import summary
from tests.campaign.draw import BATCH, OPERATORS, draw
from tests.campaign.play import play
from tests.lab import tools


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.campaign")
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--edits", type=int, default=200)
    parser.add_argument("--only", type=int, nargs="+", metavar="N", help="replay these edits")
    parser.add_argument("--no-operators", action="store_true", help="pass over their edits")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each lab's evidence")
    parser.add_argument("--unknown", action="store_true", help="list the unknown answers too")
    args = parser.parse_args()
    has_enabled = tuple(map(int, tools.ARGO_CD.split("."))) >= (3, 1)
    edits = [draw(args.seed, n, has_enabled) for n in sorted(args.only or range(args.edits))]
    edits = [each for each in edits if not (args.no_operators and each.neighbour in OPERATORS)]
    results = []
    for number, batch in groupby(edits, lambda edit: edit.number // BATCH):
        with tempfile.TemporaryDirectory(prefix="campaign-") as scratch:
            folder = args.keep / f"{args.seed}-{number}" if args.keep else Path(scratch)
            played = play(list(batch), folder)
        for result in played:
            print(summary.detail(result, args.unknown), end="", flush=True)
        results += played
        if len(results) < len(edits):
            print(f"So far {summary.totals(results)}\n", file=sys.stderr)
    print(summary.table(results))
    return summary.status(results)


if __name__ == "__main__":
    sys.exit(main())
