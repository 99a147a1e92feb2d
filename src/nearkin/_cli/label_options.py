"""Options that bring labels and an audit's answers from other files."""

import click

from nearkin._cli.options import INPUT, together

#: The options that need the whole table in memory.
NAMES = ("label_files", "audit_files", "key", "replace")

files = together(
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
        help="Match those files to the table by this column, not by row.",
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
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        metavar="SHARE",
        help="The share of accepted rows that must be right.  [default: 0.95]",
    ),
)
