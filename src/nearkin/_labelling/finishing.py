"""Decide when to teach and when to check, until a ledger's goal is met.

Teaching asks for the doubtful rows. When a check looks cheaper than more of that, the
predictions are frozen, and the other rows are drawn at random. A check that goes badly
is given up, and its answers teach the next model.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nearkin._checking import planning
from nearkin._checking.goals import Goal
from nearkin._core.errors import InputError
from nearkin._core.types import Array, Index
from nearkin._core.wording import quoted
from nearkin._labelling import choosing, naming
from nearkin._labelling.checks import Evidence, log_goal, starting_wealth
from nearkin._labelling.dataset import Dataset
from nearkin._labelling.drawing import shuffled
from nearkin._labelling.events import (
    Check,
    CheckEnded,
    Event,
    Forecast,
    GoalSet,
    LabelOrigin,
)
from nearkin._labelling.fit import Fit
from nearkin._labelling.ledger import NO_CLASS, Ledger

#: A batch that teaches has at least so many rows, or else this share of the labels.
_SMALLEST_BATCH, _BATCH_SHARE = 10, 0.1
#: A sheet has at least so many rows, or else this share of the labels, since each one
#: costs the user a round trip.
_SMALLEST_SHEET, _SHEET_SHARE, _LARGEST_SHEET = 40, 0.4, 300
#: A check is given up only if starting again promises to take under this share of the
#: answers, since the plan for a new start is the less certain of the two.
_BETTER_START = 0.75
#: A forecast is kept for the plot each time that the answers have grown by this share.
_FORECAST_STEP = 0.03


class Request(NamedTuple):
    """Rows to ask about. The other fields are as in `Answers`."""

    rows: Index
    origin: LabelOrigin
    predicted: tuple[str | None, ...]
    confidence: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Finishing:
    """Where a ledger stands on the way to its goal.

    `fit` may be of slightly earlier labels. While a check goes well it is not looked
    at, so its model need not be fitted.
    """

    ledger: Ledger
    fit: Fit
    seed: int

    @property
    def goal(self) -> Goal:
        """The ledger's goal."""
        assert self.ledger.goal is not None
        return self.ledger.goal

    @cached_property
    def n_found(self) -> int:
        """How many rows are known to be of the class that is searched for."""
        ledger = self.ledger
        return int(ledger.have(self.goal.find, ledger.codes[ledger.is_known]).sum())

    @property
    def allowed(self) -> int:
        """How many errors the finished table may have."""
        return self.goal.allowed(len(self.ledger.codes), self.n_found)

    @cached_property
    def wealth(self) -> float:
        """What the present or the next check starts with."""
        return starting_wealth(self.ledger)

    @cached_property
    def evidence(self) -> Evidence | None:
        """The check that is under way, if it bears on the goal."""
        check = self.ledger.check
        if check is None or check.find != self.goal.find:
            return None
        evidence = Evidence(check, self.ledger)
        # Someone may have removed a class that it predicts, or added a tag that its
        # answers could not have.
        is_outdated = self.ledger.is_outdated[check.rows] & (check.rows >= 0)
        is_void = (evidence.predicted == NO_CLASS) | is_outdated
        return None if is_void.any() else evidence

    @cached_property
    def most_errors(self) -> int:
        """How many errors the table has at most, with 95% certainty."""
        n_unknown = int((~self.ledger.is_known).sum())
        if self.evidence is None:
            return n_unknown
        return min(n_unknown, self.evidence.most_errors(self.wealth))

    @property
    def is_certified(self) -> bool:
        """Whether the goal is met."""
        return self.most_errors <= self.allowed

    @property
    def is_blocked(self) -> bool:
        """Whether the skipped rows alone rule the goal out."""
        if not self.ledger.is_open.any():
            return not self.is_certified
        # While a class is searched for, each find raises what is allowed.
        return self.goal.find is None and self.ledger.is_skipped.sum() > self.allowed

    @property
    def is_over(self) -> bool:
        """Whether there is nothing left to ask."""
        return self.is_certified or self.is_blocked

    def _calibrated(self, doubt: Array) -> Array:
        """Correct the model's chances of errors by how its predictions have fared."""
        ledger, find = self.ledger, self.goal.find
        rows = np.array(
            [row for row in ledger.predicted if ledger.is_known[row]], np.intp
        )
        names = [ledger.predicted[row][0] for row in rows.tolist()]
        sure = np.array([ledger.predicted[row][1] for row in rows.tolist()])
        if find is None:
            was_wrong = ledger.codes[rows] != ledger.codes_of(names)
            return planning.calibrated(doubt, 1 - sure, was_wrong)
        was_right = ledger.have(find, ledger.codes[rows])
        # While a class is searched for, it is what is recorded as predicted.
        is_about = np.array(
            [name == ledger.target.label_with(find) for name in names], bool
        )
        return planning.calibrated(doubt, sure[is_about], was_right[is_about])

    def _planned(self, chances: Array, wealth: float) -> planning.Plan:
        ledger = self.ledger
        n_skipped, n_rows = int(ledger.is_skipped.sum()), len(ledger.codes)

        def allowed(n_more: float) -> int:
            return max(self.goal.allowed(n_rows, self.n_found + n_more) - n_skipped, 0)

        return planning.plan(
            chances, int(ledger.is_known.sum()), allowed, log_goal(wealth)
        )

    @cached_property
    def _order(self) -> Index:
        """The open rows, in the order in which they would be taught."""
        order = choosing.teaching_order(self.fit, self.goal.find)
        return order[self.ledger.is_open[order]]

    @cached_property
    def _chances(self) -> Array:
        """The chance that each row of `_order` is an error."""
        doubt = choosing.error_chances(self.fit, self.goal.find)[self._order]
        return self._calibrated(doubt)

    @cached_property
    def _plan(self) -> planning.Plan:
        if self.fit.best_guess is None:
            return planning.Plan(int(self.ledger.is_open.sum()), 0)
        return self._planned(self._chances, self.wealth)

    def _check_lengths(self, evidence: Evidence, errors: Array) -> Array:
        seen = evidence.n_drawn, evidence.n_wrong
        allowed = self.allowed - evidence.n_uncovered + evidence.n_mended
        return planning.answers_left(
            evidence.bet, *seen, allowed, log_goal(self.wealth), errors
        )

    @cached_property
    def _likely_errors(self) -> Array:
        evidence = self.evidence
        assert evidence is not None
        check = evidence.check
        return planning.likely_errors(
            check.size, check.expected, evidence.n_drawn, evidence.n_wrong
        )

    @cached_property
    def answers_left(self) -> int | None:
        """About how many more answers the goal takes, or None if it is too early."""
        if self.is_over:
            return 0
        if self.evidence is not None:
            return max(
                1, round(self._check_lengths(self.evidence, self._likely_errors).mean())
            )
        is_early = (
            not self.fit.has_model or self.fit.is_labelled.sum() < _SMALLEST_BATCH
        )
        return None if is_early else max(1, sum(self._plan))

    @property
    def expected_errors(self) -> float | None:
        """About how many errors are left, or None if it is too early to say."""
        if self.evidence is not None:
            left = max(self._likely_errors.mean() - self.evidence.n_mended, 0)
            return float(min(left + self.evidence.n_uncovered, self.most_errors))
        return float(self._chances.sum()) if self.answers_left else None

    def _should_give_up(self, evidence: Evidence) -> bool:
        check, n_drawn = evidence.check, evidence.n_drawn
        within_reach = self.allowed - evidence.n_uncovered + evidence.n_mended
        if (
            n_drawn == len(check.rows)
            or check.rows[n_drawn] < 0
            or within_reach < check.allowed
        ):
            return True
        if evidence.n_wrong <= check.expected * n_drawn / check.size:
            return False  # It goes as well as was planned.
        rows = np.flatnonzero(evidence.truth == NO_CLASS)
        rows = rows[self.ledger.is_open[check.rows[rows]]]
        doubt = 1 - check.confidence[rows]
        if check.find is not None:
            is_find = self.ledger.have(check.find, evidence.predicted[rows])
            doubt = np.where(is_find, 1 - doubt, doubt)
        left = max(self._likely_errors.mean() - evidence.n_wrong, 0)
        chances = -np.sort(-doubt.clip(min=1e-6))
        chances = (chances * left / chances.sum()).clip(max=1)
        anew = self._planned(chances, self.wealth * evidence.wealth_left)
        return sum(anew) < _BETTER_START * (self.answers_left or 0)

    @property
    def wants_check(self) -> bool:
        """Whether checking the predictions looks cheaper than more teaching."""
        return (
            self.fit.best_guess is not None
            and self._plan.n_teaching < _SMALLEST_BATCH / 2
        )

    def _new_check(self) -> Check | None:
        """Freeze the predictions, if that is wanted."""
        ledger, result = self.ledger, self.fit.best_guess
        if result is None or not self.wants_check:
            return None
        among = ledger.is_open & ~result.unreadable
        if (allowed := self.allowed - int((~ledger.is_known & ~among).sum())) < 0:
            return None
        labels, codes = result.distinct(self.fit.names)
        if not all(
            ledger.can_give(labels[c]) for c in np.unique(codes[ledger.is_open])
        ):
            return None  # The fit is from before a class was removed.
        seed = np.random.SeedSequence([self.seed, len(ledger.past_checks), 1])
        rows = shuffled(self.fit.dataset, among, int(seed.generate_state(1)[0]))
        codes, confidence = codes[rows], result.confidence[rows]
        expected = float(self._chances.sum())
        return Check(
            rows,
            codes,
            confidence,
            labels,
            len(rows),
            allowed,
            expected,
            self.goal.find,
        )

    def _after(self, *events: Event) -> Self:
        return replace(self, ledger=self.ledger.add(*events))

    def advanced(self) -> Self:
        """Return the state once a check has been given up or begun, if that is due."""
        check = self.ledger.check
        if self.is_over:
            return self
        if check is not None and (
            self.evidence is None or self._should_give_up(self.evidence)
        ):
            ended = Evidence(check, self.ledger).ended()
            # The next check waits for a model that has learned from this one's answers.
            return self._after(CheckEnded(ended))
        if check is None and (check := self._new_check()) is not None:
            return self._after(check)
        return self

    def forecast(self) -> list[Forecast]:
        """Return the estimate for the ledger to keep, if a new one is due."""
        if forecast_due(self.ledger) and self.answers_left is not None:
            return [Forecast(int(self.ledger.is_known.sum()), self.answers_left)]
        return []

    def _batch_size(self, *, is_sheet: bool) -> int:
        n_known = int(self.ledger.is_known.sum())
        if self.evidence is not None:
            if is_sheet:
                return int(
                    np.clip(self.answers_left or 0, _SMALLEST_BATCH, _LARGEST_SHEET)
                )
            # No fewer than this can certify, so none of them is asked in vain.
            no_more = np.array([self.evidence.n_wrong])
            fewest = self._check_lengths(self.evidence, no_more)[0]
            return int(np.clip(fewest, 1, _SMALLEST_BATCH))
        size = max(_SMALLEST_BATCH, _BATCH_SHARE * n_known)
        if is_sheet:
            size = np.clip(_SHEET_SHARE * n_known, _SMALLEST_SHEET, _LARGEST_SHEET)
        planned = max(
            self._plan.n_teaching, _SMALLEST_SHEET / 2 if is_sheet else _SMALLEST_BATCH
        )
        return int(
            min(size, planned, int((~self.ledger.is_known).sum()) - self.allowed)
        )

    def request(self, count: int | None = None, *, is_sheet: bool = False) -> Request:
        """Return the rows to ask about next, which are none once it is over."""
        ledger, find = self.ledger, self.goal.find
        count = 0 if self.is_over else count or self._batch_size(is_sheet=is_sheet)
        if (evidence := self.evidence) is not None:
            check = evidence.check
            places = np.flatnonzero((check.rows >= 0) & ledger.is_open[check.rows])[
                :count
            ]
            names = tuple(check.classes[code] for code in check.codes[places])
            sure = tuple(check.confidence[places].tolist()) if find is None else ()
            return Request(
                check.rows[places], LabelOrigin.CHECKED, names[: len(sure)], sure
            )
        return self.teaching(count)

    def teaching(self, count: int) -> Request:
        """Return the open rows whose answers would bring the goal nearest."""
        ledger, find, rows = self.ledger, self.goal.find, np.empty(0, np.intp)
        if count and choosing.should_spread(self.fit, ledger):
            rows = choosing.informative_rows(self.fit, ledger.is_open, count, self.seed)
        if not len(rows):
            is_early = self.fit.best_guess is None
            rows = (np.flatnonzero(ledger.is_open) if is_early else self._order)[:count]
        return Request(
            rows, LabelOrigin.ANSWERED, *predicted_before(self.fit, rows, find)
        )


