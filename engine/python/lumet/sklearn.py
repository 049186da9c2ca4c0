"""Scorers for scikit-learn's cross-validation and searches."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.utils.metadata_routing import MetadataRequest

from lumet import _metric
from lumet._errors import InputError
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

    A classifier's labels become class ids, in the order of its `classes_`. The metric gets
    predict_proba from a classifier and predict from anything else, unless `response_method` names
    another. `key` picks one of several named results.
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
        classifies = is_classifier(estimator)
        method = self.response_method or ("predict_proba" if classifies else "predict")
        if not hasattr(estimator, method):
            raise InputError(f"{type(estimator).__name__} has no {method}; give response_method=")
        y_pred = getattr(estimator, method)(X)
        if isinstance(y_pred, list):  # a pair of columns for each label
            y_pred = np.stack([columns[:, -1] for columns in y_pred], 1)
        elif classifies and np.size(y) == len(y):
            y = _numbered(y, estimator.classes_)
            if method == "predict":
                y_pred = _numbered(y_pred, estimator.classes_)
            elif y_pred.shape[1:] == (2,):
                y_pred = y_pred[:, 1]
        self._record(y, y_pred, sample_weight)
        metric = self.metric.blank()  # folds may be scored on several threads
        metric.update(y, y_pred, sample_weight)
        return self._sign * one_number(metric.result(), metric.name, self.key)

    def _accept_sample_weight(self) -> bool:
        return True

    def get_metadata_routing(self) -> Any:
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def __repr__(self) -> str:
        return f"lumet.sklearn.Scorer({self.metric!r})"
