"""The paper's figures, drawn with :mod:`nearkin.plots`."""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from benchmarks import data
from benchmarks.reproduce.methods import CHOOSERS, PRINTED, build, step_limits_allowed
from benchmarks.reproduce.published import METHODS
from nearkin import plots
from nearkin.model_selection import hide_labels

PAIRS = ("PULLMH", "PULLMS", *PRINTED)
TABLES = ("wine", "ionosphere")


def _grid(n_rows, n_columns, width=3.2, height=2.6):
    figure = Figure((width * n_columns, height * n_rows), layout="constrained")
    return figure, figure.subplots(n_rows, n_columns, squeeze=False)


def _per_class(name):
    return 10 if name in ("heart", "ionosphere") else 5


def _few_labels(name):
    X, y = data.load(name)
    return X, y, hide_labels(y, _per_class(name), random_state=0)


def stripes(n_rows, seed):
    """Return two classes in stripes: level on the left, and upright on the right."""
    rng = np.random.default_rng(seed)
    stripe, right = rng.integers(4, size=n_rows), rng.random(n_rows) < 0.5
    across = (stripe - 1.5) / 2 + rng.normal(0, 0.04, n_rows)
    along = rng.uniform(-2, 2, n_rows)
    X = np.where(right, [across + 1.5, along], [along - 2.5, across]).T
    return X, stripe % 2


def toy(n_draws):
    """Figure 2: one matrix cannot suit both halves of the plane.

    A title has the mean error over the draws, and the picture shows the first draw.
    """
    samples, test = [stripes(100, s) for s in range(n_draws)], stripes(2000, 1000)
    figure, axes = _grid(2, 2, 4, 2.8)
    models = {
        "Euclidean": build("Euclidean"),
        "LMNN": build("LMNN"),
        "PULLMS, fixed settings": build("PULLMS, fixed"),
        "PULLMS": build("PULLMS"),
    }
    for ax, (name, model) in zip(axes.flat, models.items(), strict=True):
        model.set_params(standardize=False)
        error = 1 - np.mean([model.fit(*sample).score(*test) for sample in samples])
        plots.plot_ellipses(model.fit(*samples[0]).metric_, *samples[0], ax=ax)
        ax.set(title=f"{name}: {error:.1%} error", aspect="equal")
        ax.get_legend().remove()
    return figure


def embeddings(n_draws):
    """Figure 5: t-SNE under each metric."""
    figure, axes = _grid(2, len(METHODS), 1.6, 1.7)
    for name, line in zip(TABLES, axes, strict=True):
        X, y, given = _few_labels(name)
        X = scale(X)
        for ax, row in zip(line, METHODS, strict=True):
            plots.plot_embedding(build(row).fit(X, given).metric_, X, y, ax=ax)
            ax.set_title(row, fontsize="medium").axes.get_legend().remove()
        line[0].set_ylabel(name)
    return figure


def _sweep(axes, parameter, values, n_draws):
    for ax, name in zip(axes, TABLES, strict=True):
        plots.plot_error_by_parameter(
            # Only the one parameter may change along a curve.
            {row: build(row, settings="fixed") for row in PAIRS},
            *data.load(name),
            parameter,
            values,
            per_class=_per_class(name),
            n_draws=n_draws,
            ax=ax,
        ).set_title(name)


def error_by_step(n_draws):
    """Figure 6: the error by iteration."""
    figure, axes = _grid(1, 2, 4, 3)
    _sweep(axes[0], "max_iter", (1, 2, 3, 5, 10, 20, 40), n_draws)
    return figure


def objective_by_step(n_draws):
    """Figure 7: the objective by iteration, on ``wine``."""
    figure, axes = _grid(1, len(PAIRS), 2.8, 2.4)
    X, _, given = _few_labels("wine")
    for ax, row in zip(axes.flat, PAIRS, strict=True):
        plots.plot_objective(
            {row: build(row, settings="fixed", max_iter=40).fit(X, given)}, ax=ax
        )
    return figure


def sensitivity(n_draws):
    """Figure 8: the error against lambda and nu."""
    figure, axes = _grid(2, 2, 4, 3)
    _sweep(axes[0], "graph_weight", np.arange(1, 10) / 10, n_draws)
    _sweep(axes[1], "sharpness", (1, 2, 3, 5, 7, 10, 15), n_draws)
    return figure


def label_ratio(n_draws):
    """Figure 9: the error against the share of labelled rows."""
    figure, axes = _grid(2, 3, 3.4, 2.8)
    models = {row: build(row) for row in METHODS}
    # Only the labels may change along a curve.
    models |= {row: build(row, settings="fixed") for row in CHOOSERS}
    for ax, name in zip(axes.flat, data.UCI, strict=True):
        counts = (3, 5, 10, 15) if name == "dermatology" else (3, 5, 10, 20)
        plots.plot_error_by_labels(
            models, *data.load(name), counts, n_draws=n_draws, ax=ax
        )
        ax.set_title(name).axes.get_legend().remove()
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def retrieval(name, n_draws):
    """Figures 11 and 12: the nearest labelled image to unseen queries.

    So as to favour no method, the queries are the first on which the methods disagree.
    """
    pixels, y = data.load(name)
    rows = np.random.default_rng(0).permutation(len(y))[:1000]
    pixels, y, side = pixels[rows], y[rows], round(pixels.shape[1] ** 0.5)
    X = PCA(100, random_state=0).fit_transform(pixels)
    given = np.where(np.arange(800) < 300, y[:800], -1)
    models = {row: build(row, standardize=False).fit(X[:800], given) for row in METHODS}
    votes = np.array([model.predict(X[800:]) for model in models.values()])
    queries = 800 + np.flatnonzero(np.ptp(votes, axis=0))[:12]
    shown = np.concatenate([np.arange(300), queries])
    figure, axes = _grid(1, 1, 6.4, 4.3)
    plots.plot_retrieval(
        {row: model.metric_ for row, model in models.items()},
        X[shown],
        y[shown],
        images=pixels[shown].reshape(-1, side, side),
        queries=range(300, len(shown)),
        ax=axes[0, 0],
    )
    return figure


#: Each takes the number of draws to average, which only those that show errors use.
FIGURES = {
    "figure-02": toy,
    "figure-05": embeddings,
    "figure-06": error_by_step,
    "figure-07": objective_by_step,
    "figure-08": sensitivity,
    "figure-09": label_ratio,
    "figure-11": partial(retrieval, "usps"),
    "figure-12": partial(retrieval, "coil20"),
}


def draw(name: str, folder: Path, quick: bool) -> Path:
    """Return the file of a figure, drawing it unless it exists."""
    path = folder / f"{name}{'-quick' if quick else ''}.png"
    if not path.exists():
        draft = path.with_suffix(".part.png")
        with step_limits_allowed():
            figure = FIGURES[name](2 if quick else 10)
        figure.savefig(draft, dpi=90, bbox_inches="tight")
        draft.replace(path)
    return path
