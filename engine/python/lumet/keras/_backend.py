"""Calling the host from inside a step, which each back end does in its own way."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import keras
import numpy as np
from keras import ops
from keras.src.backend import in_symbolic_scope

from lumet._arrays import to_numpy

BACKEND = keras.backend.backend()
if BACKEND == "tensorflow":
    import tensorflow as tf
elif BACKEND == "jax":
    import jax
    from jax.experimental import io_callback
else:
    import torch

_Function = TypeVar("_Function", bound=Callable[..., Any])
Layout = tuple[Sequence[int | None], str]


def uncompiled(function: _Function) -> _Function:
    return torch.compiler.disable(function) if BACKEND == "torch" else function


def is_building() -> bool:
    """On PyTorch, Keras finds shapes by really making the calls, on made-up tensors."""
    return BACKEND == "torch" and bool(in_symbolic_scope())


def wait_for_callbacks() -> None:
    if BACKEND == "jax":
        jax.effects_barrier()


def is_tracing(variable: Any) -> bool:
    if BACKEND == "tensorflow":
        return not tf.executing_eagerly()
    return is_building() or (BACKEND == "jax" and isinstance(variable.value, jax.core.Tracer))


def call_host(
    function: Callable[..., Sequence[Any]],
    layouts: Sequence[Layout],
    tensors: Sequence[Any],
    *,
    in_order: bool = False,
) -> Sequence[Any]:
    """Runs `function` on NumPy arrays when the step runs. It gives an array for each layout."""

    def on_arrays(*given: Any) -> list[Any]:
        results = function(*(to_numpy(each, "an input") for each in given))
        return [np.asarray(x, dtype) for x, (_, dtype) in zip(results, layouts, strict=True)]

    if BACKEND == "tensorflow":
        if tf.__internal__.get_enclosing_xla_context() is not None:
            raise RuntimeError(
                "lumet cannot run under TensorFlow's XLA; use model.compile(jit_compile=False), "
                "or on a loaded model set model.jit_compile = False"
            )
        results = tf.numpy_function(on_arrays, tensors, [dtype for _, dtype in layouts])
        pairs = zip(tf.nest.flatten(results), layouts, strict=True)
        return [tf.ensure_shape(x, shape) for x, (shape, _) in pairs]
    if BACKEND == "jax":
        shapes = [jax.ShapeDtypeStruct(*layout) for layout in layouts]
        if in_order:
            return list(io_callback(on_arrays, shapes, *tensors, ordered=True))
        return list(jax.pure_callback(on_arrays, shapes, *tensors, vmap_method="sequential"))
    return [ops.convert_to_tensor(each, each.dtype.name) for each in on_arrays(*tensors)]


def with_gradient(
    forward: Callable[..., Sequence[Any]], backward: Callable[[Any, Any], Any], *tensors: Any
) -> Any:
    """`forward(*tensors)` gives a value and a residual, from which `backward(residual, upstream)`
    makes the gradient of the first tensor. The others get none."""
    first, *others = tensors[0], *map(ops.stop_gradient, tensors[1:])
    if BACKEND == "tensorflow":

        @tf.custom_gradient
        def in_tensorflow(x: Any) -> Any:
            value, residual = forward(tf.stop_gradient(x), *others)
            return value, lambda upstream: backward(residual, upstream)

        return in_tensorflow(first)
    if BACKEND == "jax":
        in_jax = jax.custom_vjp(lambda *given: forward(*given)[0])
        in_jax.defvjp(
            lambda *given: tuple(forward(*given)),
            lambda residual, upstream: (backward(residual, upstream), *[None] * len(others)),
        )
        return in_jax(first, *others)
    return _InTorch.apply(lambda: forward(first, *others), backward, first)


if BACKEND == "torch":

    class _InTorch(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, forward: Any, backward: Any, _: Any) -> Any:
            value, ctx.residual = forward()
            ctx.rule = backward
            return value

        @staticmethod
        @torch.autograd.function.once_differentiable
        def backward(ctx: Any, upstream: Any) -> tuple[Any, ...]:
            return None, None, ctx.rule(ctx.residual, upstream)
