"""``nearkin label``."""

from types import SimpleNamespace

from nearkin._cli import inputs, outputs, summary
from nearkin._cli.session import Session


def run(args: SimpleNamespace, session: Session) -> None:
    """Fit on the table, and write it with its labels filled in."""
    outputs.check_labelled_table(args)
    with inputs.on_cluster(args, session, uses_audit=True) as large:
        job = inputs.learning_job(args, session, large)
        outputs.check_fits(job, args)
        if large is None:
            outputs.write(
                job.output(details=args.details, replace=args.replace), args, session
            )
            result = job.summary()
        else:
            pool = inputs.audit_pool(job, large, args) if args.audit_files else None
            result, warnings = large.label(
                job.pipeline(), args.output, details=args.details, sample=job, pool=pool
            )
            session.warn_of(warnings)
            result["unreached_groups"] = job.summary()["unreached_groups"]
    outputs.write_report(job, args, session)
    session.warn_of(job.warnings)
    if not result["n_predicted"]:
        session.warn(
            "Every row has a label, so there is nothing to predict. 'nearkin evaluate' "
            "tells how well they can be predicted, and 'nearkin fit' saves a model."
        )
    summary.finish(result, args, session)
