"""``nearkin predict``."""

from types import SimpleNamespace

from nearkin._cli import inputs, models, outputs, summary
from nearkin._cli.session import Session


def run(args: SimpleNamespace, session: Session) -> None:
    """Write the table with a saved model's predictions."""
    outputs.check_labelled_table(args)
    with inputs.on_cluster(args, session) as large:
        if large is None:
            job = inputs.saved_job(args, session)
            outputs.check_fits(job, args)
            outputs.write(job.output(details=args.details), args, session)
            result = job.summary()
            session.warn_of(job.warnings)
        else:
            model = models.saved(args.model)
            result, warnings = large.label(model, args.output, details=args.details)
            session.warn_of(warnings)
    summary.finish(result, args, session)
