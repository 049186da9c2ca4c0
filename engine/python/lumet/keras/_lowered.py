"""A step's tensors, given to a script's program in place of the host."""

import collections
import math
from typing import Any

import keras
import numpy as np
from keras import ops
from keras.config import floatx

from lumet._errors import InputError
from lumet._lowering.programs import FAULTS, Call, Lowering, Placeholder, Refusal, Request
from lumet._results import title
from lumet.keras import _steps
from lumet.keras._backends import BACKEND, base
from lumet.keras._batches import MASK, Batch, lined_up

_MOST_UNREAD = 64


def _numbers(value: Any) -> Any:
    """None for text, and for whole numbers that JAX would cut to 32 bits."""
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.kind not in "biuf" or (value.dtype.kind != "f" and np.any(abs(value) >= 2**31)):
        return None
    return BACKEND.tensor(value)


def _placeholders(tensors: base.Tensors) -> tuple[Placeholder, ...] | None:
    """The lengths that TensorFlow has left open get a symbol for each axis."""
    if any(BACKEND.shape(x) is None for x in tensors.values()):
        return None
    model, symbols = BACKEND.shape(tensors["y_pred"]) or (), dict[int, int]()

    def length(axis: int, known: int | None) -> int | None:
        if known is None and model[axis : axis + 1] == (None,):
            return symbols.setdefault(axis, -1 - len(symbols))
        return model[0] if known is None and axis == 0 and model else known

    found = []
    for name, x in tensors.items():
        shape = [length(*each) for each in enumerate(BACKEND.shape(x) or ())]
        if None in shape:
            return None
        found.append(Placeholder(name, base.dtype_of(x), tuple(n or 0 for n in shape)))
    return tuple(found)


def find(
    lowering: Lowering, batch: Batch, reduction: str | None
) -> tuple[Call, list[Any]] | Refusal:
    """A traced step cannot ask the mode when it runs, so the program must be the same in both."""
    tensors = {name: _numbers(x) for name, x in batch.tensors.items() if name != MASK}
    inputs = None if any(x is None for x in tensors.values()) else _placeholders(tensors)
    if inputs is None:
        return Refusal("its inputs are not all arrays of numbers, with shapes that are known")
    is_wide = base.dtype_of(tensors["y_pred"]) == "float64"
    request = Request(inputs, reduction, is_wide, True, tuple(batch.ids))
    found = lowering.first_of([request], reduction is not None, not BACKEND.has_host())
    if isinstance(found, Refusal):
        return found
    call = Call(lowering, request, BACKEND.lowering.OPERATIONS)
    if any(script.source is not None for script in lowering.script._scripts):
        other = lowering.find(request._replace(training=False))
        if isinstance(other, Refusal) or other.steps != call.program.steps:
            return Refusal("it depends on self.training")
    return call, list(tensors.values())


def is_wanted(lowering: Lowering, batch: Batch, is_loss: bool) -> bool:
    if lowering.choice is not None:
        return lowering.choice
    return BACKEND.wants_lowering(batch.tensors["y_pred"], is_loss)


def give_up(lowering: Lowering, refusal: Refusal) -> None:
    if BACKEND.has_host():
        return lowering.give_up(refusal)
    raise RuntimeError(f"{title(lowering.script)} does not lower: {refusal.reason}; {base.NO_HOST}")


