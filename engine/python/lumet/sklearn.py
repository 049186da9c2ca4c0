"""Scorers for scikit-learn's cross-validation and searches."""

import contextlib
import re
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.utils.metadata_routing import MetadataRequest

from lumet import _metric
from lumet._errors import Error, InputError
from lumet._recording import Recorder
from lumet._results import one_number
from lumet._script import Name

__all__ = ["Scorer"]


def _numbered(labels: Any, classes: NDArray[Any]) -> NDArray[Any]:
    """Labels as the columns of predict_proba number them."""
    labels = np.ravel(labels)
    order = np.argsort(classes)
    ids: NDArray[Any] = order[
        np.searchsorted(classes, labels, sorter=order).clip(max=len(classes) - 1)
    ]
    unknown = labels[classes[ids] != labels].tolist()
    if unknown:
        raise InputError(f"the estimator was not trained on class {unknown[0]!r}; stratify folds")
    return ids


class Scorer:
    """For `scoring=`. As scikit-learn expects, a metric for which lower is better is negated.

    The metric gets predict_proba from a classifier and predict from anything else, unless
    `response_method` names another. Beside scores, labels become class ids, in the order of
    `classes_`. Beside predicted labels they stay as they are, if the metric takes them. `key` picks
    one of several named results.
    """

    def __init__(
        self,
        metric: _metric.Named | None = None,
        /,
        *,
        response_method: Literal["predict", "predict_proba", "decision_function"] | None = None,
        key: str | None = None,
        better: Literal["higher", "lower"] | None = None,
        record: Name | None = None,
        **options: Any,
    ) -> None:
        self.metric = _metric.running(metric, options)
        self.response_method, self.key = response_method, key
        self._sign = 1 if _metric.direction(self.metric, better) == "higher" else -1
        self._record = Recorder(record)

    def __call__(self, estimator: Any, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        usual = "predict_proba" if is_classifier(estimator) else "predict"
        method = self.response_method or usual
        if not hasattr(estimator, method):
            raise InputError(f"{type(estimator).__name__} has no {method}; give response_method=")
        readings = self._readings(estimator, method, y, getattr(estimator, method)(X))
        for reading in readings[:-1]:
            with contextlib.suppress(Error):
                return self._score(*reading, sample_weight)
        return self._score(*readings[-1], sample_weight)

    def _readings(self, estimator: Any, method: str, y: Any, y_pred: Any) -> list[tuple[Any, Any]]:
        """The forms in which the metric may take labels and predictions, the best first."""
        if isinstance(y_pred, list):  # for each label, a column for each value that it had
            parts = zip(y_pred, estimator.classes_, strict=True)
            return [(y, np.stack([part[:, values == 1].sum(1) for part, values in parts], 1))]
        if not is_classifier(estimator) or np.size(y) != len(y):
            return [(y, y_pred)]
        ids = _numbered(y, estimator.classes_)
        if method == "predict":
            return [(np.ravel(y), y_pred), (ids, _numbered(y_pred, estimator.classes_))]
        if not re.search(r"\bpos_label=0\b", self.metric._scripts[0].name):
            return [(ids, y_pred[:, 1] if y_pred.shape[1:] == (2,) else y_pred)]
        if y_pred.ndim > 1:
            return [(ids, y_pred)]
        return [(ids, np.stack([np.zeros_like(y_pred), y_pred], 1)), (ids, -y_pred)]

    def _score(self, y: Any, y_pred: Any, sample_weight: Any) -> float:
        metric = self.metric.blank()  # folds may be scored on several threads
        metric.update(y, y_pred, sample_weight)
        self._record(y, y_pred, sample_weight)
        return self._sign * one_number(metric.result(), metric.name, self.key)

    def _accept_sample_weight(self) -> bool:
        return True

    def get_metadata_routing(self) -> Any:
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def __repr__(self) -> str:
        return f"lumet.sklearn.Scorer({self.metric!r})"
