"""Measure what docs/benchmarks.md reports of finishing, audits and confidence."""

import argparse

from benchmarks.trust import (
    audits,
    confidence,
    false_certificates,
    finish,
    guesses,
    novelty,
    recall,
    suspects,
)

#: Each part, with its usual number of draws.
PARTS = {
    "finish": (finish, 1),
    "false": (false_certificates, 2000),
    "recall": (recall, 1),
    "guesses": (guesses, 1),
    "audits": (audits, 1),
    "confidence": (confidence, 10),
    "novelty": (novelty, 2),
    "suspects": (suspects, 2),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}")
    parser.add_argument("--draws", type=int, help="random draws of the labels")
    args = parser.parse_args()
    if unknown := set(args.parts) - PARTS.keys():
        parser.error(f"there is no part called {min(unknown)}")
    for name in args.parts or PARTS:
        part, n_draws = PARTS[name]
        print(f"\n{part.__doc__}\n")
        part.run(args.draws or n_draws)


if __name__ == "__main__":
    main()
