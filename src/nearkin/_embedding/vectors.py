"""Embed texts and pictures, each different one only once."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from nearkin._core.tasks import TaskProgress, no_progress
from nearkin._embedding.cache import Vector, VectorCache
from nearkin._embedding.hub import Pretrained, locate
from nearkin._embedding.pictures import Levels, UnreadableError, open_picture, squared

_Item = TypeVar("_Item")

#: Each batch is stored when it is done, which takes a few seconds on a CPU.
_TEXTS_A_BATCH, _PICTURES_A_BATCH = 128, 16
#: Pictures are opened large enough for a model that takes so many pixels a side.
_OPENED_SIDE = 256
#: Without a model, a picture is its colours at this many pixels a side.
_PIXELS_A_SIDE = 24
#: Part of the cache's keys. Raise it when the same file and model give another vector.
_RECIPE = 1


@lru_cache(maxsize=2)
def _load(name: str, folder: Path, revision: str, option: str) -> Any:
    """Keep a model loaded. The `revision` tells a folder's old files from its new."""
    from nearkin._embedding.networks import ImageNetwork, TextNetwork

    return (TextNetwork if option == "text_model" else ImageNetwork)(name, folder)


def _network(model: Pretrained, option: str, progress: TaskProgress) -> Any:
    folder = locate(model, option, progress)
    progress(f"Loading {model.name}", 0, 0)
    return _load(model.name, folder, model.revision, option)


def _through_cache(
    items: Mapping[bytes, _Item],
    key: str,
    embed: Callable[[dict[bytes, _Item]], dict[bytes, Vector]],
    batch_size: int,
    advance: Callable[[int, int], None],
) -> dict[bytes, Vector]:
    """Return the vectors of `items` by digest; `embed` gets those that are new."""
    store = VectorCache(f"{_RECIPE} {key}")
    found = store.read(items)
    wanted, n_stored = [digest for digest in items if digest not in found], len(found)
    for done in range(0, len(wanted), batch_size):
        advance(n_stored + done, len(items))
        vectors = embed({k: items[k] for k in wanted[done : done + batch_size]})
        store.write(vectors)
        found |= vectors
    return found


def embed_texts(
    texts: Sequence[str], model: Pretrained, progress: TaskProgress = no_progress
) -> list[Vector]:
    """Return a vector for each text."""
    network = cache(partial(_network, model, "text_model", progress))
    digests = {text: hashlib.sha256(text.encode()).digest() for text in texts}
    # Texts of like length go together, since a batch is padded to its longest.
    items = {digests[text]: text for text in sorted(digests, key=lambda t: (len(t), t))}

    def embed(batch: dict[bytes, str]) -> dict[bytes, Vector]:
        return dict(zip(batch, network()([*batch.values()], model.prefix), strict=True))

    key = f"text {model.revision}"
    found = _through_cache(
        items,
        key if model.prefix is None else f"{key} in pieces after {model.prefix!r}",
        embed,
        _TEXTS_A_BATCH,
        partial(progress, "Embedding the texts"),
    )
    return [found[digests[text]] for text in texts]


def _file_digest(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise UnreadableError("no such file")
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise UnreadableError(str(error.strerror).lower()) from error


def _pixels(pictures: Sequence[Image.Image]) -> Vector:
    small = np.array([squared(picture, _PIXELS_A_SIDE) for picture in pictures])
    return (small.reshape(len(small), -1) / 255).astype(np.float32)


def embed_pictures(
    paths: Sequence[Path],
    model: Pretrained | None,
    levels: Levels | None,
    progress: TaskProgress = no_progress,
) -> list[Vector | UnreadableError]:
    """Return each file's vector, or why it has none. Without a model, its pixels.

    Without `levels`, the files are opened plainly; see `open_picture`.
    """
    failures: dict[bytes, UnreadableError] = {}
    digests: dict[Path, bytes] = {}
    for done, path in enumerate(distinct := dict.fromkeys(paths)):
        progress("Reading the pictures", done, len(distinct))
        try:
            digests[path] = _file_digest(path)
        except UnreadableError as error:
            digests[path] = bytes(path)
            failures[bytes(path)] = error

    network = model and cache(partial(_network, model, "image_model", progress))

    def embed(batch: dict[bytes, Path]) -> dict[bytes, Vector]:
        # Opened first: a broken file is never stored, yet must not load the model.
        pictures = {}
        for digest, path in batch.items():
            try:
                pictures[digest] = open_picture(
                    path, _OPENED_SIDE, levels, plainly=levels is None
                )
            except UnreadableError as error:
                failures[digest] = error
        if not pictures:
            return {}
        vectors = (network() if network else _pixels)([*pictures.values()])
        return dict(zip(pictures, vectors, strict=True))

    # Vectors under "picture" may come from a network whose weights were not checked.
    key = "pixels" if model is None else f"checked picture {model.revision}"
    found = _through_cache(
        {digest: path for path, digest in digests.items() if digest not in failures},
        key if levels is None else f"{key} {sorted(levels.items())}",
        embed,
        _PICTURES_A_BATCH,
        partial(progress, "Embedding the pictures"),
    )
    results: dict[bytes, Vector | UnreadableError] = {**found, **failures}
    return [results[digests[path]] for path in paths]
