"""Predicted classes with their confidence, as columns and as a summary."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
import polars as pl

from nearkin._cli import outputs
from nearkin._cli.inputs import Dataset
from nearkin._cli.session import Session
from nearkin._core.types import Array, Index, Mask
from nearkin._core.wording import count, listed
from nearkin._report.run import UNCERTAIN

#: Rows are predicted this many at a time, for the progress bar.
BATCH_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Predictions:
    """One entry for each row of a table."""

    classes: list[Any]
    #: Positions in `classes`.
    codes: Index
    probabilities: Array
    unfamiliar: Mask
    #: Rows whose label was given.
    given: Mask

    @property
    def confidence(self) -> Array:
        """The probability of each row's class."""
        return self.probabilities[np.arange(len(self.codes)), self.codes]


def _assemble(
    model: Any, data: Dataset, labels: Any, probabilities: Array, unfamiliar: Mask
) -> Predictions:
    classes = model.classes_.tolist()
    places = {label: place for place, label in enumerate(classes)}
    codes = np.array([places[label] for label in labels.tolist()], dtype=np.intp)
    given = np.zeros(len(codes), bool)
    if data.labels is not None:
        given = data.labels.is_not_null().to_numpy()
    # A row of column means can land deep inside a class, on no evidence.
    probabilities[data.blank] = 1 / len(classes)
    probabilities[given] = codes[given, None] == np.arange(len(classes))
    return Predictions(
        classes, codes, probabilities, (unfamiliar | data.blank) & ~given, given
    )


def _probabilities(model: Any, X: Array, session: Session) -> tuple[Array, Mask]:
    probabilities = np.empty((len(X), len(model.classes_)))
    unfamiliar = np.zeros(len(X), bool)
    with session.progress("Predicting") as advance:
        for start in range(0, len(X), BATCH_ROWS):
            rows = slice(start, start + BATCH_ROWS)
            probabilities[rows] = model.predict_proba(X[rows])
            if hasattr(model, "is_unfamiliar"):
                unfamiliar[rows] = model.is_unfamiliar(X[rows])
            advance(min(rows.stop, len(X)), len(X))
    return probabilities, unfamiliar


def of_training_rows(model: Any, data: Dataset, session: Session) -> Predictions:
    """Return the predictions for the rows that `model` was fitted on."""
    if hasattr(model, "label_distributions_"):
        probabilities, unfamiliar = model.label_distributions_.copy(), model.unfamiliar_
    else:
        probabilities, unfamiliar = _probabilities(model, data.X, session)
    return _assemble(model, data, model.transduction_, probabilities, unfamiliar)


def of_new_rows(model: Any, data: Dataset, session: Session) -> Predictions:
    """Return the predictions for other rows."""
    probabilities, unfamiliar = _probabilities(model, data.X, session)
    labels = model.classes_[probabilities.argmax(axis=1)]
    tied = (probabilities == probabilities.max(axis=1, keepdims=True)).sum(axis=1) > 1
    if tied.any():
        labels[tied] = model.predict(data.X[tied])
    return _assemble(model, data, labels, probabilities, unfamiliar)


def write(
    result: Predictions, data: Dataset, args: SimpleNamespace, session: Session
) -> None:
    """Write the table with the predictions beside it."""
    target = data.encoder.target_name_ or "label"
    added = [
        pl.Series(f"predicted_{target}", result.classes).gather(result.codes),
        pl.Series("confidence", result.confidence.round(4)),
    ]
    if args.details:
        added.append(pl.Series("unfamiliar", result.unfamiliar))
        added += [
            pl.Series(f"probability_{label}", column.round(4))
            for label, column in zip(
                result.classes, result.probabilities.T, strict=True
            )
        ]
    cells = data.table.cells
    frame = cells.hstack(outputs.beside(cells, added, session))
    outputs.write(frame, args.output, data.table, session)


def summarize(result: Predictions, data: Dataset, session: Session) -> dict[str, Any]:
    """Print how the rows were labelled, and return the same for JSON."""
    new, confidence = ~result.given, result.confidence
    classes = []
    for code, label in enumerate(result.classes):
        members = result.codes == code
        predicted = confidence[members & new]
        classes.append(
            {
                "label": label,
                "n_given": int((members & result.given).sum()),
                "n_predicted": len(predicted),
                "mean_confidence": round(predicted.mean(), 4)
                if len(predicted)
                else None,
            }
        )
    session.table(
        ["class", "given", "predicted", "mean confidence"],
        [
            (
                entry["label"],
                f"{entry['n_given']:,}",
                f"{entry['n_predicted']:,}",
                f"{entry['mean_confidence']:.0%}" if entry["n_predicted"] else "",
            )
            for entry in classes
        ],
    )
    n_uncertain = int((confidence < UNCERTAIN).sum())
    unfamiliar = data.table.row_numbers[result.unfamiliar].tolist()
    if new.any():
        session.say(
            f"Predicted {count(int(new.sum()), 'row')}, {n_uncertain:,} of them with "
            f"confidence under {UNCERTAIN:.0%}."
        )
    if unfamiliar:
        session.say(
            f"Unlike any labelled row, or without measurements: row "
            f"{listed(unfamiliar, 10, quote=False)}."
        )
    return {
        "target": data.encoder.target_name_,
        "n_rows": len(new),
        "n_given": int(result.given.sum()),
        "n_predicted": int(new.sum()),
        "n_uncertain": n_uncertain,
        "unfamiliar_rows": unfamiliar,
        "classes": classes,
        "columns": data.encoder.kinds_,
    }
