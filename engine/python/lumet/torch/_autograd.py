"""The engine's derivatives as nodes of autograd's graph. Any other derivative raises."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from lumet._errors import ScriptError
from lumet._loss import Derivatives, Pullback
from lumet._lowering.on_torch import NO_FORWARD

_FEW = 1 << 14  # so many are multiplied sooner than that is found to be needless
_NO_SECOND = (
    "a lumet loss that does not lower has no second derivative, so a gradient taken through it "
    "with create_graph=True cannot be differentiated again; lower=True says why this one does not"
)

Again = Callable[[Any], Sequence[Any] | None]
"""From the upstream gradient to gradients that can be differentiated, if the script lowers."""


def like(values: Any, tensor: Any) -> Any:
    """On the tensor's device, and at least float32, as under autocast."""
    dtype = torch.promote_types(tensor.dtype, torch.float32)
    return torch.as_tensor(values, dtype=dtype, device=tensor.device)


def times(values: Any, factor: Any) -> Any:
    """A factor of 0 beats NaN and infinity, and yet has a finite value for its own gradient."""
    if factor is None:
        return values
    factor = like(factor, values)
    leading = factor.shape[: values.ndim]  # any further axes must have length 1
    factor = factor.reshape((*leading, *[1] * (values.ndim - factor.ndim)))
    return torch.where((factor != 0) | values.isfinite(), values, 0) * factor


def is_transforming() -> bool:
    """Whether this call is inside one of torch.func's transforms."""
    return bool(torch._C._are_functorch_transforms_active())


def is_in_backward() -> bool:
    """Whether this call is a recomputation, as activation checkpointing makes."""
    return bool(torch._C._current_graph_task_id() != -1)


def refuse_tangents(inputs: Iterable[Any]) -> None:
    """The engine reads a tensor's values alone, so it would drop a tangent without a word."""
    for each in inputs if forward_ad._current_level >= 0 else ():
        if isinstance(each, torch.Tensor) and forward_ad.unpack_dual(each).tangent is not None:
            raise ScriptError(NO_FORWARD)


class Undifferentiable(torch.autograd.Function):
    """A value that depends on `sources`, and raises if a gradient is ever sent back through it."""

    @staticmethod
    def forward(ctx: Any, message: str, value: Any, *sources: Any) -> Any:
        ctx.message = message
        return value.clone()

    @staticmethod
    def backward(ctx: Any, _: Any) -> Any:
        raise ScriptError(ctx.message)


def _outputs(found: Derivatives, sources: tuple[Any, ...]) -> tuple[Any, ...]:
    first = sources[0]
    if first.is_cpu and first.dtype is torch.float32 and not found.gradients:  # like, but quicker
        return torch.scalar_tensor(
            found.loss, dtype=first.dtype, device=first.device
        ), torch.from_numpy(found.gradient)
    gradients = map(like, (found.gradient, *found.gradients.values()), sources)
    return like(found.loss, first), *gradients


def _changes_nothing(upstream: Any) -> bool:
    """Whether the saved gradients can be handed over as they are, and never wanted again."""
    return (
        not (torch.is_grad_enabled() or torch._C._autograd._get_current_graph_task_keep_graph())
        and type(upstream) is torch.Tensor
        and upstream.is_cpu
        and not (is_transforming() or forward_ad._current_level >= 0)
        and not torch._C._functorch.is_legacy_batchedtensor(upstream)
        and upstream.item() == 1
    )


def _lowered(ctx: Any, upstream: Any) -> Sequence[Any] | None:
    """The gradients under create_graph=True. The inputs are held no longer than the graph's."""
    again = getattr(ctx, "again", None)
    if not torch._C._autograd._get_current_graph_task_keep_graph():
        ctx.again = None
    return again(upstream) if again and upstream is not None and torch.is_grad_enabled() else None


