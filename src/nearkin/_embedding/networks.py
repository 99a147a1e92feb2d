"""Load a pretrained network and run it. Only this module imports PyTorch."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from nearkin._core.errors import InputError
from nearkin._core.wording import first_line
from nearkin._embedding.cache import Vector
from nearkin._embedding.pictures import squared

#: For a model whose settings name no size.
_USUAL_SIDE = 224
_SAFELY: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}


def _device() -> Any:
    return torch.accelerator.current_accelerator(check_available=True) or "cpu"


@contextmanager
def _loading(name: str, noun: str) -> Iterator[None]:
    """Keep the library's own bars and reports off the screen, and explain a failure."""
    logging = transformers.logging
    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except (MemoryError, InputError):
        raise
    # A folder can be wrong in many ways, and each library has errors of its own.
    except Exception as error:
        raise InputError(
            f"{name} cannot be used as a model of {noun} ({first_line(error)}). It "
            "needs weights as safetensors, and no code of its own."
        ) from error
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()


def _spoil(model: Any, missing: Collection[str]) -> None:
    """Fill the weights that a model's files lack with NaN, in place of random numbers.

    A trial then shows whether they matter: many files rightly lack an unused layer.
    """
    for name, weights in model.state_dict().items():
        if name in missing and weights.is_floating_point():
            weights.fill_(torch.nan)


def _check_trial(name: str, vectors: Vector) -> None:
    if not np.isfinite(vectors).all():
        raise InputError(
            f"The weights of {name} do not match its network: some are missing, "
            "damaged or under other names. Download or save the model again."
        )


def _missing_weights(model: Any, folder: Path) -> Collection[str]:
    """Load a transformer again, since Sentence Transformers does not pass this on."""
    if (modules := folder / "modules.json").exists():
        folder /= json.loads(modules.read_text("utf-8"))[0]["path"]
    _, report = type(model).from_pretrained(
        folder, use_safetensors=True, output_loading_info=True, **_SAFELY
    )
    return set(report["missing_keys"])


class TextNetwork:
    """Maps texts to vectors."""

    def __init__(self, name: str, folder: Path) -> None:
        from sentence_transformers import SentenceTransformer

        with _loading(name, "text"):
            self._model = SentenceTransformer(
                str(folder),
                device=str(_device()),
                model_kwargs={"use_safetensors": True, "dtype": torch.float32},
                **_SAFELY,
            )
            if (transformer := self._model.transformers_model) is not None:
                _spoil(transformer, _missing_weights(transformer, folder))
            _check_trial(name, self(["a trial"], ""))

    def _pieces(self, text: str, prefix: str) -> list[str]:
        """Cut a text into pieces of like length that the model can read whole."""
        limit = self._model.max_seq_length
        if self._model.transformers_model is None or not limit or len(text) < 2:
            return [text]
        n_tokens = len(self._model.tokenizer(prefix + text, verbose=False)["input_ids"])
        if n_tokens <= limit:
            return [text]
        n_pieces = -(-n_tokens // limit)
        middle = max(1, len(text) * (n_pieces // 2) // n_pieces)
        # Between two words, unless the script has no spaces.
        cut = max(text.rfind(" ", middle * 3 // 4, middle), 0) or middle
        halves = text[:cut], text[cut:].lstrip()
        return [piece for half in halves for piece in self._pieces(half, prefix)]

    def _encode(self, texts: Sequence[str], prefix: str | None) -> Any:
        return self._model.encode(list(texts), prompt=prefix, show_progress_bar=False)

    def __call__(self, texts: Sequence[str], prefix: str | None) -> Vector:
        """Return the mean vector of each text's pieces; see `Pretrained.prefix`."""
        if prefix is None:
            return self._encode(texts, None)
        pieces = [self._pieces(text, prefix) for text in texts]
        vectors = self._encode([piece for own in pieces for piece in own], prefix)
        parts = np.split(vectors, np.cumsum([len(own) for own in pieces])[:-1])
        return np.array([part.mean(axis=0) for part in parts])


class ImageNetwork:
    """Maps RGB pictures to vectors."""

    def __init__(self, name: str, folder: Path) -> None:
        with _loading(name, "pictures"):
            self._processor = transformers.AutoImageProcessor.from_pretrained(
                folder, backend="pil", **_SAFELY
            )
            model, report = transformers.AutoModel.from_pretrained(
                folder,
                use_safetensors=True,
                dtype=torch.float32,
                output_loading_info=True,
                **_SAFELY,
            )
            _spoil(model, report["missing_keys"])
            self._model = getattr(model, "vision_model", model).to(_device()).eval()
            size = getattr(self._processor, "crop_size", None) or self._processor.size
            self._side: int = size.get("height") or _USUAL_SIDE
            self._has_class_token = any(
                "cls_token" in part or "class_embedding" in part
                for part, _ in self._model.named_parameters()
            )
            _check_trial(name, self([Image.new("RGB", (self._side, self._side))]))

    def __call__(self, pictures: Sequence[Image.Image]) -> Vector:
        batch = self._processor(
            [squared(picture, self._side) for picture in pictures],
            do_resize=False,
            do_center_crop=False,
            return_tensors="pt",
        )
        with torch.inference_mode():
            states = self._model(batch["pixel_values"].to(_device())).last_hidden_state
        # Not the model's own pooler: a classifier's files hold no weights for that.
        if states.ndim == 4:
            states = states.flatten(2).mT
        pooled = states[:, 0] if self._has_class_token else states.mean(dim=1)
        return pooled.cpu().numpy()
