"""List the rows on which two sources of labels disagree, for settling."""

from itertools import combinations

import polars as pl
from sklearn.metrics import cohen_kappa_score

from nearkin._core.errors import InputError
from nearkin._core.wording import count, quoted
from nearkin._labelling.dataset import Dataset
from nearkin._labelling.events import ClassAdded
from nearkin._labelling.label_files import CONFLICT
from nearkin._labelling.ledger import Ledger
from nearkin._labelling.output import Output, rows_to_answer

#: The message gives the agreement of at most so many pairs of sources.
_PAIRS_SHOWN = 3
#: Agreement on fewer rows than this says nothing.
_FEWEST_SHARED = 2


class ConflictError(InputError):
    """Sources of labels disagree.

    Attributes
    ----------
    sheet : Output
        Every such row, with what each source says and an empty column of labels. Given
        as `labels` beside the others, what is typed there settles them.
    """

    def __init__(self, message: str, sheet: Output) -> None:
        super().__init__(message)
        self.sheet = sheet


def _agreements(entries: pl.DataFrame) -> list[str]:
    """Describe how well the sources agree, for the pairs that ever differ."""
    sources = entries.unique(["row", "source"], maintain_order=True)
    found = []
    for first, second in combinations(sources.partition_by("source"), 2):
        ours, theirs = first.join(second, on="row").select("label", "label_right")
        if len(ours) >= _FEWEST_SHARED and not ours.equals(theirs):
            kappa = cohen_kappa_score(ours.to_list(), theirs.to_list())
            found.append(
                f"Of {count(len(ours), 'row')} in both {first['source'][0]} and "
                f"{second['source'][0]}, {(ours == theirs).sum():,} agree (Cohen's "
                f"kappa {kappa:.2f})."
            )
    return found[:_PAIRS_SHOWN]


def check_agreement(dataset: Dataset, entries: pl.DataFrame) -> None:
    """Raise `ConflictError` if `entries` give any ``row`` two values of ``label``."""
    disputed = entries.filter(pl.col("label").n_unique().over("row") > 1)
    if disputed.is_empty():
        return
    versions = disputed.unique(["row", "label", "source"], maintain_order=True)
    said = pl.format("{} in {}", "label", "source").str.join("; ").alias(CONFLICT)
    listing = versions.group_by("row").agg(said).sort("row")
    rows = listing["row"].to_numpy()
    first, second = (
        f"{quoted(label)} in {source}"
        for label, source in versions.filter(pl.col("row") == rows[0])
        .unique("label", maintain_order=True)
        .select("label", "source")
        .rows()[:2]
    )
    more = f", and {count(len(rows) - 1, 'other row')} differ too" * (len(rows) > 1)
    start = f"Row {dataset.table.row_numbers[rows[0]]} is {first}, but {second}{more}."
    labels = entries["label"].unique().drop_nulls()
    names = sorted(
        {name for text in labels for name in dataset.labelled.names_in(text)}
    )
    offered = Ledger(0, map(ClassAdded, names), dataset.target)
    sheet = rows_to_answer(dataset, rows, offered, listing[CONFLICT])
    raise ConflictError(" ".join([start, *_agreements(entries)]), sheet)
