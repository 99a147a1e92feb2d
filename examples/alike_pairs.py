"""Learn a distance between wines from a few verdicts of "alike" and "different".

The wine data (M. Forina and others) comes with scikit-learn. Its cultivars play the
person who judges the pairs; the learner never sees a class.
"""

import numpy as np
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale

from nearkin import NeighborIndex, metric_learn


def judge(rows, cultivars, count, rng):
    """Return random pairs of `rows`, with 1 for alike and -1 for different."""
    pairs = np.array([rng.choice(rows, 2, replace=False) for _ in range(count)])
    first, second = cultivars[pairs.T]
    return pairs, np.where(first == second, 1, -1)


def main():
    X, cultivars = load_wine(return_X_y=True)
    X = scale(X)  # The learners keep the columns' units, which here differ widely.
    seen, new = train_test_split(np.arange(len(X)), test_size=0.5, random_state=0)
    rng = np.random.default_rng(0)

    # With the table as its preprocessor, a pair is two row numbers.
    pairs, verdicts = judge(seen, cultivars, 150, rng)
    model = metric_learn.ITML(preprocessor=X).fit(pairs, verdicts)

    new_pairs, truth = judge(new, cultivars, 1000, rng)
    right = np.mean(model.predict(new_pairs) == truth)
    print(f"Verdicts on pairs of new wines: {right:.1%} right")

    print("Of a new wine's ten nearest, the share that is of its own cultivar:")
    for name, metric in {"Euclidean": None, "learned": model.metric_}.items():
        _, nearest = NeighborIndex(metric).fit(X[seen]).kneighbors(X[new], 10)
        same = cultivars[seen][nearest] == cultivars[new, None]
        print(f"  {name}: {same.mean():.1%}")


if __name__ == "__main__":
    main()
