"""Options that several commands share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from nearkin._embedding.names import IMAGE_MODEL
from nearkin._encoding.kinds import KINDS
from nearkin._estimators.registry import ESTIMATORS
from nearkin._io.formats import FORMATS, is_zarr

Decorator = Callable[[Any], Any]

DEFAULT_METHOD = "FewLabelClassifier"
#: The options that `read_table` takes, besides the format.
LAYOUT = (
    "sheet",
    "encoding",
    "separator",
    "header_row",
    "data_rows",
    "pad_rows",
    "transpose",
)
#: The options that `TableEncoder` takes for pretrained models.
MODELS = ("embed", "text_model", "image_model")
INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)


class Override(click.Option):
    """An option that overrides a guess; the help lists these apart."""


class TablePath(click.Path):
    """A file, or a folder that exists. Pictures and ``--scheduler`` also write one."""

    def __init__(self, *, exists: bool) -> None:
        super().__init__(exists=exists, dir_okay=False, path_type=Path)
        self._or_folder = click.Path(exists=exists, path_type=Path)

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        # Pictures are sorted into an output that has no extension.
        is_folder = (
            isinstance(ctx.params.get("scheduler"), str) or not Path(value).suffix
        )
        if is_folder or self.exists:
            return self._or_folder.convert(value, param, ctx)
        if Path(value).is_dir() and any(
            p.name == "scheduler" for p in ctx.command.params
        ):
            self.fail(
                f"{value!r} is a directory, which only --scheduler can use.", param, ctx
            )
        return super().convert(value, param, ctx)


class Method(click.Choice[str]):
    """An estimator's name, in any letter case."""

    def __init__(self) -> None:
        super().__init__(list(ESTIMATORS))

    def convert(self, value: Any, param: Any, ctx: Any) -> str:
        names = {name.lower(): name for name in self.choices}
        return super().convert(names.get(value.lower(), value), param, ctx)


def together(*decorators: Decorator) -> Decorator:
    """Return one decorator that adds several options, in this order."""

    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _override(*names: str, **settings: Any) -> Decorator:
    return click.option(*names, cls=Override, **settings)


def _columns(name: str, help: str) -> Decorator:
    return _override(name, multiple=True, metavar="COLUMN", help=help)


def _row_range(ctx: Any, param: Any, value: str | None) -> tuple[Any, ...] | None:
    if value is None:
        return None
    if not (match := re.fullmatch(r"([0-9]*):([0-9]*)", value)):
        raise click.BadParameter("write it as 4:350, 4: or :350.")
    return tuple(int(end) if end else None for end in match.groups())


def _one_or_several(ctx: Any, param: Any, names: tuple[str, ...]) -> Any:
    return names if len(names) > 1 else next(iter(names), None)


def _needed_for_a_table(ctx: Any, param: Any, names: tuple[str, ...]) -> Any:
    """Require the column of labels, except with a folder or named classes."""
    value = _one_or_several(ctx, param, names)
    # Click reads the options that were given before those that were not.
    table, classes, scheduler = map(ctx.params.get, ("table", "classes", "scheduler"))
    is_folder = isinstance(table, Path) and table.is_dir() and not is_zarr(table)
    is_named = (isinstance(classes, tuple) and classes) or any(
        isinstance(ctx.params.get(name), str | Path) for name in ("guess", "codebook")
    )
    implied = (is_folder or is_named) and not isinstance(scheduler, str)
    if value is None and not implied:
        raise click.MissingParameter(ctx=ctx, param=param)
    return value


def target(*, required: bool, help: str) -> Decorator:
    """Return the options that name the column of labels, and the classes."""
    check = _needed_for_a_table if required else _one_or_several
    return together(
        click.option(
            "--target", "-t", multiple=True, callback=check, metavar="COLUMN", help=help
        ),
        click.option(
            "--classes",
            multiple=True,
            metavar="A,B,C",
            help="Names of classes. Those of texts need no labels. Repeat for more.",
        ),
        click.option(
            "--codebook",
            type=INPUT,
            help="A table of classes with descriptions. Texts then need no labels.",
        ),
    )


def output(*, required: bool, help: str, folder: bool = False) -> Decorator:
    """Return the options that say where to write; a cluster may write a `folder`."""
    kind = TablePath(exists=False) if folder else OUTPUT
    return together(
        click.option("--output", "-o", required=required, type=kind, help=help),
        click.option(
            "--overwrite", is_flag=True, help="Allow an output to replace an input."
        ),
    )


