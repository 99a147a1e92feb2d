"""Results that are lists of a table's rows."""

from collections.abc import Mapping
from types import SimpleNamespace

from nearkin._cli import outputs
from nearkin._cli.session import Session
from nearkin._embedding.pictures import SUFFIXES
from nearkin._labelling.output import Output

#: How much of a list is printed.
SHOWN_ROWS, SHOWN_COLUMNS, SHOWN_CHARACTERS = 30, 4, 16
#: Free text and the paths of pictures say little in fewer characters than this.
SHOWN_OF_TEXT = 60


def list_rows(
    output: Output,
    target: str | None,
    kinds: Mapping[str, str],
    args: SimpleNamespace,
    session: Session,
) -> None:
    """Write a list of rows if that is asked for, and print its first lines."""
    outputs.write(output, args, session)
    table, rows = output.table, output.rows
    assert rows is not None
    long = [name for name in kinds if kinds[name] in ("text", "image")][:1]
    names = sorted(table.cells.columns, key=lambda n: (n != target, n not in long))
    names = names[:SHOWN_COLUMNS]
    first = table.cells[rows[:SHOWN_ROWS]]
    shown = [*output.results.head(SHOWN_ROWS), *(first[name] for name in names)]
    widths = [SHOWN_OF_TEXT if c.name in long else SHOWN_CHARACTERS for c in shown]
    session.table(
        [_short(column.name) for column in shown],
        [list(map(_short, row, widths)) for row in zip(*shown, strict=True)],
        left=0,
    )
    if len(rows) > SHOWN_ROWS:
        advice = "" if args.output else "; --output writes them all"
        session.say(f"These are the first {SHOWN_ROWS} of {len(rows):,} lines{advice}.")


def _short(value: object, width: int = SHOWN_CHARACTERS) -> str:
    text = (
        ""
        if value is None
        else f"{value:.5g}"
        if isinstance(value, float)
        else str(value)
    )
    if len(text) <= width:
        return text
    # It is the end of a path that tells it from the others.
    is_path = text.lower().endswith(SUFFIXES)
    return ".." + text[2 - width :] if is_path else text[: width - 2] + ".."
