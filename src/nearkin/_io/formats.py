"""Tell a file's format from its content, since extensions are often wrong."""

import re
import zipfile
from pathlib import Path

from nearkin._core.errors import InputError
from nearkin._io.limits import check_bytes

TEXT_FORMATS = ("csv", "arff", "libsvm", "jsonl", "ris", "lines")
#: In these, numbers are text too.
UNTYPED = ("csv", "arff", "ris")
WORKBOOKS = ("xlsx", "xls", "ods")
FORMATS = (*TEXT_FORMATS, *WORKBOOKS, "parquet", "npy", "npz", "h5ad", "zarr")
CHOICES_SHEET = "nearkin_choices"

_SIGNATURES = {
    b"PAR1": "parquet",
    b"\x93NUMPY": "npy",
    b"\xd0\xcf\x11\xe0": "xls",
    b"\x89HDF": "h5ad",
}
#: How files start that people bring and that are not read, and what to call them. Those
#: that are text would otherwise be cut at their commas, or read line by line.
_OTHER_FILES = {
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|RIFF....WEBP|BM....\x00{4}": (
        "a picture"
    ),
    rb"%PDF-": "a PDF document",
    rb"(?i)%%MatrixMarket": "a Matrix Market (.mtx) matrix with no names or labels",
    rb"(?i)\s*<(?:!doctype|html|\?xml|table)": "a web page or XML",
    rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": (
        "packed with something other than gzip"
    ),
    rb"....ftyp": "a picture or a video",
    rb"\{\\rtf": "an RTF document",
    rb"\s*(?:\[\s*[\[{]\s*[\[\"\d]|\{\s*\n\s*\")": "one JSON document, not JSON Lines",
    rb"\s*PMID- ": "a list of references in PubMed's format, not in RIS",
    rb"\s*(?:%[^\n]*+\s*+)*+@[A-Za-z]+\s*\{[^\s,]*,": "a BibTeX file, not RIS",
    rb"\s*%0 \w": "a list of references in EndNote's format, not in RIS",
    rb"FN [^\n]*\nVR ": "a list of references in Web of Science's format, not in RIS",
    rb">[^\n]*\n[A-Za-z*-]{20,}\r?\n": "a FASTA file of sequences",
    rb"@[^\n]*\n[A-Z]{20,}\r?\n\+": "a FASTQ file of sequences",
    rb"FCS\d\.\d": "an FCS file of flow cytometry",
    rb".{128}DICM": "a DICOM picture",
    rb"ARROW1\x00": "an Arrow or Feather file",
    rb"SQLite format 3": "an SQLite database",
    rb"\$FL[23]@": "an SPSS file",
    rb"<stata_dta>": "a Stata file",
    rb"RD[XA][23]\n|X\n\x00\x00\x00": "an R data file",
    rb"MATLAB \d": "a MATLAB file",
}
_ZARR_MARKS = ("zarr.json", ".zgroup")


def refuse_other_files(start: bytes) -> None:
    """Raise if these first bytes belong to a known kind of file that is no table."""
    start = start.removeprefix(b"\xef\xbb\xbf")
    for pattern, kind in _OTHER_FILES.items():
        if re.match(pattern, start, re.DOTALL):
            raise InputError(
                f"The file is {kind}. nearkin cannot read that; export it as CSV, "
                "xlsx, Parquet, JSON Lines or RIS."
            )


def is_zarr(folder: Path) -> bool:
    """Return whether `folder` is a zarr store."""
    return any((folder / name).is_file() for name in _ZARR_MARKS)


def _archive_format(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    check_bytes(sum(member.file_size for member in members), path.stat().st_size)
    if any(member.flag_bits & 1 for member in members):
        raise InputError("The archive has a password.")
    names = {member.filename.lower() for member in members}
    if "xl/workbook.xml" in names:
        return "xlsx"
    if {"mimetype", "content.xml"} <= names:
        return "ods"
    if any(name.rpartition("/")[2] in _ZARR_MARKS for name in names):
        return "zarr"
    if all(name.endswith(".npy") for name in names):
        return "npz"
    raise InputError(
        "This archive is not an xlsx or npz file, nor an ods file or a zarr store. "
        "Unpack it, or save the table as .xlsx or .csv."
    )


def binary_format(path: Path) -> str | None:
    """Return the format of a file or a zarr folder, or None for text."""
    if path.is_dir() and is_zarr(path):
        return "zarr"
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _archive_format(path)
    return next((v for k, v in _SIGNATURES.items() if start.startswith(k)), None)
