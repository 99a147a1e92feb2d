"""The commands, their options and their help."""

from importlib import import_module
from types import SimpleNamespace
from typing import Any

import click

from nearkin._cli import label_options, options
from nearkin._cli.serve import serve_options


class Command(click.Command):
    """A command whose help lists the overrides apart, and ends with an example."""

    def format_options(
        self, ctx: click.Context, formatter: click.HelpFormatter
    ) -> None:
        for title, overrides in (("Options", False), ("If a guess is wrong", True)):
            records = [
                record
                for param in self.get_params(ctx)
                if isinstance(param, click.Option)
                and isinstance(param, options.Override) == overrides
                and (record := param.get_help_record(ctx))
            ]
            if records:
                with formatter.section(title):
                    formatter.write_dl(records, col_max=24)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write(f"\nExample:\n  {self.epilog}\n")

    def invoke(self, ctx: click.Context) -> None:
        from nearkin._cli.session import open_session

        with open_session(as_json=ctx.params["as_json"]) as session:
            command = import_module(f"nearkin._cli.{self.name}")
            command.run(SimpleNamespace(**ctx.params), session)


class Group(click.Group):
    """The program. On Windows, Click would take a value such as "?" for file names."""

    def main(self, *args: Any, **settings: Any) -> Any:
        return super().main(*args, **settings, windows_expand_args=False)


@click.group(
    cls=Group,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 88},
    epilog="Try `nearkin demo`, then `nearkin finish --help`.",
)
@click.version_option(package_name="nearkin", message="%(package)s %(version)s")
def main() -> None:
    """Learn what near means from a few labels, then label the rest of the table.

    A table is a CSV, TSV, xlsx, xls, ods, Parquet, JSON Lines, RIS, ARFF, LIBSVM, npy,
    npz, AnnData or text file, or a folder of pictures whose subfolders name the
    classes.
    """


def _command(example: str) -> options.Decorator:
    return main.command(cls=Command, epilog=example)


_TABLE_OUTPUT = "Where to write: .csv, .tsv, .xlsx, .parquet or .jsonl."
_WHOLE_OUTPUT = f"{_TABLE_OUTPUT} Also .h5ad for AnnData, or a folder for pictures."


@_command("nearkin finish birds.csv --target species --accuracy 0.95 --output out.xlsx")
@options.table
@options.labels
@label_options.goal
@label_options.sources
@label_options.guess
@options.output(required=True, help=_WHOLE_OUTPUT, folder=True)
@options.count(
    default=None, help="Rows in a sheet.  [default: more as the work goes on]"
)
@click.option(
    "--stop", is_flag=True, help="Write the table now, with what can be said of it."
)
@options.report
@options.details
@options.method()
@options.common
@options.preparing
def finish(**_: Any) -> None:
    """Answer rows until the whole table is certified.

    Run the same command again and again. Each time it reads what you have typed into
    its sheets, and writes the next sheet or, once the goal is met, the finished table.
    COLUMN need not exist yet, and TABLE is never changed.
    """


@_command(
    "nearkin label birds.xlsx --target species --output out.xlsx --report out.html"
)
@options.table
@options.labels
@label_options.files
@label_options.guess
@options.output(required=True, help=_WHOLE_OUTPUT, folder=True)
@label_options.audit
@options.report
@options.details
@click.option(
    "--replace",
    is_flag=True,
    help="TABLE is an earlier output: replace its results.",
)
@options.method()
@options.scheduler
@options.common
@options.preparing
def label(**_: Any) -> None:
    """Fill in a half-filled column.

    Writes every row and column of TABLE as it was, and adds predicted_<COLUMN>,
    confidence and label_source. Given labels come back as given, with confidence 1.
    """


@_command("nearkin fit birds.csv --target species --output birds.nearkin")
@options.table
@options.labels
@label_options.files
@options.output(required=True, help="Where to write the model, such as model.nearkin.")
@label_options.audit
@options.report
@options.method()
@options.scheduler
@options.common
@options.preparing
def fit(**_: Any) -> None:
    """Save a model for labelling other tables.

    Learns from the labelled and the unlabelled rows of TABLE. The model file holds the
    table's preparation too.
    """


@_command("nearkin predict birds.nearkin new.csv --output new-labelled.csv")
@click.argument("model", type=options.INPUT)
@options.table
@options.output(required=True, help=_WHOLE_OUTPUT, folder=True)
@options.details
@options.without
@options.scheduler
@options.common
@options.reading
def predict(**_: Any) -> None:
    """Label a table with a saved model.

    TABLE needs the columns that MODEL uses, in any order. Every row and column is
    written as it was, with the prediction and its confidence.
    """


