"""PyTorch's table of operations, and a program as a node of autograd's graph."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from lumet._errors import ScriptError
from lumet._lowering.operations import completed, numbers_in
from lumet._lowering.programs import Call

NO_FORWARD = (
    "lumet has no forward-mode derivative (jvp, jacfwd), and an input has a tangent; "
    "use reverse mode, such as torch.autograd.grad or torch.func.jacrev"
)

_ALIKE = """sqrt exp expm1 log log1p log2 log10 sin cos atan2 tanh erf erfc lgamma digamma sigmoid
floor ceil round maximum minimum isnan isfinite reshape broadcast_to flip sum all any argmin argmax
cumsum logcumsumexp matmul acos"""


def _constant(like: Any, value: Any, dtype: str) -> Any:
    value = float(value) if isinstance(value, str) else value
    return torch.full((), value, dtype=getattr(torch, dtype), device=like.device)


@functools.lru_cache(maxsize=256)
def _placed(text: str, shape: tuple[int, ...], dtype: str, device: Any) -> Any:
    values = numbers_in(text, list(shape), dtype).tolist()
    return torch.tensor(values, dtype=getattr(torch, dtype), device=device)


def _array(like: Any, text: str, shape: list[int], dtype: str) -> Any:
    """It is sent to the device once. What a compiler or a transform makes cannot be kept."""
    is_plain = torch._guards.active_fake_mode() is None and not (
        torch._C._are_functorch_transforms_active() or torch.is_inference_mode_enabled()
    )
    return (_placed if is_plain else _placed.__wrapped__)(text, tuple(shape), dtype, like.device)


def _prod(x: Any, axes: list[int]) -> Any:
    return x.flatten(axes[0], axes[-1]).prod(axes[0])


def _pad(x: Any, widths: list[list[Any]]) -> Any:
    return torch.nn.functional.pad(x, [width for pair in reversed(widths) for width in pair])


OPERATIONS = completed(
    {name: getattr(torch, name) for name in _ALIKE.split()}
    | {
        "length": lambda x, axis: x.shape[axis],
        "real length": torch.sym_float,
        "zero": lambda x: x.new_zeros(()),
        "raw sign": torch.sign,
        "constant": _constant,
        "array": _array,
        "arange": lambda like, length: torch.arange(length, device=like.device),
        "astype": lambda x, dtype: x.to(getattr(torch, dtype)),
        "select": lambda a, b, mask: torch.where(mask, a, b),
        "power": torch.pow,
        "mod": torch.remainder,
        "trigamma": lambda x: torch.polygamma(1, x),
        "slice": torch.narrow,
        "transpose": torch.permute,
        "pad": _pad,
        "concat": lambda *parts: torch.cat(parts[:-1], parts[-1]),
        "prod": _prod,
        "min": torch.amin,
        "max": torch.amax,
        "sort": lambda x, axis: x.sort(axis).values,
        "argsort": lambda x, axis, down: x.argsort(dim=axis, descending=down, stable=True),
        "searchsorted": lambda edges, x, right: torch.searchsorted(
            edges.contiguous(), x.contiguous(), right=right
        ),
        "take": lambda x, at, axis: x.index_select(axis, at),
        "take_along_axis": lambda x, at, axis: x.gather(axis, at),
        # bincount would wait for the device, to learn its length.
        "segment_sum": lambda base, terms, at, axis: base.index_add(axis, at, terms),
    }
)


def dtype_of(tensor: Any) -> str:
    return str(tensor.dtype).removeprefix("torch.")


@contextlib.contextmanager
def _without_autocast(device: Any) -> Iterator[None]:
    kind = device.type
    is_on = torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)
    with torch.autocast(kind, enabled=False) if is_on else contextlib.nullcontext():
        yield


def run(call: Call, tensors: Sequence[Any], wanted: Sequence[str] | None = None) -> list[Any]:
    """With no gradient."""
    with _without_autocast(tensors[0].device):
        return call([x.detach() for x in tensors], wanted)


class _Order(torch.autograd.Function):
    """One order of a loss. Its backward is the next order, so every rule is the engine's."""

    generate_vmap_rule = True

    @staticmethod
    def forward(call: Call, wanted: str, *tensors: Any) -> tuple[Any, ...]:
        found = run(call, tensors, wanted.split(","))
        # An output may be a view, as of an input, which autograd would not let a caller change.
        is_own = [x._base is None and x.is_contiguous() for x in found]
        return tuple(x if own else x.clone() for x, own in zip(found, is_own, strict=True))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], outputs: tuple[Any, ...]) -> None:
        ctx.call, ctx.wanted = inputs[0], inputs[1].split(",")
        ctx.save_for_backward(*inputs[2:])
        if not ctx.call.request.order:
            ctx.mark_non_differentiable(*outputs[1:])

    @staticmethod
    def backward(ctx: Any, *upstream: Any) -> tuple[Any, ...]:
        call, tensors = ctx.call, ctx.saved_tensors
        sources = call.sources(len(tensors))
        if call.request.order:
            given = dict(zip(ctx.wanted, upstream, strict=True))
            upstream = tuple(
                given[name] if name in given else torch.zeros_like(tensors[at])
                for name, at in zip(call.outputs, sources, strict=False)
            )
        needed = [at for at in sources if ctx.needs_input_grad[at + 2]]
        found = dict(zip(needed, gradients(call, tensors, upstream, needed), strict=True))
        return None, None, *map(found.get, range(len(tensors)))

    @staticmethod
    def jvp(*_: Any) -> Any:
        raise ScriptError(NO_FORWARD)


def gradients(
    call: Call, tensors: Sequence[Any], upstream: Sequence[Any], needed: Sequence[int]
) -> Sequence[Any]:
    """Of the tensors at those positions. They can be differentiated again."""
    sources = call.sources(len(tensors))
    pullback, given = call.pullback(tensors, upstream)
    wanted = ",".join(pullback.outputs[sources.index(at)] for at in needed)
    return _Order.apply(pullback, wanted, *given) if needed else ()


def differentiable(call: Call, tensors: Sequence[Any]) -> Sequence[Any]:
    """A loss's outputs."""
    found: Sequence[Any] = _Order.apply(call, ",".join(call.outputs), *tensors)
    return found
