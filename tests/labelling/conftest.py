import pytest

from nearkin import Labelling
from tests.cli.conftest import nearkin  # noqa: F401
from tests.tables.samples import HEADER, birds, write_csv


@pytest.fixture
def table(tmp_path):
    """Birds, of which those in rows 2 to 7 have labels."""
    return write_csv(tmp_path / "birds.csv", [HEADER, *birds(60, 6)])


@pytest.fixture
def bench(table):
    with Labelling(table, "species").workbench() as bench:
        yield bench
