"""Members that only earlier committees had. Their stored models still predict."""

from dataclasses import dataclass

from scipy.special import softmax

from nearkin._core.types import Array


@dataclass(frozen=True, eq=False)
class LinearRidge:
    """Gives each class the probability ``softmax(z @ slopes + intercepts)``."""

    slopes: Array
    intercepts: Array

    def predict(self, Z: Array) -> Array:
        """Return class probabilities."""
        return softmax(Z @ self.slopes + self.intercepts, axis=1)
