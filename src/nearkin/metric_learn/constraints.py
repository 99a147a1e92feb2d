"""Turn class labels into pairs, triplets or chunks of row numbers."""

import warnings
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from nearkin import parts
from nearkin._core.errors import InputError
from nearkin._core.labels import as_labels, plain_labels
from nearkin._core.types import Data, Index
from nearkin._core.validation import check_count, check_rows, take_rows
from nearkin.metric_learn._inputs import known_labels, read_targets, renamed

__all__ = ["Constraints", "wrap_pairs"]

#: Rounds of drawing, each of which replaces the pairs that came twice.
_ROUNDS = 10


def _draw_pairs(
    codes: Index, count: int, rng: np.random.RandomState, *, similar: bool
) -> Index:
    """Return at most `count` distinct pairs: any row, then any that may join it."""
    n, sizes = len(codes), np.bincount(codes)
    members, starts = codes.argsort(kind="stable"), sizes.cumsum() - sizes
    ranks = members.argsort() - starts[codes]
    # By class, and then by how many rows of other classes come before the row.
    outsiders_before = (codes * n + np.arange(n) - ranks)[members]
    n_partners = (sizes - 1 if similar else n - sizes)[codes]
    found = np.empty(0, np.intp)
    for _ in range(_ROUNDS):
        if len(found) == count or not n_partners.any():
            break
        rows = rng.randint(n, size=count - len(found))
        rows = rows[n_partners[rows] > 0]
        choice, own = rng.randint(n_partners[rows]), codes[rows]
        if similar:
            partners = members[starts[own] + choice + (choice >= ranks[rows])]
        else:
            passed = outsiders_before.searchsorted(own * n + choice, side="right")
            partners = choice + passed - starts[own]
        found = np.append(found, rows * n + partners)
        found = found[np.sort(np.unique(found, return_index=True)[1])]
    if len(found) < count:
        warnings.warn(
            f"n_constraints is {count}, but only {len(found)} distinct pairs "
            f"{'within' if similar else 'across'} classes were drawn.",
            stacklevel=3,
        )
    return np.stack(np.divmod(found, n))


