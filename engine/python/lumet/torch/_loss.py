"""A Lua loss as a module that autograd can differentiate."""

from typing import Any, Literal

import torch

from lumet import _loss
from lumet._errors import FileError, InputError, ScriptError
from lumet._lowering.programs import chosen
from lumet._metric import refuse_option
from lumet._recording import Recorder
from lumet._script import Name
from lumet.torch import _checkpoints
from lumet.torch._autograd import (
    Again,
    Reduced,
    Transformed,
    Unreduced,
    is_in_backward,
    is_transforming,
    like,
    refuse_tangents,
    times,
)
from lumet.torch._inputs import as_batch, is_one_sample, renamed
from lumet.torch._resident import ON_HOST, Resident

_TORCH_NAMES = {"input": "y_pred", "target": "y_true"}


class Loss(torch.nn.Module):
    """Called as `loss(y_pred, y_true, sample_weight=None, **extra)`.

    Weights and extra inputs that require gradients get them. With `reduction="none"`, it gives the
    script's values times its factor and the weights. In eval mode a call leaves the script's state
    as it was. `lower` says whether to run on the tensors' device; by default it does where that
    is not the CPU, and inside torch.compile and torch.func. Other keywords are as for lumet.Loss.
    """

    def __init__(
        self,
        loss: Name | _loss.Loss | None = None,
        /,
        *,
        reduction: Literal["mean", "sum", "none"] = "mean",
        record: Name | None = None,
        lower: bool | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        if reduction not in ("mean", "sum", "none"):
            raise InputError(f"reduction cannot be {reduction!r}; it is 'mean', 'sum' or 'none'")
        for name, value in options.items():
            if _holds_learned(value):
                raise InputError(
                    f"{name} is a constant and gets no gradient; detach it, "
                    "or have the script take it as an extra input of each call"
                )
        self.loss = _loss.loss_of(loss, options)
        self.reduction = reduction
        self._record = Recorder(record)
        self._resident = Resident(self.loss, chosen(lower, record), _TORCH_NAMES)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_resident" not in state:  # as in a pickle of version 1
            self._resident = Resident(self.loss, None, _TORCH_NAMES)

    def __setattr__(self, name: str, value: Any) -> None:
        if type(self) is Loss and name not in ("training", "reduction"):
            refuse_option(vars(self).get("loss"), name, value)
        super().__setattr__(name, value)

    def forward(
        self, y_pred: Any = None, y_true: Any = None, sample_weight: Any = None, **extra: Any
    ) -> Any:
        inputs = _loss.named(y_true, y_pred, sample_weight, extra)
        if self._resident.is_wanted(extra.get("input") if y_pred is None else y_pred):
            found = self._resident.run(inputs, self.reduction, self.training)
            if found is not None:
                return found[1]
        return self._on_host(inputs)

    def check(self) -> None:
        """Waits for the device, and raises if it has refused a batch, whose loss was then NaN."""
        self._resident.drain(None)
        self._resident.raise_fault()

    @torch.compiler.disable(reason=ON_HOST)
    def _on_host(self, inputs: dict[str, Any]) -> Any:
        if len(inputs) > 3:
            inputs = renamed(inputs, _TORCH_NAMES, self.loss)
        if not isinstance(inputs["y_pred"], torch.Tensor):
            raise InputError("give the predictions first, as a tensor: loss(y_pred, y_true)")
        if torch.jit.is_tracing():
            raise ScriptError("torch.jit.trace would keep a lumet loss as a constant; leave it out")
        if is_one_sample(inputs, self.loss):
            return self._on_host(as_batch(inputs)).squeeze(0)
        self.loss.training = self.training
        if self.training:
            if is_in_backward() and self._has_state():
                raise ScriptError(
                    f"{self.loss.name} has state, which torch.utils.checkpoint would move twice; "
                    "call the loss outside the checkpointed function"
                )
            return self._evaluate(inputs)
        before = self.loss.save_bytes() if self._has_state() else None
        value = self._evaluate(inputs)
        if before or self._has_state():  # the batch may have made the first of it
            self.loss.load_bytes(before or self.loss.blank().save_bytes())
        return value

    def _has_state(self) -> bool:
        """Whether the next batch's loss may depend on earlier ones. A stock loss's never does."""
        return self.loss._scripts[0].source is not None and self.loss.has_state

    def _evaluate(self, inputs: dict[str, Any]) -> Any:
        tracking, y_pred = torch.is_grad_enabled(), inputs["y_pred"]
        learned = _learned(inputs) if tracking else []
        if is_transforming():
            return self._transformed(inputs, learned)
        refuse_tangents(inputs.values())
        self._record.add(inputs, self.loss)
        sources = y_pred, *map(inputs.get, learned)
        if self.reduction == "none":
            pullback = _loss.Pullback(self.loss, inputs, learned)
            values = times(
                Unreduced.apply((pullback, self._again(inputs, learned)), *sources)[0],
                pullback.mask,
            )
            return times(values, inputs["sample_weight"]) if values.ndim else values
        if tracking and (y_pred.requires_grad or learned):
            hooks = lambda: self._derive(inputs, learned), self._again(inputs, learned)
            return Reduced.apply(hooks, *sources)[0]
        return like(self.loss._derive(inputs, {}, self.reduction == "sum"), y_pred)

    def _again(self, inputs: dict[str, Any], learned: list[str]) -> Again:
        versions, settings = _versions(inputs), (self.reduction, self.training)

        def again(upstream: Any) -> Any:
            if _versions(inputs) != versions:  # an input has since been changed in place
                return None
            return self._resident.gradients(inputs, *settings, ["y_pred", *learned], upstream)

        return again

    def _derive(self, inputs: dict[str, Any], learned: list[str]) -> _loss.Derivatives:
        batch = inputs["y_true"], inputs["y_pred"], inputs["sample_weight"], inputs
        return self.loss.derive(*batch, inputs=learned, sum=self.reduction == "sum")

    def _transformed(self, inputs: dict[str, Any], learned: list[str]) -> Any:
        if self.reduction == "none":
            raise InputError(
                'inside torch.func, reduction is "mean" or "sum"; for each sample\'s loss, use vmap'
            )
        others = [name for name, value in inputs.items() if isinstance(value, torch.Tensor)]
        names = list(dict.fromkeys(["y_pred", *learned, *others]))

        def derive(*tensors: Any) -> _loss.Derivatives:
            unwrapped = inputs | dict(zip(names, tensors, strict=True))
            self._record.add(unwrapped, self.loss)
            return self._derive(unwrapped, learned)

        return Transformed.apply(derive, *map(inputs.get, names))[0]

    def extra_repr(self) -> str:
        return repr(self.loss)

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, *rest: Any) -> None:
        super()._save_to_state_dict(destination, prefix, *rest)
        if self._has_state():
            destination[prefix + _checkpoints.STATE] = _checkpoints.packed(self.loss.save_bytes())

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        key, errors = prefix + _checkpoints.STATE, rest[-1]
        stored = state_dict.pop(key, None)
        super()._load_from_state_dict(state_dict, prefix, *rest)
        try:
            if stored is not None:
                self.loss.load_bytes(_checkpoints.unpacked(stored))
        except FileError as error:
            if self._has_state():  # or else there is nothing to lose, whatever wrote the entry
                errors.append(_checkpoints.unfit(key, error))


def _versions(inputs: dict[str, Any]) -> list[int]:
    return [x._version for x in inputs.values() if torch.is_tensor(x) and not x.is_inference()]


def _holds_learned(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return any(map(_holds_learned, value.values() if isinstance(value, dict) else value))
    return bool(getattr(value, "requires_grad", False))


def _learned(inputs: dict[str, Any]) -> list[str]:
    """The names of the inputs besides y_pred that require a gradient."""
    names = []
    for name, value in inputs.items():
        if value is None or name == "y_pred" or not _holds_learned(value):
            continue
        if name == "y_true":
            raise InputError("y_true gets no gradient; detach it, or pass it as an extra input")
        if not isinstance(value, torch.Tensor):
            raise InputError(
                f"tensors in a list get no gradient; give {name} as one, by torch.stack"
            )
        names.append(name)
    return names
