"""What XGBoost's and LightGBM's adapters share."""

import warnings
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from lumet import _loss, _metric
from lumet._errors import InputError, ScriptWarning
from lumet._recording import Recorder
from lumet._results import one_number
from lumet._script import Name


def _batch(first: Any, second: Any, weight: Any) -> tuple[Any, NDArray[Any], Any]:
    """Native calls give predictions and a data set. Estimators give labels and predictions."""
    if hasattr(second, "get_label"):
        first, second, weight = second.get_label(), first, second.get_weight()
    y_pred = np.asarray(second)
    y_true = np.reshape(first, y_pred.shape) if np.size(first) == y_pred.size else first
    return y_true, y_pred, weight if weight is not None and len(weight) else None


class Objective:
    """A loss as a booster's objective, for the native API and for the estimators.

    `scale` multiplies the loss: 0.5 makes mse the boosters' own squared error. `hessian` is a
    constant to use in place of the exact diagonal, and `hessian_floor` the least that may be.
    """

    def __init__(
        self,
        loss: Name | _loss.Loss | None = None,
        /,
        *,
        scale: float = 1,
        hessian: float | None = None,
        hessian_floor: float = 1e-16,
        record: Name | None = None,
        **options: Any,
    ) -> None:
        self.loss = _loss.loss_of(loss, options)
        self.scale, self.hessian, self.hessian_floor = scale, hessian, hessian_floor
        self.__name__ = self.loss.name
        self._record = Recorder(record)

    def _class_factor(self, classes: int) -> float:
        """The booster's own allowance for the classes' scores pulling on each other."""
        raise NotImplementedError

    def __call__(
        self, first: Any, second: Any, sample_weight: Any = None
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        y_true, y_pred, weight = _batch(first, second, sample_weight)
        self._record(y_true, y_pred, weight)
        exact = self.hessian is None
        found = self.loss.derive(y_true, y_pred, weight, hessian=exact, sum=True)
        ones = np.ones_like(found.gradient)
        counts = ones if weight is None else (ones.T * weight).T
        if found.hessian is not None and (found.hessian > 0).any():
            factor = self._class_factor(y_pred.shape[1]) if y_pred.ndim > np.ndim(y_true) else 1
            hessian = np.maximum(self.scale * factor * found.hessian, self.hessian_floor * counts)
            return self.scale * found.gradient, hessian
        if exact:
            message = f"{self.__name__} has no positive Hessian here, so 1 is used; say hessian=1"
            warnings.warn(message, ScriptWarning, stacklevel=2)
        return self.scale * found.gradient, (self.hessian or 1) * counts


class Evaluator:
    """A metric of a booster's predictions.

    Under a custom objective those are raw margins, and the booster does not say so:
    `link="sigmoid"` or `"softmax"` turns them into probabilities. `key` picks a named result.
    """

    def __init__(
        self,
        metric: _metric.Named | None = None,
        /,
        *,
        name: str | None = None,
        link: Literal["sigmoid", "softmax"] | None = None,
        key: str | None = None,
        better: Literal["higher", "lower"] | None = None,
        record: Name | None = None,
        **options: Any,
    ) -> None:
        if link not in (None, "sigmoid", "softmax"):
            raise InputError(f"link cannot be {link!r}; it is 'sigmoid', 'softmax' or None")
        self.metric = _metric.running(metric, options)
        self.link, self.key = link, key
        self.maximize = _metric.direction(self.metric, better) == "higher"
        """Whether higher is better, for early stopping."""
        self.__name__ = (name or self.metric.name).replace(" ", "_").replace(":", "_")
        self._record = Recorder(record)

    def _score(self, first: Any, second: Any, weight: Any) -> float:
        y_true, y_pred, weight = _batch(first, second, weight)
        if self.link:
            margins = y_pred.astype(np.float64)
            total = (
                np.logaddexp(0, margins)
                if self.link == "sigmoid"
                else (np.logaddexp.reduce(margins, -1, keepdims=True))
            )
            y_pred = np.exp(margins - total)
        self._record(y_true, y_pred, weight)
        metric = self.metric.blank()  # folds may be scored on several threads
        metric.update(y_true, y_pred, weight)
        return one_number(metric.result(), self.__name__, self.key)
