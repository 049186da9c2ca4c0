"""Running a script on its tensors' device, eagerly or inside torch.compile's graph.

Dynamo does not look inside the two functions that are allowed in its graph. It and the compiler
call them on fake tensors, which is when Lua runs, so they take only tensors and constants.
"""

import secrets
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.utils._python_dispatch import _disable_current_modes

from lumet._arrays import Spare
from lumet._errors import InputError
from lumet._lowering import on_torch
from lumet._lowering.programs import FAULTS, Call, Lowering, Placeholder, Refusal, Request, absorb
from lumet._metric import Running
from lumet.torch._autograd import is_in_backward, is_transforming, times
from lumet.torch._inputs import as_batch, is_one_sample, renamed

ON_HOST = (
    "this lumet script runs on the host, which takes a break in the graph; compile with "
    "fullgraph=False, and see the LoweringWarning, or the error with lower=True, for the reason"
)

_residents = weakref.WeakValueDictionary[str, "Resident"]()


class Resident:
    """A script's programs, and the totals that they keep: a tensor for each layout and device."""

    def __init__(self, script: Running, choice: bool | None, aliases: dict[str, str]) -> None:
        self.lowering, self.choice, self.aliases = Lowering(script, choice), choice, aliases
        self.key = secrets.token_hex(8)
        self.fault: InputError | None = None
        self._slots: list[tuple[str, int, str, Any]] = []
        _residents[self.key] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return Resident, (self.lowering.script, self.choice, self.aliases), {"fault": self.fault}

    def is_wanted(self, lead: Any) -> bool:
        if self.choice is False or not isinstance(lead, torch.Tensor):
            return bool(self.choice)
        if torch.compiler.is_compiling():
            return not torch.compiler._is_exporting_flag  # to Dynamo, is_exporting() is always true
        return bool(self.choice or not lead.is_cpu or is_transforming()) and not (
            torch.jit.is_tracing()
        )

    def run(
        self, inputs: dict[str, Any], reduction: str | None, training: bool, alone: bool = False
    ) -> tuple[Any, ...] | None:
        """The totals' slot and then a loss's value, or None if the host must take the batch.

        With `alone`, a metric's totals for just this batch follow, and then any mean of them.
        """
        tensors = _as_tensors(inputs, self.aliases)
        # A reloaded script needs a new graph, which a compiler sees from its source.
        source = "".join([script.source or "" for script in self.lowering.script._scripts])
        what = self.key, source, reduction, training, ",".join(tensors)
        slot = _choose(*what, *tensors.values()).shape[0] - 1
        if slot < 0:
            return None
        totals = getattr(self, f"totals_{slot}")
        is_compiling = torch.compiler.is_compiling()
        if not is_compiling and is_transforming():
            found = _replay(*what, alone, torch.zeros_like(totals), *tensors.values())
            self._note_transformed(found[0], totals)
            return slot, *found[1:]
        found = _replay(*what, alone, totals.clone(), *tensors.values())
        if is_compiling or not is_in_backward():
            totals.copy_(found[0])
        return slot, *found[1:]

    def _note_transformed(self, faults: Any, totals: Any) -> None:
        """In torch.func nothing may be changed in place, and each entry of a vmap has faults."""
        functorch = torch._C._functorch
        with torch._C._DisableFuncTorch():
            axis = 0
            while functorch.is_functorch_wrapped_tensor(faults):
                axis += 0 <= functorch.maybe_get_bdim(faults) <= axis
                faults = functorch.get_unwrapped(faults)
            each = faults.detach().movedim(axis, -1).reshape(-1, FAULTS)
            first = each.index_select(0, each[:, 0].argmax(keepdim=True))[0]
            if totals.is_cpu and not self.choice and (fault := self.lowering.fault_in(first)):
                raise fault
            totals[1:] = torch.where(totals[0] > 0, totals[1:], first[1:])
            totals[0] += first[0]

    def slot_for(self, call: Call, device: Any) -> int:
        """Its tensor is an attribute, which a compiler that is tracing has yet to look at."""
        program = call.program
        slot = program.layout, program.size, program.dtype, device
        if slot not in self._slots:
            with (
                unset_fake_temporarily(),
                _disable_current_modes(),
                torch._C._DisableFuncTorch(),
                torch.inference_mode(False),
            ):
                zeros = torch.zeros(
                    program.size, dtype=getattr(torch, program.dtype), device=device
                )
            torch._dynamo.mark_static(zeros)
            torch._dynamo.mark_static_address(zeros, guard=False)  # or CUDA graphs are not used
            setattr(self, f"totals_{len(self._slots)}", zeros)
            self._slots.append(slot)
        return self._slots.index(slot)

    def _totals(self) -> Iterator[tuple[str, Any]]:
        return ((slot[0], getattr(self, f"totals_{i}")) for i, slot in enumerate(self._slots))

    def drain(self, metric: Running | None) -> None:
        """Waits for the device, and moves its totals into the metric. The first fault is kept."""
        for layout, totals in self._totals():
            if not totals.is_meta:
                values = totals.tolist()
                if metric is not None:
                    absorb(metric, layout, values)
                self.fault = self.fault or self.lowering.fault_in(values)
                totals.zero_()

    def layout(self, slot: int) -> str:
        return self._slots[slot][0]

    def raise_fault(self) -> None:
        fault, self.fault = self.fault, None
        if fault:
            raise fault

    def clear(self) -> None:
        self.fault = None
        for _, totals in self._totals():
            totals.zero_()

    def call_for(
        self, inputs: dict[str, Any], reduction: str | None, training: bool
    ) -> tuple[Call, dict[str, Any], bool] | Refusal:
        """With the inputs as the script takes them, and whether they were one sample's."""
        script = self.lowering.script
        inputs = renamed({"y_true": None, "y_pred": None} | inputs, self.aliases, script)
        is_one = is_one_sample(inputs, script)
        tensors = {
            name: x.value if isinstance(x, Spare) else x
            for name, x in (as_batch(inputs) if is_one else inputs).items()
            if x is not None
        }
        learns = any(x.requires_grad for x in tensors.values()) and reduction is not None
        found = self.lowering.first_of(_requests(tensors, reduction, training), learns)
        if isinstance(found, Refusal):
            return found
        return Call(self.lowering, found, on_torch.OPERATIONS), tensors, is_one

    def gradients(
        self,
        inputs: dict[str, Any],
        reduction: str,
        training: bool,
        names: list[str],
        upstream: Any,
    ) -> Sequence[Any] | None:
        """Those of a loss that the engine has computed, in a form that has derivatives itself."""
        found = self.call_for(_as_tensors(inputs, self.aliases), reduction, training)
        if self.choice is False or isinstance(found, Refusal):
            return None
        call, tensors, _ = found
        seed = upstream.to(getattr(torch, call.program.dtype))
        needed = [list(tensors).index(name) for name in names]
        return on_torch.gradients(call, [*tensors.values(), None], [seed], needed)


