"""Results as tables and figures, which the engine lays out as it does for the command line."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lumet._arrays import to_numpy
from lumet._errors import InputError
from lumet._metric import Metric, Running
from lumet._script import Name

MISSING = "(missing)"  # the engine's name for the group that is None here
_FRACTIONS = ("value", "model", "baseline", "difference", "low", "high", "miss")


def _as_lua(value: Any, in_rows: bool = False) -> str:
    """Lua source for a result. Lists of numbers are tensors, but not among the worst rows."""
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and in_rows):
        value = value.tolist()
    if value is None or isinstance(value, bool):
        return "nil" if value is None else str(value).lower()
    if isinstance(value, int | float):
        return {"nan": "0/0", "inf": "1/0", "-inf": "-1/0"}.get(repr(value), repr(value))
    if isinstance(value, str):
        spelled = value.encode(errors="surrogateescape")
        return '"' + re.sub(rb"[^\w ]", lambda byte: b"\\%03d" % byte[0][0], spelled).decode() + '"'
    if isinstance(value, Mapping):
        fields = (
            f"[{_as_lua(_key(key))}]={_as_lua(inner, in_rows or key == 'worst')}"
            for key, inner in value.items()
        )
        return "{" + ",".join(fields) + "}"
    if isinstance(value, list | tuple) and (
        in_rows or all(isinstance(x, str | Mapping) for x in value)
    ):
        return "{" + ",".join(_as_lua(item, in_rows) for item in value) + "}"
    array = to_numpy(value, "the result")
    array = array.astype("int64" if array.dtype.kind in "bi" else "float64")
    if array.ndim == 0:
        return _as_lua(array.item())
    shape = ",".join(map(str, array.shape))
    return f'array({{{shape}}},"{array.dtype}","{array.tobytes().hex()}")'


def _key(key: Any) -> Any:
    return MISSING if key is None else str(key) if isinstance(key, bool) else key


def _has_flags(value: Any) -> bool:
    """Whether any key in it is a bool."""
    return isinstance(value, Mapping) and any(
        isinstance(key, bool) or _has_flags(inner) for key, inner in value.items()
    )


def ask(runner: Running, action: str, **request: Any) -> str:
    """Calls an action of lumet/tools/notebook.lua."""
    return runner._ask(action, _as_lua(request)).decode(errors="surrogateescape")


def _about(result: Any, action: str, classes: Iterable[Any] | None, **request: Any) -> str:
    names = None if classes is None else [str(each) for each in classes]
    is_named = isinstance(result, Mapping) and all(isinstance(key, str) for key in result)
    order = list(result) if is_named else None
    return ask(Metric("mean"), action, result=result, order=order, classes=names, **request)


def table(result: Any, *, classes: Iterable[Any] | None = None) -> dict[str, list[Any]]:
    """A result as tidy columns, for `pandas.DataFrame` or `polars.DataFrame`.

    There is a row for each number, group and baseline; or if the result has worst rows, for each of
    those. `classes` names the entries of arrays by class.
    """
    columns: dict[str, list[Any]] = json.loads(_about(result, "table", classes))
    has_flags = _has_flags(result)
    for name, cells in columns.items():
        if has_flags and all(cell in ("True", "False") for cell in cells):
            columns[name] = [cell == "True" for cell in cells]
        # JSON writes 1.0 as 1, and polars takes no mixture.
        elif name in _FRACTIONS or any(isinstance(cell, float) for cell in cells):
            columns[name] = [float(cell) if isinstance(cell, int) else cell for cell in cells]
    return columns


@dataclass(frozen=True, repr=False)
class Figure:
    """A picture, which a notebook shows."""

    svg: str

    def save(self, path: Name) -> None:
        """Writes it as SVG."""
        if Path(path).suffix.lower() not in ("", ".svg"):
            raise InputError(f"a plot is written as SVG, so not to {os.fspath(path)}")
        Path(path).write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg


def plot(
    result: Any,
    y: Any = None,
    /,
    *,
    classes: Iterable[Any] | None = None,
    title: str | None = None,
) -> Figure:
    """A result's curves, matrices, groups and intervals; or with two arrays, y against x.

    Curves of one kind in a dict of results share a panel. `classes` names a matrix's rows.
    """
    if y is None:
        return Figure(_about(result, "plot", classes, title=title))
    xlabel, ylabel = (
        str(name) if (name := getattr(each, "name", None)) else None for each in (result, y)
    )
    x, y = to_numpy(result, "x"), to_numpy(y, "y")
    return Figure(_about(x, "plot", None, y=y, title=title, xlabel=xlabel, ylabel=ylabel))
