"""Turn fitted objects into JSON and a list of arrays, and back."""

import dataclasses
import inspect
import math
from collections.abc import Callable
from enum import Enum
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import NotFittedError

from nearkin._core.caches import uncached
from nearkin._persistence.classes import find_class, stored_as

_SEQUENCES: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_SPARSE = {"sparse_array": sparse.csr_array, "sparse_matrix": sparse.csr_matrix}
#: What one number of a range, or one entry of a sparse matrix, takes in Python.
_ITEM_BYTES = 64


def _attributes(value: Any) -> dict[str, Any]:
    """Return what defines `value`, without caches, callbacks and routing."""
    if dataclasses.is_dataclass(value):
        return {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
    attributes = uncached(value)
    attributes.pop("_metadata_request", None)
    return attributes | {"callback": None} if "callback" in attributes else attributes


class Packer:
    """Collects the arrays of the values that it packs, each only once."""

    def __init__(self) -> None:
        self.arrays: list[NDArray[Any]] = []
        self._places: dict[int, int] = {}

    def pack(self, value: Any, where: str) -> Any:
        """Return JSON for `value`; `where` names it in errors."""
        if isinstance(value, np.ndarray | np.generic):
            return self._pack_array(value, where)
        if value is None or type(value) in (bool, int, str):
            return value
        if type(value) is float:
            return (
                value
                if math.isfinite(value)
                else {"type": "float", "value": str(value)}
            )
        if isinstance(value, PurePath):
            return str(value)
        if type(value) is list:
            return [self.pack(item, where) for item in value]
        if type(value) in _SEQUENCES.values():
            return {
                "type": type(value).__name__,
                "items": self.pack(list(value), where),
            }
        if type(value) is dict:
            items = [[key, item] for key, item in value.items()]
            return {"type": "dict", "items": self.pack(items, where)}
        if isinstance(value, range | slice):
            ends = [value.start, value.stop, value.step]
            return {"type": type(value).__name__, "items": self.pack(ends, where)}
        if sparse.issparse(value):
            rows = value.tocsr()
            parts = [rows.data, rows.indices, rows.indptr, rows.shape, value.format]
            kind = "sparse_matrix" if sparse.isspmatrix(value) else "sparse_array"
            return {"type": kind, "items": self.pack(parts, where)}
        if isinstance(value, np.random.RandomState):
            return {
                "type": "random_state",
                "value": self.pack(value.get_state(), where),
            }
        return self._pack_object(value, where)

    def _pack_array(self, value: Any, where: str) -> Any:
        if isinstance(value, np.generic):
            item = self.pack(value.item(), where)
            return {"type": "scalar", "dtype": value.dtype.str, "value": item}
        if value.dtype.hasobject:
            items = self.pack(value.ravel().tolist(), where)
            return {"type": "objects", "shape": list(value.shape), "items": items}
        if id(value) not in self._places:
            self._places[id(value)] = len(self.arrays)
            self.arrays.append(value)
        index, shape = self._places[id(value)], list(value.shape)
        return {"type": "array", "index": index, "shape": shape}

    def _pack_object(self, value: Any, where: str) -> Any:
        if (stored := stored_as(type(value))) is None:
            return self._pack_pipeline(value, where)
        name = stored.name_at(stored.version)
        if isinstance(value, Enum):
            return {"type": "enum", "class": name, "value": value.value}
        attributes = _attributes(value)
        if missing := stored.missing(attributes):
            raise NotFittedError(
                f"{where} is not fitted, so it cannot be saved: it lacks {missing[0]}."
            )
        fields = {
            key: self.pack(item, f"{where}.{key}") for key, item in attributes.items()
        }
        return {"type": "object", "class": name, "fields": fields}

    def _pack_pipeline(self, value: Any, where: str) -> Any:
        from sklearn.pipeline import Pipeline

        if type(value) is not Pipeline:
            raise _cannot_save(value, where)
        steps = [[k, self.pack(v, f"{where}[{k!r}]")] for k, v in value.steps]
        return {"type": "pipeline", "steps": steps}


def _cannot_save(value: Any, where: str) -> TypeError:
    """Return the error for a value that has no place in a model file."""
    name = type(value).__name__
    if inspect.isroutine(value):
        return TypeError(
            f"{where} is a function, and a model file holds no code. Use a named or "
            "precomputed kernel, or an array as preprocessor, or save this model with "
            "pickle."
        )
    subject = name if where == name else f"{where} is a {name}, which"
    return TypeError(
        f"{subject} cannot be saved: a model file holds no code, so it can only name "
        f"nearkin's own fitted classes, and {type(value).__module__}.{name} is not one "
        "of them. Save this model with pickle."
    )


def _scalar(dtype: np.dtype[Any], value: Any) -> Any:
    # Given a number, NumPy's types for bytes would set aside that many.
    if dtype.kind not in "biufcUMm" or not isinstance(value, int | float | str | None):
        raise ValueError(f"a scalar cannot be this {dtype}")
    return dtype.type(value)


class _Unpacker:
    """Rebuilds values, and counts the bytes of those that a file only describes."""

    def __init__(self, array: Callable[[int], NDArray[Any]], n_bytes: int) -> None:
        self._array, self._bytes_left = array, n_bytes

    def _spend(self, n_bytes: int) -> None:
        self._bytes_left -= abs(n_bytes)
        if self._bytes_left < 0:
            raise ValueError("it describes far more values than it holds")

    def unpack(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.unpack(item) for item in node]
        if not isinstance(node, dict):
            return node
        kind = node["type"]
        items: Any
        items, value = self.unpack(node.get("items")), self.unpack(node.get("value"))
        if "items" in node and not isinstance(node["items"], list):
            raise ValueError(f"the items of a {kind} are no list")
        match kind:
            case "array":
                if list((values := self._array(node["index"])).shape) != node["shape"]:
                    raise ValueError(f"array {node['index']} has the wrong shape")
                return values
            case "float":
                return float(value)
            case "scalar":
                return _scalar(np.dtype(node["dtype"]), value)
            case "objects":
                return np.fromiter(items, object, len(items)).reshape(node["shape"])
            case "tuple" | "set" | "frozenset":
                return _SEQUENCES[kind](items)
            case "dict":
                return dict(items)
            case "range":
                self._spend(_ITEM_BYTES * len(numbers := range(*items)))
                return numbers
            case "slice":
                return slice(*items)
            case "sparse_array" | "sparse_matrix":
                *parts, shape, layout = items
                n_entries = len(parts[0]) + len(parts[2]) + shape[1]
                if layout == "dia":
                    n_entries = min(len(parts[0]), sum(shape)) * shape[1]
                self._spend(
                    n_entries * (_ITEM_BYTES if layout in ("lil", "dok") else 8)
                )
                rows = _SPARSE[kind](tuple(parts), shape=shape)
                rows.check_format()
                return rows.asformat(layout)
            case "random_state":
                generator = np.random.RandomState()
                generator.set_state(value)
                return generator
            case "enum" if issubclass(cls := find_class(node["class"])[0].cls, Enum):
                return cls(value)
            case "object":
                stored, version = find_class(node["class"])
                fields = {
                    key: self.unpack(item) for key, item in node["fields"].items()
                }
                return stored.rebuild(fields, version)
            case "pipeline":
                from sklearn.pipeline import Pipeline

                return Pipeline([(k, self.unpack(step)) for k, step in node["steps"]])
        raise ValueError(f"{kind!r} is not a kind of value")


def unpack(
    node: Any, array: Callable[[int], NDArray[Any]], n_bytes: int = 2**28
) -> Any:
    """Return the value that `Packer.pack` turned into `node`.

    Ranges and sparse matrices, which a few numbers can describe, may take `n_bytes`.
    """
    return _Unpacker(array, n_bytes).unpack(node)
