"""``nearkin fit``."""

from types import SimpleNamespace

from nearkin._cli import inputs, outputs, summary
from nearkin._cli.session import Session
from nearkin._labelling.replacing import check_model_name

_HELD = (
    "It has the names of the columns and classes, common categories, the range of each "
    "column, and many rows as numbers, from which their cells can be worked out.",
    "It has no readable word of a text, but a guessed word can be tested against it.",
)


def run(args: SimpleNamespace, session: Session) -> None:
    """Fit on the table, and save the model with the table's preparation."""
    outputs.check_paths(args, table_output=False)
    check_model_name(args.output, args.table)
    with inputs.on_cluster(args, session) as large:
        job = inputs.learning_job(args, session, large)
    result = job.summary()
    session.warn_of(job.save(args.output))
    outputs.write_report(job, args, session)
    session.note(
        "The model holds data from the table, so share it as you would that.", _HELD
    )
    session.warn_of(job.warnings)
    summary.finish(result, args, session)
