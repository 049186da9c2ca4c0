"""A step's tensors on their way to the host, and the script's inputs that they become."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from keras import ops
from keras.src.backend import get_keras_mask
from numpy.typing import NDArray

from lumet._errors import InputError, ScriptWarning

Columns: TypeAlias = Mapping[str, int | Sequence[int]]
"""Names for parts of y_true's last axis: a position, or a start and a stop."""

_FIRST_INEXACT_ID = 2**24


def gather(
    y_true: Any, y_pred: Any, sample_weight: Any, extra: Mapping[str, Any]
) -> dict[str, Any]:
    """The tensors by name, y_pred first. Any operation would drop its mask, so that is read now."""
    given = {"y_pred": y_pred, "y_true": y_true, "sample_weight": sample_weight, **extra}
    given["keras mask"] = get_keras_mask(y_pred)
    return {name: ops.convert_to_tensor(x) for name, x in given.items() if x is not None}


def lined_up(factor: NDArray[Any], rank: int) -> NDArray[Any]:
    return factor.reshape(factor.shape + (1,) * (rank - factor.ndim))


def _column(packed: NDArray[Any], name: str, at: int | Sequence[int]) -> NDArray[Any]:
    width = packed.shape[-1] if packed.ndim > 1 else 0
    start, stop = (at, at + 1) if isinstance(at, int) else at
    if not -width <= start < width or (stop or 0) > width:
        raise InputError(
            f"columns puts {name} at {at}, but y_true has shape {packed.shape}; "
            "stack the labels and the extra inputs along a last axis"
        )
    column = packed[..., at if isinstance(at, int) else slice(*at)]
    if column.dtype == np.float32 and np.abs(column).max(initial=0) >= _FIRST_INEXACT_ID:
        warnings.warn(
            f"{name} reaches 2^24, where Keras's float32 labels make neighbouring whole numbers "
            "equal; if it holds ids, number them from 0",
            ScriptWarning,
            stacklevel=1,
        )
    return column


def arrange(arrays: dict[str, NDArray[Any]], columns: Columns | None) -> dict[str, Any]:
    """The script's inputs, with Keras's mask folded into the weights."""
    inputs: dict[str, Any] = {"y_true": None, "sample_weight": None, **arrays}
    for name, at in (columns or {}).items():
        inputs[name] = _column(arrays["y_true"], name, at)
    weight, mask = inputs["sample_weight"], inputs.pop("keras mask", None)
    if weight is not None and weight.ndim == 0:
        weight = np.broadcast_to(weight, arrays["y_pred"].shape[:1])
    elif weight is not None and weight.ndim > 1 and weight.shape[-1] == 1:
        weight = weight[..., 0]
    if mask is not None:
        weight = mask if weight is None else lined_up(weight, mask.ndim) * mask
    return inputs | {"sample_weight": weight}
