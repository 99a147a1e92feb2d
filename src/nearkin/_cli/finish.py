"""``nearkin finish``."""

from types import SimpleNamespace

from nearkin._cli import inputs, outputs, summary
from nearkin._cli.session import Session

#: A sheet is in the output's format if a spreadsheet opens that.
_SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx")


def run(args: SimpleNamespace, session: Session) -> None:
    """Read the sheets so far, and write the next one or the finished table."""
    outputs.check_labelled_table(args)
    classes = inputs.take_classes(args)
    job = inputs.learning_job(args, session)
    outputs.check_fits(job, args)
    suffix = args.output.suffix.lower()
    name = f"{args.output.stem}-sheet{suffix if suffix in _SHEET_SUFFIXES else '.xlsx'}"
    known = job.notes
    sheet = job.next_sheet(
        args.output.with_name(name),
        args.accuracy,
        find=args.find,
        recall=args.recall,
        count=args.count,
        classes=classes,
        stop=args.stop,
    )
    if notes := [note for note in job.notes if note not in known]:
        session.note("Saved the new answers.", notes)
    session.warn_of(job.input_warnings)
    verdict = job.verdict()
    if sheet is None:
        outputs.write(job.output(details=args.details), args, session)
        outputs.write_report(job, args, session)
        summary.show_verdict(verdict.summary(), session)
        paths = outputs.announce(args, session)
    else:
        summary.show_verdict(verdict.summary(), session, with_classes=False)
        what = job.results.dataset.labelled.instruction
        session.say(
            f"Open {sheet}, type each row's {what}, or ? if you cannot tell, "
            "and save it. Then run the same command again."
        )
        paths = {"output": None, "report": None}
    session.finish({"sheet": sheet, "verdict": verdict.summary(), **paths})
