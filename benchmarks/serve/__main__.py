"""Measure the labelling page. The status is 1 if a target is missed."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.serve import choice, gallery, keys, large

PARTS = {"keys": keys, "large": large, "gallery": gallery, "choice": choice}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument(
        "--data", nargs="+", help="data sets for choice; all by default"
    )
    parser.add_argument("--draws", type=int, default=1, help="tables from each of them")
    args, missed = parser.parse_args(), []
    for name in [args.only] if args.only else PARTS:
        print(f"\n{PARTS[name].__doc__}\n", flush=True)
        with TemporaryDirectory() as folder:
            if not PARTS[name].run(Path(folder), args):
                missed.append(name)
    if missed:
        raise SystemExit(f"Missed the target of: {', '.join(missed)}")


if __name__ == "__main__":
    main()
