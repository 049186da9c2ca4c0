"""Keeping an adapter's first batches, for `lumet repl` and `lumet check`."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lumet._arrays import to_numpy
from lumet._errors import Error
from lumet._metric import Running
from lumet._script import Name

BATCHES = 4
_LABELS = ("y_true", "y_pred")


class Recorder:
    """Writes the first few batches to one .npz file, each before the script sees it."""

    def __init__(self, path: Name | None) -> None:
        self._path = path
        self._batches: list[dict[str, NDArray[Any]]] = []

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None, **extra: Any) -> None:
        if self._path is not None:
            self.add({"y_true": y_true, "y_pred": y_pred, "sample_weight": sample_weight, **extra})

    def add(self, inputs: Mapping[str, Any], metric: Running | None = None) -> None:
        """The file cannot hold text, so that becomes ids: for labels, in the metric's order."""
        if self._path is None:
            return
        arrays = {name: to_numpy(x, name).copy() for name, x in inputs.items() if x is not None}
        batch = {name: x for name, x in arrays.items() if x.ndim or x.dtype.kind in "biuf"}
        fits = not self._batches or _layout(batch) == _layout(self._batches[0])
        if fits:
            self._batches.append(batch)
            joined: dict[str, Any] = {
                name: np.concatenate([each[name] for each in self._batches]) if x.ndim else x
                for name, x in batch.items()
            }
            with open(self._path, "wb") as file:
                np.savez(file, **_numbered(joined, metric))
        if not fits or len(self._batches) == BATCHES:
            self._path, self._batches = None, []

    def __deepcopy__(self, memo: Any) -> "Recorder":
        return self  # frameworks work on copies

    def __reduce__(self) -> tuple[Any, ...]:
        return Recorder, (None,)  # loading a model must not write files


def _numbered(arrays: dict[str, Any], metric: Running | None) -> dict[str, Any]:
    texts = {name: x for name, x in arrays.items() if x.dtype.kind == "U"}
    labels = [texts.pop(name) for name in _LABELS if name in texts]
    numbered = arrays | {name: np.unique(x, return_inverse=True)[1] for name, x in texts.items()}
    if not labels:
        return numbered
    order = distinct = np.unique(np.concatenate(labels)).tolist()
    if metric is not None:
        twin = metric.blank()
        with contextlib.suppress(Error):  # the script itself will say what is wrong
            twin._preview(distinct)
        order = list(dict.fromkeys([*(twin.classes or ()), *distinct]))
        if len(order) == 2 and order[0] == getattr(metric, "options", {}).get("pos_label"):
            order.reverse()
    ids = np.array([order.index(label) for label in distinct])
    for name in _LABELS:
        if name in arrays and arrays[name].dtype.kind == "U":
            numbered[name] = ids[np.searchsorted(distinct, arrays[name])]
    return numbered


def _layout(batch: dict[str, NDArray[Any]]) -> dict[str, tuple[int, ...]]:
    return {name: x.shape[1:] for name, x in batch.items()}
