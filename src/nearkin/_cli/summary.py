"""Print how the rows of a table were labelled."""

from types import SimpleNamespace

from nearkin._checking.intervals import Estimate
from nearkin._cli import outputs
from nearkin._cli.session import Session
from nearkin._core.wording import count, listed, with_flags
from nearkin._labelling.summary import Summary
from nearkin._targets.predictions import UNCERTAIN


def _estimate(values: Summary) -> Estimate:
    return Estimate(values["value"], values["low"], values["high"])


def show_verdict(
    verdict: Summary, session: Session, *, with_classes: bool = True
) -> None:
    """Print the result of `Verdict.summary`."""
    session.say()
    session.say(verdict["sentence"])
    for meaning, number in verdict["breakdown"] if verdict["n_answered"] else ():
        session.say(f"{number:>9,} {meaning}")
    if with_classes:
        sizes = [
            (entry["label"], f"{_estimate(entry):,.0f}") for entry in verdict["counts"]
        ]
        session.table([verdict["noun"], "rows, with a 95% interval"], sizes)
    for caveat in verdict["caveats"]:
        session.say(with_flags(caveat))


def finish(summary: Summary, args: SimpleNamespace, session: Session) -> None:
    """End a command with the result of `Labelling.summary`."""
    audit, tags = summary["audit"], summary.get("tags")
    header = ["tag" if tags else "class", "given", "predicted", "mean confidence"]
    lines = [
        [
            entry["label"],
            f"{entry['n_given']:,}",
            f"{entry['n_predicted']:,}",
            f"{entry['mean_confidence']:.0%}" if entry["n_predicted"] else "",
        ]
        for entry in summary["classes"]
    ]
    if audit is not None or (tags and summary["verdict"] is None):
        header.append(
            "in all, by the audit" if audit else "in all, with a 95% interval"
        )
        totals = {e["label"]: _estimate(e) for e in tags or audit["counts"]}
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
    if summary["verdict"] is not None:
        show_verdict(summary["verdict"], session)
    elif audit is not None:
        if audit["accuracy"]["high"] - audit["accuracy"]["low"] < 1:
            session.say(
                f"Accuracy on {count(audit['n_audited'], 'audited row')}: "
                f"{_estimate(audit['accuracy']):.1%}. The ranges are 95% intervals."
            )
        session.say(with_flags(audit["verdict"]))
    elif summary["n_predicted"] and tags:
        session.say(
            "The intervals hold only if the labelled rows are typical of the others. "
            "'nearkin finish' certifies the whole table."
        )
    elif summary["n_predicted"]:
        session.say(
            "These counts and confidences are estimates, and can be far off. 'nearkin "
            "finish' certifies the whole table, and a random sample from 'nearkin "
            "audit' checks this model."
        )
    session.finish({**summary, **paths})
