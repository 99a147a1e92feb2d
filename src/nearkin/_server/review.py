"""What deserves a second look after a fit."""

from dataclasses import dataclass
from typing import NamedTuple

from nearkin._checking.evaluation import TooFewLabelsError
from nearkin._checking.groups import Group, unreached_groups
from nearkin._checking.intervals import Estimate
from nearkin._labelling.results import Results
from nearkin._labelling.reviewing import evaluate
from nearkin._report.checks import Checked, Confusion


class Suspect(NamedTuple):
    """A row, and the class or tag that the other labels most speak for or against."""

    row: int
    likeliest: int
    probability: float


@dataclass(frozen=True, eq=False)
class Review:
    """Rows are positions in the table, and classes are positions in the fit's names."""

    groups: list[Group]
    suspects: list[Suspect]
    confusions: list[Confusion]
    #: The error on the held-out labels, or else why none could be held out.
    error: Estimate | None
    obstacle: str | None = None


def review(results: Results) -> Review:
    """Look for groups without labels, then hold out a fifth of the labels at a time."""
    fit = results.fit
    result, blank = fit.predictions, fit.encoded.blank
    groups = unreached_groups(fit.metric, fit.encoded.X, result.unfamiliar & ~blank)
    try:
        held_out = evaluate(results)
    except TooFewLabelsError as error:
        return Review(groups, [], [], None, str(error))
    places = {row: place for place, row in enumerate(held_out.tested.tolist())}
    doubted = [places[row] for row in held_out.suspects()[0] if not blank[row]]
    suspects = [
        Suspect(int(held_out.tested[at]), code, float(held_out.probabilities[at, code]))
        for at, code in zip(doubted, held_out.rivals[doubted].tolist(), strict=True)
    ]
    mistakes = Checked.held_out(held_out).confusions
    return Review(groups, suspects, mistakes, held_out.scores[0].error)
