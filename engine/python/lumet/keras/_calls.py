"""One call of a loss in a step: the host's work for its value, and for its gradients."""

import contextlib
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from keras import ops

from lumet._errors import Error, InputError, ScriptWarning
from lumet._loss import Loss
from lumet._recording import Recorder
from lumet.keras import _reductions
from lumet.keras._backends import BACKEND
from lumet.keras._backends.base import Arrays, Layout, Names, State, Tensors, dtype_of
from lumet.keras._batches import MASK, Batch
from lumet.keras._recent import Recent, new_ticket
from lumet.keras._reductions import Reduced, has_state, state_kept

_FEWEST_PULLBACKS = 16


class Host:
    """What all the calls of a loss share."""

    def __init__(self, loss: Loss, record: Recorder) -> None:
        self.loss, self.record = loss, record
        self.lock = threading.RLock()
        self.pullbacks = Recent[Reduced](_FEWEST_PULLBACKS, 4096)


class Call:
    """One number's gradients are found with it. Those of several wait for how each will count."""

    def __init__(
        self,
        host: Host,
        batch: Batch,
        reduction: str | None,
        layout: Layout,
        is_training: Callable[[], bool],
        lowered: Callable[[Tensors], Any],
    ) -> None:
        self._lowered = lowered
        self._host, self._inputs, self._explaining = host, batch.inputs, batch.explaining
        self._reduction, self._layout, self._is_training = reduction, layout, is_training
        self._rank = len(layout[0] or ())
        self._layouts = {name: (tuple(x.shape), dtype_of(x)) for name, x in batch.tensors.items()}

    def forward(self, tensors: Tensors, wanted: Names) -> Sequence[Any]:
        residuals = [((), "int32")] if self._rank else [self._layouts[name] for name in wanted]

        def on_host(replicas: list[Arrays]) -> list[Any]:
            with self._host.lock:
                found = self._all_reduced(replicas, wanted)
                return [
                    (each.value, *self._residuals(each, arrays, wanted))
                    for each, arrays in zip(found, replicas, strict=True)
                ]

        state: State = "on the host" if has_state(self._host.loss) else None
        if state:
            BACKEND.expect_one_process(self._host.loss.name)
        return BACKEND.call_host_together(on_host, [self._layout, *residuals], tensors, state=state)

    def backward(self, residuals: Sequence[Any], upstream: Any, wanted: Names) -> Sequence[Any]:
        if not self._rank:
            return [ops.cast(upstream, dtype_of(each)) * each for each in residuals]

        def on_host(ticket: Any, upstream: Any) -> list[Any]:
            with self._host.lock:
                if not (found := self._host.pullbacks.get(int(ticket))):
                    raise InputError(
                        f"{self._host.loss.name} has been called for each sample's value too "
                        "often since this call to give its gradient; use a reduction, or make a "
                        f"loss for every {_FEWEST_PULLBACKS} calls"
                    )
                gradients = found.pull_back(upstream)
            return [gradients[name] for name in wanted]

        layouts = [self._layouts[name] for name in wanted]
        return BACKEND.call_host(on_host, layouts, *residuals, upstream)

    def lowered(self, changed: Tensors) -> Any:
        return self._lowered(changed)

    def late(self, tensors: Tensors, upstream: Any, name: str) -> Any:
        """Runs the batch again. It cannot raise, since the gradient may be found and not wanted."""
        names, loss = tuple(tensors), self._host.loss

        def on_host(upstream: Any, *given: Any) -> list[Any]:
            arrays = dict(zip(names, given, strict=True))
            quiet = warnings.catch_warnings(action="ignore", category=ScriptWarning)
            with self._host.lock, quiet, contextlib.suppress(Error):
                if not has_state(loss):  # which has moved on
                    found = self._reduced(arrays, ("y_pred", name))
                    gradient = found.pull_back(upstream if self._rank else None)[name]
                    return [gradient if self._rank else upstream * gradient]
            return [np.full(arrays[name].shape, np.nan)]

        given = ops.stop_gradient(upstream), *tensors.values()
        return BACKEND.call_host_if_used(on_host, [self._layouts[name]], *given)[0]

    def _all_reduced(self, replicas: list[Arrays], wanted: Names) -> list[Reduced]:
        """Each replica starts from the same state, which the whole batch then moves once."""
        loss, found, must_move = self._host.loss, [], False
        loss.training = self._is_training()
        moves_at_once = loss.training and len(replicas) == 1
        for arrays in replicas:
            self._host.record(**self._inputs(arrays))
            with contextlib.nullcontext() if moves_at_once else state_kept(loss):
                found.append(self._reduced(arrays, wanted))
                must_move = must_move or (not moves_at_once and has_state(loss))
        if loss.training and must_move:
            loss.update(**self._inputs(_joined(replicas)))
        return found

    def _reduced(self, arrays: Arrays, wanted: Names) -> Reduced:
        loss, inputs = self._host.loss, self._inputs(arrays)
        with self._explaining():
            if self._rank or self._reduction == "sum":
                is_sum = self._reduction == "sum"
                return _reductions.by_rows(loss, inputs, wanted, self._rank, is_sum)
            if self._reduction == "mean_with_sample_weight":
                return _reductions.averaged(loss, inputs, wanted, None)
            counted = float(arrays[MASK].mean()) if np.any(arrays.get(MASK, False)) else 1.0
            return _reductions.averaged(loss, inputs, wanted, counted)

    def _residuals(self, found: Reduced, arrays: Arrays, wanted: Names) -> list[Any]:
        if not self._rank:
            gradients = found.pull_back(None) if wanted else {}
            return [gradients[name] for name in wanted]
        ticket = new_ticket()
        if wanted:  # a pullback holds the inputs, and a few arrays like y_pred
            self._host.pullbacks.add(ticket, found, 4 * sum(x.nbytes for x in arrays.values()))
        return [ticket]


def _joined(replicas: list[Arrays]) -> Arrays:
    """An input with no row for each sample is the same on each replica."""

    def has_rows(name: str) -> bool:
        return all(each[name].shape[:1] == each["y_pred"].shape[:1] for each in replicas)

    return {
        name: np.concatenate([each[name] for each in replicas]) if has_rows(name) else first
        for name, first in replicas[0].items()
    }
