"""Build or load the estimator that a command asks for."""

import ast
import json
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from sklearn.pipeline import Pipeline, make_pipeline

from nearkin._cli.options import DEFAULT_METHOD
from nearkin._core.errors import InputError
from nearkin._core.wording import listed, quoted
from nearkin._estimators.registry import ESTIMATORS
from nearkin._labelling.saved import encoder_and_classifier
from nearkin._persistence import load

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


def _class_weight(settings: tuple[str, ...]) -> str | dict[str, float]:
    """Read ``balanced``, or any number of ``CLASS=NUMBER``."""
    if settings == ("balanced",):
        return "balanced"
    weights = {}
    for setting in settings:
        name, _, text = setting.rpartition("=")
        if not name or type(value := _value(text)) not in (int, float):
            raise InputError(
                "--class-weight takes either balanced, or CLASS=NUMBER for each class "
                f"to weigh; got {quoted(setting)}."
            )
        weights[name.strip()] = value
    return weights


def build(method: str | None, args: SimpleNamespace) -> Any:
    """Return an unfitted estimator for which only None marks an unlabelled row."""
    method = method or DEFAULT_METHOD
    model = getattr(import_module(ESTIMATORS[method]), method)(unlabeled=None)
    available = model.get_params()
    if "random_state" in available:
        model.set_params(random_state=args.seed)
    if args.class_weight:
        if "class_weight" not in available:
            raise InputError(
                f"{method} has no class weights. Use --class-weight with "
                f"{DEFAULT_METHOD}, ONKL or ONJKL."
            )
        model.set_params(class_weight=_class_weight(args.class_weight))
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


def saved(path: Path) -> Pipeline:
    """Return a model file's encoder and classifier."""
    return make_pipeline(*encoder_and_classifier(load(path)))
