"""Scorers for scikit-learn's cross-validation, searches and threshold tuning."""

import ast
import functools
import numbers
import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import is_classifier, is_outlier_detector
from sklearn.utils.metadata_routing import MetadataRequest

from lumet import _metric
from lumet._arrays import _ordered_categories
from lumet._errors import InputError
from lumet._recording import Recorder
from lumet._results import one_number, title
from lumet._script import Name

__all__ = ["Scorer"]

_KNOWN_PAIRS = [["no", "yes"], ["false", "true"], ["negative", "positive"]]
_Inputs = dict[str, Any]


class Scorer:
    """For `scoring=`. As scikit-learn expects, a metric for which lower is better is negated.

    A metric of predicted classes gets `predict`, and one of scores a classifier's `predict_proba`,
    unless `response_method` names another. `pos_label` names one of `classes_`. `key` picks one of
    several named results.
    """

    _deferred: Mapping[str, Any] = MappingProxyType({})
    _requests: Mapping[str, Any] = MappingProxyType({})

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
        # Until the classes are known, the engine would take a number in pos_label for an id.
        typed = re.search(r"\bpos_label\s*=\s*(-?[\d.]+)\s*[,)]", str(metric))
        positive = options.get("pos_label", typed and ast.literal_eval(typed[1]))
        is_made = isinstance(metric, _metric.Running) or "classes" in options
        if isinstance(positive, numbers.Real) and positive not in (0, 1) and not is_made:
            self._deferred, options["pos_label"] = {"pos_label": positive}, 1
        self.metric = _metric.running(metric, options)
        self.response_method, self.key = response_method, key
        self._sign = 1 if _metric.direction(self.metric, better) == "higher" else -1
        self._record = Recorder(record)

    def __call__(
        self, estimator: Any, X: Any, y: Any = None, sample_weight: Any = None, **extra: Any
    ) -> float:
        classes = estimator.classes_ if is_classifier(estimator) else None
        if is_outlier_detector(estimator) and self._kinds == ("labels", "numbers"):
            classes = np.union1d(np.ravel(y), [1])  # its scores are those of inliers, which are 1
        method = self._method(estimator, classes)
        y, y_pred = _dense(y), _dense(getattr(estimator, method)(X))
        inputs = {"sample_weight": sample_weight, **extra}
        if classes is None:
            return self._sign * self._of_predictions(y, y_pred, [], inputs)
        if np.size(y) > len(y):
            return self._sign * self._of_outputs(y, y_pred, classes, inputs)
        known, positive = np.asarray(classes).tolist(), self._options.get("pos_label")
        if positive is not None and positive not in known:
            raise InputError(
                f"pos_label={positive!r} is not one of the estimator's classes, {known}"
            )
        if method == "predict":
            return self._sign * self._of_predictions(y, y_pred, known, inputs)
        return self._sign * self._of_scores(y, y_pred, known, method, inputs)

    def __repr__(self) -> str:
        deferred = "".join(f", {name}={value}" for name, value in self._deferred.items())
        return f"lumet.sklearn.Scorer({self.metric!r}{deferred})"

    # What the script takes

    @functools.cached_property
    def _kinds(self) -> tuple[str | None, str | None]:
        inputs = self.metric.inputs
        return inputs.get("y_true"), inputs.get("y_pred")

    @functools.cached_property
    def _options(self) -> dict[str, Any]:
        return {**getattr(self.metric, "options", {}), **self._deferred}

    @functools.cached_property
    def _takes_margins(self) -> bool:
        """A stock loss of probabilities has the option from_logits, and one like hinge has not."""
        if "from_logits" in self._options:
            return bool(self._options["from_logits"])
        is_stock_loss = self.metric._scripts[0].source is None and self.metric._describe()[4]
        takes_scores = self._kinds == ("labels", "numbers")
        return bool(is_stock_loss and takes_scores and not self._accepts(from_logits=False))

    def _accepts(self, **options: Any) -> bool:
        try:
            self.metric.blank(**options)
        except InputError:
            return False
        return True

    def _method(self, estimator: Any, classes: Any) -> str:
        methods = [self.response_method] if self.response_method else self._usual_methods(classes)
        for method in methods:
            if hasattr(estimator, method):
                return method
        raise InputError(f"{type(estimator).__name__} has no {methods[0]}; give response_method=")

    def _usual_methods(self, classes: Any) -> list[str]:
        y_true, y_pred = self._kinds
        if classes is None or (y_pred == "labels" and "threshold" not in self._options):
            return ["predict"]
        if self._takes_margins:
            return ["decision_function"]
        if self._kinds == ("labels", "numbers"):
            return ["predict_proba", "decision_function"]
        if isinstance(classes, list):  # those of each output
            return ["predict_proba" if _are_bits(np.concatenate(classes)) else "predict"]
        is_error = y_true == "numbers" and "query" not in self.metric.inputs
        return ["predict" if is_error and len(classes) > 2 else "predict_proba"]

    def _orders(self, classes: list[Any]) -> list[list[Any]]:
        """The classes in order, with any positive one last. Both ways, if nothing says which."""
        positive = self._options.get("pos_label")
        if len(classes) != 2 or (positive is None and self.metric.classes):
            return [classes]
        if positive is None and _is_text(classes):
            for order in (classes, classes[::-1]):
                if [name.strip().lower() for name in order] in _KNOWN_PAIRS:
                    return [order]
            return [classes, classes[::-1]]
        if positive is None and classes[1] != 1 and self._accepts(pos_label=1):
            if classes[0] != 1:
                return [classes, classes[::-1]]
            positive = 1  # the default here as in scikit-learn
        return [classes[::-1] if classes[0] == positive else classes]

    # The three kinds of response

    def _of_predictions(self, y: Any, y_pred: Any, known: Any, inputs: _Inputs) -> float:
        if np.size(y) == np.size(y_pred) and np.ndim(y) != np.ndim(y_pred):
            y, y_pred = np.ravel(y), np.ravel(y_pred)
        if self._kinds != ("labels", "labels") or np.ndim(y) != 1:
            return self._score(y, y_pred, inputs, {})
        options = {"from_logits": False} if self._options.get("from_logits") else {}
        seen = [np.asarray(each) for each in (y, y_pred, known) if len(each)]
        if self.metric.classes or any(map(_is_text, seen)):  # the engine knows what needs an order
            return self._score(y, y_pred, inputs, options | {"exact_text": True})
        classes = np.unique(np.concatenate(seen))
        if not len(known) and (classes % 1).any():  # a regressor's, so not classes
            return self._score(y, y_pred, inputs, {})
        orders = self._orders(classes.tolist())
        values = [self._score(y, y_pred, inputs, options | _listed(each)) for each in orders]
        self._expect_agreement(values, orders[0])
        return values[0]

    def _of_scores(
        self, y: Any, scores: NDArray[Any], known: list[Any], method: str, inputs: _Inputs
    ) -> float:
        given = self.metric.classes or _ordered_categories(y)
        classes = [each for each in given if each in known]
        y = np.ravel(np.asarray(y))
        if unknown := [each for each in dict.fromkeys(y.tolist()) if each not in known]:
            raise InputError(
                f"the estimator was not trained on class {unknown[0]!r}; stratify the folds"
            )
        if given and len(classes) < len(known):
            raise InputError(f"the classes {given} lack some of the estimator's, {known}")
        orders = self._orders(classes or known)[: 1 if given else None]
        are_chances = method == "predict_proba"
        if not (are_chances or self.response_method or self._takes_margins):
            _expect_margins(scores, title(self.metric))
        scores = _two_columns(scores, are_chances) if scores.ndim == 1 else scores
        if scores.shape[1] != len(known):
            raise InputError(
                f"{method} gives {scores.shape[1]} scores for {len(known)} classes; "
                'for an SVC, set decision_function_shape="ovr"'
            )

        def score(order: list[Any], scores: NDArray[Any], record: bool) -> float:
            columns = [known.index(each) for each in order]
            y_pred = scores[:, columns[1] if len(order) == 2 else columns]
            if self._kinds[0] != "labels" and not self.metric.classes:
                return self._score(_ids(y, order), y_pred, inputs, {}, record)
            if are_chances and _listed(order) and self._kinds != ("labels", "numbers"):
                # A probability of exactly 0 or 1 would be read as the class of that name.
                least = min(1e-300, self._options.get("threshold", 1))
                y_pred = y_pred.astype(float).clip(least, np.nextafter(1, 0))
            return self._score(y, y_pred, inputs, _listed(order), record)

        if len(orders) == 2:
            mirrored = _two_columns(_rounded(scores[:, 1]), True) if are_chances else scores
            self._expect_agreement([score(order, mirrored, False) for order in orders], known)
        return score(orders[0], scores, True)

    def _of_outputs(self, y: Any, y_pred: Any, classes: Any, inputs: _Inputs) -> float:
        y = np.asarray(y)
        are_bits = _are_bits(np.concatenate(classes) if isinstance(classes, list) else y)
        if isinstance(y_pred, list):  # for each output, a column for each class that it had
            if not are_bits:
                raise InputError(
                    f"{title(self.metric)} cannot take probabilities for several outputs unless "
                    'each is 0 or 1; score each output apart, or give response_method="predict"'
                )
            parts = zip(y_pred, classes, strict=True)
            y_pred = np.stack([part[:, values == 1].sum(1) for part, values in parts], 1)
        # To scikit-learn, a matrix of 0 and 1 is always several labels for each row.
        task = {"task": "multilabel"} if are_bits and "task" not in self._options else {}
        return self._score(y, y_pred, inputs, task if task and self._accepts(**task) else {})

    def _expect_agreement(self, values: list[float], classes: list[Any]) -> None:
        if not np.isclose(values[0], values[-1], 1e-9, 1e-12, equal_nan=True):
            raise InputError(
                f"{title(self.metric)} depends on which of {classes} is the positive class; "
                f"name it with pos_label=, or list it second, as in classes={classes}"
            )

    def _score(
        self, y: Any, y_pred: Any, inputs: _Inputs, options: dict[str, Any], record: bool = True
    ) -> float:
        # A new one, since folds may be scored on several threads.
        metric = self.metric.blank(**self._deferred, **options)
        metric.training = False
        if record:
            self._record.add({"y_true": y, "y_pred": y_pred, **inputs}, metric)
        metric.update(y, y_pred, **inputs)
        return one_number(metric.result(), title(metric), self.key)

    # What scikit-learn asks of its own scorers. Threshold tuning takes one apart.

    def _score_func(self, y_true: Any, y_pred: Any, pos_label: Any = None, **inputs: Any) -> float:
        return self._of_predictions(
            y_true, y_pred, [] if pos_label is None else [pos_label], inputs
        )

    @property
    def _kwargs(self) -> dict[str, Any]:
        return {name: value for name, value in self._options.items() if name == "pos_label"}

    def _accept_sample_weight(self) -> bool:
        return True

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """With metadata routing, says which inputs the script gets, or under what other name."""
        self._requests = {**self._requests, **requests}
        return self

    def get_metadata_routing(self) -> Any:
        """It asks for the weights, and for the extra inputs that the script declares."""
        declared = self.metric.inputs.keys() - {"y_true", "y_pred"}
        wanted = dict.fromkeys(["sample_weight", *sorted(declared)], True) | {**self._requests}
        request = MetadataRequest(owner=type(self).__name__)
        for name, alias in wanted.items():
            request.score.add_request(param=name, alias=alias)
        return request


