"""What can honestly be said of a table, in the words that every front end shows."""

from dataclasses import asdict, dataclass
from typing import Any

from nearkin._checking.goals import Goal, percent
from nearkin._checking.intervals import Estimate
from nearkin._core.wording import count, listed, quoted


@dataclass(frozen=True)
class Verdict:
    """Where a table stands against its goal. Printing it gives all of this in words.

    Attributes
    ----------
    certified : bool
        Whether the goal is met, with 95% certainty.
    n_answered, n_predicted : int
        The rows whose class a person gave, and the others.
    n_skipped : int
        How many of the predicted rows someone could not answer. Each counts as wrong.
    most_wrong : int
        With 95% certainty, at most so many predicted rows are wrong or, when a class is
        searched for, are of that class.
    counts : dict of class to estimate
        Each class's rows in the whole table: a `value`, and the ends `low` and `high`
        of its 95% interval.
    answers_left : int or None
        About how many more answers the goal takes; None while it is too early to say.
    """

    goal: Goal
    certified: bool
    n_answered: int
    n_predicted: int
    n_skipped: int
    most_wrong: int
    counts: dict[Any, Estimate]
    answers_left: int | None
    #: The rows that are known to be of the class that is searched for, and about how
    #: many errors are left.
    n_found: int = 0
    expected_wrong: float | None = None
    #: What `counts` are of: "class" or "tag".
    noun: str = "class"

    @property
    def _having(self) -> str:
        return "of class" if self.noun == "class" else "tagged"

    @property
    def sentence(self) -> str:
        """The result, in one sentence."""
        asked, n_rows = percent(self.goal.share), self.n_answered + self.n_predicted
        claim = f"at least {asked} of the {n_rows:,} rows are right"
        if self.goal.find is not None:
            name = quoted(self.goal.find)
            claim = (
                f"the {self.n_found:,} found so far are at least {asked} of all rows "
                f"{self._having} {name}"
            )
            if self.certified and not self.n_found:
                return f"No row is {self._having} {name}."
        if self.certified:
            return f"With 95% certainty, {claim}."
        start = f"It is not yet shown that {claim}"
        if self.answers_left == 0:
            return f"{start}, since too many were skipped; answer some of those."
        if self.answers_left is None:
            return f"{start}."
        return f"{start}, which takes about {count(self.answers_left, 'more answer')}."

    @property
    def breakdown(self) -> list[tuple[str, int]]:
        """The three figures behind the sentence, each with its meaning."""
        error = (
            "wrong"
            if self.goal.find is None
            else f"{quoted(self.goal.find)} among those"
        )
        return [
            ("answered by you", self.n_answered),
            ("predicted", self.n_predicted),
            (f"{error}, at most", self.most_wrong),
        ]

    @property
    def caveats(self) -> list[str]:
        """What else a reader should know."""
        found = []
        if not self.certified and self.expected_wrong is not None:
            what = "are wrong" if self.goal.find is None else "are still to be found"
            found.append(
                f"An unproven estimate is that {self.expected_wrong:,.0f} {what}."
            )
        if self.n_skipped:
            found.append(
                f"Skipped rows count as errors, and there are {self.n_skipped:,}."
            )
        if self.certified and self.goal.find is None and self.most_wrong:
            rare = [
                k for k, size in self.counts.items() if size.value <= self.most_wrong
            ]
            named = f", such as {listed(rare, 4)}," if rare else ""
            found.append(
                f"Within this promise, a {self.noun} of up to "
                f"{count(self.most_wrong, 'row')}{named} could be missed altogether "
                f"among the predicted ones. To be sure of such a {self.noun}, search "
                "for it with `find`."
            )
        return found

    def summary(self) -> dict[str, Any]:
        """Return the verdict as plain values."""
        counts = [
            {"label": label, **asdict(size)} for label, size in self.counts.items()
        ]
        words = {
            "sentence": self.sentence,
            "breakdown": self.breakdown,
            "caveats": self.caveats,
        }
        return asdict(self) | {"counts": counts} | words

    def __str__(self) -> str:
        lines = [f"{number:>9,} {meaning}" for meaning, number in self.breakdown]
        lines += [f"  {label}: {size:,.0f} rows" for label, size in self.counts.items()]
        return "\n".join([self.sentence, *lines, *self.caveats])
