"""How little of the labels' reach arrives at each row over the neighbour graph.

A class without labels is a part of the graph that only a few edges tie to the rest, so
little reach arrives there even when its rows are no further from a label than others.
``python -m benchmarks.trust novelty`` measures the constants, which were chosen on it.
"""

import numpy as np
from scipy import sparse

from nearkin._core.types import Array, Index
from nearkin._learning.graphs import NeighborGraph, one_hot

#: In each of so many steps, a row gets the mean reach of its neighbours, less a loss.
_STEPS = 60
#: The loss is this multiple of the share of rows with labels, within these bounds. So
#: the scarcer the labels are, the further each one reaches.
_LOSS_FACTOR, _LEAST_LOSS, _MOST_LOSS = 1.0, 0.005, 0.1
#: A row that no label reaches at all is given this much.
_LEAST_REACH = 1e-9
#: Remoteness is then averaged over neighbours so many times. A stray row at the rim of
#: a labelled class loses most of its remoteness, and a whole group keeps it.
_SMOOTHING_STEPS = 4
#: To see what remoteness arises by chance, the labels are moved to random rows so many
#: times, or fewer if that would spread more than this many classes in all.
_MOST_DRAWS, _MOST_CLASSES = 4, 20
#: An unfamiliar row is more remote than this share of the rows then are.
_CHANCE_QUANTILE = 0.9
#: If that quantile is over this multiple of the median, chance has a long tail, and the
#: limit is raised by so many times the excess.
_SHORT_TAIL, _TAIL_FACTOR = 1.3, 2
#: It is also this many times as remote as usual. The usual remoteness is the larger of
#: a high quantile among the labelled rows and a low one among the others, many of which
#: may be of classes without labels.
_USUAL_FACTOR, _LABELED_QUANTILE, _UNLABELED_QUANTILE = 1.95, 0.75, 0.25
#: Where most rows have labels, both limits would be near zero, and any row between two
#: classes would seem remote. So the limit is at least this.
_LEAST_LIMIT = 0.45


def _spread(walk: sparse.csr_array, y: Index) -> tuple[Array, Index]:
    """Return each row's remoteness, and the class from which it gets most reach.

    A class's labelled rows hold its reach at one. A row's reach is the geometric mean
    of its largest and its total: a row between several classes belongs to none of them,
    yet is less remote than one that they do not reach.
    """
    loss = np.clip(_LOSS_FACTOR * np.mean(y >= 0), _LEAST_LOSS, _MOST_LOSS)
    kept = (1 - loss) * (y < 0)
    step = (sparse.diags_array(kept) @ walk).astype(np.float32)
    reach = sources = one_hot(y).astype(np.float32)
    for _ in range(_STEPS):
        reach = step @ reach + sources
    most, total = reach.max(axis=1).astype(float), reach.sum(axis=1)
    remote = -np.log(np.clip(np.sqrt(most * total), _LEAST_REACH, 1))
    for _ in range(_SMOOTHING_STEPS):
        remote = walk @ remote
    # Rows that nothing reaches go to the first label's class, whatever its name.
    return remote, np.where(most > 0, reach.argmax(axis=1), y[y >= 0][0])


def _moved_labels(y: Index, nearest: Index, rng: np.random.Generator) -> Index:
    """Give each class as many labels as in `y`, at random among its `nearest` rows."""
    order, moved = rng.permutation(len(y)), np.full(len(y), -1)
    for code, n_labels in enumerate(np.bincount(y[y >= 0])):
        moved[order[nearest[order] == code][:n_labels]] = code
    return moved


def _quantile(values: Array, share: float) -> float:
    return float(np.quantile(values, share)) if len(values) else 0.0


def _chance_limit(walk: sparse.csr_array, y: Index, nearest: Index) -> float:
    """Return the remoteness that labels at random rows seldom leave on this graph.

    It is high where few columns make paths long, or where categories cut the graph into
    pieces.
    """
    rng, draws = np.random.default_rng(0), []
    for _ in range(np.clip(_MOST_CLASSES // (y.max() + 1), 1, _MOST_DRAWS)):
        moved = _moved_labels(y, nearest, rng)
        remote = _spread(walk, moved)[0][moved < 0]
        draws.append([_quantile(remote, 0.5), _quantile(remote, _CHANCE_QUANTILE)])
    middle, high = np.median(draws, axis=0)
    return high + _TAIL_FACTOR * max(0, high - _SHORT_TAIL * middle)


def remoteness(graph: NeighborGraph, y: Index) -> Array:
    """Return minus the logarithm of each row's reach, in multiples of its limit."""
    edges = graph.affinities()
    walk = sparse.diags_array(1 / edges.sum(axis=1)) @ edges
    remote, nearest = _spread(walk, y)
    usual = max(
        _quantile(remote[y >= 0], _LABELED_QUANTILE),
        _quantile(remote[y < 0], _UNLABELED_QUANTILE),
    )
    limits = _LEAST_LIMIT, _USUAL_FACTOR * usual, _chance_limit(walk, y, nearest)
    return remote / max(limits)