def _dense(values: Any) -> Any:
    return values.toarray() if issparse(values) else values


def _is_text(labels: Any) -> bool:
    return isinstance(labels[0], str)


def _are_bits(labels: NDArray[Any]) -> bool:
    return labels.dtype.kind in "biuf" and bool(np.isin(labels, (0, 1)).all())


def _listed(order: list[Any]) -> dict[str, Any]:
    """The option that gives the classes, unless they are their own ids."""
    return {} if order == list(range(len(order))) else {"classes": order}


def _ids(labels: NDArray[Any], order: list[Any]) -> NDArray[Any]:
    distinct, places = np.unique(labels, return_inverse=True)
    ids: NDArray[Any] = np.array([order.index(each) for each in distinct.tolist()])[places]
    return ids


def _two_columns(scores: NDArray[Any], are_chances: bool) -> NDArray[Any]:
    return np.stack([1 - scores if are_chances else -scores, scores], 1)


def _rounded(chances: NDArray[Any]) -> NDArray[Any]:
    """Probabilities whose complements are exact, so that neither class has ties of its own."""
    steps = 2**20
    return np.clip(np.round(chances.astype(float) * steps), 1, steps - 1) / steps


def _expect_margins(scores: NDArray[Any], name: str) -> None:
    """A script that needs probabilities refuses margins, but only if they do not look like them."""
    if ((scores >= 0) & (scores <= 1)).all():
        raise InputError(
            f"the estimator has no predict_proba; if {name} takes any score, "
            'give response_method="decision_function"'
        )
