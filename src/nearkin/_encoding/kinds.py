"""The kinds of column. A new kind is a `Column` class and a row of `KINDS`.

The command line builds its options from this table, so it imports nothing heavy.
"""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nearkin._encoding.columns.base import Column


@dataclass(frozen=True)
class Kind:
    """A kind of column that is learned from."""

    #: As it appears in `TableEncoder.kinds_`.
    name: str
    #: The parameter of `TableEncoder`, and the flag, that names such columns.
    option: str
    #: What messages call their cells.
    noun: str
    #: Where its class is, as "module:class".
    home: str
    #: The reason in `LEFT_OUT` for a column that its class could not fit.
    otherwise: str = "identifier"

    @property
    def column(self) -> "type[Column]":
        """The class that recognises and encodes this kind."""
        return resolve_name(self.home)


_PACKAGE = "nearkin._encoding.columns"

#: Each class in turn is asked what a column holds, until one answers.
KINDS = {
    kind.name: kind
    for kind in (
        Kind(
            "image",
            "images",
            "paths of pictures",
            f"{_PACKAGE}.image:ImageColumn",
            "unread",
        ),
        Kind("number", "numeric", "numbers", f"{_PACKAGE}.number:NumberColumn"),
        Kind("date", "dates", "dates", f"{_PACKAGE}.date:DateColumn"),
        Kind(
            "options",
            "options",
            "lists of options",
            f"{_PACKAGE}.options:OptionsColumn",
        ),
        Kind("text", "text", "free text", f"{_PACKAGE}.text:TextColumn"),
        Kind(
            "category",
            "categorical",
            "categories",
            f"{_PACKAGE}.category:CategoryColumn",
        ),
    )
}

#: The kinds that are not learned from, each with the reason that a note gives.
LEFT_OUT = {
    "identifier": "identifiers",
    "constant": "constant or empty",
    "sparse": "mostly empty text",
    "nested": "lists or binary data",
    "unread": "pictures that need a model",
    "annotation": "the file's annotations",
    "ignored": "asked",
}


def column_options() -> dict[str, str]:
    """Return each option that names columns, with the kind that it gives them."""
    return {kind.option: name for name, kind in KINDS.items()} | {"ignore": "ignored"}
