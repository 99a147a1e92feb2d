"""``nearkin fit``."""

from types import SimpleNamespace

from sklearn.pipeline import Pipeline

from nearkin._cli import inputs, models, outputs, predictions
from nearkin._cli.report import reporting
from nearkin._cli.session import Session
from nearkin._core.errors import InputError
from nearkin._persistence import save


def run(args: SimpleNamespace, session: Session) -> None:
    """Fit on the table, and save the model with the table's preparation."""
    outputs.check_paths(args, table_output=False)
    if args.output.suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet"):
        raise InputError(
            f"fit writes a model, but {args.output.name} is named like a table. Name "
            "it model.nearkin, or use 'nearkin label' to write a table."
        )
    model = models.build(args.method, args)
    data = inputs.prepare(args, session)
    models.train(model, data, session)
    result = predictions.of_training_rows(model, data, session)
    with reporting(model, data, result, args, session):
        save(Pipeline([("table", data.encoder), ("classifier", model)]), args.output)
    summary = predictions.summarize(result, data, session)
    session.finish(
        {"method": type(model).__name__, **summary, **outputs.announce(args, session)}
    )
