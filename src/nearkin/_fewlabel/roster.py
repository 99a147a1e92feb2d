"""The table of the committee's members. To add or drop one, add or drop its row."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import NamedTuple

from nearkin._fewlabel.learners import (
    Learner,
    density,
    euclidean,
    graph,
    label_free,
    linear,
    manhattan_ridge,
    on_columns,
    relevance,
    ridge,
    rule_evidence,
    separated,
    shared_graph,
    squared_relevance,
    whitened,
)
from nearkin._fewlabel.views import COLUMNS, PLAIN, RANKED


class Traits(NamedTuple):
    """What the starting weights depend on; each is 1 for a small table of numbers."""

    #: The number of classes, over three.
    classes: float
    #: One plus the share of the columns that have few values.
    categories: float
    #: One plus the columns per row.
    width: float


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
    #: The powers to which `prior` grows with each of a problem's `Traits`.
    classes: float = 0.0
    categories: float = 0.0
    width: float = 0.0
    #: It is trained only on tables with at least so many columns.
    min_columns: int = 0

    def prior_for(self, traits: Traits) -> float:
        """Return its starting weight on a problem."""
        powers = self.classes, self.categories, self.width
        return self.prior * math.prod(map(pow, traits, powers))

    @property
    def votes(self) -> bool:
        """Whether it is part of the fitted committee."""
        return self.prior > 0


# The Manhattan distance needs no matrix of the columns, so it can afford more of them.
_manhattan = partial(on_columns, manhattan_ridge, at_most=300)
_on_best = partial(on_columns, weigh=relevance, at_most=100)
_covariances = partial(density, "covariance")

# fmt: off
#: Empirical: the choice of members, and every weight, step count and number of columns.
MEMBERS = (
    MemberSpec("plain ridge", PLAIN, 1, 0.5, ridge(label_free),
               guess_weight=1, categories=0.5),
    MemberSpec("ranked ridge", RANKED, 1, 0.5, ridge(whitened, sharpen=1.8),
               guess_weight=2, classes=1.2),
    MemberSpec("shared graph", PLAIN, 1, 0, shared_graph, guess_weight=2),
    MemberSpec("first Manhattan", COLUMNS, 1, 0, _manhattan(squared_relevance),
               guess_weight=1.5),
    MemberSpec("rules", COLUMNS, 1, 0.9, _manhattan(rule_evidence, at_most=12),
               guess_weight=0, classes=-0.4, categories=2.3),
    MemberSpec("linear", RANKED, 1, 2.5, linear,
               guess_weight=0, classes=-0.4, width=2.8),
    MemberSpec("plain means", PLAIN, 2, 1.4, density("mean", steps=2),
               guess_weight=0.7, classes=0.6),
    MemberSpec("ranked scales", RANKED, 2, 6, density("scale", steps=4),
               guess_weight=1.3, classes=-1.3, categories=-1.3),
    MemberSpec("covariances", COLUMNS, 2, 2.8, _on_best(_covariances(steps=2)),
               guess_weight=0.8, classes=0.4),
    MemberSpec("plain scales", PLAIN, 3, 4, density("scale", steps=6),
               classes=-0.4, categories=-0.8),
    MemberSpec("column Manhattan", COLUMNS, 3, 3.5, _manhattan(squared_relevance),
               categories=1),
    MemberSpec("column graph", COLUMNS, 3, 4, _on_best(graph(euclidean)),
               categories=-0.9),
    MemberSpec("plain graph", PLAIN, 3, 2, graph(separated),
               classes=0.7, categories=-0.7),
    MemberSpec("ranked graph", RANKED, 3, 4, graph(separated),
               classes=2, min_columns=100),
    MemberSpec("column ridge", COLUMNS, 3, 2, _on_best(ridge(separated)),
               classes=-0.5, categories=0.6),
    MemberSpec("few covariances", COLUMNS, 3, 1.7,
               _on_best(_covariances(steps=3), at_most=4)),
)
# fmt: on
