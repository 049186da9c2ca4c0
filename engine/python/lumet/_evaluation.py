"""Any metric by group, with a bootstrap interval, or against a baseline."""

import os
from typing import Any

import numpy as np

from lumet import _tables
from lumet._arrays import to_numpy
from lumet._errors import InputError
from lumet._metric import Collection, Running, label_options, running
from lumet._script import Name

_COLUMN_KEYWORDS = {"true": "y_true", "pred": "y_pred", "weight": "sample_weight"}


def _with_own_keys(found: dict[str, Any], kind: str) -> dict[str, Any]:
    """The engine names groups with text; this gives numbers back as they came."""
    parse: Any = {"b": lambda key: key == "1", "i": int, "u": int, "f": float}.get(kind, str)
    renamed = {part: {parse(k): v for k, v in found[part].items()} for part in ("by", "rows")}
    return found | renamed


def evaluate(
    metric: Name | Running,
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
    classes: Any = None,
    exact_text: bool = False,
    skip_missing: bool = False,
    skip_missing_items: bool = False,
    **extra: Any,
) -> Any:
    """A metric's result on these rows.

    With `by`, each row's group, it is {"all", "by", "rows"}. With `ci`, a level such as 0.95, each
    result is {"value", "low", "high"}. `resample` gives groups to draw whole, in place of rows.
    These, and `baseline`, may also be the name of another input.

    `data` is a table of pandas, polars or pyarrow, or the path of data files. Then `true`, `pred`,
    `weight` and any other input may name its columns.
    """
    inputs = {"y_true": y_true, "y_pred": y_pred, "sample_weight": sample_weight, **extra}
    if not _tables.is_source(data):
        inputs["data"], data = data, None
    for keyword, name in _COLUMN_KEYWORDS.items():
        if data is not None and keyword in inputs:
            if inputs[name] is not None:
                raise InputError(f"{keyword}= and {name} are one input; give one of them")
            value = inputs.pop(keyword)
            is_names = isinstance(value, list) and all(isinstance(each, str) for each in value)
            inputs[name] = tuple(value) if is_names else value
    uses: dict[str, int] = {}

    def named(name: str, value: Any, use: int) -> str | None:
        if value is None or (isinstance(value, str) and (data is None or value in inputs)):
            return value
        name = value if isinstance(value, str) else name
        inputs[name], uses[name] = value, use
        return name

    by = named("by", by, _tables.GROUPS)
    options = label_options(classes, exact_text)
    runner = metric.blank(**options) if isinstance(metric, Running) else running(metric, options)
    others = (
        named("baseline", baseline, _tables.LABELS),
        named("resample", resample, _tables.GROUPS),
    )
    runner._evaluate(by, 0 if ci is None else ci or -1, *others, resamples or -1, seed)
    inputs = {name: value for name, value in inputs.items() if value is not None}
    dtypes = {}
    if data is not None or any(isinstance(each, os.PathLike) for each in inputs.values()):
        dtypes = _tables.update_from(runner, data, inputs, uses, skip_missing, skip_missing_items)
    elif skip_missing or skip_missing_items:
        raise InputError("skip_missing is for data=; drop such rows from arrays yourself")
    else:
        runner.update(**inputs)
    found = runner.result()
    if not by:
        return found
    kind = (np.dtype(dtypes[by]) if by in dtypes else to_numpy(inputs[by], "by").dtype).kind
    if isinstance(runner, Collection):
        return {label: _with_own_keys(each, kind) for label, each in found.items()}
    return _with_own_keys(found, kind)


def compare(
    metric: Name | Running,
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
