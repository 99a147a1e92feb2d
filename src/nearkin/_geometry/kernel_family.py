"""A user's kernel function, with ranges for the parameters to learn."""

import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from nearkin._core.errors import InputError
from nearkin._core.validation import check_number


@dataclass(frozen=True)
class KernelFamily:
    """Kernels that differ in a few numbers, for :class:`~nearkin.ONJKL` to learn.

    Parameters
    ----------
    function : callable
        ``function(A, B, **parameters)`` returns the kernel between each row of ``A``
        and each row of ``B``, dense or sparse. It must be positive semi-definite
        within `bounds`. The rows are standardised unless the estimator has
        ``standardize=False``.
    bounds : mapping of str to (float, float)
        The lowest and highest value of each keyword of `function` to learn.
    log : bool, default=True
        Whether to search ratios rather than differences, as suits widths and scales.
        The bounds must then be positive.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.metrics.pairwise import laplacian_kernel
    >>> from nearkin import ONJKL
    >>> from nearkin.kernels import KernelFamily
    >>> family = KernelFamily(laplacian_kernel, {"gamma": (0.001, 1.0)})
    >>> model = ONJKL(kernel=family).fit(*load_wine(return_X_y=True))
    >>> 0.001 < model.kernel_params_["gamma"] < 1.0
    True
    """

    function: Callable[..., Any]
    bounds: Mapping[str, tuple[float, float]]
    _: KW_ONLY
    log: bool = True

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"function must be callable, got {self.function!r}.")
        if not isinstance(self.bounds, Mapping) or not self.bounds:
            raise InputError(
                "bounds must map at least one keyword to its (low, high), such as "
                f"{{'gamma': (0.001, 1.0)}}; got {self.bounds!r}."
            )
        for name, ends in self.bounds.items():
            try:
                low, high = ends
            except (TypeError, ValueError):
                raise InputError(
                    f"bounds[{name!r}] must be a pair (low, high), got {ends!r}."
                ) from None
            floor = 0.0 if self.log else -math.inf
            where = f"bound of {name!r} (with log={self.log})"
            check_number(f"The lower {where}", low, floor, strict=True)
            check_number(f"The upper {where}", high, low, strict=True)