class Reduced(torch.autograd.Function):
    """Gives the loss and then its gradients, all from one pass.

    As outputs, the gradients are in the graph, so a second derivative of a script that does not
    lower comes back here to be refused. `once_differentiable` would take them for constants.
    """

    @staticmethod
    def forward(
        ctx: Any, hooks: tuple[Callable[[], Derivatives], Again], *sources: Any
    ) -> tuple[Any, ...]:
        outputs, ctx.again = _outputs(hooks[0](), sources), hooks[1]
        ctx.save_for_backward(*outputs[1:])
        ctx.set_materialize_grads(False)
        return outputs

    @staticmethod
    def backward(ctx: Any, upstream: Any, *of_gradients: Any) -> tuple[Any, ...]:
        if any(each is not None for each in of_gradients):
            raise ScriptError(_NO_SECOND)
        saved = ctx.saved_tensors
        if lowered := _lowered(ctx, upstream):
            return None, *lowered
        if upstream is not None and saved[0].numel() > _FEW and _changes_nothing(upstream):
            return None, *(each.detach() for each in saved)
        return None, *(None if upstream is None else upstream * each for each in saved)


class Transformed(torch.autograd.Function):
    """`Reduced` in the form that torch.func needs, which costs more for each call.

    The transforms unwrap only the arguments, so every tensor is one, with the sources first.
    """

    @staticmethod
    def forward(derive: Callable[..., Derivatives], *tensors: Any) -> tuple[Any, ...]:
        return _outputs(derive(*tensors), tensors)

    @staticmethod
    def setup_context(ctx: Any, _: Any, outputs: tuple[Any, ...]) -> None:
        ctx.save_for_backward(*outputs[1:])
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, *upstream: Any) -> tuple[Any, ...]:
        gradients = Reduced.backward(ctx, *upstream)
        others = ctx.needs_input_grad[len(gradients) :]
        if any(others):
            raise ScriptError(
                "from outside a vmap or another grad, only y_pred gets a gradient from a lumet "
                "loss; detach its other inputs, or take their gradient inside"
            )
        return *gradients, *[None] * len(others)

    @staticmethod
    def jvp(*_: Any) -> Any:
        raise ScriptError(NO_FORWARD)

    @staticmethod
    def vmap(info: Any, axes: tuple[Any, ...], derive: Any, *tensors: Any) -> tuple[Any, Any]:
        def batch(at: int) -> list[Any]:
            mapped = zip(tensors, axes[1:], strict=True)
            return [each if axis is None else each.select(axis, at) for each, axis in mapped]

        each = [Transformed.apply(derive, *batch(at)) for at in range(info.batch_size)]
        outputs = tuple(map(torch.stack, zip(*each, strict=True)))
        return outputs, (0,) * len(outputs)


class Unreduced(torch.autograd.Function):
    """Gives the values, and an empty tensor by which their gradients stay tied to the sources."""

    @staticmethod
    def forward(ctx: Any, hooks: tuple[Pullback, Again], *sources: Any) -> tuple[Any, Any]:
        pullback, ctx.again = hooks
        ctx.pullback, ctx.devices = pullback, [source.device for source in sources]
        tie = torch.empty(0)
        ctx.save_for_backward(tie)
        return like(pullback.values, sources[0]), tie

    @staticmethod
    def backward(ctx: Any, upstream: Any, _: Any) -> tuple[Any, ...]:
        refuse_tangents([upstream])
        if lowered := _lowered(ctx, upstream):
            return None, *lowered
        found = zip(ctx.pullback(upstream.numpy(force=True)).values(), ctx.devices, strict=True)
        gradients = [torch.from_numpy(each).to(device) for each, device in found]
        if torch.is_grad_enabled():  # as it is under create_graph=True
            sources = (upstream, *ctx.saved_tensors)
            gradients = [Undifferentiable.apply(_NO_SECOND, each, *sources) for each in gradients]
        return None, *gradients
