"""A Lua metric as one of Keras's."""

import contextlib
import threading
import time
import warnings
from collections.abc import Sequence
from typing import Any, Literal, Self

import keras
import numpy as np
from keras import ops

from lumet import _metric
from lumet._errors import Error, InputError, ScriptWarning
from lumet._lowering.programs import Lowering, absorb, chosen
from lumet._recording import Recorder
from lumet._results import flattened, quiet_result
from lumet._script import Name
from lumet.keras import _batches, _config, _hooks, _lowered, _names, _steps
from lumet.keras._backends import BACKEND, base
from lumet.keras._versions import SMALL, Versions

_BAR_SECONDS = 0.5  # between results that the bar must wait for a device to give


class _Progress:
    """The progress bar's values. Where state is large or grows, they come as the steps double."""

    def __init__(self) -> None:
        self.values: list[float] = []
        self._is_slow, self._updates, self._next_look, self._bytes = False, 0, 0, 0.0

    def is_due(self, versions: Versions) -> bool:
        self._updates += 1
        if self._updates < self._next_look:
            return not self._is_slow
        self._next_look, before, self._bytes = 2 * self._updates, self._bytes, versions.size()
        self._is_slow = 0 < 1.25 * before < self._bytes or self._bytes > SMALL
        return True


def _fitted(key: str, value: Any, shape: base.Shape) -> Any:
    if not value.ndim and np.isnan(value):  # there is no result yet
        return np.full([size or 1 for size in shape], np.nan)
    sizes = zip(shape, value.shape, strict=False)
    if value.ndim != len(shape) or any(promised not in (None, size) for promised, size in sizes):
        raise InputError(
            f"{key} has shape {value.shape}, which a compiled function had to know before any "
            "data; return it in the step's logs as it is, or call result() outside the compiled "
            "function"
        )
    return value


