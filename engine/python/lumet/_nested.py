"""Lists of unequal length, and dicts, as items and offsets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lumet._errors import InputError

DEEPEST = 16
_LISTS = (list, tuple)
_NUMBERS = (int, float, np.number, np.bool_)


class Nested(NamedTuple):
    """Lists, with offsets and one part; or records, with none and a part for each field."""

    rows: int
    offsets: NDArray[np.int64] | None
    parts: dict[str, "Column"]


Column: TypeAlias = Nested | NDArray[Any] | list[str]


@dataclass(frozen=True)
class _Place:
    name: str
    to_numpy: Callable[[Any, str], NDArray[Any]]
    offsets: tuple[NDArray[np.int64], ...] = ()
    depth: int = 0

    def inside(self, field: str | None, *offsets: NDArray[np.int64]) -> "_Place":
        if self.depth == DEEPEST:
            raise InputError(
                f"{self.name.split('.')[0]} nests more than {DEEPEST} deep; flatten it"
            )
        name = self.name if field is None else f"{self.name}.{field}"
        return _Place(name, self.to_numpy, (*offsets, *self.offsets), self.depth + 1)

    def refuse(self, position: int, fault: str) -> NoReturn:
        for offsets in self.offsets:
            position = int(offsets.searchsorted(position, "right")) - 1
        raise InputError(f"{self.name}, row {position} (counting from 0): {fault}")


def _form(kind: type) -> str:
    if issubclass(kind, str):
        return "text"
    if issubclass(kind, Mapping):
        return "a dict"
    if issubclass(kind, _NUMBERS):
        return "a number"
    return "a list" if issubclass(kind, _LISTS) or hasattr(kind, "__array__") else kind.__name__


def _from_arrays(rows: Sequence[Any], place: _Place) -> NDArray[Any] | None:
    """Their items end to end, if they are numbers of one shape."""
    filled = [each for each in rows if len(each)]
    if not filled or any(isinstance(each, _LISTS) or np.ma.is_masked(each) for each in filled):
        return None
    if any(getattr(each.dtype, "kind", "f") not in "biuf" for each in filled):
        return None
    arrays = [x if type(x) is np.ndarray else place.to_numpy(x, place.name) for x in filled]
    if len({each.shape[1:] for each in arrays}) > 1:
        return None
    return place.to_numpy(np.concatenate(arrays), place.name)


def _lists(rows: Sequence[Any], place: _Place) -> Column:
    if not all(isinstance(row, _LISTS) or row.ndim for row in rows):
        return _column(
            [row if isinstance(row, _LISTS) or row.ndim else row.item() for row in rows], place
        )
    offsets = np.zeros(len(rows) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, rows), np.int64, len(rows)), out=offsets[1:])
    inside = place.inside(None, offsets)
    items: Column | None = _from_arrays(rows, inside)
    if items is None:
        items = _column(list(chain.from_iterable(rows)), inside)
    return Nested(len(rows), offsets, {"items": items})


def _records(rows: Sequence[Mapping[Any, Any]], place: _Place) -> Nested:
    fields = {}
    for name in dict.fromkeys(chain.from_iterable(rows)):
        values = [row.get(name) for row in rows]
        for position in (i for i, value in enumerate(values) if value is None):
            lists = [x for x in rows[position].values() if _form(type(x)) == "a list"]
            if name in rows[position] or not lists or any(map(len, lists)):
                place.refuse(position, f"its field '{name}' is missing; fill it in")
            values[position] = []
        fields[str(name)] = _column(values, place.inside(name))
    return Nested(len(rows), None, fields)


def _column(values: Sequence[Any], place: _Place) -> Column:
    forms = set(map(_form, set(map(type, values))))
    if forms == {"text", "a list"} and place.depth == 0:  # one reference needs no brackets
        return _lists([[each] if isinstance(each, str) else each for each in values], place)
    if len(forms) > 1 or not forms <= {"text", "a dict", "a number", "a list"}:
        first = _form(type(values[0]))
        for position, value in enumerate(values):
            if value is None or (isinstance(value, float) and value != value):
                place.refuse(position, f"it holds {value}; fill it in, or drop the row")
        odd = next((i for i, each in enumerate(values) if _form(type(each)) != first), 0)
        fault = f"it holds {_form(type(values[odd]))}" + (
            f", where the first holds {first}" * (odd > 0)
        )
        place.refuse(odd, f"{fault}; give all numbers, text, lists or dicts")
    if forms == {"text"}:
        return list(values)
    if forms <= {"a number"}:
        return place.to_numpy(values, place.name)
    return _records(values, place) if forms == {"a dict"} else _lists(values, place)


def nest(value: Any, name: str, to_numpy: Callable[[Any, str], NDArray[Any]]) -> Column:
    """A column of Python's values: one for each row, or a dict of such columns."""
    place = _Place(name, to_numpy)
    if not isinstance(value, Mapping):
        return _column(list(value), place)
    fields = {str(key): _column(list(each), place.inside(key)) for key, each in value.items()}
    return Nested(len(next(iter(value.values()), ())), None, fields)
