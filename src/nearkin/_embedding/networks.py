"""Load a pretrained network and run it. Only this module imports PyTorch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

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
    except MemoryError:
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
            self(["a trial"])

    def __call__(self, texts: Sequence[str]) -> Vector:
        vectors: Any = self._model.encode(list(texts), show_progress_bar=False)
        return vectors


class ImageNetwork:
    """Maps RGB pictures to vectors."""

    def __init__(self, name: str, folder: Path) -> None:
        with _loading(name, "pictures"):
            self._processor = transformers.AutoImageProcessor.from_pretrained(
                folder, backend="pil", **_SAFELY
            )
            model = transformers.AutoModel.from_pretrained(
                folder, use_safetensors=True, dtype=torch.float32, **_SAFELY
            )
            self._model = getattr(model, "vision_model", model).to(_device()).eval()
            size = getattr(self._processor, "crop_size", None) or self._processor.size
            self._side: int = size.get("height") or _USUAL_SIDE
            self._has_class_token = any(
                "cls_token" in part or "class_embedding" in part
                for part, _ in self._model.named_parameters()
            )
            self([Image.new("RGB", (self._side, self._side))])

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
