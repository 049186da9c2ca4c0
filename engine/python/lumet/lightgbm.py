"""Objectives and evaluation metrics for LightGBM."""

from typing import Any

from lumet import _boosting

__all__ = ["Metric", "Objective"]


class Objective(_boosting.Objective):
    """For the parameter `objective`, of lightgbm.train or of an estimator."""

    def _class_factor(self, classes: int) -> float:
        return classes / (classes - 1)


class Metric(_boosting.Evaluator):
    """For `feval=` in lightgbm.train, or `eval_metric=` in an estimator's fit."""

    def __call__(self, first: Any, second: Any, weight: Any = None) -> tuple[str, float, bool]:
        return self.__name__, self._score(first, second, weight), self.maximize
