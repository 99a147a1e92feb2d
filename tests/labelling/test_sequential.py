"""The sequential test against exact enumeration of small tables."""

from fractions import Fraction
from itertools import combinations
from math import prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearkin._checking.sequential import Bet
from nearkin._labelling.checks import Evidence, starting_wealth
from nearkin._labelling.events import Answers, Check, CheckEnded, Marked
from nearkin._labelling.ledger import Ledger


def chance(size, errors, draws):
    """The chance of a sequence of right and wrong draws, one draw after another."""
    steps = []
    for n, is_wrong in enumerate(draws):
        left = errors - sum(draws[:n])
        steps.append(Fraction(max(left if is_wrong else size - n - left, 0), size - n))
    return prod(steps)


@given(st.lists(st.booleans(), max_size=12), st.integers(0, 8), st.floats(0, 10))
def test_the_wealth_is_the_ratio_of_two_chances(draws, allowed, expected):
    bet = Bet.around(14, allowed, expected)
    own = sum(
        w * chance(14, int(j), draws)
        for j, w in zip(bet.errors, bet.weights, strict=True)
    )
    nulls = [chance(14, errors, draws) for errors in range(15)]
    wealth = np.exp(bet.log_wealth(allowed + 1, len(draws), sum(draws)))
    worst = max(nulls[allowed + 1 :])
    assert wealth == pytest.approx(own / worst if worst else np.inf)
    if own:
        most = max(errors for errors, null in enumerate(nulls) if 20 * null > own)
        assert bet.most_errors(
            np.log(20), np.array([len(draws)]), np.array([sum(draws)])
        ) == [most]


def check_of(rows, allowed, expected=0.0):
    zeros = np.zeros(len(rows), int)
    return Check(
        np.array(rows), zeros, zeros + 0.9, ("a",), len(rows), allowed, expected, None
    )


def answer(row, wrong):
    return Answers(np.array([row]), ("b" if row in wrong else "a",), "test")


@pytest.mark.parametrize(
    ("size", "allowed", "n_errors"), [(14, 1, 2), (12, 2, 3), (11, 2, 4)]
)
@pytest.mark.parametrize("skips", [False, True])
def test_over_all_orders_a_bound_is_ever_false_in_at_most_one_of_twenty(
    size, allowed, n_errors, skips
):
    outcomes = []
    for wrong in combinations(range(size), n_errors):
        ledger, is_false = Ledger(size, [check_of(range(size), allowed)]), False
        for row in range(size - allowed):
            is_skipped = skips and row in wrong
            ledger = ledger.add(
                Marked(np.array([row]), "skipped") if is_skipped else answer(row, wrong)
            )
            left = n_errors if skips else sum(other > row for other in wrong)
            is_false |= Evidence(ledger.check, ledger).most_errors(1) < left
        outcomes.append(is_false)
    # Some orders do mislead it, so the test is not just timid.
    assert 0 < np.mean(outcomes) <= 0.05


def test_a_second_try_adds_no_risk():
    """The first check is given up at its first error; every pair of orders is tried."""
    size, allowed, outcomes = 16, 2, []

    def run(ledger, rows, wrong, wealth, stops):
        ledger = ledger.add(check_of(rows, allowed))
        for row in rows[: len(rows) - allowed]:
            ledger = ledger.add(answer(row, wrong))
            evidence = Evidence(ledger.check, ledger)
            if evidence.most_errors(wealth) <= allowed < sum(r > row for r in wrong):
                return None
            if stops and row in wrong:
                break
        return ledger.add(CheckEnded(evidence.ended()))

    # Only the place of the first error matters, and the next model is as bad again.
    for first in range(size - allowed):
        weight = chance(size, 3, [False] * first + [True])
        ledger = run(Ledger(size), list(range(size)), {first, 14, 15}, 1, True)
        rows = list(range(first + 1, size))
        if ledger is None or len(rows) < 3:
            outcomes.append(weight * (ledger is None))
            continue
        wealth = starting_wealth(ledger)
        assert wealth <= 1
        # A false claim needs all three errors to come after it.
        orders = list(combinations(rows, 3))
        n_false = sum(
            run(ledger, rows, {*wrong}, wealth, True) is None
            for wrong in orders
            if wrong[0] > rows[len(rows) // 3]
        )
        outcomes.append(weight * n_false / len(orders))
    assert 0 < sum(outcomes) <= 0.05