def _as_tensors(inputs: dict[str, Any], aliases: dict[str, str]) -> dict[str, Any]:
    """All on one device; or none, if any is not made of numbers."""
    given = {name: x for name, x in inputs.items() if x is not None}
    leads = [
        x
        for lead in ("y_pred", "y_true")
        for name, x in given.items()
        if aliases.get(name, name) == lead and isinstance(x, torch.Tensor)
    ]
    if not leads or not all(map(_is_numeric, given.values())):
        return {}
    return {name: _on(x, leads[0]) for name, x in given.items()}


def _on(x: Any, lead: Any) -> Any:
    if isinstance(x, torch.Tensor):
        return x.to(lead.device)
    if isinstance(x, float):
        return torch.full((), x, dtype=torch.promote_types(lead.dtype, torch.float32)).to(
            lead.device
        )
    return torch.as_tensor(x, device=lead.device)


def _is_numeric(x: Any) -> bool:
    if isinstance(x, torch.Tensor):
        return x.layout == torch.strided and not x.is_nested
    return isinstance(x, int | float) or (type(x).__name__ == "ndarray" and x.dtype.kind in "biuf")


def _requests(tensors: dict[str, Any], reduction: str | None, training: bool) -> Iterator[Request]:
    """Lengths that a compiler has left open stay so if the script allows. Reading one fixes it."""
    if not tensors:
        return
    lead = tensors["y_pred" if "y_pred" in tensors else "y_true"]
    is_wide = lead.dtype == torch.float64 or not (lead.is_floating_point() or lead.is_mps)
    is_open = any(isinstance(n, torch.SymInt) for x in tensors.values() for n in x.shape)
    for open_axes in dict.fromkeys([lead.ndim, max(lead.ndim - 1, 1), 1, 0] if is_open else [0]):
        for x in tensors.values() if open_axes <= 1 else [lead]:
            for length in x.shape[open_axes:]:
                int(length)
        symbols: list[tuple[bool, Any]] = []
        inputs = tuple(
            Placeholder(
                name,
                on_torch.dtype_of(x),
                tuple(_symbol(n, axis == 0, lead, symbols) for axis, n in enumerate(x.shape)),
            )
            for name, x in tensors.items()
        )
        yield Request(inputs, reduction, is_wide, training)


