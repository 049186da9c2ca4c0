"""A step's tensors on their way to the host, and the script's inputs that they become."""

import contextlib
import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import keras
import numpy as np
from keras import ops
from keras.src.backend import get_keras_mask

from lumet._errors import Error, InputError
from lumet._metric import Metric
from lumet.keras._backends import BACKEND
from lumet.keras._backends.base import Arrays, Tensors, dtype_of

Columns: TypeAlias = Mapping[str, int | Sequence[int]]
"""Names for parts of y_true's last axis: a position, or a start and a stop."""

MASK = "keras mask"
USUAL = ("y_true", "y_pred", "sample_weight")

_DIGITS = {"float32": 24, "float16": 11, "bfloat16": 8}


def _tensor(value: Any) -> Any:
    """What is on the host stays there, where Keras does not narrow it to 32 bits."""
    parts = value if isinstance(value, list | tuple) else [value]
    is_backends = any(ops.is_tensor(part) or isinstance(part, keras.Variable) for part in parts)
    return BACKEND.tensor(value) if is_backends else np.asarray(value)


def lined_up(factor: Any, rank: int) -> Any:
    return factor[(..., *[None] * (rank - len(factor.shape)))]


def _column(packed: Any, name: str, at: int | Sequence[int]) -> Any:
    shape = () if packed is None else tuple(packed.shape)
    width = shape[-1] if len(shape) > 1 else 0
    start, stop = (at, at + 1) if isinstance(at, int) else at
    if width is not None and (not -width <= start < width or (stop or 0) > width):
        raise InputError(
            f"columns puts {name} at {at}, but y_true has shape {shape}; "
            "stack the labels and the extra inputs along a last axis"
        )
    return packed[..., at if isinstance(at, int) else slice(*at)]


def weights(sample_weight: Any, mask: Any, y_pred: Any) -> Any:
    """The weights with Keras's mask folded in, by operations that Keras can differentiate."""
    weight = None if sample_weight is None else _tensor(sample_weight)
    if weight is not None and len(weight.shape) > 1 and weight.shape[-1] == 1:
        weight = weight[..., 0]
    if weight is not None and tuple(weight.shape) in ((), (1,)):
        weight = ops.broadcast_to(ops.convert_to_tensor(weight), ops.shape(y_pred)[:1])
    if weight is None or mask is None:
        return mask if weight is None else weight
    weight = ops.convert_to_tensor(weight)
    rank = max(len(weight.shape), len(mask.shape))
    return lined_up(weight, rank) * ops.cast(lined_up(mask, rank), weight.dtype)


class Reader:
    """What a script takes from a batch."""

    def __init__(self, script: Metric, columns: Columns | None) -> None:
        self.columns = dict(columns or {})
        self.unread = {name for name in self.columns if not (name in USUAL or script.reads(name))}
        self._declared = script.inputs

    def may_hold_ids(self, name: str) -> bool:
        if name in ("y_pred", "sample_weight", MASK):
            return False
        return self._declared.get(name, "numbers" if name == "y_true" else "labels") == "labels"


class Batch:
    """`tensors` go to the host, where `inputs` makes the script's inputs of them."""

    def __init__(
        self,
        reader: Reader,
        y_true: Any,
        y_pred: Any,
        sample_weight: Any,
        extra: Mapping[str, Any],
    ) -> None:
        mask = get_keras_mask(y_pred)  # any operation would drop it
        given = {"y_pred": y_pred, "y_true": y_true, **extra, MASK: mask}
        tensors = {name: _tensor(x) for name, x in given.items() if x is not None}
        tensors["sample_weight"] = weights(sample_weight, tensors.get(MASK), tensors["y_pred"])
        packed = tensors.get("y_true")
        for name, at in reader.columns.items():
            column = _column(packed, name, at)
            if name == "sample_weight":
                tensors[name] = weights(column, tensors[name], tensors["y_pred"])
            elif name not in reader.unread:
                tensors[name] = column
        self.tensors: Tensors = {name: x for name, x in tensors.items() if x is not None}
        self._is_masked = mask is not None
        self.ids = {
            name: dtype_of(x)
            for name, x in self.tensors.items()
            if dtype_of(x) in _DIGITS and reader.may_hold_ids(name)
        }
        if packed is not None:
            BACKEND.note_labels(packed)

    def replaced(self, changed: Tensors) -> "Batch":
        twin = copy.copy(self)
        twin.tensors = self.tensors | changed
        return twin

    def weight_of_kept(self, ignored: int) -> Any:
        """The mean weight of the labels that are not `ignored`, over that of all of them."""
        labels, weight = self.tensors.get("y_true"), self.tensors.get("sample_weight")
        rank = len(self.tensors["y_pred"].shape)
        if labels is not None and len(labels.shape) == rank > 1 and labels.shape[-1] == 1:
            labels = labels[..., 0]
        if labels is None or weight is None or len(labels.shape) < len(weight.shape):
            return 1.0
        is_kept = ops.cast(ops.not_equal(labels, ignored), "float32")

        def share(x: Any) -> Any:
            spread = lined_up(ops.cast(x, "float32"), len(labels.shape)) * ops.ones_like(is_kept)
            return ops.divide_no_nan(ops.sum(spread * is_kept), ops.sum(spread))

        return ops.divide_no_nan(share(weight), share(self.tensors.get(MASK, is_kept * 0 + 1)))

    def inputs(self, arrays: Arrays) -> dict[str, Any]:
        for name, dtype in self.ids.items():
            _check_ids(name, arrays[name], dtype)
        inputs = {"y_true": None, "sample_weight": None, **arrays}
        inputs.pop(MASK, None)
        return inputs

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        """A user who gave no weights would not know where they came from."""
        try:
            yield
        except Error as error:
            if self._is_masked and "never uses them" in str(error):
                hint = "they come from Keras's mask, and to ignore them is to count the padding"
                raise type(error)(f"{error}; {hint}") from None
            raise


def _check_ids(name: str, values: Any, dtype: str) -> None:
    digits = _DIGITS[dtype]
    sizes = np.abs(values)
    if np.any((sizes >= 2**digits) & (sizes < np.inf)):
        raise InputError(
            f"{name} reaches 2^{digits}, where {dtype}, which Keras has made of it, runs "
            "neighbouring whole numbers together; if it holds ids, number them from 0, as "
            "np.unique(ids, return_inverse=True) does, and if it holds amounts, have the script "
            f'declare inputs = {{ {name} = "numbers" }}'
        )
