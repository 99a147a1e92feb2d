"""Write and read model files."""

import json
import os
import zipfile
import zlib
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from nearkin._core.errors import InputError
from nearkin._persistence.arrays import read_array
from nearkin._persistence.atomic import atomic_path
from nearkin._persistence.classes import UnknownClassError
from nearkin._persistence.state import Packer, unpack

FORMAT = "nearkin-model"
FORMAT_VERSION = 1
MANIFEST = "model.json"
#: Arrays are stored uncompressed, so only a repacked file comes near this.
MAX_EXPANSION_BYTES = 2**28
#: JSON grows some thirty times more as Python's objects, so it may expand less.
_JSON_EXPANSION_BYTES = 2**24

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError),
    *(LookupError, ValueError, TypeError, AttributeError, OverflowError, OSError),
)


class _NewerFileError(Exception):
    pass


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to a file that holds no code.

    The file is replaced in one step, so an interrupted call leaves what was there.
    It holds the training rows that the model needs for prediction.

    Parameters
    ----------
    model : estimator
        A fitted nearkin estimator, or a :class:`~sklearn.pipeline.Pipeline` of a
        :class:`~nearkin.tables.TableEncoder` and one. Callbacks and requests for
        metadata, as from ``set_fit_request``, are left out.
    path : str or path-like
        Where to write; ``.nearkin`` is the usual extension.

    Raises
    ------
    TypeError
        If the model holds code, such as a callable kernel or a class of your own.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sklearn.datasets import load_iris
    >>> from nearkin import PULLMS, load, save
    >>> X, y = load_iris(return_X_y=True)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "iris.nearkin")
    ...     save(PULLMS().fit(X, y), path)
    ...     model = load(path)
    >>> model.predict(X[:2])
    array([0, 0])
    """
    if not isinstance(model, BaseEstimator):
        raise TypeError(
            "save takes a fitted estimator and then a path, got "
            f"{type(model).__name__}."
        )
    check_is_fitted(model)
    packer = Packer()
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "nearkin_version": version("nearkin"),
        "model": packer.pack(model, type(model).__name__),
    }
    # ZipInfo has a fixed date, so equal models give equal files.
    with atomic_path(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        text = json.dumps(manifest, allow_nan=False, separators=(",", ":"))
        archive.writestr(zipfile.ZipInfo(MANIFEST), text)
        for index, array in enumerate(packer.arrays):
            member = zipfile.ZipInfo(f"arrays/{index}.npy")
            with archive.open(member, "w", force_zip64=True) as file:
                np.lib.format.write_array(file, array, allow_pickle=False)


def _read_model(archive: zipfile.ZipFile, size: int) -> Any:
    if (
        sum(member.file_size for member in archive.infolist())
        > size + MAX_EXPANSION_BYTES
    ):
        raise InputError(f"it would unpack to over {MAX_EXPANSION_BYTES:,} bytes")
    if archive.getinfo(MANIFEST).file_size > size + _JSON_EXPANSION_BYTES:
        raise InputError(
            f"{MANIFEST} would unpack to over {_JSON_EXPANSION_BYTES:,} bytes"
        )
    manifest = json.loads(archive.read(MANIFEST))
    if manifest["format"] != FORMAT or manifest["format_version"] < 1:
        raise InputError("its format is unknown")
    writer = f"nearkin {manifest.get('nearkin_version')!s:.20}"
    if manifest["format_version"] > FORMAT_VERSION:
        raise _NewerFileError(
            f"has format version {manifest['format_version']}, from the newer "
            f"{writer}; this one reads up to version {FORMAT_VERSION}"
        )

    @cache
    def array(index: int) -> NDArray[Any]:
        member = archive.getinfo(f"arrays/{index}.npy")
        with archive.open(member) as file:
            values = read_array(file, member.file_size)
            if file.read(1):  # The checksum is compared only at the end.
                raise InputError("an array is longer than its header says")
            return values

    try:
        model = unpack(manifest["model"], array, size + MAX_EXPANSION_BYTES)
    except UnknownClassError as error:
        raise _NewerFileError(
            f"was written by {writer} and holds a {error}, which this version does not "
            "know; it is newer or damaged"
        ) from None
    check_is_fitted(model)
    return model


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that :func:`save` or ``nearkin fit`` wrote.

    Nothing is unpickled, and only nearkin's own classes are built.

    Parameters
    ----------
    path : str or path-like
        The model file.

    Returns
    -------
    estimator
        The fitted model. One from the command line is a pipeline that takes raw
        data frames.

    Raises
    ------
    ValueError
        If the file is damaged or incomplete, is no model, or comes from a newer
        nearkin.
    """
    path = Path(path)
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read_model(archive, path.stat().st_size)
        except _NewerFileError as error:
            raise InputError(f"{path.name} {error}. Upgrade nearkin.") from None
        except _DAMAGE as error:
            raise InputError(
                f"{path.name} is damaged, or is not a nearkin model file "
                f"({str(error).partition(chr(10))[0]:.160})."
            ) from error
