"""Learn what near means from a few labels, then label the rest."""

import lazy_loader as _lazy

__version__ = "0.1.0"

# The names in __init__.pyi load on first use, which keeps commands quick to start.
__getattr__, __dir__, _names = _lazy.attach_stub(__name__, __file__)
_MODULES = ("kernels", "metric_learn", "model_selection", "parts", "plots", "tables")
__all__ = [name for name in _names if name not in _MODULES]
