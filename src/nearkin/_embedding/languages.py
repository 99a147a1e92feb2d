"""Choose the model of text by the language of the texts."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from nearkin._embedding.names import ENGLISH_MODEL, MULTILINGUAL_MODEL

#: The language is judged from the starts of at most so many texts.
_MOST_TEXTS, _MOST_CHARACTERS = 1000, 500
#: A text is foreign if English has under this share of its likeliest language's
#: probability. Names and slang often look a little more like another language.
_ENGLISH_ODDS = 0.05
#: Texts are English unless this share of them is foreign. Of English text messages,
#: which are full of slang, under 1% seem so.
_FOREIGN_SHARE = 0.075


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def _is_foreign(text: str) -> bool:
    if not any(map(str.isalpha, text)):
        return False
    chances = dict(_identifier().rank(text))
    chances.pop("zxx", None)  # Codes and formulas, which are in no language.
    return bool(chances["en"] < _ENGLISH_ODDS * max(chances.values()))


def foreign_share(texts: Sequence[str]) -> float:
    """Return the share of the texts, in any order, that are clearly not English."""
    sample = sorted(texts)[:: 1 + len(texts) // _MOST_TEXTS]
    return sum(_is_foreign(text[:_MOST_CHARACTERS]) for text in sample) / len(sample)


def model_for(texts: Sequence[str]) -> tuple[str, str]:
    """Return the name of the model that suits some texts, and why it does."""
    if foreign_share(texts) < _FOREIGN_SHARE:
        return ENGLISH_MODEL, "the texts are in English"
    return MULTILINGUAL_MODEL, "not all texts are in English"
