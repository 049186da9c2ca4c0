"""Objectives and evaluation metrics for XGBoost."""

from typing import Any

from lumet import _boosting

__all__ = ["Metric", "Objective"]


class Objective(_boosting.Objective):
    """For `obj=` in xgboost.train, or an estimator's `objective=`."""

    def _class_factor(self, classes: int) -> float:
        return 2


class Metric(_boosting.Evaluator):
    """For `custom_metric=` in xgboost.train, or an estimator's `eval_metric=`.

    XGBoost guesses the direction from the name, so pass it this object's `maximize`.
    """

    def __call__(self, first: Any, second: Any, sample_weight: Any = None) -> Any:
        score = self._score(first, second, sample_weight)
        return (self.__name__, score) if hasattr(second, "get_label") else score
