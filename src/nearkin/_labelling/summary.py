"""Count how the rows of a table were labelled."""

from collections.abc import Sequence
from typing import Any

from nearkin._checking.groups import Group
from nearkin._core.types import Index
from nearkin._core.wording import listed, quoted
from nearkin._targets.predictions import UNCERTAIN, Predictions

Summary = dict[str, Any]


def _class_entry(label: Any, n_given: int, n_predicted: int, total: float) -> Summary:
    """Describe a class; `total` is the summed confidence of its predicted rows."""
    return {
        "label": label,
        "n_given": n_given,
        "n_predicted": n_predicted,
        "mean_confidence": round(total / n_predicted, 4) if n_predicted else None,
    }


def summarize(result: Predictions, row_numbers: Index) -> Summary:
    """Return the counts of a table, or of one piece of it."""
    given, confidence = result.given, result.confidence
    is_predicted, classes = ~given & ~result.unreadable, []
    for code, label in enumerate(result.classes.tolist()):
        members = result.has(code)
        predicted = result.probabilities[members & is_predicted, code]
        n_given = int((members & given).sum())
        classes.append(
            _class_entry(label, n_given, len(predicted), float(predicted.sum()))
        )
    return {
        "n_rows": len(given),
        "n_given": int(given.sum()),
        "n_predicted": int(is_predicted.sum()),
        "n_uncertain": int((confidence[is_predicted] < UNCERTAIN).sum()),
        "unfamiliar_rows": row_numbers[result.unfamiliar].tolist(),
        "classes": classes,
    }


def describe_group(group: Group, result: Predictions, row_numbers: Index) -> Summary:
    """Return a group of rows that no label reaches, as plain values."""
    commonest = result.sizes(group.rows).argmax()
    return {
        "n_rows": group.size,
        "rows": row_numbers[group.examples].tolist(),
        "predicted": result.classes.tolist()[commonest],
    }


def group_warning(group: Summary) -> str:
    """Return a warning about the result of `describe_group`."""
    return (
        f"No label reaches a group of {group['n_rows']:,} similar rows, which may be a "
        f"class of their own. Most were called {quoted(group['predicted'])}. Look at "
        f"row {listed(group['rows'], quote=False)}, and label one."
    )


def combined(parts: Sequence[Summary]) -> Summary:
    """Return the summary of a table from those of its pieces."""
    total = dict(parts[0])
    for name in total:
        if name.startswith("n_"):
            total[name] = sum(part[name] for part in parts)
    total["unfamiliar_rows"] = [row for p in parts for row in p["unfamiliar_rows"]]
    total["unreached_groups"] = []  # A group may span the pieces.
    total["classes"] = [
        _class_entry(
            entries[0]["label"],
            sum(entry["n_given"] for entry in entries),
            sum(entry["n_predicted"] for entry in entries),
            sum(e["n_predicted"] * (e["mean_confidence"] or 0) for e in entries),
        )
        for entries in zip(*(part["classes"] for part in parts), strict=True)
    ]
    return total