@_command("nearkin neighbors birds.csv --target species --row 17")
@options.table
@options.target(required=False, help="Learn the distance from this column of labels.")
@label_options.files
@click.option(
    "--model", type=options.INPUT, help="Or take the distance of a saved model."
)
@options.without
@click.option(
    "--row",
    "rows",
    type=int,
    multiple=True,
    metavar="N",
    help="Only this row, numbered as in a spreadsheet. Repeat for more.",
)
@click.option(
    "--query",
    metavar="QUERY",
    help="Find neighbours for a sentence, a picture, or another table's rows.",
)
@options.count(default=5, help="Neighbours for each row.")
@options.output(required=False, help=_TABLE_OUTPUT)
@options.method()
@options.scheduler
@options.common
@options.preparing
def neighbors(**_: Any) -> None:
    """Find similar rows.

    Lists the rows of TABLE that are nearest to each of its rows, or to each row of
    --query. With labels or a saved model, it uses the learned distance.
    """


@_command("nearkin suggest birds.csv --target species --count 10 --output next.xlsx")
@options.table
@options.target(required=False, help="The column of labels, which need not exist yet.")
@label_options.files
@label_options.guess
@label_options.answers
@options.count(default=10, help="Rows to suggest.")
@options.output(required=False, help=_TABLE_OUTPUT)
@options.method()
@options.scheduler
@options.common
@options.preparing
def suggest(**_: Any) -> None:
    """Choose the rows to label next.

    Picks a varied batch of uncertain rows from TABLE. Works before there are any
    labels, too. Type their classes into the output, and give it to the next command as
    --labels.
    """


@_command("nearkin audit birds.csv --target species --count 200 --output check.xlsx")
@options.table
@options.labels
@label_options.files
@label_options.answers
@options.count(default=200, help="Rows to draw.")
@options.output(required=True, help=_TABLE_OUTPUT)
@options.method()
@options.scheduler
@options.common
@options.preparing
def audit(**_: Any) -> None:
    """Draw a random sample with which to check the predictions.

    Type each row's class into the output, and give it to label as --audit. That
    measures the accuracy and the classes' sizes, and certifies the surest rows.
    """


@_command("nearkin serve birds.csv --target species")
@options.table
@options.labels
@label_options.goal
@label_options.sources
@label_options.guess
@serve_options
@options.method()
@options.common
@options.preparing
def serve(**_: Any) -> None:
    """Label in the browser, and watch the rest fill in.

    Opens a page on this computer that goes from no labels to a certified table. COLUMN
    need not exist yet. TABLE is never changed: each label is saved at once in a file
    beside it, from which the same command resumes.
    """


@_command("nearkin evaluate birds.csv --target species --method PULLMS --method PULLMH")
@options.table
@options.labels
@label_options.files
@click.option(
    "--folds",
    type=click.IntRange(2),
    default=5,
    metavar="N",
    help="Folds of the labelled rows.  [default: 5]",
)
@click.option(
    "--group",
    metavar="COLUMN",
    help="Hold out together all rows with one value here, such as a patient.",
)
@options.output(required=False, help=_TABLE_OUTPUT)
@options.method(several=True)
@options.common
@options.preparing
def evaluate(**_: Any) -> None:
    """Estimate how often the labels will be right.

    Cross-validates on the labelled rows of TABLE, and gives the error, AUC and F1 with
    95% intervals, beside those of logistic regression.
    """


@_command("nearkin demo --labels 3 --save wine.csv")
@click.option(
    "--data",
    type=click.Choice(["wine", "iris", "breast_cancer", "digits"]),
    default="wine",
    show_default=True,
    help="One of the tables that ship with scikit-learn.",
)
@click.option(
    "--labels",
    type=click.IntRange(1),
    default=3,
    metavar="N",
    help="Labels to keep in each class.  [default: 3]",
)
@click.option(
    "--draws",
    type=click.IntRange(1),
    default=10,
    metavar="N",
    help="Random choices of those labels to average over.  [default: 10]",
)
@click.option(
    "--save",
    type=options.OUTPUT,
    help="Write the first partly labelled table here, to try the other commands on.",
)
@options.method()
@options.common
def demo(**_: Any) -> None:
    """See a real table get labelled.

    Hides most labels of a table, predicts them, and prints the error beside those of
    the nearest labelled row and of logistic regression.
    """
