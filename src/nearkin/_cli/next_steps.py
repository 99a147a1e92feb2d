"""Spell out the command that comes next, so that it can be pasted."""

import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

import click
from click.core import ParameterSource

#: The options that belong to one command, and are not handed on to the next.
_OWN = (
    *("table", "model", "output", "overwrite", "report", "details", "replace"),
    *("accept", "as_json"),
)


def _posix_word(word: str) -> str:
    """Quote a word, in the double quotes that every shell knows if those are enough."""
    if shlex.quote(word) == word or re.search(r"""["$`!]|\\(?:[\\\n]|$)""", word):
        return shlex.quote(word)
    return f'"{word}"'


def pasteable(words: Sequence[str]) -> str:
    """Return a command as the user's shell takes it."""
    if os.name != "nt":
        return " ".join(map(_posix_word, words))
    # cmd.exe and PowerShell both read double quotes, and give these signs a meaning.
    quoted = (
        f'"{word}"' if re.search(r"[&|<>^(),;]", word) and '"' not in text else text
        for word in words
        for text in [subprocess.list2cmdline([word])]
    )
    return " ".join(quoted)


def _given_options(args: SimpleNamespace, command: str) -> list[str]:
    """Return the user's own options, since they say how to read and fit the table."""
    context, words = click.get_current_context(), []
    for option in context.command.params:
        name = str(option.name)
        source = context.get_parameter_source(name)
        is_own = name in _OWN or (name == "count" and command != context.command.name)
        if is_own or source is not ParameterSource.COMMANDLINE:
            continue
        value = getattr(args, name)
        if name == "data_rows":
            value = ":".join(str(end or "") for end in value)
        if value is False:
            words += option.secondary_opts
            continue
        for item in value if isinstance(value, tuple) else [value]:
            words += [option.opts[0]] if item is True else [option.opts[0], str(item)]
    return words


def command_line(
    command: str,
    args: SimpleNamespace,
    *,
    output: str,
    labels: Path | None = None,
    audit: Path | None = None,
) -> str:
    """Return `command` on the same table, with one more file of `labels` or `audit`.

    `output` is the start of a name for its output, which no file has yet.
    """
    words = ["nearkin", command, str(args.table), *_given_options(args, command)]
    for flag, path in (("--labels", labels), ("--audit", audit)):
        words += [flag, str(path)] if path else []
    suffix = ".xlsx" if args.output and args.output.suffix == ".xlsx" else ".csv"
    suffix = ".parquet" if args.scheduler and command == "label" else suffix
    path, number = Path(output + suffix), 1
    while path.exists():
        path = Path(f"{output}-{(number := number + 1)}{suffix}")
    return pasteable([*words, "--output", str(path)])
