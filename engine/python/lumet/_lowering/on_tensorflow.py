"""TensorFlow's table of operations, and a program as a function with a custom gradient."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from lumet._lowering.operations import completed, numbers_in
from lumet._lowering.programs import Call

_ALIKE = """sqrt exp expm1 log log1p sin cos atan2 tanh erf erfc lgamma digamma sigmoid floor ceil
acos round maximum minimum argmin argmax cumsum"""
_REDUCTIONS = "sum prod all any"


def _lengths(lengths: Any) -> Any:
    """As int64, whichever of them are tensors."""
    if isinstance(lengths, list):
        return tf.stack([_lengths(each) for each in lengths]) if lengths else tf.zeros(0, tf.int64)
    return tf.cast(lengths, tf.int64)


def _known(lengths: list[Any]) -> list[int | None]:
    return [each if isinstance(each, int) else None for each in lengths]


def _shaped(function: Any) -> Any:
    def call(x: Any, shape: list[Any]) -> Any:
        known = _known(shape)
        result = function(x, _lengths(shape) if None in known else np.array(shape, np.int64))
        result.set_shape(known)
        return result

    return call


def _length(x: Any, axis: int) -> Any:
    return tf.shape(x, tf.int64)[axis] if x.shape[axis] is None else x.shape[axis]


def _constant(_: Any, value: Any, dtype: str) -> Any:
    if tf.is_tensor(value):
        return tf.cast(value, dtype)
    value = float(value) if "float" in dtype else bool(value) if dtype == "bool" else int(value)
    return tf.constant(value, dtype)


def _slice(x: Any, axis: int, start: Any, length: Any) -> Any:
    rest = len(x.shape) - axis - 1
    starts, lengths = [0] * axis + [start] + [0] * rest, [-1] * axis + [length] + [-1] * rest
    part = tf.slice(x, _lengths(starts), _lengths(lengths))
    part.set_shape([*x.shape[:axis], *_known([length]), *x.shape[axis + 1 :]])
    return part


def _extreme(reduce: Any) -> Any:
    """Some of TensorFlow's kernels pass over NaN."""

    def call(x: Any, axes: list[int]) -> Any:
        if not x.dtype.is_floating:
            return reduce(x, axes)
        has_nan = tf.reduce_any(tf.math.is_nan(x), axes)
        return tf.where(has_nan, tf.constant(np.nan, x.dtype), reduce(x, axes))

    return call


def _last(x: Any, axis: int) -> Any:
    """Swaps an axis with the last."""
    order = list(range(len(x.shape)))
    order[axis], order[-1] = order[-1], order[axis]
    return x if order == sorted(order) else tf.transpose(x, order)


def _argsort(x: Any, axis: int, down: bool) -> Any:
    """top_k puts the first of equal values first, which makes this stable."""
    x = _last(x, axis)
    if x.dtype.is_floating:  # NaN is the greatest, and both zeros are one
        x = tf.where(tf.math.is_nan(x), tf.constant(np.inf, x.dtype), x)
    keys = tf.where(x == 0, tf.zeros_like(x), x if down else -x)
    return _last(tf.cast(tf.math.top_k(keys, tf.shape(x)[-1]).indices, tf.int64), axis)


def _take_along_axis(x: Any, at: Any, axis: int) -> Any:
    return _last(tf.gather(_last(x, axis), _last(at, axis), batch_dims=len(x.shape) - 1), axis)


def _segment_sum(base: Any, terms: Any, at: Any, axis: int) -> Any:
    order = list(range(len(base.shape)))
    order[0], order[axis] = axis, 0
    sums = tf.math.unsorted_segment_sum(tf.transpose(terms, order), at, _length(base, axis))
    return base + tf.transpose(sums, order)


def _searchsorted(edges: Any, x: Any, right: bool) -> Any:
    places = tf.searchsorted(edges, x, "right" if right else "left", tf.int32)
    return tf.cast(places, tf.int64)


OPERATIONS = completed(
    {name: getattr(tf.math, name) for name in _ALIKE.split()}
    | {name: getattr(tf, f"reduce_{name}") for name in _REDUCTIONS.split()}
    | {
        "length": _length,
        "real length": lambda length: tf.cast(length, tf.float64),
        "zero": lambda x: tf.zeros((), x.dtype),
        "raw sign": tf.sign,
        "constant": _constant,
        "array": lambda _, *given: tf.cast(numbers_in(*given), given[-1]),
        "arange": lambda _, length: tf.range(_lengths(length), dtype=tf.int64),
        "astype": tf.cast,
        "select": lambda a, b, mask: tf.where(mask, a, b),
        "isnan": tf.math.is_nan,
        "isfinite": tf.math.is_finite,
        "power": tf.pow,
        "mod": tf.math.floormod,
        "log2": lambda x: tf.math.log(x) / math.log(2),
        "log10": lambda x: tf.math.log(x) / math.log(10),
        "trigamma": lambda x: tf.math.polygamma(tf.ones_like(x), x),
        "reshape": _shaped(tf.reshape),
        "broadcast_to": _shaped(tf.broadcast_to),
        "slice": _slice,
        "flip": tf.reverse,
        "transpose": tf.transpose,
        "pad": lambda x, widths: tf.pad(x, _lengths(widths)),
        "concat": lambda *parts: tf.concat(parts[:-1], parts[-1]),
        "min": _extreme(tf.reduce_min),
        "max": _extreme(tf.reduce_max),
        "sort": lambda x, axis: _take_along_axis(x, _argsort(x, axis, False), axis),
        "argsort": _argsort,
        "searchsorted": _searchsorted,
        "take": lambda x, at, axis: tf.gather(x, at, axis=axis),
        "take_along_axis": _take_along_axis,
        "segment_sum": _segment_sum,
        "matmul": tf.matmul,
    }
)


def _checked(call: Call, tensors: Sequence[Any]) -> list[Any]:
    """Open lengths with one symbol were taken to be equal. This fails if they are not."""
    lengths: dict[int, Any] = {}
    checked = [tf.stop_gradient(x) for x in tensors]
    for at, placeholder in enumerate(call.request.inputs):
        if None in checked[at].shape.as_list():
            shape = [
                lengths.setdefault(n, _length(checked[at], axis)) if n < 0 else n
                for axis, n in enumerate(placeholder.shape)
            ]
            checked[at] = OPERATIONS["reshape"](checked[at], shape)
    return checked


@tf.autograph.experimental.do_not_convert
def run(call: Call, tensors: Sequence[Any]) -> list[Any]:
    """With no gradient."""
    return call(_checked(call, tensors))


@tf.autograph.experimental.do_not_convert
def differentiable(call: Call, tensors: Sequence[Any]) -> Sequence[Any]:
    """One order of a loss. Its gradient is the next order, so every rule is the engine's."""
    found = run(call, tensors)
    count = len(found) if call.request.order else 1

    @tf.autograph.experimental.do_not_convert
    def backward(*upstream: Any) -> list[Any]:
        dense = [
            tf.zeros_like(x) if each is None else tf.convert_to_tensor(each)
            for x, each in zip(found, upstream, strict=False)
        ]
        return [*[None] * count, *differentiable(*call.pullback(tensors, dense))]

    attached = tf.custom_gradient(lambda *given: ([*map(tf.identity, given[:count])], backward))
    sources = [tensors[at] for at in call.sources(len(tensors))]
    return [*tf.nest.flatten(attached(*found[:count], *sources)), *found[count:]]
