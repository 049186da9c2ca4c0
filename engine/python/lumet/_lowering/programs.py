"""A script's programs, by the shapes of their inputs. docs/lowering.md describes their form."""

import json
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lumet._errors import InputError, LoweringWarning, ScriptError
from lumet._metric import Running
from lumet._results import title

Operations: TypeAlias = Mapping[str, Callable[..., Any]]
"""Each takes its operands and then its arguments. One with no operands first gets an input."""

DTYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64"),
)
"""In the order of lumet_dtype."""

FAULTS = 4
"""So many totals come first: the batches refused, and the first one's check, row and value."""

_MOST_PROGRAMS = 512
_MOST_STEPS = 3000  # beyond this, a compiler takes minutes over what the engine does at once


class Placeholder(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int, ...]
    """-1, -2 and so on stand for lengths that are not known yet."""


class Request(NamedTuple):
    inputs: tuple[Placeholder, ...]
    reduction: str | None
    """None for a metric."""
    is_wide: bool
    training: bool
    ids: tuple[str, ...] = ()
    order: int = 0

    @property
    def sources(self) -> list[int]:
        """The positions of the inputs that a loss is differentiated by."""
        return [i for i, x in enumerate(self.inputs) if "float" in x.dtype and x.name != "y_true"]


class Refusal(NamedTuple):
    reason: str
    is_error: bool = False
    """Whether it is about this batch and not the script, so that the host should just take it."""


class Program:
    def __init__(self, exported: dict[str, Any]) -> None:
        self.steps: list[tuple[str, list[int], list[Any]]] = exported["steps"]
        self.outputs: dict[str, int] = exported["outputs"]
        self.checks: dict[int, str] = dict(exported["checks"])
        self.dtype: str = exported["dtype"]
        self.layout: str = exported["layout"]
        self.size: int = exported["size"]
        self.mean: list[int] | None = exported.get("mean")
        self._plans: dict[tuple[str, ...], list[Any]] = {}

    def _plan(self, wanted: tuple[str, ...]) -> list[Any]:
        """The steps that are needed, each with the results that nothing after it needs."""
        needed, plan = {self.outputs[name] for name in wanted}, []
        for at, (op, operands, arguments) in reversed(list(enumerate(self.steps))):
            if at in needed:
                varies = "'terms'" in repr(arguments)
                plan.append((at, op, operands, arguments, varies, set(operands) - needed))
                needed.update(operands)
        return plan[::-1]

    def run(
        self,
        operations: Operations,
        tensors: Mapping[str, Any],
        lengths: Sequence[Any],
        wanted: tuple[str, ...],
    ) -> list[Any]:
        if wanted not in self._plans:
            self._plans[wanted] = self._plan(wanted)
        values: dict[int, Any] = {}
        like = tensors.get("y_pred", next(iter(tensors.values())))
        for at, op, operands, arguments, varies, spent in self._plans[wanted]:
            if op == "input":
                values[at] = tensors[arguments[0]]
                continue
            given = _evaluated(arguments, lengths, operations) if varies else arguments
            values[at] = operations[op](*([values[x] for x in operands] or [like]), *given)
            for each in spent:
                del values[each]
        return [values[self.outputs[name]] for name in wanted]


def _evaluated(argument: Any, lengths: Sequence[Any], operations: Operations) -> Any:
    if isinstance(argument, list):
        return [_evaluated(each, lengths, operations) for each in argument]
    if not isinstance(argument, dict):
        return argument
    value, terms = argument["factor"], argument["terms"]
    is_whole = isinstance(value, int) and all(power in (1, 2, 3) for _, _, power in terms)
    for symbol, offset, power in terms:
        length = lengths[symbol] + offset if offset else lengths[symbol]
        length = length if is_whole else operations["real length"](length)
        value = value * (length if power == 1 else length**power)
    return value


def chosen(lower: bool | None, record: Any) -> bool | None:
    """What an adapter's `lower` comes to. Batches can be recorded only on the host."""
    if lower not in (None, True, False):
        raise InputError(f"lower cannot be {lower!r}; it is True, False, or None to choose")
    if lower and record is not None:
        raise InputError("batches are recorded on the host; leave out record or lower=True")
    return lower if record is None else False


