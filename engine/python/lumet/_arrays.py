"""Inputs that the extension cannot read as they lie, and results on their way out."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lumet._errors import InputError
from lumet._nested import Column, nest

_NUMERIC = (int, float, np.number, np.bool_, list, np.ndarray)
_LABELLED = ("y_true", "y_pred", "baseline")
_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))


@dataclass(frozen=True)
class Spare:
    """An extra input that is offered to scripts, and that is no error if none reads it."""

    value: Any


@dataclass(frozen=True)
class Columns:
    """A matrix whose columns have names, as a data frame's do."""

    value: Any
    columns: Any


def _from_torch(tensor: Any, name: str) -> tuple[NDArray[Any], bool]:
    torch = sys.modules["torch"]
    if tensor.is_complex():
        raise InputError(f"{name} has dtype {tensor.dtype}; give booleans, integers or floats")
    tensor = tensor.detach().cpu().resolve_neg()
    is_bfloat16 = tensor.dtype == torch.bfloat16
    return (tensor.view(torch.int16) if is_bfloat16 else tensor).numpy(), is_bfloat16


def _from_objects(array: NDArray[Any], name: str) -> NDArray[Any] | list[str]:
    items = array.ravel().tolist()
    if array.ndim == 0 and isinstance(items[0], str):
        raise InputError(
            f"{name} is one text, not a column; give an option where the metric is made"
        )
    is_column = array.ndim > 0 and array.size == len(array)
    if items and all(isinstance(item, str) for item in items):
        if name == "sample_weight" or not is_column:
            wanted = "numbers" if is_column else "one text for each row, or class ids"
            raise InputError(f"{name} holds text of shape {array.shape}; give {wanted}")
        return list(items)
    is_text = is_column and 2 * sum(isinstance(item, str) for item in items) >= len(items)
    for position, item in enumerate(items):
        if not isinstance(item, str if is_text else _NUMERIC):
            is_mixed = isinstance(item, str | int) or (isinstance(item, float) and item == item)
            fix = "make them all text, or all numbers" if is_mixed else "fill or drop it"
            raise InputError(f"{name} holds {item!r} at position {position}; {fix}")
    return np.array(array.tolist())


def _is_masked(value: Any) -> bool:
    """NumPy drops the masks of arrays in a list."""
    if isinstance(value, list | tuple) and not set(map(type, value)) <= {int, float, str}:
        return any(map(_is_masked, value))
    return np.ma.is_masked(value)


def to_array(value: Any, name: str) -> tuple[NDArray[Any] | list[str], bool]:
    """Gives text or an array that the extension can read, and whether that holds bfloat16."""
    if type(value) is np.ndarray and value.dtype in _FLOATS and value.flags.aligned:
        return value, False
    if isinstance(value, Spare | Columns):
        return to_array(value.value, name)
    if isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ())):
        return _from_torch(value, name)
    if _is_masked(value):
        raise InputError(f"{name} has masked values; fill them, and give their rows weight 0")
    # NumPy would spell out the numbers in a list of text, and cut NULs off its ends.
    has_text = isinstance(value, list | tuple) and any(
        issubclass(kind, str) for kind in set(map(type, value))
    )
    array = np.asarray(value, object if has_text else None)
    if array.dtype.name == "bfloat16":
        return array.view(np.uint16), True
    if array.dtype.kind in "OUT":
        found = _from_objects(array, name)
        if isinstance(found, list):
            return found, False
        array = found
    if array.dtype.kind == "S":
        raise InputError(f"{name} holds bytes; decode them, as astype(str) does")
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        raise InputError(f"{name} has dtype {array.dtype}; give booleans, integers or floats")
    return np.require(array, array.dtype.newbyteorder("="), "A"), False


def _is_nested(value: Any) -> bool:
    """Whether its rows are dicts, lists of text, or lists that make no array."""
    if isinstance(value, Mapping) and not hasattr(value, "__array__"):
        return True
    is_array = hasattr(value, "__array__") and not hasattr(value, "columns")
    rows = (
        np.asarray(value) if is_array and not hasattr(value, "__dlpack_c_exchange_api__") else value
    )
    if isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.dtype.kind in "UTO":
        return isinstance(rows.flat[0] if rows.size else None, str)
    if not isinstance(rows, list | tuple) and not (
        is_array and rows.dtype == object and rows.ndim == 1
    ):
        return False
    kinds = set(map(type, rows))
    if not any(
        issubclass(kind, Mapping | list | tuple) or hasattr(kind, "__len__")
        for kind in kinds - {str, np.str_, bytes}
    ):
        return False
    try:
        return np.array(list(rows)).dtype.kind not in "biuf"
    except (ValueError, TypeError, RuntimeError):
        return True


def _ordered_categories(value: Any) -> list[Any]:
    """Those of an ordered categorical from pandas, polars or pyarrow."""
    dtype = getattr(value, "dtype", None)
    if getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum":
        return list(value.dtype.categories)
    if getattr(getattr(value, "type", None), "ordered", False):
        whole = value.combine_chunks() if hasattr(value, "combine_chunks") else value
        return list(whole.dictionary.to_pylist())
    return []


def to_input(value: Any, name: str) -> tuple[Column, bool, list[str], bool]:
    """What `to_array` gives; the order of its labels or its columns' names; whether it is spare."""
    if type(value) is getattr(sys.modules.get("torch"), "Tensor", None):
        return *_from_torch(value, name), [], False
    is_spare = isinstance(value, Spare)
    value = value.value if is_spare else value
    if name != "sample_weight" and _is_nested(value):
        rows = np.asarray(value) if hasattr(value, "__array__") else value
        return nest(rows, name, to_numpy), False, [], is_spare
    array, is_bfloat16 = to_array(value, name)
    names = _ordered_categories(value) if name in _LABELLED else []
    if names and not isinstance(array, list):
        if names != sorted(names):
            raise InputError(
                f"{name} orders its numbers as {names[:10]}; give plain numbers, as astype(int) "
                "does, and for that order the option classes"
            )
        names = []
    elif not isinstance(array, list) and array.ndim == 2:
        names = list(getattr(value, "column_names", getattr(value, "columns", [])))
    elif name == "y_pred" and isinstance(getattr(value, "name", None), str):
        names = [value.name] if not isinstance(array, list) and array.dtype.kind == "f" else []
    return array, is_bfloat16, [str(each) for each in names], is_spare


def to_numpy(value: Any, name: str) -> NDArray[Any]:
    """Any input as a NumPy array, with bfloat16 widened."""
    array, is_bfloat16 = to_array(value, name)
    if is_bfloat16:
        return (np.asarray(array).astype(np.uint32) << 16).view(np.float32)
    return np.asarray(array)


def from_bytes(data: bytearray, dtype: str, shape: tuple[int, ...]) -> Any:
    array = np.frombuffer(data, dtype).reshape(shape)
    return array if shape else array.item()
