"""Any mergeable metric over Dask arrays or data frames, by a tree of merges."""

from typing import Any

import dask

from lumet._blocks import blocks, text_labels
from lumet._errors import InputError
from lumet._metric import Running, running
from lumet._recording import BATCHES, Recorder
from lumet._script import Name

__all__ = ["accumulate", "evaluate"]

_FAN_IN = 8


def _updated(blank: Running, labels: dict[str, list[str]], inputs: dict[str, Any]) -> Running:
    metric = blank.blank()
    if labels:  # blocks merge only if they have numbered the labels alike
        metric._preview(**labels)
    metric.update(**inputs)
    return metric


def _merged(*parts: Running) -> Running:
    whole = parts[0].copy()  # a task may be run again, so its inputs must not change
    for part in parts[1:]:
        whole.merge(part)
    return whole


def accumulate(
    metric: Name | Running,
    y_true: Any = None,
    y_pred: Any = None,
    sample_weight: Any = None,
    *,
    record: Name | None = None,
    **extra: Any,
) -> Any:
    """A Delayed metric that has seen every row. Extras that are not Dask's go to each block."""
    blank = running(metric, {})
    if blank.batch_dependent:
        raise InputError(f"{blank!r} is batch_dependent, so its value would depend on the chunks")
    inputs = {"y_true": y_true, "y_pred": y_pred, "sample_weight": sample_weight, **extra}
    cut = blocks(inputs)
    if record is not None:  # here and not on a worker, whose disk may be another machine's
        recorder = Recorder(record)
        for block in dask.compute(*cut[:BATCHES]):
            recorder.add(block, blank)
    labels = {} if blank.classes else text_labels(inputs, cut)
    shared = [dask.delayed(each, traverse=False) for each in (blank, labels)]
    parts = [dask.delayed(_updated)(*shared, block) for block in cut]
    while len(parts) > 1:
        parts = [
            dask.delayed(_merged)(*parts[at : at + _FAN_IN]) for at in range(0, len(parts), _FAN_IN)
        ]
    return parts[0]


def evaluate(
    metric: Name | Running,
    y_true: Any = None,
    y_pred: Any = None,
    sample_weight: Any = None,
    *,
    record: Name | None = None,
    **extra: Any,
) -> Any:
    """The metric's result over every row."""
    whole = accumulate(metric, y_true, y_pred, sample_weight, record=record, **extra)
    return whole.compute().result()
