"""Options that bring labels and an audit's answers from other files."""

import click

from nearkin._cli.options import INPUT, OUTPUT, together

sources = together(
    click.option(
        "--labels",
        "label_files",
        type=INPUT,
        multiple=True,
        help="More labels: a list from suggest, or any table with keys. Repeat for "
        "more.",
    ),
    click.option(
        "--key",
        metavar="COLUMN",
        help="Match those files to the table by this column, not by their cells.",
    ),
    click.option(
        "--save",
        "saved",
        type=OUTPUT,
        help="The CSV file in which serve and finish keep labels, and which other "
        "commands read.  [default: TABLE.COLUMN.labels.csv]",
    ),
)
ignore_saved = click.option(
    "--ignore-saved", is_flag=True, help="Leave out the labels in that file."
)
files = together(sources, ignore_saved)
guess = click.option(
    "--guess",
    metavar="COLUMN",
    help="Start from the guesses in this column, such as a language model's.",
)
_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
goal = together(
    click.option(
        "--accuracy",
        type=_SHARE,
        metavar="SHARE",
        help="The share of all rows that must be right.  [default: 0.95]",
    ),
    click.option(
        "--find", metavar="CLASS", help="Or find the rows of this rare class."
    ),
    click.option(
        "--recall",
        type=_SHARE,
        metavar="SHARE",
        help="The share of those that must be found.  [default: 0.95]",
    ),
)
answers = click.option(
    "--audit",
    "audit_files",
    type=INPUT,
    multiple=True,
    help="A sample from audit, with your answers. It is not learned from.",
)
audit = together(
    answers,
    click.option(
        "--accept",
        type=_SHARE,
        metavar="SHARE",
        help="The share of accepted rows that must be right.  [default: 0.95]",
    ),
)
