import logging

import numpy as np
import polars as pl
import pytest

from tests.cli.conftest import Shell

pytest.importorskip("distributed")
N_ROWS, CLASSES = 900, np.array(["fern", "moss", "reed"])


@pytest.fixture(scope="session")
def client():
    """Two worker processes on loopback, which are restarted when they die."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def plants():
    """Overlapping classes, so that another sample or model gives other labels."""
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=N_ROWS)
    X = rng.normal(size=(N_ROWS, 4)) + 1.5 * np.eye(4)[codes]
    X[700:705] = X[3]
    # The last third has no label at all.
    known = (rng.random(N_ROWS) < 0.1) & (np.arange(N_ROWS) < 600)
    kinds = pl.Series("kind", CLASSES[codes]).set(pl.Series(~known), None)
    return pl.DataFrame(X, schema=list("abcd")).with_columns(kinds)


@pytest.fixture
def nearkin(tmp_path, monkeypatch, plants):
    """A shell beside plants.parquet, which a cluster reads in several pieces."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("nearkin._cluster.pieces.PIECE_BYTES", 12_000)
    plants.write_parquet("plants.parquet", row_group_size=250)
    return Shell()
