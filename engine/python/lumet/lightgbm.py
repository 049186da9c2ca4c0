"""Objectives and evaluation metrics for LightGBM.

Importing this module wraps a Booster's `eval_train` and `eval_valid`, to check what a callback
cannot see. They act as before unless they are given one of lumet's metrics.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar

import lightgbm
import numpy as np
from numpy.typing import NDArray

from lumet import _boosting
from lumet._arrays import to_numpy
from lumet._errors import InputError
from lumet._extras import Columns

__all__ = ["Metric", "Objective", "attach"]

_Data = TypeVar("_Data")
_GIVE_PROBABILITIES = (
    *("binary", "cross_entropy", "xentropy"),
    *("multiclass", "softmax", "multiclassova", "multiclass_ova", "ova", "ovr"),
)


class Objective(_boosting.Objective):
    """For the parameter `objective`, of lightgbm.train or of an estimator."""

    def _class_factor(self, classes: int) -> float:
        return classes / (classes - 1)


class Metric(_boosting.Evaluator):
    """For `feval=` in lightgbm.train, or `eval_metric=` in an estimator's fit."""

    def __call__(
        self, first: Any, second: Any, weight: Any = None, group: Any = None
    ) -> tuple[str, float, bool]:
        return self.__name__, self._score(first, second, weight, group), self.maximize

    def _by_query(self, weight: NDArray[Any], query: Any) -> NDArray[Any]:
        """As for LightGBM's own ranking metrics, a query has the mean of its rows' weights."""
        ids = np.unique(to_numpy(query, "query"), return_inverse=True)[1]
        means: NDArray[Any] = np.bincount(ids, weight) / np.bincount(ids)
        return means[ids]


def attach(data: _Data, /, **extra: Any) -> _Data:
    """Gives a Dataset extra inputs, which follow its rows into subsets and cv's folds."""
    _boosting.attach(data, Columns(extra))
    return data


def _evaluate(evaluate: Callable[..., Any], booster: Any, feval: Any = None) -> Any:
    callbacks = feval if isinstance(feval, list | tuple) else [feval]
    unwrapped = (getattr(each, "func", each) for each in callbacks)  # as estimators wrap them
    metrics = [each for each in unwrapped if isinstance(each, Metric)]
    objective = booster.params.get("objective")
    if objective in _GIVE_PROBABILITIES and any(metric.link for metric in metrics):
        raise InputError(f"the objective {objective} gives probabilities already; leave out link=")
    results = evaluate(booster, feval)
    for (_, name), count in Counter((each[0], each[1]) for each in results).items():
        if count > 1 and any(metric.__name__ == name for metric in metrics):
            raise InputError(f"LightGBM would mix {count} metrics in one log, {name}; give name=")
    return results


for _name in ("eval_train", "eval_valid"):
    _boosting.wrap(lightgbm.Booster, _name, _evaluate)
