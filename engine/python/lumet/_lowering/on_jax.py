"""JAX's table of operations, and a program as a function with a custom VJP."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.special
import numpy as np

from lumet._lowering.operations import completed, numbers_in
from lumet._lowering.programs import Call

_ALIKE = """sqrt exp expm1 log log1p log2 log10 sin cos acos atan2 tanh power mod floor ceil round
maximum minimum isnan isfinite reshape broadcast_to transpose pad argmin argmax cumsum sort"""
_SPECIAL = "erf erfc lgamma digamma"
_OVER_AXES = "flip sum prod min max all any"


def _dtype(name: str) -> Any:
    """Unless it is told otherwise, JAX has nothing of 64 bits."""
    return jax.dtypes.canonicalize_dtype(jnp.dtype(name))


def _constant(_: Any, value: Any, dtype: str) -> Any:
    if "int" in dtype:  # a bound beyond the integers compares as the nearest of them does
        limits = np.iinfo(_dtype(dtype))
        value = min(max(float(value) if isinstance(value, str) else value, limits.min), limits.max)
    return jnp.asarray(float(value) if isinstance(value, str) else value, _dtype(dtype))


def _over_axes(function: Any) -> Any:
    return lambda x, axes: function(x, tuple(axes))


def _segment_sum(base: Any, terms: Any, at: Any, axis: int) -> Any:
    return base.at[(slice(None),) * axis + (at,)].add(terms)


OPERATIONS = completed(
    {name: getattr(jnp, name) for name in _ALIKE.split()}
    | {name: getattr(jax.lax, name) for name in _SPECIAL.split()}
    | {name: _over_axes(getattr(jnp, name)) for name in _OVER_AXES.split()}
    | {
        "length": lambda x, axis: x.shape[axis],
        "real length": float,
        "zero": lambda x: jnp.zeros((), x.dtype),
        "raw sign": jnp.sign,
        "constant": _constant,
        "array": lambda _, *given: jnp.asarray(numbers_in(*given), _dtype(given[-1])),
        "arange": lambda _, length: jnp.arange(length),
        "astype": lambda x, dtype: x.astype(_dtype(dtype)),
        "select": lambda a, b, mask: jnp.where(mask, a, b),
        "sigmoid": jax.nn.sigmoid,
        "trigamma": lambda x: jax.scipy.special.polygamma(1, x),
        "slice": lambda x, axis, start, n: jax.lax.slice_in_dim(x, start, start + n, axis=axis),
        "concat": lambda *parts: jnp.concatenate(parts[:-1], parts[-1]),
        "argsort": lambda x, axis, down: jnp.argsort(x, axis, stable=True, descending=down),
        "searchsorted": lambda edges, x, right: jnp.searchsorted(
            edges, x, "right" if right else "left"
        ).astype(_dtype("int64")),
        "take": lambda x, at, axis: jnp.take(x, at, axis, mode="clip"),
        "take_along_axis": lambda x, at, axis: jnp.take_along_axis(x, at, axis, mode="clip"),
        "segment_sum": _segment_sum,
        "matmul": lambda a, b: jnp.matmul(a, b, precision="highest"),
    }
)


def run(call: Call, tensors: Sequence[Any]) -> list[Any]:
    """With no gradient."""
    return call([jax.lax.stop_gradient(x) for x in tensors])


def differentiable(call: Call, tensors: Sequence[Any]) -> Sequence[Any]:
    """One order of a loss. Its pullback is the next order, so every rule is the engine's."""
    function = jax.custom_vjp(lambda *given: call(given))

    def backward(given: Sequence[Any], upstream: Sequence[Any]) -> tuple[Any, ...]:
        gradients = differentiable(*call.pullback(given, upstream))
        found = dict(zip(call.sources(len(given)), gradients, strict=True))
        return tuple(map(found.get, range(len(given))))

    function.defvjp(lambda *given: (function(*given), given), backward)
    first, *others = function(*tensors)
    return [first, *(others if call.request.order else map(jax.lax.stop_gradient, others))]
