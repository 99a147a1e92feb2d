"""ONKL and ONJKL beside scikit-learn's SVC: ``python -m benchmarks.kernels``.

Each figure is measured next to its peer, in turn and on one thread.
"""

import argparse
import json
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
from sklearn.base import clone
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks import data
from nearkin import ONJKL, ONKL

#: The most that ONJKL may take of a grid search's time.
TIME_SHARE = 0.08
#: The most rows on which the two are compared, which shortens only magic.
MAX_ROWS = 2500
N_NOISE_VIEWS = 3
#: Columns in each noise view. The wider it is, the more its kernel acts as a ridge.
NOISE_WIDTHS = (5, 50, 200)


def grid_search(n_features):
    """Return a 5-fold search over 5 x 5 values around SVC's defaults."""
    grid = {"C": 4.0 ** np.arange(-1, 4), "gamma": 4.0 ** np.arange(-3, 2) / n_features}
    return make_pipeline(StandardScaler(), GridSearchCV(SVC(), grid, cv=5))


def timed_fit(model, X, y):
    """Return a fitted copy of `model`, and the seconds it took."""
    model = clone(model)
    start = time.perf_counter()
    model.fit(X, y)
    return model, time.perf_counter() - start


def split(X, y, n_train, seed):
    return train_test_split(X, y, train_size=n_train, stratify=y, random_state=seed)


def show(header, rows):
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, cells)) + " |")


def verdict(claim, holds):
    print(f"\n{claim}: {'holds' if holds else 'DOES NOT HOLD'}\n")
    return holds


def tuning_draw(name, X, y, n_train, seed, resume):
    """Return accuracy and seconds for ONJKL, then for the grid search."""
    file = data.RESULTS / "kernels" / f"{name}-{n_train}-{seed}.json"
    if resume and file.exists():
        return json.loads(file.read_text())
    X_train, X_test, y_train, y_test = split(X, y, n_train, seed)
    figures = []
    for model in (ONJKL(), grid_search(X.shape[1])):
        fitted, seconds = timed_fit(model, X_train, y_train)
        figures += [100 * fitted.score(X_test, y_test), seconds]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(figures))
    return figures


