"""Any metric by group, with a bootstrap interval, or against a baseline."""

from typing import Any

from lumet._arrays import to_numpy
from lumet._metric import Collection, Running, label_options, running
from lumet._script import Name


def _with_own_keys(found: dict[str, Any], groups: Any) -> dict[str, Any]:
    """The engine names groups with text; this gives numbers back as they came."""
    kind = to_numpy(groups, "by").dtype.kind
    parse: Any = {"b": lambda key: key == "1", "i": int, "u": int, "f": float}.get(kind, str)
    renamed = {part: {parse(k): v for k, v in found[part].items()} for part in ("by", "rows")}
    return found | renamed


def evaluate(
    metric: Name | Running,
    y_true: Any = None,
    y_pred: Any = None,
    sample_weight: Any = None,
    *,
    by: Any = None,
    ci: float | None = None,
    baseline: Any = None,
    resample: Any = None,
    resamples: int = 1000,
    seed: int = 0,
    classes: Any = None,
    exact_text: bool = False,
    **extra: Any,
) -> Any:
    """A metric's result on these rows.

    With `by`, each row's group, it is {"all", "by", "rows"}. With `ci`, a level such as 0.95, each
    result is {"value", "low", "high"}. `resample` gives groups to draw whole, in place of rows.
    These, and `baseline`, may also be the name of another input.
    """
    inputs = {"y_true": y_true, "y_pred": y_pred, "sample_weight": sample_weight, **extra}

    def named(name: str, value: Any) -> str | None:
        if value is None or isinstance(value, str):
            return value
        inputs[name] = value
        return name

    by = named("by", by)
    options = label_options(classes, exact_text)
    runner = metric.blank(**options) if isinstance(metric, Running) else running(metric, options)
    others = named("baseline", baseline), named("resample", resample)
    runner._evaluate(by, 0 if ci is None else ci or -1, *others, resamples or -1, seed)
    runner.update(**inputs)
    found = runner.result()
    if by and isinstance(runner, Collection):
        return {label: _with_own_keys(each, inputs[by]) for label, each in found.items()}
    return _with_own_keys(found, inputs[by]) if by else found


def compare(
    metric: Name | Running,
    y_true: Any,
    y_pred: Any,
    baseline: Any,
    sample_weight: Any = None,
    *,
    ci: float = 0.95,
    **settings: Any,
) -> Any:
    """Both models' results, their difference, and its paired interval. See also `evaluate`."""
    return evaluate(metric, y_true, y_pred, sample_weight, baseline=baseline, ci=ci, **settings)