@keras.saving.register_keras_serializable("lumet")
class Metric(keras.metrics.Metric, _steps.Mode, _names.Named):
    """For `model.compile(metrics=...)`, or `weighted_metrics=` if it is to get sample weights.

    Named results are logged as NAME_KEY. Keras must know the keys before any data, so list them in
    `outputs` if they depend on it. `columns` and `lower` are as for lumet.keras.Loss. With
    `refresh="always"`, the progress bar gets a new value after every step even if the state is
    large. Other keywords are as for lumet.Metric.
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
        lower: bool | None = None,
        **options: Any,
    ) -> None:
        if refresh not in ("auto", "always"):
            raise InputError(f"refresh cannot be {refresh!r}; it is 'auto' or 'always'")
        running = _metric.running(metric, options)
        _hooks.install()
        super().__init__(name=name or running.name)
        self.metric, self.refresh = running, refresh
        self.outputs, self.columns = outputs and list(outputs), columns and dict(columns)
        self._shapes = self._find_shapes()
        self._keys = tuple(f"{self.name}_{key}" for key in outputs or ()) or tuple(self._shapes)
        # These are the same on each replica. What the host has counted stays there.
        self._ticket, self._shown = (
            self.add_variable(shape, "zeros", dtype, "only_first_replica", label)
            for shape, dtype, label in [
                ((), BACKEND.ticket_dtype, "ticket"),
                ((len(self._keys),), "float32", "shown"),
            ]
        )
        self.lower, self._uses_host = lower, False
        self._totals = _lowered.LoweredTotals(self, Lowering(running, chosen(lower, record)))
        self._bar: tuple[float, Any] = 0.0, None
        self._versions, self._progress = Versions(running), _Progress()
        self._reader = _batches.Reader(running, columns)
        self._lock = threading.RLock()
        self._last_found: tuple[Any, Any] = None, None
        self._record = Recorder(record)

    def __setattr__(self, name: str, value: Any) -> None:
        if type(self) is Metric and name != "name" and "_record" in vars(self):
            _metric.refuse_option(self.metric, name, value)
        super().__setattr__(name, value)

    @property
    def _direction(self) -> str:
        """Keras's callbacks take any value but "up" for down, and ask for a mode if there is none.

        They look it up by the metric's name, under which another's value may be logged.
        """
        if self.metric.better is None or self._is_renamed:
            raise AttributeError("_direction")
        return "up" if self.metric.better == "higher" else "down"

    def _find_shapes(self) -> dict[str, base.Shape]:
        """From the result with no data, or if that is NaN, on a few rows that most scripts take."""
        trial = self.metric.blank()
        result = quiet_result(trial)
        if isinstance(result, float) and np.isnan(result):
            with contextlib.suppress(Error):
                trial.update([0, 1, 1, 0], [0.25, 0.75, 0.375, 0.625])
                result = quiet_result(trial)
        return {key: np.shape(x) for key, x in flattened(result, self.name).items()}

    def _with_totals(self, totals: list[Any], strict: bool) -> Any:
        """The version that is checked out, with what the device has counted."""
        calls = [(call, totals[at]) for at, call in self._totals.calls.items() if at < len(totals)]
        metric = self.metric.copy() if calls else self.metric
        metric.training = self.metric.training
        for call, values in calls:
            if strict and (fault := self._totals.lowering.fault_in(values)):
                raise fault
            absorb(metric, call.program.layout, values[: call.program.size])
        return metric

    def _found(self, state: Any, strict: bool) -> dict[str, Any]:
        """The results by key, of a ticket or of that and the device's totals.

        Few rows may have none, which only `strict` minds.
        """
        ticket, *tensors = state if isinstance(state, tuple | list) else [state]
        ticket, totals = int(ticket), [BACKEND.to_numpy(x) for x in tensors if self._totals.calls]
        asked = ticket, strict, [each.tobytes() for each in totals]
        with self._lock:
            if (ticket or self._totals.calls) and self._last_found[0] == asked:
                return dict(self._last_found[1])
            self._versions.check_out(ticket)
            metric = self._with_totals(totals, strict)
            is_strict = strict and metric.rows > 0
            try:
                result = metric.result() if is_strict else quiet_result(metric)
            except Error:
                if strict:
                    raise
                return dict.fromkeys(self._keys, np.float64(np.nan))
            found = flattened(result, self.name)
            if not (self.outputs or found.keys() <= set(self._keys)) and metric.rows:
                keys = [key.removeprefix(f"{self.name}_") for key in found]
                raise InputError(
                    f"Keras must know {self.name}'s results early; give outputs={keys}"
                )
            if is_strict and (absent := [key for key in self._keys if key not in found]):
                message = f"{', '.join(absent)} will be NaN: the results are {', '.join(found)}"
                warnings.warn(message, ScriptWarning, stacklevel=3)
            values = {key: np.asarray(found.get(key, np.nan), np.float64) for key in self._keys}
            self._last_found = asked, tuple(values.items())
            return values

    def _progress_at(self, ticket: int) -> list[float]:
        if self._progress.is_due(self._versions) or self.refresh == "always":
            self._progress.values = [np.mean(x) for x in self._found(ticket, False).values()]
        return list(self._progress.values)

    def _forget_faults(self) -> None:
        self._totals.forget_faults()

    def _bar_value(self, shown: Any, state: Any, key: str) -> Any:
        if not isinstance(state, tuple | list) or (self._totals.is_mean and not self._uses_host):
            return shown
        if self.refresh == "always" or time.monotonic() >= self._bar[0]:
            self._bar = time.monotonic() + _BAR_SECONDS, self._found(state, False)
        return np.mean(self._bar[1][key])

    @BACKEND.uncompiled
    def update_state(
        self, y_true: Any, y_pred: Any = None, sample_weight: Any = None, **extra: Any
    ) -> None:
        if y_pred is None:  # as for keras.metrics.Mean, which tracks a loss
            y_true, y_pred = None, y_true if ops.ndim(y_true) else ops.reshape(y_true, (1,))
        if base.is_building():
            if self.lower is not False and BACKEND.makes_variables_early(bool(self.lower)):
                self._totals.update(
                    _batches.Batch(self._reader, y_true, y_pred, sample_weight, extra)
                )
            return
        BACKEND.expect_one_process(self.name)
        batch = _batches.Batch(self._reader, y_true, y_pred, sample_weight, extra)
        if self._totals.update(batch):
            sources = [*batch.tensors.values(), self._shown.value]
            self._shown.assign(BACKEND.metric_value(BACKEND.tensor(self._shown), sources))
            return
        self._uses_host = True
        is_training, is_shown = self._mode(), _steps.current_run() is not None
        tensors = {
            n: ops.stop_gradient(x) if base.is_float(x) else x for n, x in batch.tensors.items()
        }

        def on_host(replicas: list[base.Arrays]) -> list[Any]:
            (ticket,) = {int(arrays.pop("keras ticket")) for arrays in replicas}
            with self._lock:
                if not ticket:
                    self._progress = _Progress()
                for arrays in replicas:
                    inputs = batch.inputs(arrays)
                    self._record(**inputs)
                    with batch.explaining():
                        ticket = self._versions.update(ticket, inputs, is_training())
                shown = self._progress_at(ticket) if is_shown else [np.nan] * len(self._keys)
            return [(ticket, shown)] * len(replicas)

        layouts = [((), BACKEND.ticket_dtype), (tuple(self._shown.shape), "float32")]
        tensors["keras ticket"] = BACKEND.tensor(self._ticket)
        ticket, shown = BACKEND.call_host_together(on_host, layouts, tensors, state="by ticket")
        self._ticket.assign(ticket)
        sources = [*batch.tensors.values(), self._shown.value]
        self._shown.assign(BACKEND.metric_value(shown, sources))

    @BACKEND.uncompiled
    def result(self) -> Any:
        ticket, step = BACKEND.snapshot(self._ticket), _steps.step.get()
        state = ticket, *map(BACKEND.snapshot, self._totals.variables)
        if base.is_building():
            values = ops.unstack(BACKEND.tensor(self._shown))
        elif step:
            values = self._offered(state, step)
        elif BACKEND.is_traced(*state) or _steps.current_run():
            values = self._on_device(ticket) or self._computed(
                BACKEND.call_host, state, _steps.current_run() is None
            )
        else:
            try:
                found = self._found(state, True).values()
            except InputError:
                self._forget_faults()
                raise
            values = [BACKEND.metric_value(BACKEND.wide(x), [self._shown.value]) for x in found]
        return (
            values[0] if self._keys == (self.name,) else dict(zip(self._keys, values, strict=True))
        )

    def _on_device(self, ticket: Any) -> list[Any]:
        """A mean that the host has had no part in, or nothing."""
        if self._uses_host or not self._totals.is_mean:
            return []
        mean = ops.where(ops.equal(ticket, 0), self._totals.mean(), np.nan)
        return [BACKEND.metric_value(mean, [self._shown.value])]

    def _computed(self, call: Any, state: tuple[Any, ...], strict: bool) -> list[Any]:
        shapes = [BACKEND.promised(self._shapes.get(key, ())) for key in self._keys]
        is_traced = BACKEND.is_traced(*state)

        def on_host(*given: Any) -> list[Any]:
            if strict and len(given) <= len(self._totals.variables):
                raise InputError(
                    f"{self.name}'s result was traced before its update; trace it again"
                )
            found = self._found(given, strict)
            pairs = zip(found.items(), shapes, strict=True)
            return [_fitted(key, x, shape) if is_traced else x for (key, x), shape in pairs]

        values = call(on_host, [(shape, keras.config.floatx()) for shape in shapes], *state)
        return [BACKEND.metric_value(value, [self._shown.value]) for value in values]

    def _offered(self, state: tuple[Any, ...], step: _steps.Step) -> list[Any]:
        mean = self._on_device(state[0])
        shown = mean or list(ops.unstack(BACKEND.snapshot(self._shown)))
        is_only_logged = type(self).result is Metric.result and step.only_logged(self)
        is_computed = not (mean or is_only_logged)
        is_blank = is_computed and not BACKEND.has_host()
        if is_blank:
            values = [each * np.nan for each in shown]
        else:
            values = (
                self._computed(BACKEND.call_host_if_used, state, False) if is_computed else shown
            )
        ticket = state if self._totals.calls else state[0]
        for value, stand_in, key in zip(values, shown, self._keys, strict=True):
            step.offers.append(_steps.Offer(value, stand_in, ticket, self, key, is_blank))
        return values

    @BACKEND.uncompiled
    def reset_state(self) -> None:
        """Zeroes Keras's variables. The script is reset when it next meets them."""
        super().reset_state()

    def get_config(self) -> dict[str, Any]:
        own = {
            "outputs": self.outputs,
            "columns": self.columns,
            "refresh": self.refresh,
            "lower": self.lower,
        }
        return {"name": self.name, **own, "lumet": _config.written(self.metric)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        script, arguments = _config.read(config)
        return cls(script, **arguments)
