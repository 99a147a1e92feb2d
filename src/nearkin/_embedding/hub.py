"""Find a pretrained model in a folder or on the Hugging Face Hub."""

import hashlib
import warnings
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from nearkin._core.errors import InputError
from nearkin._core.tasks import TaskProgress
from nearkin._core.wording import first_line, quoted
from nearkin._embedding.prefixes import prefix_of

_EXTRA = ("sentence_transformers", "transformers", "torch", "py3langid")
#: Settings, vocabularies and weights. Code and pickles are never fetched.
_MODEL_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*"]
#: Starts the revision of a model in a folder, which is a checksum of its files.
_CHECKSUM = "sha256:"
_WITHOUT_A_MODEL = {
    "text_model": "leave out `embed` and `text_model` to learn from the words alone",
    "image_model": "set `image_model` to pixels, which is far less accurate",
}


class MissingExtraError(InputError):
    """The packages that run pretrained models are not installed."""


@dataclass(frozen=True)
class Pretrained:
    """Names a model exactly. A model file stores this, and none of the weights."""

    #: Its name on the hub, or the full path of its folder.
    name: str
    revision: str
    #: What goes before each text. With None, as in the first model files, texts go in
    #: as they are, and are cut at the model's limit in place of being read in pieces.
    prefix: str | None = None


def has_extra() -> bool:
    """Return whether the packages that run pretrained models are installed."""
    return all(map(find_spec, _EXTRA))


def check_extra(option: str) -> None:
    """Raise unless the model that `option` names could be run."""
    if not has_extra():
        raise MissingExtraError(
            "A pretrained model needs more packages. Install them with pip install "
            f"'nearkin[embed]', or {_WITHOUT_A_MODEL[option]}."
        )


def _checksum(folder: Path) -> str:
    files = {path for pattern in _MODEL_FILES for path in folder.rglob(pattern)}
    total = hashlib.sha256()
    for path in sorted(path for path in files if path.is_file()):
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return _CHECKSUM + total.hexdigest()


def _snapshot(
    name: str, revision: str | None, option: str, progress: TaskProgress
) -> Path:
    """Return the folder of a hub's model, and download it only if it is not here."""
    from huggingface_hub import snapshot_download

    def find(*, download: bool) -> Path:
        folder = snapshot_download(
            name,
            revision=revision,
            allow_patterns=_MODEL_FILES,
            ignore_patterns=_OTHER_RUNTIMES,
            local_files_only=not download,
        )
        return Path(str(folder))

    try:
        # An interrupted download leaves a folder that lacks the weights.
        if any((folder := find(download=False)).rglob("*.safetensors")):
            return folder
    except ValueError:
        raise InputError(
            f"`{option}` is {quoted(name)}, which is neither a folder nor the name of "
            "a model."
        ) from None
    except OSError:
        pass
    warnings.warn(
        f"Downloading the model {name} from the Hugging Face Hub. This happens once, "
        "and none of your data is sent.",
        stacklevel=2,
    )
    progress(f"Downloading {name}", 0, 1)
    try:
        return find(download=True)
    # The hub's client passes on the errors of whichever HTTP library it uses.
    except Exception as error:
        raise InputError(
            f"Could not download the model {name} ({first_line(error)}). Check the "
            f"name and the network, give `{option}` a folder that holds the model, or "
            f"{_WITHOUT_A_MODEL[option]}."
        ) from error


def identify(name: str, option: str, progress: TaskProgress) -> Pretrained:
    """Return the model that `name`, the value of `option`, means today."""
    check_extra(option)
    if (folder := Path(name).expanduser()).is_dir():
        name, revision = str(folder.resolve()), _checksum(folder)
    else:
        revision = (folder := _snapshot(name, None, option, progress)).name
    prefix = prefix_of(name, folder) if option == "text_model" else None
    return Pretrained(name, revision, prefix)


def locate(model: Pretrained, option: str, progress: TaskProgress) -> Path:
    """Return a folder with exactly this model."""
    check_extra(option)
    if not model.revision.startswith(_CHECKSUM):
        return _snapshot(model.name, model.revision, option, progress)
    if _checksum(folder := Path(model.name)) != model.revision:
        raise InputError(
            f"The pretrained model in {folder} is gone or has changed since the fit. "
            "Put it back, or fit again."
        )
    return folder
