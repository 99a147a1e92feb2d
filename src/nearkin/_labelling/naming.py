"""Tell whether a typed name is a new class, another spelling of one, or unusable."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from nearkin._core.errors import InputError
from nearkin._core.wording import quoted
from nearkin._labelling import seeding
from nearkin._labelling.codebook import ClassesLike, Codebook
from nearkin._labelling.dataset import Dataset
from nearkin._labelling.events import (
    ClassAdded,
    ClassDescribed,
    ClassRemoved,
    ClassRenamed,
    Event,
)
from nearkin._labelling.ledger import NO_CLASS, Ledger
from nearkin._targets.base import Target

MAX_NAME_LENGTH = 200


def check_name(name: str) -> None:
    """Raise unless a class can be called this."""
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"A class's name has 1 to {MAX_NAME_LENGTH} characters.")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise InputError(f"The name {quoted(name)} has a control character.")


def class_called(target: Target, typed: object, classes: Sequence[str]) -> str:
    """Return the one of `classes` that `typed` means, or else the new class's name."""
    if (name := str(typed)) in classes:
        return name
    check_name(name := " ".join(name.split()))
    [label] = target.spelled([name], classes)
    if label and (len(target.names_in(label)) != 1 or not target.is_whole(label)):
        raise InputError(
            f"{quoted(name)} would not be read as one {target.noun}. Rename it."
        )
    # One name can change how another is read, as a word does for -1.
    read = target.named(every := [*classes, name], [])
    if label is None:
        read[-1] = None
    if None in read:
        raise InputError(
            f"{quoted(every[read.index(None)])} would be read as no label. Choose "
            "another name, or set `unlabeled` to ''."
        )
    return every[read.index(read[-1])]


def _called(dataset: Dataset, ledger: Ledger, names: Iterable[str]) -> dict[str, str]:
    """Return the class that each name means, whether or not it is new."""
    classes, meant = list(ledger.classes), {}
    for typed in names:
        meant[typed] = name = class_called(dataset.labelled, typed, classes)
        classes += [name] * (name not in classes)
    return meant


def _descriptions(ledger: Ledger, described: Mapping[str, str]) -> list[ClassDescribed]:
    """Return the descriptions that a codebook has changed since it was last offered.

    So an edit on the page stands until someone edits that class in the codebook.
    """
    last = {
        event.name: event.description
        for event in ledger.events
        if isinstance(event, ClassDescribed) and event.is_offered
    }
    return [
        ClassDescribed(name, text, is_offered=True)
        for name, text in described.items()
        if text != last.get(name, "")
    ]


def added_classes(dataset: Dataset, ledger: Ledger, book: Codebook) -> list[Event]:
    """Return the events that begin a job with some classes.

    A bare name that is like no text makes the fit fail, unless it is in a codebook.
    """
    meant = _called(dataset, ledger, book.names)
    described = {meant[typed]: text for typed, text in book.descriptions.items()}
    usable = seeding.like_some_text(list(described), dataset.encoded)
    added = [
        ClassAdded(
            name, name if name in usable or name not in described else None, True
        )
        for name in meant.values()
    ]
    return [*added, *_descriptions(ledger, described)]


def describing(dataset: Dataset, ledger: Ledger, book: Codebook) -> Ledger:
    """Return the ledger with a codebook's new descriptions, for classes that it has."""
    renamed = [event.old for event in ledger.events if isinstance(event, ClassRenamed)]
    known = list(dict.fromkeys([*ledger.classes, *renamed]))
    names = dataset.labelled.named(list(book.descriptions), known)
    entries = zip(
        names,
        book.descriptions.values(),
        ledger.places_of(n or "" for n in names),
        strict=True,
    )
    described = {
        name: text for name, text, code in entries if name and code != NO_CLASS
    }
    return ledger.add(*_descriptions(ledger, described))


def offering(
    dataset: Dataset, ledger: Ledger, classes: ClassesLike | Codebook
) -> Ledger:
    """Return the ledger with some classes on offer, unless someone has changed those.

    The same command is run again and again, and must not undo a renaming. A name that
    is like no text starts nothing.
    """
    book = Codebook.of(classes)
    changed = [
        e.old if isinstance(e, ClassRenamed) else e.name
        for e in ledger.events
        if isinstance(e, ClassRenamed | ClassRemoved)
    ]
    meant = dataset.labelled.named(book.names, list(dict.fromkeys(changed)))
    typed = [n for n, old in zip(book.names, meant, strict=True) if old not in changed]
    names = list(_called(dataset, ledger, typed).values())
    seeds = seeding.like_some_text(names, dataset.encoded)
    added = [
        ClassAdded(name, name if name in seeds else None, is_offered=True)
        for name in names
        if name not in ledger.classes or (name in seeds and name not in ledger.seeds)
    ]
    return describing(dataset, ledger.add(*added), book)