class Constraints:
    """Draws supervision for the learners from class labels.

    Parameters
    ----------
    partial_labels : array-like of shape (n_rows,)
        Each row's class. A negative number, None or NaN marks a row without one,
        which is never drawn. Labels that are all -1 or 1 are two classes.

    Examples
    --------
    >>> from nearkin.metric_learn import Constraints
    >>> X, y = [[0], [1], [5], [7], [2]], [0, 0, 1, 1, -1]
    >>> Constraints(y).generate_knntriplets(X, 1, 1).tolist()
    [[0, 1, 2], [1, 0, 2], [2, 3, 1], [3, 2, 1]]
    """

    def __init__(self, partial_labels: Data) -> None:
        self.partial_labels = as_labels(partial_labels)

    def _labeled(self) -> tuple[Index, Index]:
        """Return the rows that have a class, and its code."""
        labels = as_labels(self.partial_labels)
        rows = np.flatnonzero(known_labels(labels, negative_is_unknown=True))
        if not len(rows):
            raise InputError(f"None of the {len(labels)} rows has a label.")
        _, first, codes = np.unique(
            plain_labels(labels[rows]), return_index=True, return_inverse=True
        )
        # Numbered as they appear, the classes get the same draws under any names.
        return rows, first.argsort().argsort()[codes]

    def positive_negative_pairs(
        self,
        n_constraints: int,
        same_length: bool = False,
        random_state: Any = None,
        num_constraints: Any = "deprecated",
    ) -> tuple[Index, Index, Index, Index]:
        """Draw `n_constraints` pairs within classes, and as many across them.

        If there are too few distinct pairs, it warns and returns those it found.

        Parameters
        ----------
        n_constraints : int
            Pairs of each kind. `num_constraints` is its old name.
        same_length : bool, default=False
            Whether to cut the kind with more pairs to the number of the other.
        random_state : int, RandomState or None, default=None
            Seeds the draws.

        Returns
        -------
        a, b, c, d : ndarray of shape (n_pairs,)
            Rows ``a[i]`` and ``b[i]`` share a class, and ``c[i]`` and ``d[i]`` do not.
        """
        count = renamed(
            "num_constraints", num_constraints, "n_constraints", n_constraints
        )
        check_count("n_constraints", count)
        (rows, codes), rng = self._labeled(), check_random_state(random_state)
        a, b = rows[_draw_pairs(codes, count, rng, similar=True)]
        c, d = rows[_draw_pairs(codes, count, rng, similar=False)]
        keep = min(len(a), len(c)) if same_length else count
        return a[:keep], b[:keep], c[:keep], d[:keep]

    def generate_knntriplets(self, X: Data, k_genuine: int, k_impostor: int) -> Index:
        """Cross each row's nearest classmates with its nearest rows of other classes.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows, compared by Euclidean distance.
        k_genuine, k_impostor : int
            Classmates, and rows of other classes, for each row. Where there are fewer,
            it warns and takes them all.

        Returns
        -------
        ndarray of shape (n_triplets, 3)
            A row of `X`, its classmate, and the row of another class.
        """
        check_count("k_genuine", k_genuine)
        check_count("k_impostor", k_impostor)
        X = check_rows(X)
        read_targets(self.partial_labels, len(X))
        rows, codes = self._labeled()
        sizes = np.bincount(codes)
        for name, wanted, fewest in (
            ("k_genuine", k_genuine, sizes.min() - 1),
            ("k_impostor", k_impostor, len(rows) - sizes.max()),
        ):
            if wanted > fewest:
                warnings.warn(
                    f"{name} is {wanted}, but some rows have only {fewest} to choose "
                    "from, and get those.",
                    stacklevel=2,
                )
        pairs, near, far = parts.target_triplets(X[rows], codes, k_genuine, k_impostor)
        return rows[np.column_stack([pairs[near], pairs[far, 1]])]

    def chunks(
        self,
        n_chunks: int = 100,
        chunk_size: int = 2,
        random_state: Any = None,
        num_chunks: Any = "deprecated",
    ) -> Index:
        """Draw groups of classmates that do not overlap, evenly over the classes.

        Parameters
        ----------
        n_chunks : int, default=100
            Groups to draw. `num_chunks` is its old name.
        chunk_size : int, default=2
            Rows in each.
        random_state : int, RandomState or None, default=None
            Seeds the draws.

        Returns
        -------
        ndarray of shape (n_rows,)
            Each row's group, from 0, or -1 for a row in none.
        """
        n_chunks = renamed("num_chunks", num_chunks, "n_chunks", n_chunks)
        check_count("n_chunks", n_chunks)
        check_count("chunk_size", chunk_size)
        (rows, codes), rng = self._labeled(), check_random_state(random_state)
        capacities = np.bincount(codes) // chunk_size
        if n_chunks > capacities.sum():
            raise InputError(
                f"n_chunks is {n_chunks}, but the classes fill only {capacities.sum()} "
                f"chunks of {chunk_size} rows. Lower n_chunks or chunk_size."
            )
        groups = np.concatenate(
            [
                rng.permutation(rows[codes == code])[: capacity * chunk_size]
                for code, capacity in enumerate(capacities)
            ]
        ).reshape(-1, chunk_size)
        # Every class's first group comes before any second one, in a random order.
        turns = np.concatenate([np.arange(capacity) for capacity in capacities])
        chosen = (turns + rng.random_sample(len(turns))).argsort()[:n_chunks]
        chunks = np.full(len(self.partial_labels), -1)
        chunks[groups[chosen]] = np.arange(n_chunks)[:, None]
        return chunks


def wrap_pairs(X: Data, constraints: Any) -> tuple[Any, Index]:
    """Turn the result of `Constraints.positive_negative_pairs` into a fit's arguments.

    Returns
    -------
    pairs : ndarray of shape (n_pairs, 2, n_features)
        The rows of `X`, with the pairs that are alike first.
    y : ndarray of shape (n_pairs,)
        1 for alike, and -1 for different.
    """
    a, b, c, d = constraints
    pairs = np.hstack([[a, b], [c, d]]).T.astype(np.intp)
    rows = np.asarray(take_rows(X, pairs.ravel()))
    return rows.reshape(pairs.shape + rows.shape[1:]), np.repeat(
        [1, -1], [len(a), len(c)]
    )
