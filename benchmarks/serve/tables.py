"""Tables for the page, and someone who knows their classes."""

import numpy as np
import polars as pl

from benchmarks.serve.client import Served

TARGET = "class"


def as_frame(X):
    return pl.DataFrame(X, schema=[f"x{j}" for j in range(X.shape[1])], orient="row")


def class_names(codes):
    return np.array([f"class {code}" for code in codes])


def label_rows(server: Served, numbers, names):
    """Give rows their classes, as a selection for each class."""
    for name in dict.fromkeys(names.tolist()):
        server.change("label", rows=numbers[names == name].tolist(), name=name)
