"""A Lua loss as a module that autograd can differentiate."""

from typing import Any, Literal

import torch
from torch.autograd.function import once_differentiable

from lumet import _loss
from lumet._errors import InputError
from lumet._recording import Recorder
from lumet._script import Name
from lumet.torch import _checkpoints


def _like(values: Any, tensor: Any) -> Any:
    """On the tensor's device, and at least float32, as under autocast."""
    dtype = torch.promote_types(tensor.dtype, torch.float32)
    return torch.as_tensor(values, dtype=dtype, device=tensor.device)


class _Reduced(torch.autograd.Function):
    """The value and its gradients come from one pass, in the forward call."""

    @staticmethod
    def forward(ctx: Any, derive: Any, *sources: Any) -> Any:
        found = derive()
        gradients = (found.gradient, *found.gradients.values())
        ctx.save_for_backward(*map(_like, gradients, sources))
        return _like(found.loss, sources[0])

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Any) -> tuple[Any, ...]:
        return None, *(upstream * gradient for gradient in ctx.saved_tensors)


class _Unreduced(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pullback: _loss.Pullback, *sources: Any) -> Any:
        ctx.pullback, ctx.devices = pullback, [source.device for source in sources]
        return _like(pullback.values, sources[0])

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Any) -> tuple[Any, ...]:
        gradients = zip(ctx.pullback(upstream.cpu().numpy()).values(), ctx.devices, strict=True)
        return None, *(torch.from_numpy(each).to(device) for each, device in gradients)


class Loss(torch.nn.Module):
    """Called as `loss(y_pred, y_true, sample_weight=None, **extra)`.

    Extra inputs that require gradients get them. With `reduction="none"`, it gives the script's
    values times its factor and the weights. Other keywords are as for lumet.Loss.
    """

    def __init__(
        self,
        loss: Name | _loss.Loss | None = None,
        /,
        *,
        reduction: Literal["mean", "sum", "none"] = "mean",
        record: Name | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        if reduction not in ("mean", "sum", "none"):
            raise InputError(f"reduction cannot be {reduction!r}; it is 'mean', 'sum' or 'none'")
        self.loss = _loss.loss_of(loss, options)
        self.reduction = reduction
        self._record = Recorder(record)

    @torch.compiler.disable
    def forward(
        self, y_pred: Any, y_true: Any = None, sample_weight: Any = None, **extra: Any
    ) -> Any:
        self._record(y_true, y_pred, sample_weight, **extra)
        learned = {name: x for name, x in extra.items() if getattr(x, "requires_grad", False)}
        if torch.is_grad_enabled() and getattr(y_true, "requires_grad", False):
            raise InputError("y_true gets no gradient; detach it, or pass it as an extra input")
        batch, sources = (y_true, y_pred, sample_weight, extra), (y_pred, *learned.values())
        if self.reduction == "none":
            pullback = self.loss.forward(*batch, inputs=list(learned))
            values = _Unreduced.apply(pullback, *sources)
            for factor in (pullback.mask, sample_weight if values.ndim else None):
                if factor is not None:
                    factor = _like(factor, values)
                    leading = factor.shape[: values.ndim]  # any further axes must have length 1
                    factor = factor.reshape((*leading, *[1] * (values.ndim - factor.ndim)))
                    values = torch.where(factor != 0, values, 0) * factor
            return values
        summed = self.reduction == "sum"
        if not (torch.is_grad_enabled() and (y_pred.requires_grad or learned)):
            return _like(self.loss._derive(_loss.named(*batch), {}, summed), y_pred)
        return _Reduced.apply(
            lambda: self.loss.derive(*batch, inputs=list(learned), sum=summed), *sources
        )

    def extra_repr(self) -> str:
        return repr(self.loss)

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        _checkpoints.store(self.loss, destination, prefix)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *_: Any) -> None:
        _checkpoints.restore(self.loss, state_dict, prefix)
