"""Inputs in the forms that torch's losses and torchmetrics also take."""

from collections.abc import Mapping
from typing import Any

import torch

from lumet._arrays import Spare
from lumet._metric import Running


def renamed(inputs: dict[str, Any], names: Mapping[str, str], metric: Running) -> dict[str, Any]:
    """Fills each input that is missing from its other name, which a script may also read."""
    found = dict(inputs)
    for theirs, ours in names.items():
        if theirs in found and found.get(ours) is None:
            found[ours] = found.pop(theirs)
            if metric.reads(theirs):
                found[theirs] = Spare(found[ours])
    return found


def is_one_sample(inputs: dict[str, Any], metric: Running) -> bool:
    """Whether there is no batch axis: y_pred is one number, or the scores for one label."""
    if _is_scalar(inputs["y_true"]) and getattr(inputs["y_pred"], "ndim", None) == 1:
        return metric.inputs.get("y_true") == "labels"
    return _is_scalar(inputs["y_pred"])


def as_batch(inputs: dict[str, Any]) -> dict[str, Any]:
    """One sample's inputs as a batch of one."""
    return {
        name: value[None] if name == "y_pred" or _is_scalar(value) else value
        for name, value in inputs.items()
    }


def _is_scalar(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.ndim == 0
