"""The learners that descend on the linear map itself."""

from typing import Any

from nearkin import parts
from nearkin._core.types import Array, Index
from nearkin.metric_learn._recipe import RowsRecipe
from nearkin.metric_learn._starts import initial_factor


class Descent(RowsRecipe):
    """A learner that starts from `init`, and moves it by L-BFGS."""

    init: Any
    max_iter: int

    def _start(
        self, X: Array, classes: Index | None, context: parts.FitContext
    ) -> Array:
        return initial_factor(
            self.init, self.n_components, X, classes, context, self.random_state
        )[None]

    def _descend(
        self,
        loss: parts.Term,
        start: Array,
        context: parts.FitContext,
        **options: Any,
    ) -> tuple[parts.LinearMetric, parts.SolverResult]:
        result = parts.lbfgs(
            [loss],
            start,
            max_iter=self.max_iter,
            tol=0,
            callback=context.callback,
            **options,
        )
        return parts.LinearMetric(result.point[0]), result
