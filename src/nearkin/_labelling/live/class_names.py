"""Tell whether a typed name is a new class, another spelling of one, or unusable."""

import unicodedata
from collections.abc import Iterable

from nearkin._core.errors import InputError
from nearkin._core.wording import quoted
from nearkin._labelling.store import LabelStore

MAX_NAME_LENGTH = 200


class Speller:
    """Returns each name as its class is written, and remembers the new classes."""

    def __init__(self, store: LabelStore, classes: Iterable[str]) -> None:
        self._store = store
        self._spellings = {name: name for name in classes}

    def __call__(self, typed: str) -> str:
        typed = str(typed)
        if typed not in self._spellings:
            self._spellings[typed] = self._class_of(" ".join(typed.split()))
        return self._spellings[typed]

    def _class_of(self, name: str) -> str:
        if not 0 < len(name) <= MAX_NAME_LENGTH:
            raise InputError(f"A class's name has 1 to {MAX_NAME_LENGTH} characters.")
        if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
            raise InputError(f"The name {quoted(name)} has a control character.")
        classes = [*dict.fromkeys(self._spellings.values())]
        read = self._store.read_classes([*classes, name])
        # One name can change how another is read, as a word does for -1.
        if None in read:
            raise InputError(
                f"{quoted([*classes, name][read.index(None)])} would be read as no "
                "label. Choose another name, or set `unlabeled` to ''."
            )
        return [*classes, name][read.index(read[-1])]
