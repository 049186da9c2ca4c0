"""Any mergeable metric over Dask arrays or data frames, by a tree of merges."""

from typing import Any

import dask

from lumet._errors import InputError
from lumet._metric import Running, running
from lumet._recording import BATCHES, Recorder
from lumet._script import Name

__all__ = ["accumulate", "evaluate"]

_FAN_IN = 8


def _updated(blank: Running, inputs: dict[str, Any]) -> Running:
    metric = blank.blank()
    metric.update(**inputs)
    return metric


def _merged(*parts: Running) -> Running:
    whole = parts[0].copy()  # a task may be run again, so its inputs must not change
    for part in parts[1:]:
        whole.merge(part)
    return whole


def _blocks(inputs: dict[str, Any]) -> list[dict[str, Any]]:
    """The inputs, cut at the same rows."""
    lazy = {name: value for name, value in inputs.items() if dask.is_dask_collection(value)}
    rows = next((value.chunks[0] for value in lazy.values() if hasattr(value, "chunks")), None)
    blocks = {}
    for name, value in lazy.items():
        if hasattr(value, "chunks"):
            blocks[name] = list(value.rechunk((rows, *[-1] * (value.ndim - 1))).to_delayed().flat)
        else:
            blocks[name] = value.to_delayed()
    if len({len(each) for each in blocks.values()}) != 1:
        raise InputError("give Dask arrays with equal rows, or columns with the same partitions")
    cuts = zip(*blocks.values(), strict=True)
    return [inputs | dict(zip(blocks, cut, strict=True)) for cut in cuts]


def accumulate(
    metric: Name | Running,
    y_true: Any = None,
    y_pred: Any = None,
    sample_weight: Any = None,
    *,
    record: Name | None = None,
    **extra: Any,
) -> Any:
    """A Delayed metric that has seen every row. An input that is not Dask's goes to each block."""
    blank = running(metric, {})
    if blank.batch_dependent:
        raise InputError(f"{blank!r} is batch_dependent, so its value would depend on the chunks")
    inputs = {"y_true": y_true, "y_pred": y_pred, "sample_weight": sample_weight, **extra}
    blocks = _blocks(inputs)
    if record is not None:  # here and not on a worker, whose disk may be another machine's
        recorder = Recorder(record)
        for block in dask.compute(*blocks[:BATCHES]):
            recorder(**block)
    shared = dask.delayed(blank, traverse=False)
    parts = [dask.delayed(_updated)(shared, block) for block in blocks]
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
