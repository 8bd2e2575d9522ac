"""`make soak`: fire many slots while things break, then check that the promises held."""

import argparse
import sys
import tempfile

from .soak import Soak


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--firings", type=int, default=20_000, help="runs to start (default: %(default)s)")
    parser.add_argument("--logs", metavar="FOLDER", help="keep the processes' logs here")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="meanwhile-soak-") as folder:
        soak = Soak(options.logs or folder, options.seed, options.firings)
        report = soak.run()
    for name, figure in report.figures.items():
        print(f"{name}: {figure}")
    for kind, breaches in report.breaches.items():
        print(f"\nBROKEN: {kind}, {len(breaches):,} times", *breaches[:5], sep="\n  ")
    if not report.breaches:
        print("\nEvery promise held.")
    return int(bool(report.breaches))


sys.exit(main())
