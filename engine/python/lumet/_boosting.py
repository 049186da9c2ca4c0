"""What XGBoost's and LightGBM's adapters share."""

import contextlib
import functools
import re
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lumet import _loss, _metric
from lumet._arrays import Spare
from lumet._errors import InputError, ScriptError, ScriptWarning
from lumet._extras import Columns, Extra, Extras
from lumet._recording import Recorder
from lumet._results import one_number, title
from lumet._script import Name

_ATTACHED = "_lumet_columns"
_ADVICE = {
    "from_logits": "a custom objective's predictions are margins; a Metric also takes link=",
    r"extra input|\bnil\b": "extra inputs come from attach(data, name=column), or from extra=",
}


def wrap(owner: Any, name: str, around: Callable[..., Any]) -> None:
    """Has a booster's function call `around`, with the function itself as the first argument."""
    inner = getattr(owner, name)
    setattr(owner, name, functools.wraps(inner)(lambda *a, **k: around(inner, *a, **k)))


def attach(data: Any, columns: Columns) -> None:
    earlier = getattr(data, _ATTACHED, Columns({}))
    setattr(data, _ATTACHED, Columns(earlier.inputs | columns.inputs))


def attached(data: Any, rows: int) -> Columns:
    """What was attached to a data set, and to any of which it is LightGBM's subset."""
    own = getattr(data, _ATTACHED, Columns({}))
    if own.rows not in (None, rows):
        raise InputError(f"attach() was given {own.rows} rows for a data set of {rows}")
    if not _is_subset(data):
        return own
    whole = attached(data.reference, data.reference.num_data())
    return Columns(whole.take(data.used_indices).inputs | own.inputs)


def _is_subset(data: Any) -> bool:
    return getattr(data, "used_indices", None) is not None


def _found(extras: Extras, labels: Any, data: Any) -> Columns:
    columns = extras.find(np.asarray(labels))
    if columns is None and _is_subset(data):
        whole = data.reference
        return _found(extras, whole.get_label(), whole).take(data.used_indices)
    if columns is None:
        raise InputError(
            f"no entry of extra= is for this data set of {len(labels)} rows. Give a list with an "
            "entry for each set, and in each its labels as y_true. For folds, use the booster's "
            "own cv, and attach() the inputs to its data set"
        )
    return columns


@contextlib.contextmanager
def _advising() -> Iterator[None]:
    """Adds to the engine's advice how it is followed in a booster."""
    try:
        yield
    except (InputError, ScriptError) as error:
        for cause, advice in _ADVICE.items():
            if re.search(cause, str(error)):
                raise type(error)(f"{error}\n  In a booster, {advice}.") from None
        raise


class _Batch(NamedTuple):
    y_true: Any
    y_pred: NDArray[Any]
    weight: Any
    extra: dict[str, Any]


class _Callback:
    """Native calls give predictions and a data set. Estimators give labels and predictions."""

    _extras: Extras | None = None

    def _query_ids(self, count: int) -> NDArray[Any]:
        return np.arange(count)

    def _batch(self, script: Any, first: Any, second: Any, weight: Any, group: Any) -> _Batch:
        data = second if hasattr(second, "get_label") else None
        if data is not None:
            first, second = data.get_label(), first
            weight, group = data.get_weight(), data.get_group()
        y_pred = np.asarray(second)
        y_true = np.reshape(first, y_pred.shape) if np.size(first) == y_pred.size else first
        weight = weight if weight is not None and len(weight) else None
        offered = {}
        if group is not None and len(group):
            offered["query"] = np.repeat(self._query_ids(len(group)), group)
            if weight is not None and len(weight) == len(group):  # as XGBoost keeps them
                weight = np.repeat(weight, group)
        offered |= attached(data, len(y_pred)).inputs
        extra = {name: Spare(value) for name, value in offered.items() if script.reads(name)}
        if self._extras:
            extra |= _found(self._extras, y_true, data).inputs
        if "query" in script.inputs and "query" not in extra and y_pred.ndim == 1:
            raise InputError(
                f"{title(script)} needs to know each row's query; give the data set its groups "
                '(group= or qid=), use the booster\'s ranker, or give extra={"query": ids}'
            )
        return _Batch(y_true, y_pred, weight, extra)


