"""Label Parquet of four times the memory that a Dask cluster's workers may use."""

import logging
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import nearkin
from benchmarks import measure
from benchmarks.speed import synthetic
from benchmarks.speed.results import Report

#: A worker's libraries alone take over half of this.
N_WORKERS, WORKER_BYTES = 2, 800_000_000
N_COLUMNS, FILE_ROWS, LABELS_PER_FILE = 256, 8000, 1
N_FILES = -(-4 * N_WORKERS * WORKER_BYTES // (8 * N_COLUMNS * FILE_ROWS))
NAMES = [f"x{column}" for column in range(N_COLUMNS)]


def _file(number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return one file's rows, their classes, and the labels that are given."""
    X, y = synthetic.table(FILE_ROWS, N_COLUMNS, seed=number)
    return X, y, np.where(np.arange(FILE_ROWS) < LABELS_PER_FILE, y, -1)


def _in_memory():
    X = np.empty((N_FILES, FILE_ROWS, N_COLUMNS))
    given = np.empty((N_FILES, FILE_ROWS), np.intp)
    for number in range(N_FILES):
        X[number], _, given[number] = _file(number)
    with measure.cost() as cost:
        model = nearkin.PULLMS(settings="fixed").fit(
            X.reshape(-1, N_COLUMNS), given.ravel()
        )
    return cost, model.transduction_


def _on_cluster(folder: Path):
    """Return the seconds, the largest worker's peak, the restarts and the labels."""
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    import nearkin.dask

    def work():
        table = dd.read_parquet(folder / "table", columns=[*NAMES, "kind"])
        model = nearkin.dask.fit(nearkin.PULLMS(settings="fixed"), table, "kind")
        labelled = nearkin.dask.label(model, table, "kind")
        labelled[["predicted_kind"]].to_parquet(folder / "labelled")

    with (
        LocalCluster(
            n_workers=N_WORKERS,
            threads_per_worker=1,
            memory_limit=WORKER_BYTES,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
    ):
        started = set(client.run(os.getpid).values())
        seconds = measure.seconds(work)
        restarts = len(started - set(client.run(os.getpid).values()))
        peak = max(client.run(measure.peak_bytes).values())
    labels = dd.read_parquet(folder / "labelled")["predicted_kind"].compute()
    return seconds, peak, restarts, labels.to_numpy()


def cluster(options) -> Report:
    """The fit and the labelling on a cluster, against both in one process."""
    y = np.empty(N_FILES * FILE_ROWS, np.intp)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "table").mkdir()
        for number in range(N_FILES):
            X, classes, given = _file(number)
            y[number * FILE_ROWS : (number + 1) * FILE_ROWS] = classes
            frame = pd.DataFrame(X, columns=NAMES).assign(kind=given)
            path = folder / "table" / f"{number:04}.parquet"
            frame.to_parquet(path, compression=None, use_dictionary=False)
        size = sum(path.stat().st_size for path in (folder / "table").iterdir())
        report = Report(f"PULLMS on {len(y):,} rows, {size / 1e9:.1f} GB", "error, %")
        seconds, peak, restarts, labels = _on_cluster(folder)
    report.add(
        f"{N_WORKERS} workers of {WORKER_BYTES / 1e6:.0f} MB, peak of one",
        seconds,
        f"{100 * np.mean(labels != y):.2f}",
        peak=peak,
    )
    (cost, expected), _ = measure.in_new_process(_in_memory)
    report.add("in memory", cost, f"{100 * np.mean(expected != y):.2f}")
    times = size / (N_WORKERS * WORKER_BYTES)
    report.expect("table's size over all workers' memory", times, at_least=4)
    report.expect("workers restarted", restarts, at_most=0)
    report.expect("labels that differ", np.count_nonzero(labels != expected), at_most=0)
    return report
