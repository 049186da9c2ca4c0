"""Keeping an adapter's first batches, for `lumet repl` and `lumet check`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lumet._arrays import to_numpy
from lumet._script import Name

BATCHES = 4


class Recorder:
    """Writes the first few batches to one .npz file, each before the script sees it."""

    def __init__(self, path: Name | None) -> None:
        self._path = path
        self._batches: list[dict[str, NDArray[Any]]] = []

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None, **extra: Any) -> None:
        if self._path is None:
            return
        given = {"y_true": y_true, "y_pred": y_pred, "sample_weight": sample_weight, **extra}
        arrays = {name: to_numpy(x, name).copy() for name, x in given.items() if x is not None}
        batch = {name: x for name, x in arrays.items() if x.dtype.kind in "biuf"}
        fits = not self._batches or _layout(batch) == _layout(self._batches[0])
        if fits:
            self._batches.append(batch)
            joined: dict[str, Any] = {
                name: np.concatenate([each[name] for each in self._batches]) if x.ndim else x
                for name, x in batch.items()
            }
            with open(self._path, "wb") as file:
                np.savez(file, **joined)
        if not fits or len(self._batches) == BATCHES:
            self._path, self._batches = None, []

    def __deepcopy__(self, memo: Any) -> "Recorder":
        return self  # frameworks work on copies

    def __reduce__(self) -> tuple[Any, ...]:
        return Recorder, (None,)  # loading a model must not write files


def _layout(batch: dict[str, NDArray[Any]]) -> dict[str, tuple[int, ...]]:
    return {name: x.shape[1:] for name, x in batch.items()}
