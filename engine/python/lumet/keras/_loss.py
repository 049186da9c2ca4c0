"""A Lua loss as one of Keras's."""

import contextvars
from typing import Any, NamedTuple, Self

import keras
import numpy as np
from keras import ops
from keras.src.backend import get_keras_mask
from keras.src.losses.loss import scale_loss_for_distribution

from lumet import _loss
from lumet._errors import FileError
from lumet._lowering.programs import Lowering, chosen
from lumet._metric import refuse_option
from lumet._recording import Recorder
from lumet._script import Name
from lumet.keras import _batches, _calls, _config, _hooks, _lowered, _reductions, _steps
from lumet.keras._backends import BACKEND, base


class _Outer(NamedTuple):
    """What `__call__` knows that a subclass's `call` cannot pass on to ours."""

    extra: dict[str, Any]
    weight: Any
    is_sum: bool


_outer = contextvars.ContextVar[_Outer | None]("outer", default=None)


@keras.saving.register_keras_serializable("lumet")
class Loss(keras.losses.Loss, _steps.Mode):
    """For `model.compile(loss=...)`.

    The script gets the weights, with Keras's mask folded in, and `reduction` means what it does in
    Keras. `columns` names parts of y_true's last axis, as in {"y_true": 0, "price": 1}, to pass
    extra inputs through `fit`. `lower` says whether the script runs in the back end's own
    operations; by default it does on a device, and under jax.jit or XLA. Other keywords are as for
    lumet.Loss.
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
        lower: bool | None = None,
        **options: Any,
    ) -> None:
        self.loss = _loss.loss_of(loss, options)
        _hooks.install()
        super().__init__(name=name or self.loss.name, reduction=reduction)
        self.columns = columns and dict(columns)
        self._reader = _batches.Reader(self.loss, columns)
        self._host = _calls.Host(self.loss, Recorder(record))
        self.lower = lower
        self._lowered = _lowered.LoweredLoss(Lowering(self.loss, chosen(lower, record)))

    def __setattr__(self, name: str, value: Any) -> None:
        if type(self) is Loss and name not in ("name", "reduction") and "_lowered" in vars(self):
            refuse_option(self.loss, name, value)
        super().__setattr__(name, value)

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None, **extra: Any) -> Any:
        if type(self).call is Loss.call:
            return self._reduced(y_true, y_pred, sample_weight, extra)
        return self._through_call(y_true, y_pred, sample_weight, extra)

    @BACKEND.uncompiled
    def call(self, y_true: Any, y_pred: Any) -> Any:
        """Each sample's value, or each element's where Keras has a weight or a mask for each."""
        extra, weight, is_sum = _outer.get() or _Outer({}, None, False)
        batch = _batches.Batch(self._reader, y_true, y_pred, None, extra)
        is_by_element = weight is not None and len(weight.shape) > 1
        if is_by_element and base.is_building():
            return ops.cast(weight, self.dtype)
        shape = weight.shape if is_by_element else batch.tensors["y_pred"].shape[:1]
        return self._run(batch, "sum" if is_sum else None, tuple(shape))

    @BACKEND.uncompiled
    def _through_call(self, y_true: Any, y_pred: Any, weight: Any, extra: dict[str, Any]) -> Any:
        """Keras weights and reduces what a subclass's `call` gives, as it does for any loss."""
        factor = _batches.weights(weight, get_keras_mask(y_pred), y_pred)
        token = _outer.set(_Outer(extra, factor, self.reduction == "sum"))
        try:
            return super().__call__(y_true, y_pred, weight)
        finally:
            _outer.reset(token)

    @BACKEND.uncompiled
    def _reduced(self, y_true: Any, y_pred: Any, weight: Any, extra: dict[str, Any]) -> Any:
        batch = _batches.Batch(self._reader, y_true, y_pred, weight, extra)
        if self.reduction in (None, "none"):
            return self._run(batch, None, tuple(batch.tensors["y_pred"].shape[:1]))
        value = self._run(batch, self.reduction, ())
        ignored = self.loss.options.get("ignore_index")
        if self.reduction not in ("sum", "mean_with_sample_weight") and isinstance(ignored, int):
            value = value * ops.cast(batch.weight_of_kept(ignored), value.dtype)
        return value if self.reduction == "sum" else scale_loss_for_distribution(value)

    def _run(self, batch: _batches.Batch, reduction: str | None, shape: base.Shape) -> Any:
        tensors = batch.tensors
        y_pred = tensors["y_pred"] = ops.cast(tensors["y_pred"], self.dtype)
        if base.is_building():
            return ops.mean(y_pred, tuple(range(len(shape), y_pred.ndim)))

        def lowered(changed: base.Tensors) -> Any:
            value = self._lowered.value(
                batch.replaced(changed), reduction, len(shape), bool(changed)
            )
            return None if value is None else ops.cast(value, self.dtype)

        if (value := lowered({})) is None:
            layout = shape, self.dtype
            call = _calls.Call(self._host, batch, reduction, layout, self._mode(), lowered)
            value = BACKEND.differentiate(call, tensors)
        return BACKEND.refusing_gradient(value, [tensors.get("y_true")], base.NO_LABEL_GRADIENT)

    def check(self) -> None:
        """Waits for the device, and raises if it has refused a batch, whose loss was then NaN."""
        self._lowered.check()

    def _identity(self) -> bytes:
        """A script is known by its name, or if it has none by its source."""
        name, source = self.loss.name, self.loss._scripts[0].source
        return (source if name == "script" and source else name).encode()

    def save_own_variables(self, store: Any) -> None:
        """Keras calls this to save a model or its weights."""
        BACKEND.wait()
        if state := _reductions.saved_state(self.loss, "save it with the model"):
            store["script"] = np.frombuffer(self._identity(), np.uint8)
            store["state"] = np.frombuffer(state, np.uint8)

    def load_own_variables(self, store: Any) -> None:
        """Weights that were trained with another loss leave this one as it is."""
        BACKEND.wait()
        if "state" not in store.keys() or bytes(store["script"]) != self._identity():  # noqa: SIM118
            return
        try:
            self.loss.load_bytes(bytes(store["state"]))
        except FileError as error:
            raise FileError(
                f"{error}; to take the weights without the loss's state, load them before "
                "compile(), or with skip_mismatch=True"
            ) from None

    def get_config(self) -> dict[str, Any]:
        stored = _config.written(self.loss)
        return {
            **super().get_config(),
            "columns": self.columns,
            "lower": self.lower,
            "lumet": stored,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        script, arguments = _config.read(config)
        return cls(script, **arguments)
