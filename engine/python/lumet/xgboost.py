"""Objectives and evaluation metrics for XGBoost.

XGBoost tells a callback less than its own metrics know, and asks it nothing. So importing this
module wraps the few functions at its end. They act as before on anything that is not lumet's.
"""

import functools
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import xgboost
from numpy.typing import NDArray
from xgboost import collective

from lumet import _boosting
from lumet._extras import Columns
from lumet._metric import Running
from lumet._ranks import merge_gathered

__all__ = ["Metric", "Objective", "attach"]

_Data = TypeVar("_Data")


class Objective(_boosting.Objective):
    """For `obj=` in xgboost.train, or an estimator's `objective=`."""

    def _class_factor(self, classes: int) -> float:
        return 2


class Metric(_boosting.Evaluator):
    """For `custom_metric=` in xgboost.train, or an estimator's `eval_metric=`."""

    def __call__(self, first: Any, second: Any, sample_weight: Any = None) -> Any:
        score = self._score(first, second, sample_weight)
        return (self.__name__, score) if hasattr(second, "get_label") else score

    def _query_ids(self, count: int) -> NDArray[Any]:
        """No two workers share one, since their rows are merged."""
        ids: NDArray[Any] = np.arange(count) * collective.get_world_size() + collective.get_rank()
        return ids

    def _whole(self, metric: Running) -> Running:
        if not collective.is_distributed():
            return metric
        ranks = range(collective.get_world_size())
        return merge_gathered(metric, lambda own: [collective.broadcast(own, at) for at in ranks])


def attach(data: _Data, /, **extra: Any) -> _Data:
    """Gives a DMatrix extra inputs, which follow its rows into slices and cv's folds."""
    _boosting.attach(data, Columns(extra))
    vars(data)["slice"] = functools.partial(_slice, weakref.ref(data))
    return data


def _slice(reference: Any, rindex: Any, allow_groups: bool = False) -> Any:
    data = reference()
    part = type(data).slice(data, rindex, allow_groups)
    return attach(part, **_boosting.attached(data, data.num_row()).take(rindex).inputs)


def _undecorated(decorate: Callable[..., Any], callback: Any, *rest: Any) -> Any:
    """The estimators' decorators hide the DMatrix. The ranker's also drops the weights, and counts
    each query by its length."""
    return callback if isinstance(callback, Metric | Objective) else decorate(callback, *rest)


for _name in ("_objective_decorator", "_metric_decorator", "ltr_metric_decorator"):
    _boosting.wrap(xgboost.sklearn, _name, _undecorated)


def _start_callbacks(start: Callable[..., None], callbacks: Any, *rest: Any, **more: Any) -> None:
    """Early stopping would guess the direction from the metric's name."""
    start(callbacks, *rest, **more)
    metric = callbacks.metric
    for each in callbacks.callbacks if isinstance(metric, Metric) else ():
        is_guessing = isinstance(each, xgboost.callback.EarlyStopping) and each.maximize is None
        if is_guessing and each.metric_name in (None, metric.__name__):
            each.maximize = metric.maximize


_boosting.wrap(xgboost.callback.CallbackContainer, "__init__", _start_callbacks)


def _evaluate(
    evaluate: Callable[..., str],
    booster: Any,
    evals: Any,
    iteration: int = 0,
    feval: Any = None,
    output_margin: bool = True,
) -> str:
    """A callback's value would be cut to six decimals, and share a log with any namesake."""
    if not isinstance(feval, Metric):
        return evaluate(booster, evals, iteration, feval, output_margin)
    fields = evaluate(booster, evals, iteration).split("\t")
    for data, data_name in evals:
        y_pred = booster.predict(data, output_margin=output_margin or feval.link is not None)
        name, score = feval(y_pred, data)
        start = f"{data_name}-{name}:"
        fields = [*(field for field in fields if not field.startswith(start)), f"{start}{score!r}"]
    return "\t".join(fields)


_boosting.wrap(xgboost.Booster, "eval_set", _evaluate)
