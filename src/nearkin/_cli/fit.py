"""``nearkin fit``."""

from types import SimpleNamespace

from nearkin._cli import inputs, outputs, summary
from nearkin._cli.session import Session
from nearkin._labelling.destinations import check_model_name


def run(args: SimpleNamespace, session: Session) -> None:
    """Fit on the table, and save the model with the table's preparation."""
    outputs.check_paths(args, table_output=False)
    check_model_name(args.output, args.table)
    with inputs.on_cluster(args, session) as large:
        job = inputs.learning_job(args, session, large)
    result = job.summary()
    with outputs.reporting(job, args):
        job.save(args.output)
    session.warn_of(job.warnings)
    summary.finish(result, args, session)