def with_goal(dataset: Dataset, ledger: Ledger, goal: Goal) -> Ledger:
    """Return the ledger with this goal, whose class need not have a label yet."""
    if goal.find is not None:
        ledger = naming.offering(dataset, ledger, [name := str(goal.find)])
        code = ledger.places_of(
            [naming.class_called(dataset.labelled, name, ledger.classes)]
        )[0]
        if code == NO_CLASS:
            raise InputError(
                f"The {dataset.labelled.noun} {quoted(name)} has been removed."
            )
        goal = replace(goal, find=ledger.classes[code])
    return ledger if goal == ledger.goal else ledger.add(GoalSet(goal))


def forecast_due(ledger: Ledger) -> bool:
    """Return whether enough has been answered since the ledger's last forecast."""
    n_known, past = int(ledger.is_known.sum()), ledger.forecasts
    return not past or abs(n_known - past[-1].n_answered) > _FORECAST_STEP * n_known


def predicted_before(
    fit: Fit, rows: Index, find: str | None
) -> tuple[tuple[str | None, ...], tuple[float, ...]]:
    """Return the class that is expected for each row, and how surely."""
    if not fit.has_model or (find is not None and find not in fit.names):
        return (), ()
    result = fit.predictions[rows]
    (labels, codes), sure = result.distinct(fit.names), result.confidence
    if find is not None:
        labels, codes = (
            (fit.dataset.labelled.label_with(find),),
            np.zeros(len(rows), np.intp),
        )
        sure = result.probabilities[:, fit.names.index(find)]
    pairs = zip(result.given, codes, strict=True)
    names = tuple(None if is_given else labels[code] for is_given, code in pairs)
    return names, tuple(sure.round(5).tolist())
