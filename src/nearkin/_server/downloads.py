"""The files that the page hands out, which are those that the commands write."""

from pathlib import Path
from tempfile import TemporaryDirectory

from nearkin._io.write import SUFFIXES
from nearkin._labelling.job import Labelling

NAMES = (*(f"labelled{suffix}" for suffix in SUFFIXES), "model.nearkin", "report.html")


def make_file(job: Labelling, name: str) -> bytes:
    """Return the content of one of `NAMES`."""
    if name == "report.html":
        return job.report().encode(errors="replace")
    with TemporaryDirectory() as folder:
        path = Path(folder, name)
        if name == "model.nearkin":
            job.save(path)
        else:
            job.output().write(path)
        return path.read_bytes()