class LoweredLoss:
    """A Keras loss has no variables, so its faults leave with a step's logs, or wait here."""

    def __init__(self, lowering: Lowering) -> None:
        self.lowering = lowering
        self._unread: collections.deque[Any] = collections.deque()
        self._fault: InputError | None = None

    def value(self, batch: Batch, reduction: str | None, rank: int, again: bool) -> Any:
        """None if the host must find it. With `again`, the host has, and it is for a derivative."""
        if not (self.lowering.choice is None if again else is_wanted(self.lowering, batch, True)):
            return None
        by_rows = rank or reduction == "sum"
        own = "mean" if reduction == "mean_with_sample_weight" else "scaled_mean"
        found = find(self.lowering, batch, "none" if by_rows else own)
        if isinstance(found, Refusal):
            return None if again else give_up(self.lowering, found)
        (call, tensors), step = found, _steps.step.get()
        loses_faults = call.program.checks and step and not step.run.logs_every_step and not again
        if loses_faults and BACKEND.has_host() and not self.lowering.choice:
            return None
        blank = ops.zeros(FAULTS, call.program.dtype)
        value, faults, *mask = BACKEND.lowering.differentiable(call, [*tensors, blank])
        if call.program.checks and not again and self._report(faults, step):
            # Keras logs a running mean, in which a NaN would outlast the error.
            value = ops.where(faults[0] > 0, ops.zeros_like(value), value)
        if by_rows:
            return self._by_rows(batch, value, mask, rank, reduction == "sum")
        if own == "scaled_mean" and MASK in batch.tensors:
            share = ops.mean(ops.cast(batch.tensors[MASK], value.dtype))
            return value / ops.where(share > 0, share, ops.ones_like(share))
        return value

    def _report(self, faults: Any, step: _steps.Step | None) -> bool:
        """Whether Keras's loop will raise for a fault."""
        faults = BACKEND.outside_gradient(faults)
        if BACKEND.is_traced(faults):
            if step is None or BACKEND.trace_of(faults) is not step.trace:
                return False
            step.faults.append((self, faults))
            return step.run.logs_every_step
        if BACKEND.is_on_cpu(faults) and not self.lowering.choice:
            if fault := self.lowering.fault_in(BACKEND.to_numpy(faults)):
                raise fault
            return False
        self.note(faults)
        if run := _steps.current_run():
            run.watch(self)
        return run is not None

    def note(self, faults: Any) -> None:
        """Only those of steps that must have ended are read, so that nothing waits."""
        self._unread.append(faults)
        self._read(_MOST_UNREAD)

    def _read(self, leaving: int) -> None:
        while len(self._unread) > leaving:
            faults = BACKEND.to_numpy(self._unread.popleft())
            self._fault = self._fault or self.lowering.fault_in(faults)

    def check(self, waits: bool = True) -> None:
        self._read(0 if waits else _MOST_UNREAD)
        fault, self._fault = self._fault, None
        if fault:
            self._unread.clear()
            raise fault

    def _by_rows(self, batch: Batch, values: Any, mask: list[Any], rank: int, is_sum: bool) -> Any:
        """As _reductions.by_rows does on the host."""
        y_pred, weight = batch.tensors["y_pred"], batch.tensors.get("sample_weight")
        axes, dtype = len(values.shape), base.dtype_of(values)
        weight = None if weight is None else ops.cast(weight, dtype)
        if axes < rank > 1:
            raise InputError(
                f"{title(self.lowering.script)} gives values of shape {tuple(values.shape)}, which "
                f"the weights or Keras's mask do not fit, since they have {rank} axes"
            )
        if not axes:
            values = values * ops.mean(weight) if is_sum and weight is not None else values
            if rank:
                return ops.broadcast_to(values, ops.shape(y_pred)[:rank])
            return values * ops.cast(ops.shape(y_pred)[0], dtype)
        for factor in [*mask, *([] if weight is None else [lined_up(weight, axes)])]:
            is_kept = ops.logical_or(ops.not_equal(factor, 0), ops.isfinite(values))
            values = ops.where(is_kept, values, ops.zeros_like(values)) * factor
        if is_sum and axes > max(rank, 1) and tuple(values.shape) == tuple(y_pred.shape):
            values = values / ops.cast(ops.shape(values)[-1], dtype)
        rest = tuple(range(rank, axes))
        return (ops.sum if is_sum else ops.mean)(values, rest) if rest else values


class LoweredTotals:
    """A metric's totals, in a variable for each layout that its programs have had.

    JAX can make no variable inside a step, so the first, which has room for a mean, is made early.
    """

    ROOM = 32

    def __init__(self, metric: keras.metrics.Metric, lowering: Lowering) -> None:
        self.lowering, self._metric = lowering, metric
        self.variables = [self._variable(self.ROOM, "float32")]
        self.calls: dict[int, Call] = {}
        """By the position of the variable, one of the calls that use it."""

    def _variable(self, size: int, dtype: str) -> Any:
        return self._metric.add_variable((size,), "zeros", dtype, "only_first_replica", "totals")

    def _place_for(self, call: Call) -> int | None:
        program = call.program
        for at, other in self.calls.items():
            if (other.program.layout, other.program.dtype) == (program.layout, program.dtype):
                return at
        if 0 not in self.calls and program.size <= self.ROOM and program.dtype == "float32":
            self.calls[0] = call
            return 0
        if not BACKEND.can_make_variables():
            return None
        self.variables.append(self._variable(program.size, program.dtype))
        self.calls[len(self.variables) - 1] = call
        return len(self.variables) - 1

    def update(self, batch: Batch) -> bool:
        """False if the host must take the batch."""
        lowering = self.lowering
        if not (self.calls or is_wanted(lowering, batch, False)):
            return False
        found = find(lowering, batch, None)
        if BACKEND.strategy() is not None:
            found = Refusal("it counts the rows of several replicas")
        if not isinstance(found, Refusal):
            call, tensors = found
            if not (call.program.mean or lowering.choice or BACKEND.lowers_any_metric()):
                return False
            if (at := self._place_for(call)) is not None:
                if not base.is_building():
                    self._add(call, tensors, self.variables[at])
                return True
            found = Refusal(
                "its totals need a variable; call it once outside jax.jit, then reset it"
            )
        if not base.is_building():
            give_up(lowering, found)
        return False

    def _add(self, call: Call, tensors: list[Any], variable: Any) -> None:
        size, before = call.program.size, BACKEND.tensor(variable)
        (after,) = BACKEND.lowering.run(call, [*tensors, before[:size]])
        variable.assign(
            ops.concatenate([after, before[size:]]) if size < before.shape[0] else after
        )

    def forget_faults(self) -> None:
        for at in self.calls:
            totals = BACKEND.tensor(self.variables[at])
            self.variables[at].assign(
                ops.concatenate([ops.zeros_like(totals[:FAULTS]), totals[FAULTS:]])
            )

    @property
    def is_mean(self) -> bool:
        return bool(self.calls) and all(call.program.mean for call in self.calls.values())

    def mean(self) -> Any:
        """The result with no help from the host. It is NaN if a batch was refused."""
        faults, total, weight = (
            sum(
                ops.cast(
                    BACKEND.tensor(self.variables[at])[[0, *(call.program.mean or ())][i]], floatx()
                )
                for at, call in self.calls.items()
            )
            for i in range(3)
        )
        return ops.where(faults > 0, math.nan, total / weight)
