"""Download a file's sources, check them, and write the file whole or not at all."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.data.catalog import CHECKSUMS, SOURCES, Origin

#: Downloads at a time; ``coil20`` is 1,440 small files.
_CONNECTIONS = 4
_RETRIES = 2


def address(download: str) -> str:
    """Return the public address of a download, or its address on NEARKIN_MIRROR."""
    if mirror := os.environ.get("NEARKIN_MIRROR"):
        return f"{mirror.rstrip('/')}/{download}"
    source, _, path = download.partition("/")
    return f"{SOURCES[source]}/{path}"


def _downloaded(downloads: tuple[str, ...], cache: Path) -> list[Path]:
    """Return the checked files. Those that `cache` has are not fetched again."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    store = pooch.create(cache, base_url="", retry_if_failed=_RETRIES)
    store.load_registry(CHECKSUMS)
    store.urls.update({download: address(download) for download in downloads})

    def fetch(download: str) -> Path:
        (cache / download).parent.mkdir(parents=True, exist_ok=True)
        try:
            return Path(store.fetch(download))
        # pooch raises ValueError for a wrong checksum.
        except (OSError, ValueError) as error:
            raise SystemExit(f"Could not get {address(download)}: {error}") from error

    with ThreadPoolExecutor(_CONNECTIONS) as pool:
        return list(pool.map(fetch, downloads))


def make(origin: Origin, target: Path, cache: Path) -> None:
    """Write `target`, keeping the downloads in `cache`."""
    files = []
    if origin.downloads:
        print(f"Downloading {target.name}", file=sys.stderr, flush=True)
        files = _downloaded(origin.downloads, cache)
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder) / target.name
        if origin.convert is None:
            shutil.copyfile(*files, draft)
        elif isinstance(made := origin.convert(*files), bytes):
            draft.write_bytes(made)
        else:
            np.savez_compressed(draft, **made)
        draft.replace(target)
