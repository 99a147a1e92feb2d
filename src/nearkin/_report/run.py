"""What a report is about."""

from dataclasses import dataclass
from typing import Any

from nearkin._checking.audit import Audit
from nearkin._checking.evaluation import Evaluation
from nearkin._checking.intervals import Estimate
from nearkin._checking.verdict import Verdict
from nearkin._core.types import Index
from nearkin._embedding.pictures import thumbnail_address
from nearkin._encoding.encoded import Encoded
from nearkin._encoding.encoder import TableEncoder
from nearkin._io.table import Table
from nearkin._targets.predictions import Predictions


@dataclass(frozen=True, eq=False)
class Run:
    """The results of a labelling job. The report shows them, and fits nothing."""

    table: Table
    encoder: TableEncoder
    encoded: Encoded
    model: Any
    result: Predictions
    #: None if labels could not be held out; `obstacle` then says why.
    evaluation: Evaluation | None
    obstacle: str
    audit: Audit | None
    #: The positions of the audited rows, and what was predicted for them.
    audited: tuple[Index, Predictions] | None
    verdict: Verdict | None
    #: The rows of each tag, by the model's own estimate.
    totals: dict[str, Estimate]
    #: "class" or "tag".
    noun: str
    #: The rows whose label someone has looked at again, and kept.
    confirmed: frozenset[int]
    notes: list[str]
    warnings: list[str]
    seed: int

    def thumbnail(self, row: int) -> str | None:
        """Return the address of a small picture of the row at this position."""
        if "image" not in self.encoder.kinds_.values():
            return None
        cells = self.table.cells.slice(int(row), 1)
        [path] = self.encoder.pictures(cells, folder=self.table.folder)
        return thumbnail_address(path)

    @property
    def source(self) -> str:
        """What to call the table."""
        return "a data frame" if self.table.path is None else self.table.path.name
