"""Find the predictions that someone has typed over in an earlier output.

An output holds no second copy of its predictions. But a fit repeats exactly, so fitting
again on the labels of that run gives them back, and the confidences show that it did.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from nearkin._io.cells import tidy, unnamed, value_keys
from nearkin._io.numbers import read_numbers
from nearkin._labelling.comparing import plain_text
from nearkin._labelling.label_files import LabelFile, TypedLabels
from nearkin._targets.predictions import Predictions

#: Confidences are written with four decimals.
_ROUNDING = 1.5e-4
#: This share of them must come back. Someone who corrects a row may change its own.
_LEAST_REPEATED = 0.9


def find_corrections(
    file: LabelFile,
    n_rows: int,
    predict: Callable[[pl.Series], Predictions],
    *,
    match_case: bool,
) -> TypedLabels | None:
    """Return the corrected rows, or None if the earlier run cannot be repeated.

    `predict` fits on labels for the table's `n_rows` rows.
    """
    assert file.results is not None
    written, confidence = (unnamed(file.lines[name]) for name in file.results)
    sure = read_numbers(tidy(confidence), None, ".").values

    def keys(cells: pl.Series) -> pl.Series:
        # A spreadsheet may have turned a class "007" into 7, or "true" into "TRUE".
        text = tidy(cells, ()) if match_case else plain_text(cells)
        return value_keys(text, match_case=match_case)

    # That run gave the rows with a label confidence one.
    own = tidy(file.typed.cells, ())
    was_given = (sure == 1) & own.is_not_null().to_numpy()
    labels = own.clear(n_rows).scatter(file.rows[was_given], own.filter(was_given))
    result = predict(labels)[file.rows]
    repeated = np.abs(result.confidence - sure)[sure != 1] <= _ROUNDING
    if len(repeated) and repeated.mean() < _LEAST_REPEATED:
        return None
    predicted = pl.Series(result.classes.tolist()).gather(result.codes)
    differs = (keys(written) != keys(predicted)).fill_null(False).to_numpy()
    return TypedLabels(
        f"column {file.results[0]!r} of {file.name}",
        file.rows[differs],
        written.filter(differs),
    )