def _symbol(length: Any, is_first: bool, lead: Any, symbols: list[tuple[bool, Any]]) -> int:
    """Comparing lengths makes the compiler guard that they stay equal, or unequal."""
    if not _is_fixed(length):
        for other in lead.shape[:1] if is_first else lead.shape[1:]:
            if length == other:
                length = other
                break
    if _is_fixed(length):
        return int(length)
    for i, (was_first, other) in enumerate(symbols):
        if was_first == is_first and length == other:
            return -1 - i
    symbols.append((is_first, length))
    return -len(symbols)


def _is_fixed(length: Any) -> bool:
    return isinstance(length, int) or bool(length.node.expr.is_number)


def _call_for(
    key: str, reduction: str | None, training: bool, names: str, tensors: Sequence[Any]
) -> tuple[Call, dict[str, Any], bool] | Refusal:
    inputs = dict(zip(names.split(","), tensors, strict=False))
    return _residents[key].call_for(inputs, reduction, training)


@torch.compiler.allow_in_graph
def _choose(
    key: str, _: str, reduction: str | None, training: bool, names: str, *tensors: Any
) -> Any:
    """Only a shape can be told to a compiler, so the length is the slot plus 1, or 0 for none."""
    found, slot = _call_for(key, reduction, training, names, tensors), -1
    if isinstance(found, Refusal):
        # With fullgraph=True, the host would never get to say what is wrong with the batch.
        is_eager = torch._guards.active_fake_mode() is None
        _residents[key].lowering.give_up(found._replace(is_error=found.is_error and is_eager))
    else:
        slot = _residents[key].slot_for(found[0], tensors[0].device)
    return torch.empty(slot + 1, 0)


@torch.compiler.allow_in_graph
def _replay(
    key: str,
    _: str,
    reduction: str | None,
    training: bool,
    names: str,
    alone: bool,
    totals: Any,
    *given: Any,
) -> tuple[Any, ...]:
    found = _call_for(key, reduction, training, names, given)
    assert not isinstance(found, Refusal)
    call, tensors, is_one = found
    if reduction is None:
        (after,) = on_torch.run(call, [*tensors.values(), totals])
        if not alone:
            return (after,)
        (own,) = on_torch.run(call, [*tensors.values(), torch.zeros_like(totals)])
        mean = call.program.mean
        return (after, own, own[mean[0]] / own[mean[1]]) if mean else (after, own)
    if torch.is_grad_enabled() and "y_true" in tensors and tensors["y_true"].requires_grad:
        raise InputError("y_true gets no gradient; detach it, or pass it as an extra input")
    value, after, *mask = on_torch.differentiable(call, [*tensors.values(), totals])
    if reduction == "none":
        value = times(value, mask[0]) if mask else value
        value = times(value, tensors.get("sample_weight")) if value.ndim else value
    return after, value.squeeze(0) if is_one else value