class Objective(_Callback):
    """A loss as a booster's objective, for the native API and for the estimators.

    `scale` multiplies the loss: 0.5 makes mse the boosters' own squared error. `hessian` is a
    constant to use in place of the exact diagonal, and `hessian_floor` the least that may be.
    `extra` holds the training rows' extra inputs, by name.
    """

    def __init__(
        self,
        loss: Name | _loss.Loss | None = None,
        /,
        *,
        scale: float = 1,
        hessian: float | None = None,
        hessian_floor: float = 1e-16,
        extra: Extra | None = None,
        record: Name | None = None,
        **options: Any,
    ) -> None:
        self.loss = _loss.loss_of(loss, options)
        self.scale, self.hessian, self.hessian_floor = scale, hessian, hessian_floor
        self.__name__ = self.loss.name
        self._extras = Extras(extra) if extra else None
        self._record = Recorder(record)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_losses"}

    def _class_factor(self, classes: int) -> float:
        """The booster's own allowance for the classes' scores pulling on each other."""
        raise NotImplementedError

    def _loss_for(self, data: Any) -> _loss.Loss:
        """Each training set has its own state, since cv's folds take turns with one objective."""
        if not hasattr(data, "get_label"):
            return self.loss
        losses: weakref.WeakKeyDictionary[Any, _loss.Loss] = vars(self).setdefault(
            "_losses", weakref.WeakKeyDictionary()
        )
        if data not in losses:
            losses[data] = self.loss.copy()
        return losses[data]

    def __call__(
        self, first: Any, second: Any, sample_weight: Any = None, group: Any = None
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        batch = y_true, y_pred, weight, extra = self._batch(
            self.loss, first, second, sample_weight, group
        )
        self._record(y_true, y_pred, weight, **extra)
        exact = self.hessian is None
        with _advising():
            found = self._loss_for(second).derive(*batch, hessian=exact, sum=True, value=False)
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


class Evaluator(_Callback):
    """A metric of a booster's predictions.

    Under a custom objective those are raw margins: `link="sigmoid"` or `"softmax"` turns them into
    probabilities. `key` picks a named result. `extra` holds a data set's extra inputs by name, or
    is a list with those of each.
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
        extra: Extra | None = None,
        record: Name | None = None,
        **options: Any,
    ) -> None:
        if link not in (None, "sigmoid", "softmax"):
            raise InputError(f"link cannot be {link!r}; it is 'sigmoid', 'softmax' or None")
        self.metric = _metric.running(metric, options)
        self.link, self.key = link, key
        self.maximize = _metric.direction(self.metric, better) == "higher"
        """Whether higher is better, for early stopping."""
        self.__name__ = re.sub(r"[\s:]", "_", name or title(self.metric))
        self._extras = Extras(extra) if extra else None
        self._record = Recorder(record)

    def _by_query(self, weight: NDArray[Any], query: Any) -> NDArray[Any]:
        """The weights for a stock ranking score, to which a query's rows count alike."""
        return weight

    def _whole(self, metric: _metric.Running) -> _metric.Running:
        """The metric with the rows of every worker that trains this model."""
        return metric

    def _score(self, first: Any, second: Any, weight: Any, group: Any = None) -> float:
        y_true, y_pred, weight, extra = self._batch(self.metric, first, second, weight, group)
        y_pred = _linked(y_pred, self.link) if self.link else y_pred
        if weight is not None and "query" in extra and self.metric._scripts[0].source is None:
            weight = self._by_query(weight, extra["query"])
        self._record(y_true, y_pred, weight, **extra)
        metric = self.metric.blank()  # folds may be scored on several threads
        metric.training = False
        with _advising():
            metric.update(y_true, y_pred, weight, **extra)
        return one_number(self._whole(metric).result(), self.__name__, self.key)


def _linked(y_pred: NDArray[Any], link: str) -> NDArray[Any]:
    margins = y_pred.astype(np.float64)
    if link == "sigmoid":
        total = np.logaddexp(0, margins)
    elif margins.ndim > 1:
        total = np.logaddexp.reduce(margins, -1, keepdims=True)
    else:
        raise InputError('link="softmax" needs a margin for each class; for one, use "sigmoid"')
    chances: NDArray[Any] = np.exp(margins - total)
    return chances
