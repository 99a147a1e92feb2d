"""The table of the committee's members. To add or drop one, add or drop its row."""

from dataclasses import KW_ONLY, dataclass
from functools import partial

from nearkin._fewlabel.learners import (
    Learner,
    density,
    euclidean,
    graph,
    linear,
    manhattan_ridge,
    on_relevant,
    ridge,
    separated,
    whitened,
)
from nearkin._fewlabel.views import COLUMNS, PLAIN, RANKED


@dataclass(frozen=True)
class MemberSpec:
    """How to train one member, and how much it counts."""

    name: str
    #: Which coordinates of the rows it reads.
    view: int
    #: It learns from the labels, and from the guess of all earlier stages.
    stage: int
    #: Its weight in the answer before any held-out label is seen. At zero it is no part
    #: of the fitted committee, and is trained only for the next stage's guess.
    prior: float
    fit: Learner
    _: KW_ONLY
    #: Its weight in the next stage's guess. None means `prior`.
    guess_weight: float | None = None
    #: Added to `prior` for each column that the table has per row.
    prior_per_width: float = 0.0

    @property
    def votes(self) -> bool:
        """Whether it is part of the fitted committee."""
        return self.prior > 0


# The Manhattan distance needs no matrix of the columns, so it can afford more of them.
_top_100 = partial(on_relevant, at_most=100)
_top_300 = partial(on_relevant, at_most=300)

#: Empirical: the choice of members, and every weight, step count and number of columns.
MEMBERS = (
    MemberSpec("first plain ridge", PLAIN, 1, 0.3, ridge(whitened), guess_weight=1),
    MemberSpec("first plain graph", PLAIN, 1, 0, graph(whitened), guess_weight=1),
    MemberSpec("first ranked ridge", RANKED, 1, 0.5, ridge(whitened), guess_weight=2),
    MemberSpec("first ranked graph", RANKED, 1, 0, graph(whitened), guess_weight=1),
    # With far more columns than rows, neighbours and densities say little.
    MemberSpec("linear", RANKED, 1, 1, linear, guess_weight=0, prior_per_width=0.5),
    MemberSpec("plain graph", PLAIN, 2, 1, graph(separated)),
    MemberSpec("ranked ridge", RANKED, 2, 1, ridge(separated)),
    MemberSpec("ranked Manhattan", RANKED, 2, 1.5, _top_300(manhattan_ridge)),
    MemberSpec("plain means", PLAIN, 2, 0.7, density("mean", steps=2)),
    MemberSpec("plain scales", PLAIN, 2, 0.7, density("scale", steps=6)),
    MemberSpec("ranked scales", RANKED, 2, 1.5, density("scale", steps=4)),
    MemberSpec("ranked covariances", RANKED, 2, 1, density("covariance", steps=4)),
    MemberSpec("ranked graph", RANKED, 3, 1, graph(separated)),
    MemberSpec("last plain scales", PLAIN, 3, 0.7, density("scale", steps=15)),
    MemberSpec("column Manhattan", COLUMNS, 3, 1, _top_300(manhattan_ridge, power=2)),
    MemberSpec("column graph", COLUMNS, 3, 0.7, _top_100(graph(euclidean))),
    MemberSpec("column ridge", COLUMNS, 3, 0.7, _top_100(ridge(separated))),
    MemberSpec(
        "column covariances", COLUMNS, 3, 1, _top_100(density("covariance", steps=3))
    ),
)
