"""Inputs that are columns of a data frame or of data files, or files of their own."""

import os
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from lumet._errors import FileError, InputError
from lumet._evaluation.printed import spell_table
from lumet._native import Runner

NUMBERS, LABELS, ANYTHING, GROUPS, SEGMENTS = 1, 2, 3, 4, 5  # as lm_use

_ARGUMENTS = {"y_true": ("true=", LABELS), "y_pred": ("pred=", LABELS)}
_ARGUMENTS["sample_weight"] = ("weight=", NUMBERS)
_IN_PYTHON = {
    "--skip-missing-items": "skip_missing_items=True",
    "--skip-missing": "skip_missing=True",
    "--classes": "classes=",
}


def is_source(data: Any) -> bool:
    """Whether it is a table, a path, or a list of paths."""
    paths = data if isinstance(data, list) and data else [data]
    are_paths = all(isinstance(each, os.PathLike) for each in paths) or isinstance(data, str)
    return are_paths or (hasattr(data, "__arrow_c_stream__") and getattr(data, "ndim", 2) == 2)


def _capsule(table: Any, runner: Runner, named: set[str]) -> Any:
    """pandas converts every column, which takes time, and fails on any that holds odd objects."""
    if hasattr(table, "reset_index"):
        table = table.reset_index(drop=named.isdisjoint(map(_loosely, table.index.names)))
        if named - {*_ARGUMENTS} <= set(map(_loosely, table)):  # or else a glob, or a mistake
            table = table.loc[:, [_loosely(c) in named or runner.reads(str(c)) for c in table]]
        shown = [c for c, kind in table.dtypes.items() if kind == "O" and _loosely(c) not in named]
        if odd := [c for c in shown if _holds_several_kinds(table[c])]:
            table = table.astype(dict.fromkeys(odd, "string"))
    return spell_table(table).__arrow_c_stream__()


def _holds_several_kinds(column: Any) -> bool:
    """As one of notes may, which `worst=` only has to show."""
    kinds = set(map(type, column.dropna()))
    return str in kinds and len(kinds) > 1


def _loosely(name: Any) -> str:
    return str(name).lower().replace(" ", "_")


def _columns(value: Any) -> str | None:
    """A name, a glob, or a list of names."""
    return (
        value if isinstance(value, str) else ",".join(value) if isinstance(value, tuple) else None
    )


def update_from(
    runner: Runner,
    data: Any,
    inputs: Mapping[str, Any],
    uses: Mapping[str, int],
    skip_missing: bool,
    skip_missing_items: bool,
) -> dict[str, str]:
    """Gives the runner all the rows, and says what dtype each column was read as.

    An input is a column's name, a tuple of names, a path, or an array. y_true, y_pred and
    sample_weight are by default the columns of those names.
    """
    wanted: list[tuple[str, str, str | None, str | None, int, bool]] = []
    arrays = {}
    for name, value in (dict.fromkeys(_ARGUMENTS) | dict(inputs)).items():
        keyword, use = _ARGUMENTS.get(name, (f"{name}=", uses.get(name, ANYTHING)))
        if isinstance(value, os.PathLike):
            wanted.append((name, keyword, None, os.fsdecode(value), use, False))
        elif data is not None and (value is None or _columns(value)):
            wanted.append((name, keyword, _columns(value) or name, None, use, value is None))
        else:
            arrays[name] = value
            wanted.append((name, keyword, None, None, use, True))
    if skip_missing and any(value is not None for value in arrays.values()):
        raise InputError("skip_missing drops rows of the table, so put every input in the table")
    if hasattr(data, "__arrow_c_stream__"):
        source = _capsule(data, runner, {_loosely(each[2]) for each in wanted if each[2]})
    else:
        source = [
            os.fsencode(each) for each in (data if isinstance(data, list) else [data]) if each
        ]
    duckdb = find_spec("_duckdb")
    try:
        return runner._update_from(
            source,
            wanted,
            arrays,
            (skip_missing, skip_missing_items),
            duckdb.origin if duckdb else None,
        )
    except FileError as error:
        message = str(error)
        for flag, keyword in _IN_PYTHON.items():
            message = message.replace(flag, keyword)
        raise (FileError if isinstance(source, list) else InputError)(message) from None