def count(*, default: int | None, help: str) -> Decorator:
    """Return the option that says how many rows a command gives."""
    return click.option(
        "--count",
        "-n",
        type=click.IntRange(1),
        default=default,
        metavar="N",
        help=help if default is None else f"{help}  [default: {default}]",
    )


def method(*, several: bool = False) -> Decorator:
    """Return the options that choose and adjust the estimator."""
    names = ", ".join(ESTIMATORS) + ("; repeat to compare" if several else "")
    return together(
        click.option(
            "--method",
            "-m",
            type=Method(),
            multiple=several,
            metavar="NAME",
            help=f"One of {names}.  [default: {DEFAULT_METHOD}]",
        ),
        click.option(
            "--class-weight",
            multiple=True,
            metavar="WEIGHT",
            help="Find more of rare classes with balanced, or of one with CLASS=5.",
        ),
        click.option(
            "--set",
            "parameters",
            multiple=True,
            metavar="NAME=VALUE",
            help="Set a parameter of the method, such as standardize=false.",
        ),
    )


table = click.argument("table", type=TablePath(exists=True))
scheduler = click.option(
    "--scheduler",
    metavar="ADDRESS",
    # Read first, since it decides whether a path may be a folder.
    is_eager=True,
    help="Work on Parquet of any size with Dask: a scheduler's address, or local.",
)
labels = target(
    required=True,
    help="The column of labels, by name or number. Empty cells are unlabelled. A "
    "folder of pictures needs none. Repeat it for tags that have a column each.",
)
report = click.option("--report", type=OUTPUT, help="Also write an HTML report here.")
details = click.option(
    "--details",
    is_flag=True,
    help="Also write each class's probability, and whether the row is unfamiliar.",
)
without = click.option(
    "--without",
    multiple=True,
    metavar="COLUMN",
    help="Go on although this column of the model's is absent or empty.",
)
common = together(
    click.option(
        "--seed",
        type=click.IntRange(0, 2**32 - 1),
        default=0,
        metavar="N",
        help="Seed for everything random.  [default: 0]",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON."),
)
reading = together(
    _override(
        "--format",
        type=click.Choice(FORMATS),
        metavar="NAME",
        help=f"One of {', '.join(FORMATS)}; csv covers any separator.",
    ),
    _override(
        "--sheet",
        metavar="NAME",
        help="A workbook's sheet, by name or number; or an AnnData matrix.",
    ),
    _override(
        "--encoding", metavar="NAME", help="The text's encoding, such as cp1250."
    ),
    _override("--separator", metavar="CHAR", help="A character, or tab, or space."),
    _override(
        "--header-row",
        type=click.IntRange(0),
        metavar="N",
        help="The row with the column names; 0 for none.",
    ),
    _override(
        "--data-rows",
        metavar="FIRST:LAST",
        callback=_row_range,
        help="The rows with data, such as 4:350 or 4:.",
    ),
    _override(
        "--pad-rows", is_flag=True, help="Give short rows empty cells at the end."
    ),
    _override(
        "--transpose", is_flag=True, help="The table has a column for each sample."
    ),
    _override("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    _override(
        "--date-order",
        type=click.Choice(["day-first", "month-first"]),
        help="How to read 01/02/2024.",
    ),
    _override(
        "--missing",
        multiple=True,
        metavar="TEXT",
        help="What marks a gap, in place of ?, NA and the like.",
    ),
)
preparing = together(
    click.option(
        "--embed",
        is_flag=True,
        help="Read text by its meaning, with a pretrained model.",
    ),
    click.option(
        "--text-model",
        metavar="NAME",
        help="That model's name on the Hugging Face Hub, or its folder.  [default: "
        "one that suits the texts' language]",
    ),
    click.option(
        "--image-model",
        metavar="NAME",
        help=f"The same for pictures, or pixels for none.  [default: {IMAGE_MODEL}]",
    ),
    reading,
    _override(
        "--unlabeled",
        multiple=True,
        metavar="TEXT",
        help="What marks an unlabelled row, in place of ?, NA and -1.",
    ),
    _override(
        "--tags/--no-tags",
        default=None,
        help="Read a label such as a;b as several tags, or as one class.",
    ),
    _override(
        "--match-case", is_flag=True, help="Tell Aa from AA in labels and categories."
    ),
    _columns("--ignore", "Leave this column out. Repeat, as for those below."),
    *(
        _columns(f"--{kind.option}", f"Read this column as {kind.noun}.")
        for kind in KINDS.values()
    ),
)
