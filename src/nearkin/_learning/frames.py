"""Coordinates in which each region's anchor is the identity."""

from dataclasses import dataclass

import numpy as np

from nearkin._core.errors import InputError
from nearkin._core.linalg import project_psd, symmetrize
from nearkin._core.types import Array
from nearkin._geometry.partitions import Partition
from nearkin._geometry.quadratic import LocalMetric
from nearkin._learning.terms import Rebased, Term


@dataclass(frozen=True, eq=False)
class AnchorFrame:
    """Lets a solver work on a stack ``N``, where the metric's matrices are ``R N R``.

    Parameters
    ----------
    partition : Partition
        The regions.
    roots : ndarray of shape (n_regions, n_dims, n_dims)
        ``R``, the symmetric square roots of the anchors.
    """

    partition: Partition
    roots: Array

    def start(self, previous: Array | None) -> Array:
        """Return the ``N`` of the anchors, or of the `previous` matrices if given."""
        if previous is None:
            return np.tile(np.eye(self.roots.shape[-1]), (len(self.roots), 1, 1))
        if previous.shape != self.roots.shape:
            raise InputError(
                "warm_start needs as many regions as the last fit had, "
                f"{len(previous)}, but there are now {len(self.roots)}."
            )
        inverse = np.linalg.pinv(self.roots, hermitian=True)
        return project_psd(symmetrize(inverse @ previous @ inverse))

    def rebased(self, term: Term, slope: float) -> Term:
        """Return a term of the matrices as one of ``N``, scaled to a known steepness.

        At the anchors, the largest absolute eigenvalue of its gradient is `slope`.
        """
        gradient = Rebased(term, self.roots).value_and_gradient(self.start(None))[1]
        largest = np.abs(np.linalg.eigvalsh(gradient)).max()
        return Rebased(term, self.roots, slope / largest if largest > 0 else 0.0)

    def metric(self, relative: Array) -> LocalMetric:
        """Return the glued metric of the stack ``N``."""
        matrices = symmetrize(self.roots @ relative @ self.roots)
        return LocalMetric(self.partition, matrices)
