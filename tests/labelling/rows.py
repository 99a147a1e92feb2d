"""What is known about the rows of birds.csv, which are numbered from 2."""

from tests.tables.samples import SPECIES


def species(row):
    return SPECIES[(row - 2) % 3]


#: The labels in the fixture `table`.
OWN = {row: species(row) for row in range(2, 8)}


def labels_of(bench):
    """Return a workbench's labels by the numbers of their rows."""
    codes = bench.state().ledger.learned_codes
    pairs = zip(bench.job.table.row_numbers, codes, strict=True)
    return {int(row): bench.classes[code] for row, code in pairs if code >= 0}
