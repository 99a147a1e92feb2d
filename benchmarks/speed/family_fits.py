"""Fit every learner of metric-learn's interface on one table, in either environment.

``python -m benchmarks.speed.family_fits MODULE ROWS.npz FITS.json``
"""

import json
import sys
import warnings
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

import numpy as np

from benchmarks.measure import Cost, cost

#: Each learner, and where it is not at its defaults. At SDML's default there is no
#: minimum on any of the tables, so both libraries would only raise an error.
LEARNERS = {
    "Covariance": {},
    "LFDA": {},
    "RCA_Supervised": {},
    "LMNN": {},
    "NCA": {},
    "MLKR": {},
    "ITML_Supervised": {},
    "LSML_Supervised": {},
    "MMC_Supervised": {},
    "SCML_Supervised": {},
    "SDML_Supervised": {"balance_param": 1e-5},
}
#: A fit is repeated until this many seconds or fits are spent, and the best counts.
#: So the first fit's imports and compilation count for neither library.
SECONDS, REPEATS = 10, 3


def busy_seconds(spent: Cost) -> float:
    """Return the time that passed, or the CPU time if the fit waited for a core."""
    return min(spent.seconds, spent.cpu_seconds)


def _mend_sdml() -> None:
    """Drop an argument that scikit-learn ignored since 1.3 and refuses since 1.5."""
    from metric_learn import sdml

    solve = sdml.graphical_lasso
    sdml.graphical_lasso = lambda *args, cov_init, **options: solve(*args, **options)


def _fit(model, X, y) -> dict:
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    costs = []
    while len(costs) < REPEATS and sum(c.seconds for c in costs) < SECONDS:
        try:
            with cost() as spent:
                model.fit(X, y)
        except (ValueError, RuntimeError) as error:
            return {"failure": type(error).__name__}
        costs.append(spent)
    best = asdict(min(costs, key=busy_seconds))
    return {"cost": best, "components": np.real(model.components_).tolist()}


def main(module: str, source: str, destination: str) -> None:
    warnings.simplefilter("ignore")
    library = import_module(module)
    if module == "metric_learn":
        _mend_sdml()
    with np.load(source) as rows:
        X, y = rows["X"], rows["y"]
    fits = {
        name: _fit(getattr(library, name)(**settings), X, y)
        for name, settings in LEARNERS.items()
    }
    Path(destination).write_text(json.dumps(fits))


if __name__ == "__main__":
    main(*sys.argv[1:])
