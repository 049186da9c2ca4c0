"""JAX: callbacks, and custom VJPs."""

import contextlib
import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.custom_derivatives import SymbolicZero

from lumet._lowering import on_jax
from lumet.keras._backends import base, jax_callback, jax_steps


def _is_tracer(tensor: Any) -> bool:
    return isinstance(tensor, jax.core.Tracer)


class Jax(base.Backend):
    lowering = on_jax

    def __init__(self) -> None:
        self._steps = weakref.WeakKeyDictionary[Any, jax_steps.Steps]()

    def is_traced(self, *tensors: Any) -> bool:
        return any(map(_is_tracer, tensors))

    def wants_lowering(self, y_pred: Any, is_loss: bool) -> bool:
        return _is_tracer(y_pred) or super().wants_lowering(y_pred, is_loss)

    def lowers_any_metric(self) -> bool:
        return bool(jax.default_backend() != "cpu")

    def is_on_cpu(self, tensor: Any) -> bool:
        return all(device.platform == "cpu" for device in tensor.devices())

    def can_make_variables(self) -> bool:
        return base.is_building() or jax.core.trace_ctx.is_top_level()

    def makes_variables_early(self, is_forced: bool) -> bool:
        return is_forced or self.lowers_any_metric()

    def outside_gradient(self, tensor: Any) -> Any:
        while _is_tracer(tensor) and hasattr(tensor, "primal"):
            tensor = tensor.primal
        return tensor

    def trace_of(self, tensors: Any) -> Any:
        return next((x._trace for x in jax.tree.leaves(tensors) if _is_tracer(x)), None)

    def wait(self) -> None:
        for array in jax.live_arrays():
            with contextlib.suppress(RuntimeError):  # its own caller will hear of that
                array.block_until_ready()

    def expect_one_process(self, name: str) -> None:
        if jax.process_count() > 1:
            base.refuse_several_processes(name)

    def wide(self, array: Any) -> Any:
        return array

    def call_host(
        self, function: Callable[..., Sequence[Any]], layouts: Sequence[base.Layout], *tensors: Any
    ) -> Sequence[Any]:
        return self._call(function, layouts, tensors, in_order=False)

    def call_host_in_order(
        self, function: Callable[..., Sequence[Any]], layouts: Sequence[base.Layout], *tensors: Any
    ) -> Sequence[Any]:
        return self._call(function, layouts, tensors, in_order=True)

    def _call(
        self, function: Any, layouts: Sequence[base.Layout], tensors: Any, in_order: bool
    ) -> Sequence[Any]:
        if not self.is_traced(*tensors):
            if in_order:
                jax.effects_barrier()
            return super().call_host(function, layouts, *tensors)
        converting, count = base.on_arrays(function, layouts), len(tensors)
        # What is not traced stays on the host, where it may be text or have 64 bits.
        fixed = {i: np.array(x) for i, x in enumerate(tensors) if not _is_tracer(x)}

        def on_host(*arrays: Any) -> list[Any]:
            traced = iter(arrays)
            return converting(*(fixed[i] if i in fixed else next(traced) for i in range(count)))

        steps = jax_steps.current.get()
        call = steps.catching(on_host, layouts) if steps else on_host
        return jax_callback.call(call, layouts, [*filter(_is_tracer, tensors)], in_order)

    def differentiate(self, rule: base.Rule, tensors: base.Tensors) -> Any:
        traced = {name: x for name, x in tensors.items() if _is_tracer(x)}
        if not traced:
            return rule.forward(tensors, ())[0]
        fixed = dict.fromkeys(tensors) | {n: x for n, x in tensors.items() if n not in traced}
        if "y_true" in traced:
            traced["y_true"] = jax.lax.stop_gradient(traced["y_true"])
        names = tuple(traced)

        def forward(given: dict[str, Any]) -> tuple[Any, Any]:
            wanted = tuple(name for name in names if given[name].perturbed and name != "y_true")
            value, *residuals = rule.forward(fixed | {n: x.value for n, x in given.items()}, wanted)
            return value, (residuals, _Static(wanted))

        def backward(kept: Any, upstream: Any) -> tuple[Any]:
            wanted = () if isinstance(upstream, SymbolicZero) else tuple(kept[1])
            gradients = rule.backward(kept[0], upstream, wanted) if wanted else ()
            return (dict.fromkeys(names) | dict(zip(wanted, gradients, strict=True)),)

        function = jax.custom_vjp(lambda given: rule.forward(fixed | given, ())[0])
        function.defvjp(forward, backward, symbolic_zeros=True)
        return function(traced)

    def refusing_gradient(self, value: Any, sources: Sequence[Any], message: str) -> Any:
        traced = [x for x in sources if _is_tracer(x) and base.is_float(x)]
        return _refusing(message, value, traced) if traced else value

    def metric_value(self, value: Any, sources: Sequence[Any]) -> Any:
        message = "a lumet metric has no gradient; to train on it, make it a lumet.keras.Loss"
        return self.refusing_gradient(value, sources, message)

    def note_labels(self, labels: Any) -> None:
        if base.dtype_of(labels) in ("int32", "uint32") and (steps := jax_steps.current.get()):
            steps.reads_int32_labels = True

    def run_steps(
        self, model: Any, function: Any, arguments: Sequence[Any], finish: Any, waits: bool
    ) -> Any:
        steps = self._steps.setdefault(model, jax_steps.Steps())
        return steps.run(model, function, arguments, finish, waits)

    def settle_steps(self, model: Any) -> None:
        if steps := self._steps.get(model):
            steps.settle()


@jax.tree_util.register_static
class _Static(tuple[Any, ...]):
    """Passes from a forward rule to a backward one as it is."""


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _refusing(message: str, value: Any, sources: list[Any]) -> Any:
    return value


def _refusing_forward(message: str, value: Any, sources: list[Any]) -> tuple[Any, Any]:
    return value.value, [source.value if source.perturbed else None for source in sources]


def _refusing_backward(message: str, sources: list[Any], upstream: Any) -> tuple[Any, Any]:
    if isinstance(upstream, SymbolicZero):
        return None, [None] * len(sources)
    (zero,) = BACKEND.call_host(base.refusal(message), [((), "float32")], upstream)
    return upstream, [None if x is None else jax.numpy.full_like(x, zero) for x in sources]


_refusing.defvjp(_refusing_forward, _refusing_backward, symbolic_zeros=True)


BACKEND = Jax()
