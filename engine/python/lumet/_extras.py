"""Extra inputs for a booster, which carries only labels, weights and groups to its callbacks."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lumet._errors import InputError

Extra: TypeAlias = Mapping[str, Any] | Sequence[Mapping[str, Any]]


class Columns:
    """One data set's extra inputs. Each has an entry for every row, or is one value for all."""

    def __init__(self, inputs: Mapping[str, Any]) -> None:
        self.inputs = {
            name: np.asanyarray(value) if np.ndim(value) else value
            for name, value in inputs.items()
        }
        lengths = {name: len(value) for name, value in self.inputs.items() if np.ndim(value)}
        if len(set(lengths.values())) > 1:
            raise InputError(f"one data set's extra inputs differ in their rows: {lengths}")
        self.rows = next(iter(lengths.values()), None)

    def take(self, rows: Any) -> "Columns":
        return Columns({name: x[rows] if np.ndim(x) else x for name, x in self.inputs.items()})


class _Known:
    """Columns, and the labels that tell their data set from another with as many rows."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.columns = Columns(given)
        labels = self.columns.inputs.pop("y_true", None)
        self.labels: list[NDArray[Any]] = []
        if labels is not None:  # LightGBM's classifier numbers the classes
            self.labels = [np.unique(labels, return_inverse=True)[1].ravel()]
            self.labels += (
                [labels.astype(np.float32).ravel()] if labels.dtype.kind in "biuf" else []
            )

    def fits(self, labels: NDArray[Any]) -> bool:
        if self.columns.rows not in (None, len(labels)):
            return False
        return not self.labels or any(np.array_equal(each, labels.ravel()) for each in self.labels)


class Extras:
    """What `extra=` gave: the columns of one data set or of several."""

    def __init__(self, extra: Extra) -> None:
        self._known = [_Known(each) for each in ([extra] if isinstance(extra, Mapping) else extra)]

    def find(self, labels: NDArray[Any]) -> Columns | None:
        """Those of the data set that has these labels."""
        found = [each for each in self._known if each.fits(labels)]
        if len(found) > 1:
            raise InputError(
                f"{len(found)} entries of extra= fit a data set of {len(labels)} rows; put each "
                "set's labels in its entry, as y_true, or attach() the inputs to the data sets"
            )
        if found and not found[0].labels and found[0].columns.rows is not None:
            found[0].labels = [labels.ravel().copy()]  # so that no other set is given these columns
        return found[0].columns if found else None
