"""Treat a classifier and a pipeline that ends in one alike."""

from typing import Any

from sklearn.pipeline import Pipeline

from nearkin._core.errors import InputError
from nearkin._core.types import Data


def last_step(model: Any) -> Any:
    """Return the last step of a pipeline, or else `model` itself."""
    return model[-1] if isinstance(model, Pipeline) else model


def gives_tags(model: Any) -> bool:
    """Return whether `model` gives a row several tags."""
    return getattr(last_step(model), "_gives_tags", False)


def refuse_tagger(model: Any, what: str = "this") -> None:
    """Raise if `model` gives tags, which `what` would misread as classes."""
    if gives_tags(model):
        raise InputError(
            f"{type(last_step(model)).__name__} gives a row several tags, but {what} "
            "needs one class a row."
        )


def earlier_steps(model: Any) -> Pipeline | None:
    """Return the steps of a pipeline that come before the last, if it has any."""
    return model[:-1] if isinstance(model, Pipeline) and len(model) > 1 else None


def prepared(model: Any, X: Data) -> Data:
    """Return the rows as they reach the last step of a fitted `model`."""
    steps = earlier_steps(model)
    return X if steps is None else steps.transform(X)
