"""Columns that mean what they print, and not what they hold, as text.

A zone's times are held in UTC, where days end at other hours, and pandas' months as ordinals.
"""

from importlib import import_module
from typing import Any


def _is_printed(dtype: Any) -> bool:
    dtype = getattr(dtype, "pyarrow_dtype", dtype)
    zone = getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None) or "UTC"
    kind = str(getattr(getattr(dtype, "categories", None), "dtype", dtype))
    return str(zone) != "UTC" or kind.startswith(("period[", "interval["))


def spell_column(column: Any) -> Any:
    """Takes a column of pandas, polars or pyarrow, and leaves anything else as it is."""
    if not _is_printed(getattr(column, "dtype", getattr(column, "type", None))):
        return column
    if hasattr(column, "astype"):
        return column.astype("string")
    return column.dt.to_string("%F %T%.f%:z") if hasattr(column, "dt") else column.cast("string")


def spell_table(table: Any) -> Any:
    """The same for each column of a table."""
    if hasattr(table, "astype"):
        names = [name for name, dtype in table.dtypes.items() if _is_printed(dtype)]
        return table.astype(dict.fromkeys(names, "string")) if names else table
    if hasattr(table, "with_columns"):
        return table.with_columns(spell_column(each) for each in table if _is_printed(each.dtype))
    schema = getattr(table, "schema", None)
    for index, dtype in enumerate(getattr(schema, "types", ())):  # pyarrow's, of any kind of table
        if schema is not None and _is_printed(dtype):
            schema = schema.set(
                index, schema.field(index).with_type(import_module("pyarrow").string())
            )
            table = table.cast(schema)
    return table
