"""A loss for autograd, a metric for torchmetrics and Lightning, and merging across ranks."""

from typing import TYPE_CHECKING, Any

from lumet.torch._distributed import UnpaddedSampler, merge_ranks
from lumet.torch._loss import Loss

if TYPE_CHECKING:
    from lumet.torch._metric import Metric

__all__ = ["Loss", "Metric", "UnpaddedSampler", "merge_ranks"]


def __getattr__(name: str) -> Any:
    if name != "Metric":
        raise AttributeError(f"module 'lumet.torch' has no attribute {name!r}")
    from lumet.torch._metric import Metric  # only this needs torchmetrics

    return Metric
