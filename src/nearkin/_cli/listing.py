"""Results that are lists of a table's rows."""

from types import SimpleNamespace

from nearkin._cli import outputs
from nearkin._cli.session import Session
from nearkin._labelling.output import Output

#: How much of a list is printed.
SHOWN_ROWS, SHOWN_COLUMNS, SHOWN_CHARACTERS = 30, 4, 16


def list_rows(
    output: Output, target: str | None, args: SimpleNamespace, session: Session
) -> None:
    """Write a list of rows if that is asked for, and print its first lines."""
    outputs.write(output, args, session)
    table, rows = output.table, output.rows
    assert rows is not None
    names = sorted(table.cells.columns, key=lambda name: name != target)[:SHOWN_COLUMNS]
    first = table.cells[rows[:SHOWN_ROWS]]
    shown = [*output.results.head(SHOWN_ROWS), *(first[name] for name in names)]
    session.table(
        [_short(column.name) for column in shown],
        [list(map(_short, row)) for row in zip(*shown, strict=True)],
        left=0,
    )
    if len(rows) > SHOWN_ROWS:
        advice = "" if args.output else "; --output writes them all"
        session.say(f"These are the first {SHOWN_ROWS} of {len(rows):,} lines{advice}.")


def _short(value: object) -> str:
    text = (
        ""
        if value is None
        else f"{value:.5g}"
        if isinstance(value, float)
        else str(value)
    )
    return (
        text if len(text) <= SHOWN_CHARACTERS else text[: SHOWN_CHARACTERS - 2] + ".."
    )
