"""Find what a model's makers put before each text that is to be classified."""

import json
import re
from pathlib import Path

#: The E5 models declare no prompt in their files, and only their model cards ask for
#: this one. Those that follow instructions are another family.
_E5 = re.compile(r"(?<![a-z0-9])e5[-_](small|base|large)(?!.*instruct)")
_E5_PREFIX = "query: "


def _declared(folder: Path) -> str:
    """Return the model's prompt for classification, or else its default prompt."""
    try:
        text = (folder / "config_sentence_transformers.json").read_text("utf-8")
        settings = json.loads(text)
        prompts = {name.lower(): p for name, p in settings["prompts"].items()}
        default = (settings.get("default_prompt_name") or "").lower()
    # Most models declare none. Loading the model is what reports a damaged file.
    except (OSError, ValueError, LookupError, AttributeError, TypeError):
        return ""
    return str(prompts.get("classification") or prompts.get(default) or "")


def prefix_of(name: str, folder: Path) -> str:
    """Return the prefix for the model in `folder`, whose name or path is `name`."""
    return _declared(folder) or (_E5_PREFIX if _E5.search(name.lower()) else "")
