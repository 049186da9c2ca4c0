"""Keys and baselines on their way to the engine, and the names of groups on their way back."""

import datetime
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from lumet._arrays import to_numpy
from lumet._errors import InputError
from lumet._evaluation import tables
from lumet._evaluation.printed import spell_column
from lumet._evaluation.views import MISSING, ask
from lumet._metric import Running


def _is_missing(cell: Any) -> bool:
    """None, NaN, NaT or pandas' NA."""
    return cell is None or type(cell).__name__ == "NAType" or cell != cell


def _spelled(column: Any) -> Any:
    """Only NumPy's dates and Python's objects need anything done."""
    is_list = isinstance(column, list | tuple)
    if isinstance(column, os.PathLike) or (
        hasattr(column, "device") and not isinstance(column, np.ndarray)
    ):
        return column
    if is_list and set(map(type, column)) in ({str}, {int}, {float}):
        return column
    array = np.asarray(column, object if is_list else None)
    if array.dtype.kind == "M":
        return np.where(np.isnat(array), MISSING, np.datetime_as_string(array, "auto"))
    if array.dtype.kind != "O" or array.ndim != 1:
        return column
    cells = array.tolist()
    if set(map(type, cells)) == {str}:
        return cells
    cells = [None if _is_missing(cell) else cell for cell in cells]
    if any(isinstance(cell, str | datetime.date) for cell in cells):
        return [
            MISSING if cell is None else str(cell) if isinstance(cell, datetime.date) else cell
            for cell in cells
        ]
    return [np.nan if cell is None else cell for cell in cells]


def as_key(given: Any) -> Any:
    """An array of keys with its dates as text, and its missing cells as the engine knows them."""
    column = _spelled(spell_column(given))
    dtype = str(getattr(given, "dtype", getattr(given, "type", "object"))).lower()
    if dtype.startswith(("int", "uint", "object")) and not isinstance(column, os.PathLike):
        is_text = (
            isinstance(column, list | tuple) and len(column) > 0 and isinstance(column[0], str)
        )
        values = np.empty(0) if is_text else to_numpy(column, "by")
        if values.dtype.kind == "f" and np.isnan(values).any() and (abs(values) >= 2**53).any():
            raise InputError("by has missing cells beside ids too long for a float; make it text")
    return column


class Inputs:
    """A call's inputs by name, and how a table's readers are to take those that the plan names."""

    def __init__(self, values: dict[str, Any], has_table: bool, runner: Running) -> None:
        self.values, self.has_table, self.runner = values, has_table, runner
        self.uses: dict[str, int] = {}

    def name(self, setting: str, value: Any, use: int) -> Any:
        """The name of an input that has the value, which is an array or is a name already."""
        name = value if isinstance(value, str) else setting
        if self.has_table and setting == "baseline" and name in ("y_true", "y_pred"):
            name = name if self.values[name] is None else f"column {name}"  # beside pred="new"
        if value is None or (
            isinstance(value, str) and (not self.has_table or name in self.values)
        ):
            return value
        self.values[name], self.uses[name] = value, use
        return name

    def column_of(self, key: str) -> str:
        return ask(self.runner, "input_of", key=key) if ":" in key else key

    def are_names(self, value: Any) -> bool:
        """Whether a list names inputs or columns, and is not a column of text."""
        return (
            isinstance(value, list)
            and len(value) > 0
            and all(
                isinstance(each, str) and (self.has_table or self.column_of(each) in self.values)
                for each in value
            )
        )

    def key(self, setting: str, key: Any) -> str:
        if isinstance(key, str):
            column = self.name(setting, self.column_of(key), tables.SEGMENTS)
        else:
            key = column = self.name(setting, key, tables.SEGMENTS)
        value = self.values.get(column)
        if column not in ("y_true", "y_pred", "sample_weight") and value is not None:
            self.uses[column] = tables.SEGMENTS
            self.values[column] = value if isinstance(value, str) else as_key(value)
        return str(key)

    def keys(self, by: Any) -> str | tuple[str, ...] | None:
        kinds = set(map(type, by)) - {str, np.str_} if isinstance(by, list) else set()
        if kinds and all(hasattr(kind, "__len__") for kind in kinds):  # a list with arrays in it
            names = [str(getattr(each, "name", None) or "") for each in by]
            return tuple(
                self.key(name if name and name not in self.values else f"by{i + 1}", each)
                for i, (name, each) in enumerate(zip(names, by, strict=True))
            )
        if self.are_names(by):
            return tuple(self.key("by", each) for each in by)
        return None if by is None else self.key("by", by)

    def kind(self, key: str, dtypes: dict[str, str]) -> str:
        """NumPy's letter for what a key's groups are named by."""
        if key in dtypes:
            return np.dtype(dtypes[key]).kind
        value = self.values.get(key)
        return (
            "U"
            if value is None or isinstance(value, str | os.PathLike)
            else to_numpy(value, "by").dtype.kind
        )


def with_own_keys(found: dict[str, Any], kinds: Sequence[str]) -> dict[str, Any]:
    """The engine names groups with text; this gives numbers back as they came, and None."""

    def renamed(groups: Any, level: int) -> Any:
        parsers: Any = {"b": lambda key: key == "1", "i": int, "u": int, "f": float}
        parse = parsers.get(kinds[level], str)
        keys = [None if key == MISSING else parse(key) for key in groups]
        is_last = level + 1 == len(kinds)
        inner = groups.values() if is_last else [renamed(x, level + 1) for x in groups.values()]
        return dict(zip(keys, inner, strict=True))

    return found | {part: renamed(found[part], 0) for part in ("by", "rows")}
