"""PyTorch: plain calls, and autograd functions."""

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from keras import ops
from torch.utils._pytree import tree_map_only

from lumet._errors import InputError
from lumet._lowering import on_torch
from lumet.keras._backends import base


class _Refusing(torch.autograd.Function):
    """A zero to add. Autograd comes here only on its way to one of the sources."""

    @staticmethod
    def forward(ctx: Any, message: str, *sources: Any) -> Any:
        ctx.message = message
        return sources[0].new_zeros((), dtype=torch.float32)

    @staticmethod
    def backward(ctx: Any, _: Any) -> Any:
        raise InputError(ctx.message)


class _Differentiated(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rule: base.Rule, tensors: Any, wanted: base.Names, *sources: Any) -> Any:
        value, *ctx.residuals = rule.forward(tensors, wanted)
        ctx.rule, ctx.wanted, ctx.sources = rule, wanted, sources
        ctx.versions = [x._version for x in sources]
        return value

    @staticmethod
    def backward(ctx: Any, upstream: Any) -> tuple[Any, ...]:
        sources, message = (*ctx.sources, upstream), base.NO_SECOND_DERIVATIVE
        is_intact = [x._version for x in ctx.sources] == ctx.versions
        if torch.is_grad_enabled() and is_intact:
            views = [x.view_as(x) for x in ctx.sources]  # one source may be made from another
            again = ctx.rule.lowered(dict(zip(ctx.wanted, views, strict=True)))
            if again is not None:
                found = torch.autograd.grad(again, views, upstream, create_graph=True)
                return None, None, None, *found
        gradients = ctx.rule.backward(ctx.residuals, upstream, ctx.wanted)
        return (
            None,
            None,
            None,
            *(BACKEND.refusing_gradient(x, sources, message) for x in gradients),
        )


class _OnDemand(torch.Tensor):
    """A tensor that is found when an operation first needs it."""

    find: Callable[[], Any]

    @classmethod
    def __torch_function__(cls, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        args, kwargs = tree_map_only(cls, lambda each: each.find(), (args, kwargs or {}))
        return function(*args, **kwargs)

    __torch_dispatch__ = __torch_function__


class Torch(base.Backend):
    lowering = on_torch

    def __init__(self) -> None:
        self._on_demand: weakref.WeakValueDictionary[int, _OnDemand] = weakref.WeakValueDictionary()

    def is_on_cpu(self, tensor: Any) -> bool:
        return bool(tensor.is_cpu)

    def to_numpy(self, tensor: Any) -> Any:
        return tensor.numpy(force=True) if torch.is_tensor(tensor) else tensor

    def uncompiled(self, function: base.Function) -> base.Function:
        disabled: base.Function = torch.compiler.disable(function)
        return disabled

    def is_compiling(self) -> bool:
        return bool(torch.compiler.is_compiling())

    def snapshot(self, variable: Any) -> Any:
        return ops.copy(ops.convert_to_tensor(variable))

    def call_host_if_used(
        self, function: Callable[..., Sequence[Any]], layouts: Sequence[base.Layout], *tensors: Any
    ) -> Sequence[Any]:
        call = functools.cache(lambda: self.call_host(function, layouts, *tensors))
        results = []
        for place, (shape, dtype) in enumerate(layouts):
            kind = {"dtype": getattr(torch, dtype), "device": tensors[0].device}
            result = torch.Tensor._make_wrapper_subclass(_OnDemand, shape, **kind)
            result.find = lambda place=place: call()[place]
            self._on_demand[id(result)] = result
            results.append(result)
        return results

    def differentiate(self, rule: base.Rule, tensors: base.Tensors) -> Any:
        wanted = tuple(name for name, x in tensors.items() if name != "y_true" and _is_watched(x))
        if not wanted:
            return rule.forward(tensors, ())[0]
        return _Differentiated.apply(rule, tensors, wanted, *(tensors[name] for name in wanted))

    def refusing_gradient(self, value: Any, sources: Sequence[Any], message: str) -> Any:
        watched = [*filter(_is_watched, sources)]
        return value + _Refusing.apply(message, *watched).to(value) if watched else value

    def train_function(
        self, make: Callable[[], Any], model: Any, step: str, wrap: Callable[[Any], Any]
    ) -> Any:
        wrapped = wrap(make())  # outside what torch.compile sees

        def function(*arguments: Any) -> Any:
            logs = wrapped(*arguments)
            for kept in list(self._on_demand.values()):  # their state will not be there for ever
                kept.find()
            self._on_demand.clear()
            return logs

        return function


def _is_watched(tensor: Any) -> bool:
    return bool(getattr(tensor, "requires_grad", False) and torch.is_grad_enabled())


BACKEND = Torch()
