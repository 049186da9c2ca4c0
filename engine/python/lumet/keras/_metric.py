"""A Lua metric as one of Keras's."""

import contextlib
import inspect
import warnings
from collections.abc import Sequence
from typing import Any, Literal, Self

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from lumet import _metric
from lumet._errors import Error, InputError, ScriptWarning
from lumet._recording import Recorder
from lumet._results import flattened, quiet_result
from lumet._script import Name
from lumet.keras import _backend, _batches, _config

_STEPS = ("compute_metrics", "train_step", "test_step")


def _is_inside_step() -> bool:
    """In eager steps, nothing but the caller tells a step's result from the epoch's."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name not in _STEPS:
        frame = frame.f_back
    return frame is not None


class _Progress:
    """The values shown during an epoch. Where state grows, they are found as the rows double."""

    def __init__(self, always: bool) -> None:
        self.values: list[float] = []
        self._always, self._grows = always, False
        self._rows = self._next_look = self._bytes = 0

    def is_due(self, metric: _metric.Metric, rows: int) -> bool:
        self._rows += rows
        if self._always or self._rows < self._next_look:
            return self._always or not self._grows
        self._next_look, before = 2 * self._rows, self._bytes
        try:
            self._bytes = len(metric.save_bytes())
            self._grows = 0 < 1.25 * before < self._bytes
        except Error:  # state that cannot be saved cannot be measured
            self._grows = True
        return True


@keras.saving.register_keras_serializable("lumet")
class Metric(keras.metrics.Metric):
    """For `model.compile(metrics=...)`, or `weighted_metrics=` if it is to get sample weights.

    Named results are logged as NAME_KEY. Keras must know the keys before any data, so list them in
    `outputs` if they depend on it. `columns` is as for lumet.keras.Loss. With `refresh="always"`,
    the result is found after every step even if the state grows. Other keywords are as for
    lumet.Metric.
    """

    def __init__(
        self,
        metric: _metric.Named | None = None,
        /,
        *,
        name: str | None = None,
        outputs: Sequence[str] | None = None,
        columns: _batches.Columns | None = None,
        refresh: Literal["auto", "always"] = "auto",
        record: Name | None = None,
        **options: Any,
    ) -> None:
        if refresh not in ("auto", "always"):
            raise InputError(f"refresh cannot be {refresh!r}; it is 'auto' or 'always'")
        running = _metric.running(metric, options)
        super().__init__(name=name or running.name)
        self.metric, self.refresh = running, refresh
        self.outputs, self.columns = outputs and list(outputs), columns and dict(columns)
        self._direction = {"higher": "up", "lower": "down"}.get(running.better)
        self._keys = tuple(f"{self.name}_{key}" for key in outputs or ()) or self._find_keys()
        # All that Keras holds. The state itself stays on the host.
        self._shown = self.add_variable((len(self._keys),), "zeros", "float32", name="shown")
        self._progress = _Progress(refresh == "always")
        self._record = Recorder(record)

    def _find_keys(self) -> tuple[str, ...]:
        """From the result with no data, or if that is NaN, on a few rows that most scripts take."""
        trial = self.metric.blank()
        result = quiet_result(trial)
        if isinstance(result, float) and np.isnan(result):
            with contextlib.suppress(Error):
                trial.update([0, 1, 1, 0], [0.25, 0.75, 0.375, 0.625])
                result = quiet_result(trial)
        return tuple(flattened(result, self.name))

    def _values(self, result: Any) -> list[Any]:
        found = flattened(result, self.name)
        if not (self.outputs or self.metric.rows == 0 or found.keys() <= set(self._keys)):
            keys = [key.removeprefix(f"{self.name}_") for key in found]
            raise InputError(f"Keras must know {self.name}'s results early; give outputs={keys}")
        return [found.get(key, np.nan) for key in self._keys]

    def _warn_of_absent_outputs(self, result: Any) -> None:
        found = flattened(result, self.name)
        absent = [key for key in self._keys if key not in found]
        if absent and self.metric.rows:
            message = f"{', '.join(absent)} will be NaN: the results are {', '.join(found)}"
            warnings.warn(message, ScriptWarning, stacklevel=3)

    def _update_on_host(self, arrays: dict[str, NDArray[Any]]) -> list[Any]:
        inputs, progress = _batches.arrange(arrays, self.columns), self._progress
        self._record(**inputs)
        self.metric.update(**inputs)
        if progress.is_due(self.metric, len(inputs["y_pred"])):
            try:
                result = quiet_result(self.metric)
            except Error:  # so few rows may have no result; at the epoch's end it is raised
                progress.values = [np.nan] * len(self._keys)
            else:
                progress.values = [np.mean(value) for value in self._values(result)]
        return [progress.values]

    @_backend.uncompiled
    def update_state(
        self, y_true: Any, y_pred: Any, sample_weight: Any = None, **extra: Any
    ) -> None:
        if _backend.is_building():
            return
        tensors = _batches.gather(y_true, y_pred, sample_weight, extra)
        (values,) = _backend.call_host(
            lambda *arrays: self._update_on_host(dict(zip(tensors, arrays, strict=True))),
            [(self._shown.shape, "float32")],
            [ops.stop_gradient(tensor) for tensor in tensors.values()],
            in_order=True,
        )
        self._shown.assign(values)

    @_backend.uncompiled
    def result(self) -> Any:
        if _backend.is_tracing(self._shown) or _is_inside_step():
            # On PyTorch, validation would overwrite a view in the training logs.
            values = ops.unstack(ops.copy(ops.convert_to_tensor(self._shown)))
        else:
            _backend.wait_for_callbacks()
            result = self.metric.result() if self.metric.rows else quiet_result(self.metric)
            values = [np.asarray(value, np.float64) for value in self._values(result)]
            self._warn_of_absent_outputs(result)
            if _backend.BACKEND != "jax":  # which would round them to float32
                values = [ops.convert_to_tensor(value, "float64") for value in values]
        return (
            values[0] if self._keys == (self.name,) else dict(zip(self._keys, values, strict=True))
        )

    def reset_state(self) -> None:
        _backend.wait_for_callbacks()
        self.metric.reset()
        self._progress = _Progress(self.refresh == "always")
        super().reset_state()

    def get_config(self) -> dict[str, Any]:
        own = {"outputs": self.outputs, "columns": self.columns, "refresh": self.refresh}
        return {"name": self.name, **own, "lumet": _config.written(self.metric)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        script, arguments = _config.read(config)
        return cls(script, **arguments)
