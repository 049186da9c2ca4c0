"""Cutting Dask's arrays and columns into blocks, so that each row's values stay together."""

import re
from typing import Any

import dask
import dask.array
import numpy as np

from lumet._errors import InputError

# The steps that hand on rows in the order in which they happen to arrive.
_UNSTABLE = re.compile(r"(diskshuffle|p2pshuffle|hashjoinp2p)-")
_ONE_FRAME = "give columns of one data frame, put together by merge or assign"


def blocks(inputs: dict[str, Any]) -> list[Any]:
    """A Delayed dict of the inputs for each block. What has no rows in Dask goes to each whole."""
    lazy = {name: x for name, x in inputs.items() if dask.is_dask_collection(x)}
    arrays = {name: x for name, x in lazy.items() if hasattr(type(x), "chunks") and x.ndim}
    columns = {name: x for name, x in lazy.items() if hasattr(type(x), "map_partitions") and x.ndim}
    cuts = [_cut_columns(columns)] if columns else []
    rows = next((x.chunks[0] for x in arrays.values()), ())
    for name in ("y_true", "y_pred", "sample_weight"):
        if name not in lazy and np.ndim(inputs[name]) and rows:
            arrays[name] = dask.array.from_array(np.asarray(inputs[name]), chunks=-1)
    cuts += [_cut_array(name, x, rows) for name, x in arrays.items()]
    if len({len(cut) for cut in cuts}) != 1:
        raise InputError("give Dask arrays with equal rows, or columns with the same partitions")
    _expect_one_order([cut[0] for cut in cuts])
    rest = {name: x for name, x in inputs.items() if name not in arrays | columns}
    rest |= {name: x.to_delayed() for name, x in rest.items() if hasattr(type(x), "map_partitions")}
    return [dask.delayed(_joined)(rest, *parts) for parts in zip(*cuts, strict=True)]


def text_labels(inputs: dict[str, Any], cut: list[Any]) -> dict[str, list[str]]:
    """The distinct labels of y_true and y_pred, if they are text in no order. It takes a pass."""
    names = [name for name in ("y_true", "y_pred") if _may_be_text(inputs[name])]
    found = dask.compute(*(dask.delayed(_texts)(block, names) for block in cut)) if names else ()
    labels = {name: sorted(set().union(*(each[name] for each in found))) for name in names}
    return {name: texts for name, texts in labels.items() if texts}


def _may_be_text(value: Any) -> bool:
    dtype: Any = getattr(value, "dtypes", getattr(value, "dtype", None))
    dtype = dtype.iloc[0] if hasattr(dtype, "iloc") else dtype  # of a frame's first column
    return getattr(dtype, "kind", "f") in "OUT" and not getattr(dtype, "ordered", False)


def _texts(block: dict[str, Any], names: list[str]) -> dict[str, set[str]]:
    columns = {name: np.asarray(block[name]).ravel().tolist() for name in names}
    return {name: {x for x in items if isinstance(x, str)} for name, items in columns.items()}


def _joined(*parts: dict[str, Any]) -> dict[str, Any]:
    return {name: value for part in parts for name, value in part.items()}


def _cut_array(name: str, array: Any, rows: tuple[float, ...]) -> list[Any]:
    chunks = dict.fromkeys(range(1, array.ndim), -1)
    if not np.isnan([*rows, array.shape[0]]).any():
        if array.shape[0] != sum(rows):
            raise InputError(f"{name} has {array.shape[0]} rows, and another input {sum(rows)}")
        array = array.rechunk({0: rows})
    return [dask.delayed(dict)({name: block}) for block in array.rechunk(chunks).to_delayed().flat]


def _cut_columns(columns: dict[str, Any]) -> list[Any]:
    """As one expression. Apart, each column would be optimised into a shuffle of its own."""
    first, *others = columns.values()
    if any(other.npartitions != first.npartitions for other in others):
        raise InputError(f"{', '.join(columns)} differ in their partitions; {_ONE_FRAME}")
    if not all(column.known_divisions for column in columns.values()):
        _expect_one_order(list(columns.values()))
    together = first.map_partitions(
        _side_by_side,
        *others,
        names=tuple(columns),
        meta=first._meta,
        enforce_metadata=False,
        clear_divisions=True,
    )
    cut: list[Any] = together.to_delayed()
    if len(_shuffles(cut[0])) > len(_shuffles(together)):  # the optimiser has split one even so
        cut = together.to_delayed(optimize_graph=False)
    return cut


def _side_by_side(*parts: Any, names: tuple[str, ...]) -> dict[str, Any]:
    """Rows pair by position, so the index must not say that they pair otherwise."""
    named = dict(zip(names, parts, strict=True))
    (first, index), *others = ((name, getattr(part, "index", part)) for name, part in named.items())
    for name, other in others:
        if not (
            index.equals(other) or _is_renumbered(index, other) or _is_renumbered(other, index)
        ):
            raise InputError(f"the rows of {first} and {name} differ in their index; {_ONE_FRAME}")
    return named


def _is_renumbered(index: Any, other: Any) -> bool:
    """Whether `index` just counts rows, as a new Series's does, and `other` is no reordering."""
    counts = len(index) == len(other) and np.array_equal(index, np.arange(len(index)))
    return counts and not (other.is_unique and other.isin(index).all())


def _shuffles(collection: Any) -> frozenset[str]:
    steps = {key[0] for key in collection.__dask_graph__() if isinstance(key, tuple)}
    return frozenset(step for step in steps if isinstance(step, str) and _UNSTABLE.match(step))


def _expect_one_order(collections: list[Any]) -> None:
    if len(collections) > 1 and len(set(map(_shuffles, collections))) > 1:
        raise InputError(
            f"the inputs are shuffled apart, so their rows come in different orders; {_ONE_FRAME}, "
            "or persist() the frame before taking arrays from it"
        )
