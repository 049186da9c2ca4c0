"""Results in the forms that frameworks log."""

import warnings
from typing import Any

from lumet._errors import InputError, ScriptWarning
from lumet._metric import Running


def flattened(result: Any, name: str) -> dict[str, Any]:
    """Every number and array in a result, under its path from `name`."""
    if not isinstance(result, dict):
        return {name: result}
    return {
        path: value
        for key, inner in result.items()
        for path, value in flattened(inner, f"{name}_{key}").items()
    }


def title(metric: Running) -> str:
    """What to call a metric or a collection in logs and messages."""
    return str(getattr(metric, "name", "collection"))


def one_number(result: Any, name: str, key: str | None) -> float:
    """The result, or its field `key`, for a framework that takes nothing else."""
    if key is not None and isinstance(result, dict) and key in result:
        result = result[key]
    elif isinstance(result, dict):
        raise InputError(f"{name} gives {', '.join(result)}; choose one with key=")
    elif key is not None:
        raise InputError(f"{name} has no named results, so there is none called {key!r}")
    if not isinstance(result, int | float):
        raise InputError(f"{name} gives several numbers where one is needed; try an average")
    return float(result)


def quiet_result(metric: Running) -> Any:
    """The result so far, which may rightly be undefined."""
    with warnings.catch_warnings(action="ignore", category=ScriptWarning):
        return metric.result_so_far()
