"""Keep vectors on disk, by their model and the content that they came from."""

import os
import sqlite3
import warnings
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

Vector = NDArray[np.float32]

#: How long to wait for another process that is writing.
_WAIT_SECONDS = 60


def cache_file() -> Path:
    """Return the database, which is in ``NEARKIN_CACHE`` or the user's cache folder."""
    folder = os.environ.get("NEARKIN_CACHE") or user_cache_path("nearkin")
    return Path(folder, "embeddings.sqlite")


class VectorCache:
    """One model's vectors. If the disk fails, it warns once and keeps nothing."""

    def __init__(self, model: str) -> None:
        self._model, self._works = model, True

    def _connect(self) -> sqlite3.Connection:
        cache_file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return sqlite3.connect(cache_file(), timeout=_WAIT_SECONDS)

    def _give_up(self, error: Exception) -> None:
        self._works = False
        warnings.warn(
            f"Embeddings are not kept for the next run, since {cache_file()} cannot be "
            f"used ({error}). Delete it, or set NEARKIN_CACHE to another folder.",
            stacklevel=2,
        )

    def read(self, digests: Iterable[bytes]) -> dict[bytes, Vector]:
        """Return the vectors that are known among those for `digests`."""
        found = {}
        try:
            with closing(self._connect()) as database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS vectors (model TEXT, digest BLOB, "
                    "vector BLOB, PRIMARY KEY (model, digest))"
                )
                query = "SELECT vector FROM vectors WHERE model = ? AND digest = ?"
                for digest in digests:
                    if row := database.execute(query, (self._model, digest)).fetchone():
                        found[digest] = np.frombuffer(row[0], "<f4")
        except (sqlite3.Error, OSError) as error:
            self._give_up(error)
        return found

    def write(self, vectors: Mapping[bytes, Vector]) -> None:
        """Store vectors at once, so that an interrupted run can resume."""
        if not self._works:
            return
        rows = [(self._model, k, v.astype("<f4").tobytes()) for k, v in vectors.items()]
        try:
            with closing(self._connect()) as database, database:
                database.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", rows)
        except (sqlite3.Error, OSError) as error:
            self._give_up(error)
