"""Print how the rows of a table were labelled."""

from types import SimpleNamespace

from nearkin._checking.intervals import Estimate
from nearkin._cli import outputs
from nearkin._cli.session import Session
from nearkin._core.wording import count, listed
from nearkin._labelling.summary import Summary
from nearkin._targets.predictions import UNCERTAIN


def _estimate(values: Summary) -> Estimate:
    return Estimate(values["value"], values["low"], values["high"])


def finish(summary: Summary, args: SimpleNamespace, session: Session) -> None:
    """End a command with the result of `Labelling.summary`."""
    audit = summary["audit"]
    header = ["class", "given", "predicted", "mean confidence"]
    lines = [
        [
            entry["label"],
            f"{entry['n_given']:,}",
            f"{entry['n_predicted']:,}",
            f"{entry['mean_confidence']:.0%}" if entry["n_predicted"] else "",
        ]
        for entry in summary["classes"]
    ]
    if audit is not None:
        header.append("in all, by the audit")
        totals = {entry["label"]: _estimate(entry) for entry in audit["counts"]}
        lines = [[*line, f"{totals[line[0]]:,.0f}"] for line in lines]
    session.table(header, lines)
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
    paths = outputs.announce(args, session)
    if audit is not None:
        session.say(
            f"Accuracy on {count(audit['n_audited'], 'audited row')}: "
            f"{_estimate(audit['accuracy']):.1%}. The ranges are 95% intervals."
        )
        session.say(audit["verdict"])
    elif summary["n_predicted"]:
        session.say(
            "These counts and confidences are estimates, and can be far off. To check "
            "them, label a random sample from 'nearkin audit', and give it to 'nearkin "
            "label' as --audit."
        )
    session.finish({**summary, **paths})
