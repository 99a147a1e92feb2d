"""Work out whether teaching the model or checking it is the cheaper way to a goal.

Nothing here bears on whether a certificate is true, only on how many answers it takes.
Other values of the constants did no better on the tables that
``benchmarks/trust/finish.py`` lists as tuned on.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, softmax

from nearkin._checking.sequential import Bet, log_chance
from nearkin._core.types import Array, Mask

#: The log odds of an error are taken to be a line in those that the model states. This
#: is how far its height and its slope usually are from zero and one.
_HEIGHT_SPREAD, _SLOPE_SPREAD = 0.5, 0.15
#: Earlier answers were predicted by a worse model. They count half as much for each
#: such share of all answers that came after them.
_HALF_LIFE = 0.35
#: The errors that are expected may be off by these factors, each as likely.
_MISESTIMATES = np.array([0.7, 1.0, 1.45])
#: Beyond removing the doubtful rows, twice the answers cut the errors to 2 ** -this.
_LEARNING = 0.25
#: Not knowing the errors exactly costs a bet about this much of its log wealth.
_REGRET = 0.6
_LEAST_DOUBT = 1e-4


class Plan(NamedTuple):
    """How many rows to ask for before a check, and how many in it."""

    n_teaching: int
    n_checking: int


def calibrated(doubt: Array, past_doubt: Array, was_wrong: Mask) -> Array:
    """Return each row's chance of being an error, given how past predictions fared.

    The past ones are in the order of their answers, and were made before them.
    """
    past, now = (
        logit(d.clip(_LEAST_DOUBT, 1 - _LEAST_DOUBT)) for d in (past_doubt, doubt)
    )
    weights = 0.5 ** (np.linspace(1, 0, len(past)) / _HALF_LIFE)
    inputs = np.column_stack([np.ones(len(past)), past])
    precision = np.array([_HEIGHT_SPREAD, _SLOPE_SPREAD]) ** -2

    def loss(change: Array) -> tuple[float, Array]:
        odds = past + inputs @ change
        value = weights @ (np.logaddexp(0, odds) - was_wrong * odds)
        gradient = inputs.T @ (weights * (expit(odds) - was_wrong))
        return value + precision @ change**2 / 2, gradient + precision * change

    height, slope = minimize(loss, np.zeros(2), jac=True, method="L-BFGS-B").x
    return expit(height + (1 + slope) * now)


def _steps(most: int) -> Array:
    """Return counts from 0 to `most`, each about 5% above the last."""
    return np.unique(np.append(0, np.geomspace(1, max(most, 1), 150).round())).clip(
        0, most
    )


def _check_lengths(
    size: Array, errors: Array, allowed: Array, log_goal: float
) -> Array:
    """Return about how many answers a new check takes; the arrays have one shape."""
    size, errors, allowed = (values[..., None] for values in (size, errors, allowed))
    n_drawn = size * np.append(0, np.geomspace(1e-3, 1, 120)) ** 2
    n_wrong = n_drawn * errors / np.maximum(size, 1)
    too_many = allowed + 1 + n_wrong
    null = log_chance(size, too_many, n_drawn, n_wrong)
    own = log_chance(size, errors, n_drawn, n_wrong)
    passes = (null + log_goal + _REGRET <= own) & (errors < too_many)
    passes |= size - n_drawn <= allowed
    return np.where(passes, n_drawn, size).min(axis=-1)


def plan(
    chances: Array, n_answered: int, allowed: Callable[[float], int], log_goal: float
) -> Plan:
    """Return the cheapest way to show that few enough errors are left.

    `chances` holds each open row's chance of being an error, in the order in which they
    would be taught. `allowed` says how many may be left once so many have been found.
    """
    taught = _steps(len(chances))
    found = np.append(0, np.cumsum(chances))[taught.astype(int)]
    errors = (chances.sum() - found).clip(min=0)
    errors *= ((n_answered + 1) / (n_answered + 1 + taught)) ** _LEARNING
    size, limits = len(chances) - taught, np.array([allowed(n) for n in found])
    cases = np.minimum(np.outer(_MISESTIMATES, errors), size)
    lengths = _check_lengths(size, cases, limits, log_goal).mean(axis=0)
    best = np.argmin(taught + lengths)
    return Plan(int(taught[best]), int(np.ceil(lengths[best])))


def answers_left(
    bet: Bet, n_drawn: int, n_wrong: int, allowed: int, log_goal: float, errors: Array
) -> Array:
    """Return how many more answers a check takes, if it holds each count of `errors`.

    It is done when, beyond those still to be found, at most `allowed` are left.
    """
    n_left = bet.size - n_drawn
    more = _steps(n_left)
    rates = ((errors - n_wrong) / max(n_left, 1)).clip(0, 1)
    found = np.floor(np.outer(rates, more) + 0.5)
    wealth = bet.log_wealth(allowed + 1 + found, n_drawn + more, n_wrong + found)
    return np.where(wealth >= log_goal, more, n_left).min(axis=1)


def likely_errors(size: int, expected: float, n_drawn: int, n_wrong: int) -> Array:
    """Return five equally likely counts of errors, given a guess and a sample."""
    errors = np.unique(np.append(0, np.geomspace(1, size, 200).round()))
    # Beforehand, the true count is within a factor of about 1.6 of the guess.
    prior = -((np.log((errors + 1) / (expected + 1)) / 0.5) ** 2) / 2
    prior += np.log(np.gradient(np.log1p(errors)))
    chances = softmax(
        prior + log_chance(size, errors, n_drawn, n_wrong).clip(min=-1e300)
    )
    return errors[np.searchsorted(np.cumsum(chances), [0.1, 0.3, 0.5, 0.7, 0.9])]
