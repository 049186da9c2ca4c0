"""A Lua metric as one of torchmetrics'."""

from typing import Any

import torch
import torchmetrics

from lumet import _metric
from lumet._recording import Recorder
from lumet._results import one_number, quiet_result
from lumet._script import Name
from lumet.torch import _checkpoints
from lumet.torch._distributed import merge_ranks


class Metric(torchmetrics.Metric):
    """Updated as `metric.update(y_pred, y_true, sample_weight=None, **extra)`.

    `compute` merges all ranks, unless `sync_on_compute` is false. `key` picks one of several named
    results, as Lightning's `self.log` needs. Other keywords are as for lumet.Metric.
    """

    # It registers no state with torchmetrics: a MetricCollection would take two metrics with equal
    # dummy states for one, and update only the first.

    is_differentiable = False

    def __init__(
        self,
        metric: _metric.Named | None = None,
        /,
        *,
        key: str | None = None,
        record: Name | None = None,
        sync_on_compute: bool = True,
        process_group: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(sync_on_compute=sync_on_compute, process_group=process_group)
        self.metric = _metric.running(metric, options)
        self.key = key
        better = getattr(self.metric, "better", None)
        object.__setattr__(self, "higher_is_better", better and better == "higher")  # or it refuses
        self._record = Recorder(record)
        self._one_batch: _metric.Running | None = None

    @torch.compiler.disable
    def update(
        self, y_pred: Any = None, y_true: Any = None, sample_weight: Any = None, **extra: Any
    ) -> None:
        self._record(y_true, y_pred, sample_weight, **extra)
        self.metric.update(y_true, y_pred, sample_weight, **extra)

    @torch.compiler.disable
    def forward(
        self, y_pred: Any = None, y_true: Any = None, sample_weight: Any = None, **extra: Any
    ) -> Any:
        """Updates, and gives the value of this batch alone."""
        self.update(y_pred, y_true, sample_weight, **extra)
        alone = self._one_batch = self._one_batch or self.metric.blank()
        alone.reset()
        alone.update(y_true, y_pred, sample_weight, **extra)
        self._forward_cache = self._tensors(quiet_result(alone), self.key)
        return self._forward_cache

    def compute(self) -> Any:
        whole = merge_ranks(self.metric, self.process_group) if self._to_sync else self.metric
        return self._tensors(whole.result(), self.key)

    def sync(self, *_: Any, **__: Any) -> None:
        """Does nothing, since `compute` merges into a copy."""

    def unsync(self, *_: Any, **__: Any) -> None:
        """Does nothing."""

    def reset(self) -> None:
        super().reset()
        self.metric.reset()

    def merge_state(self, incoming_state: "Metric") -> None:
        self.metric.merge(incoming_state.metric)
        self._computed = None

    def _tensors(self, result: Any, key: str | None = None) -> Any:
        if key is not None:
            result = one_number(result, self.metric.name, key)
        if isinstance(result, dict):
            return {name: self._tensors(each) for name, each in result.items()}
        dtype = torch.float32 if self.device.type == "mps" else torch.float64
        return torch.as_tensor(result, dtype=dtype, device=self.device)

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        _checkpoints.store(self.metric, destination, prefix)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *_: Any) -> None:
        _checkpoints.restore(self.metric, state_dict, prefix)
        self._computed, self._update_count = None, int(self.metric.rows > 0)
