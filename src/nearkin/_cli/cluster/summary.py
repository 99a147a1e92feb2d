"""One summary of a labelled table, from those of its pieces."""

from typing import Any

from nearkin._cli.session import Session
from nearkin._core.wording import count, listed
from nearkin._report.run import UNCERTAIN


def _class_total(entries: tuple[dict[str, Any], ...]) -> dict[str, Any]:
    n_predicted = sum(entry["n_predicted"] for entry in entries)
    confidence = sum(e["n_predicted"] * (e["mean_confidence"] or 0) for e in entries)
    return {
        "label": entries[0]["label"],
        "n_given": sum(entry["n_given"] for entry in entries),
        "n_predicted": n_predicted,
        "mean_confidence": round(confidence / n_predicted, 4) if n_predicted else None,
    }


def summarize(parts: list[dict[str, Any]], session: Session) -> dict[str, Any]:
    """Print how the rows were labelled, and return the same for JSON."""
    total = dict(parts[0])
    for name in total:
        if name.startswith("n_"):
            total[name] = sum(part[name] for part in parts)
    total["unfamiliar_rows"] = [row for p in parts for row in p["unfamiliar_rows"]]
    by_class = zip(*(part["classes"] for part in parts), strict=True)
    total["classes"] = [_class_total(entries) for entries in by_class]
    session.table(
        ["class", "given", "predicted", "mean confidence"],
        [
            (
                entry["label"],
                f"{entry['n_given']:,}",
                f"{entry['n_predicted']:,}",
                f"{entry['mean_confidence']:.0%}" if entry["n_predicted"] else "",
            )
            for entry in total["classes"]
        ],
    )
    if total["n_predicted"]:
        session.say(
            f"Predicted {count(total['n_predicted'], 'row')}, "
            f"{total['n_uncertain']:,} of them with confidence under {UNCERTAIN:.0%}."
        )
    if total["unfamiliar_rows"]:
        session.say(
            "Unlike any labelled row, or without measurements: row "
            f"{listed(total['unfamiliar_rows'], 10, quote=False)}."
        )
    return total
