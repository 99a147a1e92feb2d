"""Build, fit and load the estimator that a command asks for."""

import ast
import json
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from nearkin._cli.inputs import Dataset
from nearkin._cli.options import DEFAULT_METHOD
from nearkin._cli.session import Session
from nearkin._core.errors import InputError
from nearkin._core.wording import listed, quoted
from nearkin._estimators.registry import ESTIMATORS
from nearkin.tables import TableEncoder

#: The command line sets these itself.
_RESERVED = ("callback", "unlabeled", "random_state")


def _value(text: str) -> Any:
    """Read a JSON or Python literal; anything else is the text itself."""
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(text)
        except (ValueError, SyntaxError, TypeError):
            continue
    return {"none": None, "inf": float("inf")}.get(text, text)


def build(method: str | None, args: SimpleNamespace) -> Any:
    """Return an unfitted estimator for which only None marks an unlabelled row."""
    method = method or DEFAULT_METHOD
    model = getattr(import_module(ESTIMATORS[method]), method)(unlabeled=None)
    available = model.get_params()
    if "random_state" in available:
        model.set_params(random_state=args.seed)
    known = [name for name in available if name not in _RESERVED]
    for setting in args.parameters:
        name, equals, text = setting.partition("=")
        name = name.strip().replace("-", "_")
        if not equals or name not in known:
            raise InputError(
                f"--set takes NAME=VALUE, got {quoted(setting)}. The parameters of "
                f"{method} are {listed(known, len(known), quote=False)}."
            )
        value = _value(text)
        if isinstance(available[name], bool) and value not in (True, False):
            raise InputError(f"--set {name} takes true or false, got {quoted(text)}.")
        model.set_params(**{name: value})
    return model


def train(model: Any, data: Dataset, session: Session) -> Any:
    """Fit `model` with a progress bar."""
    session.flush()
    with session.progress(f"Fitting {type(model).__name__}") as advance:
        model.set_params(callback=lambda step: advance(step.iteration, step.max_iter))
        model.fit(data.X, data.y)
    return model.set_params(callback=None)


def load_model(path: Path) -> tuple[TableEncoder, Any]:
    """Return a model file's table preparation and its estimator."""
    from nearkin._persistence import load

    model = load(path)
    steps = [step for _, step in getattr(model, "steps", [("model", model)])]
    if hasattr(steps[-1], "predict_proba"):
        if len(steps) == 1:
            return _numeric_encoder(steps[0]), steps[0]
        if len(steps) == 2 and isinstance(steps[0], TableEncoder):
            vars(steps[1]).pop("feature_names_in_", None)
            return steps[0], steps[1]
    raise InputError(
        f"{path.name} holds neither a classifier nor a TableEncoder followed by one. "
        "Use it from Python."
    )


def _numeric_encoder(model: Any) -> TableEncoder:
    """Return the preparation for an estimator that was saved without one."""
    names = vars(model).pop("feature_names_in_", None)
    if names is None:
        raise InputError(
            "The model was fitted on an array, so its columns have no names to find "
            "in a table. Fit it on a data frame, or in a pipeline after TableEncoder."
        )
    return TableEncoder._of_numbers(list(names))
