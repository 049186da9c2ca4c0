"""Inputs that the extension cannot read as they lie, and results on their way out."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lumet._errors import InputError

_NUMERIC = (int, float, np.number, np.bool_, list, np.ndarray)
_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))


def _from_torch(tensor: Any) -> tuple[NDArray[Any], bool]:
    torch = sys.modules["torch"]
    tensor = tensor.detach().cpu().resolve_neg()
    is_bfloat16 = tensor.dtype == torch.bfloat16
    return (tensor.view(torch.int16) if is_bfloat16 else tensor).numpy(), is_bfloat16


def _from_objects(array: NDArray[Any], name: str) -> NDArray[Any] | list[str]:
    items = array.ravel().tolist()
    if array.ndim == 1 and items and all(isinstance(item, str) for item in items):
        if name in ("y_true", "y_pred", "sample_weight"):
            raise InputError(
                f"{name} holds text; number its classes first, "
                "as np.searchsorted(classes, labels) does with sorted classes"
            )
        return list(items)
    is_text = array.ndim == 1 and 2 * sum(isinstance(item, str) for item in items) >= len(items)
    for position, item in enumerate(items):
        if not isinstance(item, str if is_text else _NUMERIC):
            raise InputError(f"{name} holds {item!r} at position {position}; fill or drop it")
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
    if isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ())):
        return _from_torch(value)
    if _is_masked(value):
        raise InputError(f"{name} has masked values; fill them, and give their rows weight 0")
    array = np.asarray(value)
    if array.dtype.name == "bfloat16":
        return array.view(np.uint16), True
    if array.dtype.kind in "OUT":
        found = _from_objects(array, name)
        if isinstance(found, list):
            return found, False
        array = found
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        raise InputError(f"{name} has dtype {array.dtype}; give booleans, integers or floats")
    return np.require(array, array.dtype.newbyteorder("="), "A"), False


def to_numpy(value: Any, name: str) -> NDArray[Any]:
    """Any input as a NumPy array, with bfloat16 widened."""
    array, is_bfloat16 = to_array(value, name)
    if is_bfloat16:
        return (np.asarray(array).astype(np.uint32) << 16).view(np.float32)
    return np.asarray(array)


def from_bytes(data: bytearray, dtype: str, shape: tuple[int, ...]) -> Any:
    array = np.frombuffer(data, dtype).reshape(shape)
    return array if shape else array.item()
