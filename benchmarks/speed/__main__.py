"""Time, memory and accuracy beside other libraries. Exits with 1 on a missed target."""

import argparse
import os
import platform
import sys
import time
import traceback
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

#: Each case, and the module that has a function of its name.
CASES = {
    "lmnn": "linear",
    "nca": "linear",
    "metric_learn": "family",
    "metric_learn_large": "family",
    "kernels": "kernels",
    "search": "search",
    "graph": "graph",
    "glued": "glued",
    "scale": "scale",
    "cluster": "cluster",
    "startup": "startup",
}
_THREAD_LIMITS = ("OMP", "OPENBLAS", "MKL", "NUMBA")


def _positive(text: str) -> int:
    if not text.isdigit() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.split(":")[1].strip() for line in lines if "model name" in line)
    return next(names, platform.processor() or platform.machine())


def main() -> int:
    parser = argparse.ArgumentParser(prog="make speed ARGS=", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument(
        "--threads", type=_positive, default=os.cpu_count(), help="for every library"
    )
    parser.add_argument(
        "--limit",
        type=_positive,
        help="seconds for a peer of LMNN; by default 300 where metric-learn can finish",
    )
    parser.add_argument(
        "--unscaled", action="store_true", help="give the linear learners raw columns"
    )
    options = parser.parse_args()
    # NumPy is not loaded yet, and every process that a case starts inherits these.
    for library in _THREAD_LIMITS:
        os.environ[f"{library}_NUM_THREADS"] = str(options.threads)
    libraries = (f"{name} {version(name)}" for name in ("numpy", "scikit-learn"))
    print(f"{_processor()}, threads: {options.threads}; {', '.join(libraries)}")
    print(flush=True)
    targets, broken = [], []
    for case in options.only:
        start = time.monotonic()
        try:
            module = import_module(f"benchmarks.speed.{CASES[case]}")
            report = getattr(module, case)(options)
        except Exception:  # The other cases' figures are still worth having.
            traceback.print_exc()
            broken.append(case)
            continue
        print(report.verdicts())
        print(f"({case} took {time.monotonic() - start:.0f} s.)\n", flush=True)
        targets += report.targets
    missed = [target for target in targets if not target.met]
    print(f"{len(targets) - len(missed)} of {len(targets)} targets met.")
    for problem in [*missed, *(f"FAILED to run: {case}" for case in broken)]:
        print(f"- {problem}")
    return int(bool(missed or broken))


if __name__ == "__main__":
    sys.exit(main())
