"""Problems beyond the numeric data sets: mixed tables, rules, curves and noise."""

from functools import lru_cache, partial

import numpy as np
import pandas as pd
from scipy.io import arff
from sklearn import datasets

from benchmarks import data
from benchmarks.data import convert
from benchmarks.data.tables import TABLES
from nearkin.tables import TableEncoder

N_ROWS = 1500


def _encoded(table, target):
    """Return the numbers that every method gets for a table, and its labels."""
    labels = table.pop(target)
    known = labels.notna()
    return np.asarray(TableEncoder().fit_transform(table[known])), labels[known]


def published(name):
    source = TABLES[name]
    table = convert.frame(data.ensure(source.file)).drop(columns=list(source.dropped))
    target = source.target or table.columns[-1]
    if source.cuts:
        limits = table[target].quantile(source.cuts)
        table[target] = np.digitize(table[target], limits, right=True)
    return _encoded(table, target)


def titanic():
    table = pd.read_csv(data.ensure("raw/titanic.csv"))
    names = ["PassengerId", "Name", "Ticket", "Cabin"]
    return _encoded(table.drop(columns=names), "Survived")


def telco(target):
    table = pd.read_csv(data.ensure("raw/Telco-Customer-Churn.csv"), na_values=" ")
    return _encoded(table.drop(columns="customerID"), target)


def credit(target):
    table = pd.DataFrame(arff.loadarff(data.ensure("raw/credit-g.arff"))[0])
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].str.decode("ascii")
    return _encoded(table, target)


def horse_colic(target):
    file = data.ensure("raw/horse-colic.data")
    table = pd.read_csv(file, sep=r"\s+", header=None, na_values="?")
    # The hospital's number, and what was only known afterwards.
    dropped = {2, 22, 23, 24, 25, 26, 27} - {target}
    return _encoded(table.drop(columns=list(dropped)).rename(columns=str), str(target))


def _records(seed):
    """Return independent measurements and categories, as a table and as two arrays."""
    rng = np.random.default_rng(seed)
    x, c = rng.normal(size=(5, N_ROWS)), rng.integers(3, size=(4, N_ROWS))
    numbers = {f"x{i}": column for i, column in enumerate(x)}
    words = {f"c{i}": np.array(list("abc"))[column] for i, column in enumerate(c)}
    return pd.DataFrame(numbers | words), x, c


def rule(decide, seed):
    table, x, c = _records(seed)
    return _encoded(table.assign(label=decide(x, c)), "label")


def spirals():
    rng = np.random.default_rng(0)
    y, turn = np.arange(N_ROWS) % 2, np.sqrt(rng.uniform(1, 80, N_ROWS))
    angle = turn + np.pi * y
    X = turn[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return X + rng.normal(0, 0.3, X.shape), y


def with_noise(name, n_columns):
    X, y = data.load(name)
    noise = np.random.default_rng(0).normal(size=(len(X), n_columns))
    return np.column_stack([X, noise]), y


_MIXED = (
    "car",
    "cmc",
    "credit.a",
    "heart.c",
    "hypothyroid",
    "kr.vs.kp",
    "mushroom",
    "vote",
)
#: The problems of each kind.
KINDS = {
    "Mixed tables": {
        **{name: partial(published, name) for name in _MIXED},
        "credit": partial(credit, "class"),
        "credit housing": partial(credit, "housing"),
    },
    "Rules": {
        "threshold": partial(rule, lambda x, c: x[0] > 0.3, 0),
        "and": partial(rule, lambda x, c: (x[0] > -0.5) & (c[0] > 0), 1),
        "or": partial(rule, lambda x, c: (x[0] > 0.7) | (x[1] < -0.7), 2),
        "tree": partial(rule, lambda x, c: np.where(c[0] == 0, 2, x[0] > 0), 3),
        "two of three": partial(rule, lambda x, c: (c[:3] > 0).sum(axis=0) > 1, 4),
    },
    "Curved clusters": {
        "moons": partial(datasets.make_moons, N_ROWS, noise=0.08, random_state=0),
        "rings": partial(
            datasets.make_circles, N_ROWS, noise=0.06, factor=0.5, random_state=0
        ),
        "spirals": spirals,
    },
    "Noise columns": {
        "iris + 20": partial(with_noise, "iris", 20),
        "wine + 50": partial(with_noise, "wine", 50),
        "wdbc + 100": partial(with_noise, "wdbc", 100),
    },
}
PROBLEMS = {
    **{name: make for kind in KINDS.values() for name, make in kind.items()},
    **{name: partial(published, name) for name in TABLES},
    "titanic": titanic,
    "telco churn": partial(telco, "Churn"),
    "telco contract": partial(telco, "Contract"),
    "colic lesion": partial(horse_colic, 23),
    "colic outcome": partial(horse_colic, 22),
}

#: Every table on which a constant of the classifier was tuned, or a member chosen. The
#: texts are those of ``benchmarks.media``, by their words and by their embeddings.
TUNED_ON = (
    *("ad_data", "anneal", "arrhythmia", "attrition", "banknote", "cal.housing"),
    *("cells", "coil20", "colic lesion", "colic outcome", "colon", "column3C"),
    *("credit_data", "elevators", "fried", "house8L", "hpc_data", "kin8nm", "leaves"),
    *("mlc_churn", "oils", "orl", "parabolic", "parkinsons", "penguins", "pol", "scat"),
    *("seeds", "soybean", "telco churn", "telco contract", "titanic", "usps"),
    *("waveform", *KINDS["Rules"], "ag_news", "banking77", "sms", "trec"),
)
#: Tables of at least 2,000 rows that are only reported on.
LARGE = (
    *("hypothyroid", "kr.vs.kp", "letter", "magic", "mfeat", "mushroom", "page.blocks"),
    *("pendigits", "phoneme", "satimage", "segment", "shuttle", "spambase", "splice"),
    "white wine",
)


@lru_cache(1)
def load(name):
    """Return a problem or a data set; ``coil20`` is averaged down to 32 by 32."""
    X, y = PROBLEMS[name]() if name in PROBLEMS else data.load(name)
    if name == "coil20":
        X = X.reshape(-1, 32, 4, 32, 4).mean(axis=(2, 4)).reshape(len(X), -1)
    return X, np.unique(y, return_inverse=True)[1]
