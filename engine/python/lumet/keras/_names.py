"""The keys under which results are logged.

Keras gives each compiled metric a name of its own, but drops it where the result is a dict. Then,
as for metrics that a model holds itself, one value would silently take the place of another.
"""

import collections
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from lumet._errors import InputError
from lumet.keras import _steps
from lumet.keras._backends import BACKEND


class Named:
    """A metric whose keys all start with its name."""

    name: str
    _keys: tuple[str, ...]
    _is_renamed = False


def compiled_metrics(model: Any) -> list[Any]:
    return [] if model._compile_metrics is None else list(model._compile_metrics.metrics)


def _flat_keys(logs: Any) -> Iterator[str]:
    for key, value in logs.items() if isinstance(logs, dict) else ():
        yield from _flat_keys(value) if isinstance(value, dict) else [key]


def _refuse(key: str) -> NoReturn:
    raise InputError(
        f"two metrics would be logged as {key!r}; give one of them another name, "
        "as in lumet.keras.Metric(..., name=...)"
    )


def _check_directions(metrics: list[Any]) -> None:
    """A callback takes the direction of the last metric of a name, and the value of the first."""
    first: dict[str, Any] = {}
    for metric in metrics:
        logged = first.setdefault(metric.name, metric)
        is_ours = isinstance(logged, Named) and not logged._is_renamed
        own = getattr(logged, "_direction", None)
        if is_ours and getattr(metric, "_direction", own) != own:
            _refuse(metric.name)


@BACKEND.uncompiled
def kept_apart(results: dict[str, Any], metrics: list[Any]) -> dict[str, Any]:
    """Named results that would collide take the name that Keras gave their metric."""
    if len(results) < len(metrics):
        names = ", ".join(metric.name for metric in metrics)
        raise InputError(f"Keras would log two of {names} as one; give each a name of its own")
    counts, apart = collections.Counter(_flat_keys(results)), dict(results)
    ours: list[str] = []
    for (name, result), metric in zip(results.items(), metrics, strict=True):
        if isinstance(metric, Named):
            metric._is_renamed = name != metric.name
            if isinstance(result, dict) and any(counts[key] > 1 for key in result):
                apart[name] = {
                    f"{name}_{key.removeprefix(metric.name + '_')}": x for key, x in result.items()
                }
            ours += _flat_keys({name: apart[name]})
    _check_directions(metrics)
    keys = list(_flat_keys(apart))
    for key in ours:
        if keys.count(key) > 1:
            _refuse(key)
    if run := _steps.current_run():
        run.compiled_keys = dict.fromkeys(keys, False) | dict.fromkeys(ours, True)
    return apart


def checker(model: Any, run: _steps.Run) -> Callable[[Any], None]:
    """Refuses a step's logs if one of their keys belongs to a lumet metric and to another too."""
    is_checked = False

    def check(logs: Any) -> None:
        nonlocal is_checked
        if is_checked:
            return
        owners = list(run.compiled_keys.items())
        for metric in dict.fromkeys(model.metrics):
            is_ours = isinstance(metric, Named)
            if metric not in compiled_metrics(model):
                owners += [(key, is_ours) for key in (metric._keys if is_ours else [metric.name])]
        counts, logged = collections.Counter(key for key, _ in owners), set(_flat_keys(logs))
        for key, is_ours in owners:
            if is_ours and counts[key] > 1 and key in logged:
                _refuse(key)
        is_checked = True

    return check