class Lowering:
    """What one adapter knows of its script's programs. `choice` is the adapter's `lower`."""

    def __init__(self, script: Running, choice: bool | None) -> None:
        self.script, self.choice = script, choice
        self._lock = threading.RLock()
        self._twin: Running | None = None  # whose mode can be set while the script is at work
        self._twin_of: Any = None
        self._found: dict[Request, Program | Refusal] = {}
        self._messages: dict[int, str] = {}
        self._has_noted = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Lowering, (self.script, self.choice)

    def find(self, request: Request) -> Program | Refusal:
        with self._lock:
            if self._twin is None or self._twin_of is not self.script._scripts:  # it was reloaded
                self._twin, self._twin_of = self.script.blank(), self.script._scripts
                self._found.clear()
            if request in self._found:
                return self._found[request]
            found = _exported(self._twin, request)
            if isinstance(found, Program):
                self._messages |= found.checks
            elif found.is_error:  # which another batch may settle, as for the class axis
                return found
            if len(self._found) == _MOST_PROGRAMS:
                del self._found[next(iter(self._found))]
            self._found[request] = found
            return found

    def program(self, request: Request) -> Program:
        found = self.find(request)
        if isinstance(found, Refusal):
            raise ScriptError(f"{title(self.script)} does not lower: {found.reason}")
        return found

    def first_of(
        self, requests: Iterable[Request], with_gradient: bool, must: bool = False
    ) -> Request | Refusal:
        """The first request that has a program, or why the last has none."""
        found: Program | Refusal = Refusal("its inputs are not all arrays of numbers")
        for request in requests:
            found = self.find(request)
            if isinstance(found, Program) and with_gradient:
                slopes = self.find(request._replace(order=1))
                found = slopes if isinstance(slopes, Refusal) else found
            if isinstance(found, Refusal):
                continue
            if len(found.steps) <= _MOST_STEPS or must or self.choice:
                return request
            return Refusal(
                f"it takes {len(found.steps)} steps; to lower it even so, set lower=True"
            )
        assert isinstance(found, Refusal)
        return found

    def give_up(self, refusal: Refusal) -> None:
        """Before a batch goes to the host. That will raise whatever is wrong with the batch."""
        name = title(self.script)
        if refusal.is_error:
            return
        if self.choice:
            raise ScriptError(
                f"{name} does not lower: {refusal.reason}; for the host, leave out lower=True"
            )
        if not self._has_noted:
            self._has_noted = True
            message = f"{name} runs on the host: {refusal.reason}; lower=False silences this note"
            warnings.warn(message, LoweringWarning, stacklevel=2)

    def fault_in(self, totals: Any) -> InputError | None:
        """The error that the host would have raised for the first batch that was refused."""
        if not totals[0]:
            return None
        count, check, row, value = map(float, totals[:FAULTS])
        message = self._messages.get(int(check), "a batch failed a check, with the value %s")
        exact = np.float32(value) if np.float32(value) == value else value
        shown = str(exact).removesuffix(".0")
        place = f" in row {row:.0f} of its batch (counting from 0)" if row >= 0 else ""
        message = message.replace("%s", shown + place, 1) if "%s" in message else message + place
        batches = "that batch was" if count == 1 else f"that batch and {count - 1:.0f} more were"
        return InputError(f"{message}\n  {batches} refused on the device, and left out")


def _exported(script: Running, request: Request) -> Program | Refusal:
    if unknown := [x.name for x in request.inputs if x.dtype not in DTYPES]:
        return Refusal(f"{unknown[0]} is not an array of numbers")
    if any(0 in x.shape for x in request.inputs):
        return Refusal("the batch is empty", is_error=True)
    inputs = tuple(
        (x.name, DTYPES.index(x.dtype), np.array(x.shape, np.int64).tobytes())
        for x in request.inputs
    )
    names = tuple(request.inputs[i].name for i in request.sources)
    script.training = request.training
    exported = json.loads(
        script._lower(inputs, request.reduction, request.order, names, request.ids, request.is_wide)
    )
    return Refusal(**exported) if "reason" in exported else Program(exported)


def absorb(metric: Running, layout: str, totals: Any) -> None:
    """Adds what a program has counted to a metric's state."""
    metric._absorb(layout, np.asarray(totals, np.float64).tobytes())


class Call:
    """One order of a request's programs, as a function of a flat list of tensors.

    Those are the inputs, and then the totals at order 0, or else the cotangents. The orders above 0
    give a gradient for each of the previous one's `sources`.
    """

    def __init__(self, lowering: Lowering, request: Request, operations: Operations) -> None:
        self.request, self.program = request, lowering.program(request)
        self._lowering, self._operations = lowering, operations
        self.outputs = tuple(self.program.outputs)
        if request.order:
            self.outputs = tuple(f"gradient {i + 1}" for i in range(len(self.outputs)))
        elif request.reduction:
            self.outputs = ("value", "totals", "mask")[: len(self.outputs)]

    def __call__(self, tensors: Sequence[Any], wanted: Iterable[str] | None = None) -> list[Any]:
        inputs = self.request.inputs
        others = [f"cotangent {i + 1}" for i in range(len(tensors) - len(inputs))]
        names = [x.name for x in inputs] + (others if self.request.order else ["totals"])
        lengths: dict[int, Any] = {}
        for placeholder, tensor in zip(inputs, tensors, strict=False):
            for axis, length in enumerate(placeholder.shape):
                if length < 0 and length not in lengths:
                    lengths[length] = self._operations["length"](tensor, axis)
        return self.program.run(
            self._operations,
            dict(zip(names, tensors, strict=True)),
            [lengths[-1 - symbol] for symbol in range(len(lengths))],
            self.outputs if wanted is None else tuple(wanted),
        )

    def sources(self, count: int) -> list[int]:
        """The positions, among so many tensors, of those that have gradients."""
        cotangents = range(len(self.request.inputs), count) if self.request.order else ()
        return [*self.request.sources, *cotangents]

    def pullback(self, tensors: Sequence[Any], upstream: Sequence[Any]) -> tuple["Call", list[Any]]:
        """The next order, and its tensors, given a cotangent for each output."""
        request = self.request._replace(order=self.request.order + 1)
        given = [*tensors, *upstream] if self.request.order else [*tensors[:-1], upstream[0]]
        return Call(self._lowering, request, self._operations), given
