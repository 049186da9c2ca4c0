"""Any metric by group, with a bootstrap interval, against baselines, or with its worst rows."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from lumet._errors import GateError, InputError
from lumet._evaluation import tables
from lumet._evaluation.keys import Inputs, with_own_keys
from lumet._evaluation.views import ask
from lumet._metric import Collection, Named, Running, label_options, running
from lumet._results import title
from lumet._script import Name

_COLUMN_KEYWORDS = {"true": "y_true", "pred": "y_pred", "weight": "sample_weight"}


def evaluate(
    metric: Name | Running | list[Named] | Mapping[str, Named],
    y_true: Any = None,
    y_pred: Any = None,
    sample_weight: Any = None,
    *,
    data: Any = None,
    by: Any = None,
    ci: float | None = None,
    baseline: Any = None,
    resample: Any = None,
    resamples: int = 1000,
    seed: int = 0,
    worst: int | None = None,
    require: str | Iterable[str] = (),
    fail_if_worse: bool = False,
    report: Name | None = None,
    classes: Any = None,
    exact_text: bool = False,
    skip_missing: bool = False,
    skip_missing_items: bool = False,
    **extra: Any,
) -> Any:
    """A metric's result on these rows. Several are given as to a Collection.

    With `by`, each row's group, it is {"all", "by", "rows"}. With `ci`, a level such as 0.95, each
    result is {"value", "low", "high"}. `resample` gives groups to draw whole, in place of rows.
    These, and `baseline`, may also be the name of another input; `by` and `baseline` may be lists
    of names. A key may be cut into periods or bins, as in "date:month" or "age:width=10". With
    `worst`, each result also lists that many rows.

    A `GateError` is raised unless each text in `require` holds, such as "f1 >= 0.9", or with
    `fail_if_worse`, if a baseline is clearly better. `report` is the path of an HTML page to write.

    `data` is a table of pandas, polars or pyarrow, or the path of data files. Then `true`, `pred`,
    `weight` and any other input may name its columns.
    """
    inputs = {"y_true": y_true, "y_pred": y_pred, "sample_weight": sample_weight, **extra}
    if hasattr(data, "collect_schema") and not hasattr(data, "__arrow_c_stream__"):
        raise InputError("data is a LazyFrame; give data.collect(), or the path of its files")
    if not tables.is_source(data):
        inputs["data"], data = data, None
    for keyword, name in _COLUMN_KEYWORDS.items():
        if data is not None and keyword in inputs:
            if inputs[name] is not None:
                raise InputError(f"{keyword}= and {name} are one input; give one of them")
            value = inputs.pop(keyword)
            is_names = isinstance(value, list) and all(isinstance(each, str) for each in value)
            inputs[name] = tuple(value) if is_names else value
    options = label_options(classes, exact_text)
    metric = Collection(metric) if isinstance(metric, list | Mapping) else metric
    runner = metric.blank(**options) if isinstance(metric, Running) else running(metric, options)
    named = Inputs(inputs, data is not None, runner)
    by = named.keys(by)
    if named.are_names(baseline):
        baseline = tuple(named.name("baseline", each, tables.LABELS) for each in baseline)
    else:
        baseline = named.name("baseline", baseline, tables.LABELS)
    others = baseline, named.name("resample", resample, tables.GROUPS)
    level, count = 0 if ci is None else ci or -1, 0 if worst is None else worst or -1
    runner._evaluate(by, level, *others, resamples or -1, seed, count)
    inputs, uses = {name: value for name, value in inputs.items() if value is not None}, named.uses
    dtypes: dict[str, str] = {}
    if data is not None or any(isinstance(each, os.PathLike) for each in inputs.values()):
        dtypes = tables.update_from(runner, data, inputs, uses, skip_missing, skip_missing_items)
    elif skip_missing or skip_missing_items:
        raise InputError("skip_missing is for data=; drop such rows from arrays yourself")
    else:
        runner.update(**inputs)
    found = runner.result()
    is_collection = isinstance(runner, Collection)
    if by:
        keys = [by] if isinstance(by, str) else list(by)
        kinds = [named.kind(key, dtypes) for key in keys]
        each = {
            label: with_own_keys(own, kinds) | ({} if data is None else {"keys": keys})
            for label, own in (found if is_collection else {"": found}).items()
        }
        found = each if is_collection else each[""]
    requirements = [require] if isinstance(require, str) else list(require)
    if requirements or fail_if_worse or report is not None:
        failures = ask(
            runner,
            "conclude",
            labels=list(found) if is_collection else [title(runner)],
            columns=list(dtypes or inputs),
            require=requirements,
            fail_if_worse=bool(fail_if_worse),
            report=None if report is None else os.fsdecode(report),
        )
        if failures:
            error = GateError(failures)
            error.result = found
            raise error
    return found


def compare(
    metric: Name | Running | list[Named] | Mapping[str, Named],
    y_true: Any = None,
    y_pred: Any = None,
    baseline: Any = None,
    sample_weight: Any = None,
    *,
    ci: float = 0.95,
    **settings: Any,
) -> Any:
    """Both models' results, their difference, and its paired interval. See also `evaluate`."""
    if baseline is None:
        raise InputError("give the other model's predictions as baseline=")
    return evaluate(metric, y_true, y_pred, sample_weight, baseline=baseline, ci=ci, **settings)
