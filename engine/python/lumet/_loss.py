"""Losses, and their derivatives as NumPy arrays."""

import contextlib
import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lumet._arrays import to_array
from lumet._buffer_pool import BufferPool
from lumet._errors import InputError
from lumet._metric import Metric
from lumet._script import Name

_HESSIAN = ""  # its name among the arrays that the extension fills


class Derivatives(NamedTuple):
    loss: float
    gradient: NDArray[Any]
    hessian: NDArray[Any] | None
    gradients: dict[str, NDArray[Any]]
    """Those of the other inputs that were asked for, by name."""


_Layouts = dict[str, tuple[tuple[int, ...], type]]


def _layouts(inputs: dict[str, Any], names: Sequence[str]) -> _Layouts:
    """The shape and dtype of each input's gradient."""
    found: _Layouts = {}
    for name in ("y_pred", *names):
        if inputs.get(name) is None:
            raise InputError(f"a gradient for {name} needs that input")
        value = inputs[name]
        is_array = hasattr(value, "itemsize") and not getattr(value.dtype, "hasobject", False)
        array = value if is_array else np.asarray(to_array(value, name)[0])
        found[name] = tuple(array.shape), np.float64 if array.itemsize == 8 else np.float32
    return found


def _room(layouts: _Layouts, buffers: BufferPool) -> dict[str, NDArray[Any]]:
    return {name: buffers.empty(*layout) for name, layout in layouts.items()}


class Pullback:
    """A batch's values before weights, and the means to differentiate any sum of them."""

    values: NDArray[Any]
    mask: NDArray[Any] | None
    """The mask or factor that the script returned, in the values' shape."""

    def __init__(self, loss: "Loss", inputs: dict[str, Any], names: Sequence[str]) -> None:
        self._loss, self._layouts = loss, _layouts(inputs, names)
        found, self._handle = loss._forward(inputs, tuple(names))
        self.values = np.asarray(found["values"])
        self.mask = found.get("mask")

    def __call__(self, cotangent: Any) -> dict[str, NDArray[Any]]:
        """The gradients of sum(cotangent * values), by the name of the input."""
        gradients = _room(self._layouts, self._loss._buffers)
        self._loss._pull_back(self._handle, np.asarray(cotangent), gradients)
        return gradients

    def __del__(self) -> None:
        with contextlib.suppress(AttributeError):  # if the batch was refused
            self._loss._free_pullback(self._handle)


class Loss(Metric):
    """A metric with derivatives. Each method here also counts its batch, once."""

    def __init__(self, loss: Name | None = None, /, **options: Any) -> None:
        super().__init__(loss, **options)
        if not self._describe()[4]:
            raise InputError(f"{self.name} is a metric, not a loss; a loss is made with lumet.loss")

    @functools.cached_property
    def _buffers(self) -> BufferPool:
        return BufferPool()

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None, **extra: Any) -> float:
        """The batch's loss."""
        return self._derive(named(y_true, y_pred, sample_weight, extra), {}, False)

    def value_and_grad(
        self, y_true: Any, y_pred: Any, sample_weight: Any = None, **extra: Any
    ) -> tuple[float, NDArray[Any]]:
        """The batch's loss, and its gradient with respect to y_pred."""
        return self.derive(y_true, y_pred, sample_weight, extra)[:2]

    def derive(
        self,
        y_true: Any,
        y_pred: Any,
        sample_weight: Any = None,
        extra: Mapping[str, Any] | None = None,
        *,
        hessian: bool = False,
        inputs: Sequence[str] = (),
        sum: bool = False,
        value: bool = True,
        out: NDArray[Any] | None = None,
    ) -> Derivatives:
        """The loss and its gradient, with the Hessian's diagonal or gradients of other `inputs`.

        Those are "sample_weight" and extra inputs. With `sum`, all are of the weighted sum and not
        the mean. The gradient goes into `out`, if that is given. Without `value`, the loss is not
        worked out: it is NaN, and `result` leaves the batch out.
        """
        given = named(y_true, y_pred, sample_weight, extra)
        layouts = _layouts(given, inputs)
        if hessian:
            layouts[_HESSIAN] = layouts["y_pred"]
        found = _room(layouts, self._buffers)
        if out is not None:
            found["y_pred"] = _checked_output(out, given)
        loss = self._derive(given, found, sum, value)
        return Derivatives(loss, found.pop("y_pred"), found.pop(_HESSIAN, None), found)

    def forward(
        self,
        y_true: Any,
        y_pred: Any,
        sample_weight: Any = None,
        extra: Mapping[str, Any] | None = None,
        *,
        inputs: Sequence[str] = (),
    ) -> Pullback:
        """For a host that weights and reduces the values itself."""
        return Pullback(self, named(y_true, y_pred, sample_weight, extra), inputs)


def named(y_true: Any, y_pred: Any, weight: Any, extra: Mapping[str, Any] | None) -> dict[str, Any]:
    return {**(extra or {}), "y_true": y_true, "y_pred": y_pred, "sample_weight": weight}


def _checked_output(out: NDArray[Any], inputs: dict[str, Any]) -> NDArray[Any]:
    if not (type(out) is np.ndarray and out.flags.behaved and out.dtype.isnative):
        raise InputError("out must be a NumPy array that is writable, aligned and in native order")
    for name, value in inputs.items():
        if value is not None and np.may_share_memory(out, to_array(value, name)[0]):
            raise InputError(f"out overlaps {name}; give it memory of its own")
    return out


def loss_of(loss: Name | Loss | None, options: Mapping[str, Any]) -> Loss:
    """A blank loss, from a name and options or from one that is already made."""
    if not isinstance(loss, Loss):
        return Loss(loss, **options)
    if options:
        raise InputError(f"give {', '.join(options)} where the loss is made")
    return loss.blank()
