"""Which of several views of handwritten digits matter? Ask ONJKL, with 100 labels.

The Multiple Features data (R. P. W. Duin, Delft University of Technology) describes
2,000 digits in six ways. Three views of pure noise are added here.
"""

import argparse
import os
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.model_selection import train_test_split

from nearkin import ONJKL

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("NEARKIN_DATA") or ROOT / "build" / "data")
TITLES = {
    "fou": "Fourier coefficients",
    "fac": "profile correlations",
    "kar": "Karhunen-Loève coefficients",
    "pix": "pixel averages",
    "zer": "Zernike moments",
    "mor": "morphology",
}


def load(path):
    """Return the digits with noise appended, their labels, and each view's columns."""
    with np.load(path) as file:
        X, y = file["X"], file["y"]
        names = [TITLES[name] for name in file["view_names"]]
        sizes = dict(zip(names, file["view_sizes"], strict=True))
    sizes |= {f"noise, {width} columns": width for width in (5, 20, 80)}
    noise = np.random.default_rng(0).normal(size=(len(X), 5 + 20 + 80))
    ends = np.cumsum(list(sizes.values()))
    views = {
        name: slice(end - sizes[name], end)
        for name, end in zip(sizes, ends, strict=True)
    }
    return np.hstack([X, noise]), y, views


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA / "extra" / "mfeat.npz")
    parser.add_argument("--output", type=Path, default=ROOT / "build/mfeat_views.png")
    args = parser.parse_args(argv)
    if not args.data.is_file():
        parser.error(f"{args.data} does not exist. Run: make data ARGS=mfeat")

    X, y, views = load(args.data)
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, train_size=100, stratify=y, random_state=0
    )
    colors = ["tab:gray" if "noise" in name else "tab:blue" for name in views]
    figure = Figure(figsize=(8.5, 3.4), layout="constrained")
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, weighting in zip(panels, ("sparse", "dense"), strict=True):
        model = ONJKL(views=views, weighting=weighting).fit(X_train, y_train)
        title = f"{weighting} weights: {model.score(X_test, y_test):.1%} correct"
        print(title)
        for name, share in model.view_weights_.items():
            print(f"  {share:6.1%}  {name}")
        shares = 100 * np.array(list(model.view_weights_.values()))
        axes.bar_label(axes.barh(list(views), shares, color=colors), fmt=" {:.1f}")
        axes.set(title=title, xlabel="share of the kernel, %", xmargin=0.15)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    args.output.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(args.output, dpi=110)
    print(f"Wrote {args.output}")


if __name__ == "__main__":
    main()
