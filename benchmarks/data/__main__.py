"""Download the benchmark data, check its SHA-256 sums and convert it."""

import argparse

from benchmarks import data
from benchmarks.data.catalog import FILES


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.data", None, __doc__)
    parser.add_argument("names", nargs="*", help="data sets (default: everything)")
    if wanted := parser.parse_args(words).names:
        data.fetch(wanted)
    else:
        for file in FILES:
            data.ensure(file)
    print(f"The data is in {data.DATA}.")


if __name__ == "__main__":
    main()
