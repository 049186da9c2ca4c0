"""A Lua loss as one of Keras's."""

import itertools
import math
from typing import Any, Self

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from lumet import _loss
from lumet._recording import Recorder
from lumet._script import Name
from lumet.keras import _backend, _batches, _config

_MOST_PULLBACKS = 16  # evaluation never asks for its own, so the oldest are dropped


def _shares(pullback: _loss.Pullback, weight: NDArray[Any] | None) -> NDArray[Any]:
    """How much each value counts. One value for the whole batch is already weighted."""
    shares = np.ones(pullback.values.shape)
    for factor in (pullback.mask, weight):
        if factor is not None and shares.ndim:
            shares *= _batches.lined_up(factor, shares.ndim)
    return shares


@keras.saving.register_keras_serializable("lumet")
class Loss(keras.losses.Loss):
    """For `model.compile(loss=...)`.

    The script gets the weights, with Keras's mask folded in, and `reduction` means what it does in
    Keras. `columns` names parts of y_true's last axis, as in {"y_true": 0, "price": 1}, to pass
    extra inputs through `fit`. Other keywords are as for lumet.Loss.
    """

    def __init__(
        self,
        loss: Name | _loss.Loss | None = None,
        /,
        *,
        name: str | None = None,
        reduction: str | None = "sum_over_batch_size",
        columns: _batches.Columns | None = None,
        record: Name | None = None,
        **options: Any,
    ) -> None:
        self.loss = _loss.loss_of(loss, options)
        super().__init__(name=name or self.loss.name, reduction=reduction)
        self.columns = columns and dict(columns)
        self._record = Recorder(record)
        self._pullbacks: dict[int, Any] = {}
        self._tickets = itertools.count()

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None, **extra: Any) -> Any:
        tensors = _batches.gather(y_true, y_pred, sample_weight, extra)
        return self._run(tensors, self.reduction in (None, "none"))

    def call(self, y_true: Any, y_pred: Any) -> Any:
        """Each sample's value."""
        return self._run(_batches.gather(y_true, y_pred, None, {}), True)

    @_backend.uncompiled
    def _run(self, tensors: dict[str, Any], by_sample: bool) -> Any:
        y_pred = tensors["y_pred"] = ops.cast(tensors["y_pred"], self.dtype)
        if _backend.is_building():
            return ops.mean(y_pred, tuple(range(by_sample, y_pred.ndim)) or None)
        like_y_pred = tuple(y_pred.shape), self.dtype
        layouts = [((), self.dtype), like_y_pred]
        if by_sample:
            layouts = [(like_y_pred[0][:1], self.dtype), ((), "int32")]

        def on_host(*arrays: NDArray[Any]) -> tuple[Any, Any]:
            given = dict(zip(tensors, arrays, strict=True))
            extra = _batches.arrange(given, self.columns)
            self._record(**extra)
            batch = (*(extra.pop(name) for name in ("y_true", "y_pred", "sample_weight")), extra)
            if by_sample:
                return self._by_sample(batch)
            return self._summed(batch) if self.reduction == "sum" else self._averaged(batch, given)

        def backward(residual: Any, upstream: Any) -> Any:
            if not by_sample:
                return upstream * residual
            return _backend.call_host(self._pull_back, [like_y_pred], [residual, upstream])[0]

        return _backend.with_gradient(
            lambda *given: _backend.call_host(on_host, layouts, given), backward, *tensors.values()
        )

    def _averaged(self, batch: tuple[Any, ...], given: dict[str, NDArray[Any]]) -> tuple[Any, Any]:
        """The engine divides by the sum of the weights, which is one of Keras's choices."""
        found, weight, scale = self.loss.derive(*batch), batch[2], 1.0
        if self.reduction != "mean_with_sample_weight" and weight is not None and weight.size:
            scale = float(weight.mean(dtype=np.float64))
            if np.any(given.get("keras mask")):
                scale /= float(given["keras mask"].mean())
        return scale * found.loss, scale * found.gradient

    def _summed(self, batch: tuple[Any, ...]) -> tuple[Any, Any]:
        pullback, (_, y_pred, weight, _) = self.loss.forward(*batch), batch
        values, shares = pullback.values, _shares(pullback, weight)
        if not values.ndim:
            shares *= len(y_pred) * (1 if weight is None else weight.mean(dtype=np.float64))
        elif values.ndim > 1 and values.shape == y_pred.shape:
            shares /= values.shape[-1]  # as Keras's own losses take the mean over that axis
        return (np.where(shares != 0, values, 0) * shares).sum(), pullback(shares)["y_pred"]

    def _by_sample(self, batch: tuple[Any, ...]) -> tuple[Any, int]:
        pullback, (_, y_pred, weight, _) = self.loss.forward(*batch), batch
        values, shares = pullback.values, _shares(pullback, weight)
        shares /= math.prod(values.shape[1:])
        ticket = next(self._tickets) % 2**31
        self._pullbacks[ticket] = pullback, shares
        self._pullbacks.pop(ticket - _MOST_PULLBACKS, None)
        totals = (np.where(shares != 0, values, 0) * shares).sum(tuple(range(1, values.ndim)))
        return np.broadcast_to(totals, y_pred.shape[:1]), ticket

    def _pull_back(self, ticket: NDArray[Any], upstream: NDArray[Any]) -> list[Any]:
        if int(ticket) not in self._pullbacks:
            raise RuntimeError(
                f"a step may call one loss by sample {_MOST_PULLBACKS} times at most"
            )
        pullback, shares = self._pullbacks[int(ticket)]
        cotangent = (shares.T * upstream).T if shares.ndim else upstream.sum()
        return [pullback(cotangent)["y_pred"]]

    def get_config(self) -> dict[str, Any]:
        stored = _config.written(self.loss)
        return {**super().get_config(), "columns": self.columns, "lumet": stored}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        script, arguments = _config.read(config)
        return cls(script, **arguments)
