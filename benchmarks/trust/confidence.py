"""How often rows that are called sure are right, with no audit."""

import numpy as np

from benchmarks.accuracy.trials import calibration_error
from benchmarks.trust.problems import shuffled, suggested_labels
from nearkin import FewLabelClassifier

#: The classes of the first two overlap, and those of the others hardly do.
SETS = ("titanic", "telco", "wdbc", "dermatology", "splice")
SURE = 0.95


def _draw(name, seed):
    X, truth = shuffled(name, seed)
    y = suggested_labels(X, truth, seed)
    model = FewLabelClassifier().fit(X, y)
    probabilities = model.label_distributions_[y < 0]
    of_truth = (probabilities * (truth[y < 0, None] == model.classes_)).sum(axis=1)
    return probabilities.max(axis=1), (model.transduction_ == truth)[y < 0], of_truth


def run(n_draws):
    print(f"{'data':12}  right    sure  right if sure  highest  calibration  log loss")
    for name in SETS:
        draws = [_draw(name, seed) for seed in range(n_draws)]
        confidence, right, of_truth = map(np.concatenate, zip(*draws, strict=True))
        sure = confidence >= SURE
        among_sure = f"{right[sure].mean():.1%}" if sure.any() else "-"
        print(
            f"{name:12} {right.mean():6.1%} {sure.mean():7.1%} {among_sure:>14} "
            f"{confidence.max():8.3f} "
            f"{np.mean([calibration_error(*draw[:2]) for draw in draws]):12.3f} "
            f"{-np.log(of_truth + 1e-9).mean():9.3f}",
            flush=True,
        )
