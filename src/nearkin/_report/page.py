"""Fill in the report's template."""

from importlib.metadata import version

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from nearkin._checking.intervals import Estimate
from nearkin._core.wording import plural, with_flags
from nearkin._report import checks, sections
from nearkin._report.run import Run
from nearkin._targets.predictions import UNCERTAIN

#: Okabe and Ito's colours, then Paul Tol's; both stay apart for colour-blind readers.
_PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"),
    *("#332288", "#999933", "#882255", "#777777"),
)
_NO_ROWS = Estimate(0, 0, 0)


def _color(code: int) -> str:
    if code < 0:  # A row with no tag.
        return "#9aa5b1"
    if code < len(_PALETTE):
        return _PALETTE[code]
    return f"hsl({code * 137.5 % 360:.0f} 60% {35 + code % 3 * 10}%)"


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("nearkin._report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"fmt": format, "color": _color, "with_flags": with_flags}
    return environment


def render(run: Run) -> str:
    """Return one HTML page that needs no other file and runs no script."""
    result, evaluation = run.result, run.evaluation
    suspects, support = np.empty(0, np.intp), np.empty(0)
    if evaluation is not None:
        suspects, support = evaluation.suspects()
        listed = ~run.encoded.blank[suspects] & ~np.isin(suspects, list(run.confirmed))
        suspects, support = suspects[listed], support[listed]

    bars = sections.regions(run)
    columns = sections.shown_columns(run, bars)
    uncertain, shown = sections.least_certain(run), slice(sections.MAX_CASES)
    rows, places = sections.points(run, np.concatenate([uncertain, suspects[shown]]))
    classes, checked = (
        [str(label) for label in result.classes],
        checks.checked_rows(run),
    )
    sizes = (
        checked_sizes.counts
        if (checked_sizes := run.audit or run.verdict)
        else run.totals
    )
    doubted = sections.cases(run, uncertain, result.confidence[uncertain], columns)
    suspected = sections.cases(run, suspects[shown], support[shown], columns)
    return (
        _environment()
        .get_template("page.html")
        .render(
            run=run,
            noun=run.noun,
            nouns=plural(run.noun),
            codes=result.codes,
            given=result.given,
            confidence=result.confidence,
            method=type(run.model).__name__,
            version=version("nearkin"),
            classes=classes,
            n_given=result.sizes(result.given),
            n_predicted=result.sizes(~result.given),
            evaluation=evaluation,
            obstacle=run.obstacle,
            uncertain_below=UNCERTAIN,
            points=list(zip(rows, places, strict=True)),
            captions=sections.captions(result.codes[rows], places, classes),
            caption_length=sections.CAPTION_LENGTH,
            audit=run.audit,
            verdict=run.verdict,
            totals=sizes and [sizes.get(c, _NO_ROWS) for c in result.classes.tolist()],
            bands=checked and checks.bands(run, checked),
            confusions=checked and checked.confusions,
            most_confusions=checks.MAX_CONFUSIONS,
            regions=bars,
            gallery=sections.gallery(run),
            columns=columns,
            long_columns=sections.long_columns(columns, [*doubted, *suspected]),
            uncertain=doubted,
            suspects=suspected,
            suspect_rows=run.table.row_numbers[suspects].tolist(),
            unfamiliar_rows=run.table.row_numbers[result.unfamiliar].tolist(),
            notes=[with_flags(note) for note in run.notes],
            warnings=[with_flags(warning) for warning in run.warnings],
        )
    )
