"""List what a program can call: names, arguments, attributes, flags and JSON keys.

``python -m tests.released.surface FILE`` records the list for the nearkin that Python
imports. Run it once for each release, and never again for one that is recorded.
"""

import contextlib
import inspect
import json
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from click.testing import CliRunner
from sklearn.datasets import load_iris

import nearkin
from nearkin._cli import main
from tests.tables.samples import HEADER, birds, write_csv

MODULES = ("", ".dask", ".kernels", ".model_selection", ".parts", ".plots", ".tables")
NEED = {True: "required", False: "optional"}
COMMANDS = (
    "fit birds.csv -t species -o m",
    "label birds.csv -t species -o label.csv --details",
    "predict m birds.csv -o predict.csv",
    "neighbors birds.csv --model m -o neighbors.csv",
    "suggest birds.csv -t species -o suggest.csv",
    "evaluate birds.csv -t species -m PULLMS --folds 2 -o evaluate.csv",
    "demo --draws 1",
)


def _arguments(name, function):
    """Yield each way to pass each argument, and which may be left out."""
    for place, p in enumerate(inspect.signature(function).parameters.values()):
        if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD):
            yield f"{name}({p.name}) at {place}"
        if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY):
            yield f"{name}({p.name}) {NEED[p.default is p.empty]}"


def _is_ours(value):
    return getattr(value, "__module__", "").startswith("nearkin")


def _members(name, cls):
    for member in dir(cls):
        owner = next((base for base in cls.__mro__ if member in vars(base)), None)
        if not member.startswith("_") and _is_ours(owner):
            yield f"{name}.{member}"
            if inspect.isfunction(method := vars(owner)[member]) and _is_ours(method):
                yield from _arguments(f"{name}.{member}", method)


def _names():
    for module in (import_module(f"nearkin{suffix}") for suffix in MODULES):
        for short in module.__all__:
            name, value = f"{module.__name__}.{short}", getattr(module, short)
            yield name
            if inspect.isfunction(value):
                yield from _arguments(name, value)
            elif inspect.isclass(value):
                yield from _members(name, value)
                if _is_ours(value.__init__):
                    yield from _arguments(name, value)


def _fitted_attributes():
    X, y = (part[::5] for part in load_iris(return_X_y=True, as_frame=True))
    classes = [getattr(nearkin, name) for name in nearkin.__all__]
    for cls in [*classes, nearkin.tables.TableEncoder]:
        if hasattr(cls, "get_params"):
            for name in vars(cls().fit(X, y)):
                if name.endswith("_") and not name.startswith("_"):
                    yield f"fitted {cls.__name__}.{name}"


def _flags():
    for name, command in main.commands.items():
        for place, option in enumerate(command.params):
            if option.param_type_name == "argument":
                yield f"nearkin {name} {option.name.upper()} at {place}"
                continue
            for flag in option.opts:
                yield f"nearkin {name} {flag} {NEED[option.required]}"
                for choice in getattr(option.type, "choices", ()):
                    yield f"nearkin {name} {flag} {choice}"


def _keys(path, value):
    if isinstance(value, list):
        for item in value:
            yield from _keys(f"{path}[]", item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from _keys(f"{path}.{key}", item)


def _outputs():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_csv(Path("birds.csv"), [HEADER, *birds()])
        for line in COMMANDS:
            words = [*line.split(), "--json"]
            result = CliRunner().invoke(main, words, catch_exceptions=False)
            yield from _keys(f"json {words[0]}", json.loads(result.stdout))
            if (table := Path(f"{words[0]}.csv")).exists():
                for column in table.read_text().splitlines()[0].split(","):
                    yield f"column {words[0]}: {column}"


def surface():
    return {*_names(), *_fitted_attributes(), *_flags(), *_outputs()}


def broken(released, current):
    """Return the differences that would stop a program written for `released`."""
    allowed = current | {line.replace(" optional", " required") for line in current}
    callables = {line.partition("(")[0] for line in released if "(" in line}
    callables |= {" ".join(line.split()[:2]) for line in released if " --" in line}
    newly_required = {
        line
        for line in current - released
        if line.endswith(" required")
        and callables & {line.partition("(")[0], " ".join(line.split()[:2])}
    }
    return sorted((released - allowed) | newly_required)


if __name__ == "__main__":
    with Path(sys.argv[1]).open("x") as file:
        file.writelines(f"{line}\n" for line in sorted(surface()))
