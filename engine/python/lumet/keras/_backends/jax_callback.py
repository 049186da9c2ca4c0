"""A call to the host from a function that JAX traces.

JAX's own callbacks first hand their arrays to its pool of threads, from a thread of that pool. With
no other thread free, as on one processor, they wait for ever. This one takes them as they come.
"""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import jax
from jax._src import callback, dispatch, effects
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from lumet._errors import InputError
from lumet.keras._backends import base


class _ChangesState(effects.Effect):
    def __repr__(self) -> str:  # JAX names the effect where it cannot allow it
        return "a lumet loss with state of its own, which must stay out of jax.checkpoint"


_IN_ORDER = _ChangesState()
_call = Primitive("lumet_call")


def call(
    function: Callable[..., Sequence[Any]],
    layouts: Sequence[base.Layout],
    tensors: Sequence[Any],
    in_order: bool,
) -> list[Any]:
    narrow = jax.dtypes.canonicalize_dtype
    results = tuple(jax.core.ShapedArray(shape, narrow(dtype)) for shape, dtype in layouts)
    return list(_call.bind(*tensors, function=function, results=results, in_order=in_order))


def _at_once(*tensors: Any, function: Any, **_: Any) -> list[Any]:
    return [jax.numpy.asarray(each) for each in function(*tensors)]


def _abstract(*_: Any, function: Any, results: Any, in_order: bool) -> tuple[Any, set[Any]]:
    return results, {_IN_ORDER} if in_order else set()


def _lower(context: Any, *operands: Any, function: Any, results: Any, in_order: bool) -> Any:
    # Over several devices it runs once, on the whole batch.
    sharding = callback._callback_op_sharding(context.module_context.axis_context, None, results)
    token = context.tokens_in.get(_IN_ORDER) if in_order else None
    given = context, function, token, list(operands), context.avals_in, context.avals_out
    found, token, _ = callback.emit_python_callback(
        *given, has_side_effect=in_order, returns_token=in_order, sharding=sharding
    )
    if in_order:
        context.set_tokens_out(context.tokens_in.update_tokens(mlir.TokenSet({_IN_ORDER: token})))
    return found


def _one_by_one(tensors: Any, axes: Any, **parameters: Any) -> tuple[Any, list[int]]:
    def one(rows: dict[int, Any]) -> Any:
        return _call.bind(*(rows.get(i, x) for i, x in enumerate(tensors)), **parameters)

    mapped = [(i, axis) for i, axis in enumerate(axes) if axis is not None]
    results = jax.lax.map(one, {i: jax.numpy.moveaxis(tensors[i], axis, 0) for i, axis in mapped})
    return results, [0] * len(results)


def _refuse_tangent(*_: Any, **__: Any) -> NoReturn:
    raise InputError(base.NO_SECOND_DERIVATIVE)


_call.multiple_results = True
_call.def_impl(_at_once)
_call.def_effectful_abstract_eval(_abstract)
dispatch.prim_requires_devices_during_lowering.add(_call)
mlir.register_lowering(_call, _lower, cacheable=False)
batching.primitive_batchers[_call] = _one_by_one
ad.primitive_jvps[_call] = _refuse_tangent
for _allowed in (
    effects.lowerable_effects,
    effects.control_flow_allowed_effects,
    effects.custom_derivatives_allowed_effects,
    effects.ordered_effects,
    effects.shardable_ordered_effects,
):
    _allowed.add_type(_ChangesState)
