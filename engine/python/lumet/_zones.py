"""Arrow and NumPy hold a zone's times in UTC, where days end at other hours. Text keeps them."""

from typing import Any


def _is_local(dtype: Any) -> bool:
    dtype = getattr(dtype, "pyarrow_dtype", dtype)
    return str(getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None) or "UTC") != "UTC"


def spell_column(column: Any) -> Any:
    """A column of pandas, polars or pyarrow as text if it has local times, and otherwise as is."""
    if not _is_local(getattr(column, "dtype", getattr(column, "type", None))):
        return column
    if hasattr(column, "astype"):
        return column.astype("string")
    return column.dt.to_string("%F %T%.f%:z") if hasattr(column, "dt") else column.cast("string")


def spell_table(table: Any) -> Any:
    """The same for each column of a table."""
    if hasattr(table, "astype"):
        local = [name for name, dtype in table.dtypes.items() if _is_local(dtype)]
        return table.astype(dict.fromkeys(local, "string")) if local else table
    if hasattr(table, "with_columns"):
        return table.with_columns(spell_column(each) for each in table if _is_local(each.dtype))
    if hasattr(table, "set_column"):
        for index, field in enumerate(table.schema):
            if _is_local(field.type):
                table = table.set_column(index, field.name, spell_column(table.column(index)))
    return table