def tuning(args):
    """Default ONJKL against a grid search, on half of each two-class set."""
    rows, results = [], []
    for name in args.sets or data.names():
        X, y = data.load(name)
        if len(np.unique(y)) > 2 and not args.sets:
            continue
        n_train = min(len(y) // 2, args.max_rows)
        results.append(
            [
                tuning_draw(name, X, y, n_train, seed, args.resume)
                for seed in range(args.draws)
            ]
        )
        rows.append((name, n_train, np.mean(results[-1], axis=0)))
    means = np.mean(results, axis=(0, 1))
    rows.append(("mean", "", means))
    show(
        ("set", "rows", "ONJKL, %", "grid, %", "ONJKL, s", "grid, s", "time ratio"),
        [
            (name, n, f"{a:.2f}", f"{b:.2f}", f"{s:.2f}", f"{t:.2f}", f"{s / t:.3f}")
            for name, n, (a, s, b, t) in rows
        ],
    )
    gains = np.mean(results, axis=0) @ [1, 0, -1, 0]
    if len(gains) > 1:
        error = gains.std(ddof=1) / np.sqrt(len(gains))
        print(f"\nGain: {gains.mean():+.2f} points (standard error {error:.2f})")
    return verdict(
        f"As accurate in at most {TIME_SHARE} of the time",
        means[0] >= means[2] and means[1] <= TIME_SHARE * means[3],
    )


def speed(args):
    """One ONKL fit against one SVC fit, on 2,000 rows of the large two-class sets."""
    rows, ratios = [], []
    for name in ("magic", "spambase"):
        X, y = data.load(name)
        seconds = []
        for seed in range(args.draws):
            X_train, _, y_train, _ = split(scale(X), y, 2000, seed)
            models = (ONKL(), SVC(), ONKL(solver="nesterov"))
            seconds.append([timed_fit(model, X_train, y_train)[1] for model in models])
        smo, svc, nesterov = 1000 * np.median(seconds, axis=0)
        ratios.append(smo / svc)
        rows.append(
            (name, f"{smo:.0f}", f"{svc:.0f}", f"{smo / svc:.2f}", f"{nesterov:.0f}")
        )
    show(("set", "ONKL, ms", "SVC, ms", "ratio", "ONKL with Nesterov, ms"), rows)
    return verdict("At most 1.5 SVC fits", max(ratios) <= 1.5)


def fit_all_of_magic(model):
    """Return the seconds of a fit, and this process's peak memory in GB."""
    X, y = data.load("magic")
    with threadpool_limits(1):
        clone(model).fit(X[::100], y[::100])
        seconds = timed_fit(model, scale(X), y)[1]
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def memory(args):
    """Each estimator on all of magic, in a process of its own."""
    results = {}
    for model in (ONKL(), ONJKL(), SVC()):
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
            results[type(model).__name__] = pool.submit(
                fit_all_of_magic, model
            ).result()
    show(
        ("estimator", "seconds", "peak memory, GB"),
        [(name, f"{s:.1f}", f"{gb:.2f}") for name, (s, gb) in results.items()],
    )
    return verdict("ONKL within 2 GB", results["ONKL"][1] <= 2)


def noisy_mfeat(seed, noise_width):
    """Return mfeat with views of pure noise appended, and each view's columns."""
    X, y = data.load("mfeat")
    with np.load(data.path("mfeat")) as file:
        names, sizes = file["view_names"].tolist(), file["view_sizes"].tolist()
    names += [f"noise {k + 1}" for k in range(N_NOISE_VIEWS)]
    sizes += [noise_width] * N_NOISE_VIEWS
    shape = (len(X), N_NOISE_VIEWS * noise_width)
    X = np.hstack([X, np.random.default_rng(seed).normal(size=shape)])
    columns = np.split(np.arange(X.shape[1]), np.cumsum(sizes)[:-1])
    return X, y, dict(zip(names, columns, strict=True))


def average_kernel(X_train, X, views):
    """Return the mean of ONJKL's base kernels between `X` and the training rows."""
    scaler, total = StandardScaler().fit(X_train), 0
    train, rows = scaler.transform(X_train), scaler.transform(X)
    for columns in views.values():
        own = euclidean_distances(train[:, columns], squared=True)
        squared = euclidean_distances(rows[:, columns], train[:, columns], squared=True)
        total += np.exp(-squared / own.mean()) / (1 - np.exp(-own / own.mean()).mean())
    return total / len(views)


def views(args):
    """Learned weights against equal ones, on mfeat with noise views and 100 labels."""
    accuracy, noise = {}, {}
    for width, seed in product(NOISE_WIDTHS, range(args.draws)):
        X, y, columns = noisy_mfeat(seed, width)
        X_train, X_test, y_train, y_test = split(X, y, 100, seed)
        plain = X_train, X_test
        averaged = [average_kernel(X_train, rows, columns) for rows in plain]
        tuned_svc = GridSearchCV(
            OneVsRestClassifier(SVC(kernel="precomputed")),
            {"estimator__C": 4.0 ** np.arange(-1, 4)},
        )
        for name, model, (train, test) in (
            ("ONJKL, sparse weights", ONJKL(views=columns), plain),
            ("ONJKL, dense weights", ONJKL(views=columns, weighting="dense"), plain),
            ("ONKL, average kernel", ONKL(kernel="precomputed"), averaged),
            ("SVC, average kernel, C searched", tuned_svc, averaged),
            ("SVC, all columns, grid search", grid_search(X.shape[1]), plain),
        ):
            model.fit(train, y_train)
            accuracy.setdefault(name, []).append(100 * model.score(test, y_test))
            if shares := getattr(model, "view_weights_", None):
                share = sum(shares[view] for view in shares if "noise" in view)
                noise.setdefault(name, []).append(100 * share)
    means = {name: np.mean(values) for name, values in accuracy.items()}
    on_noise = {name: f"{np.mean(v):.2f} ({max(v):.2f})" for name, v in noise.items()}
    show(
        (
            "method",
            *(f"{width} noise columns, %" for width in NOISE_WIDTHS),
            "mean, %",
            "weight on noise, % (most)",
        ),
        [
            (
                name,
                *(f"{np.mean(a):.2f}" for a in np.reshape(values, (-1, args.draws))),
                f"{means[name]:.2f}",
                on_noise.get(name, ""),
            )
            for name, values in accuracy.items()
        ],
    )
    sparse = "ONJKL, sparse weights"
    return verdict(
        "Under 2% on noise, and better than the average kernel",
        np.mean(noise[sparse]) < 2
        and all(means[sparse] > means[name] for name in means if "average" in name),
    )


PARTS = {part.__name__: part for part in (tuning, speed, memory, views)}


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--draws", type=int, default=10, help="random splits of a set")
    parser.add_argument("--sets", nargs="+", help="tuning: use only these data sets")
    parser.add_argument(
        "--max-rows",
        type=int,
        default=MAX_ROWS,
        help="tuning: most training rows; the default shortens only magic",
    )
    parser.add_argument(
        "--resume", action="store_true", help="tuning: keep the draws already measured"
    )
    args = parser.parse_args(argv)
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"no part named {', '.join(sorted(unknown))}")
    # Load the compiled solver and BLAS before anything is timed or limited.
    ONJKL().fit(np.eye(6), [0, 1] * 3)
    held = []
    with threadpool_limits(1):
        for name in args.parts or PARTS:
            print(f"## {PARTS[name].__doc__}\n")
            held.append(PARTS[name](args))
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
