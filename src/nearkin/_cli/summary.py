"""Print how the rows of a table were labelled."""

from types import SimpleNamespace

from nearkin._advice.predictions import UNCERTAIN
from nearkin._cli import outputs
from nearkin._cli.session import Session
from nearkin._core.wording import count, listed
from nearkin._labelling.summary import Summary


def finish(summary: Summary, args: SimpleNamespace, session: Session) -> None:
    """End a command with the result of `Labelling.summary`."""
    session.table(
        ["class", "given", "predicted", "mean confidence"],
        [
            (
                entry["label"],
                f"{entry['n_given']:,}",
                f"{entry['n_predicted']:,}",
                f"{entry['mean_confidence']:.0%}" if entry["n_predicted"] else "",
            )
            for entry in summary["classes"]
        ],
    )
    if summary["n_predicted"]:
        session.say(
            f"Predicted {count(summary['n_predicted'], 'row')}, "
            f"{summary['n_uncertain']:,} of them with confidence under {UNCERTAIN:.0%}."
        )
    if summary["unfamiliar_rows"]:
        session.say(
            "Unlike any labelled row, or without measurements: row "
            f"{listed(summary['unfamiliar_rows'], 10, quote=False)}."
        )
    session.finish({**summary, **outputs.announce(args, session)})
