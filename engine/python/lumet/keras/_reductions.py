"""Keras's ways of reducing a loss's values, and their gradients, on the host."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lumet._errors import Error, InputError
from lumet._loss import Loss
from lumet.keras._backends.base import Names
from lumet.keras._batches import USUAL, lined_up

_WEIGHT = "sample_weight"

Inputs = dict[str, Any]


class Reduced(NamedTuple):
    value: Any
    pull_back: Callable[[Any], dict[str, Any]]
    """From the gradient of the value to those of the inputs that were wanted."""


def has_state(loss: Loss) -> bool:
    """Whether its values may depend on earlier batches. A stock loss's totals are for `result`."""
    return loss._scripts[0].source is not None and loss.has_state


@contextmanager
def state_kept(loss: Loss) -> Iterator[None]:
    """Puts the loss's state back afterwards."""
    state = saved_state(loss, "keep it from changing in evaluation")
    try:
        yield
    finally:
        if state:
            loss.load_bytes(state)
        elif has_state(loss):
            loss.reset()


def saved_state(loss: Loss, purpose: str) -> bytes | None:
    try:
        return loss.save_bytes() if has_state(loss) else None
    except Error as error:
        raise InputError(
            f"Keras needs a copy of {loss.name}'s state to {purpose}; keep what is not data in "
            f"the script's locals, and not in self: {error}"
        ) from None


def _arguments(inputs: Inputs) -> tuple[Any, ...]:
    return *(inputs[name] for name in USUAL), {n: x for n, x in inputs.items() if n not in USUAL}


def _others(wanted: Names) -> list[str]:
    return [name for name in wanted if name != "y_pred"]


def averaged(loss: Loss, inputs: Inputs, wanted: Names, counted: float | None) -> Reduced:
    """The engine divides by the sum of the weights, as Keras does if `counted` is None.

    Otherwise Keras divides by the number of values, of which its mask counts that fraction.
    """
    weight, scale, slope = inputs[_WEIGHT], 1.0, 0.0
    if counted and weight is not None and weight.size:
        scale, slope = weight.mean(dtype=np.float64) / counted, 1 / (weight.size * counted)
    if not wanted:
        return Reduced(scale * loss(**inputs), lambda _: {})
    at_ones = None
    if _WEIGHT in wanted and slope and not scale:
        # With no weight there is no mean, but the product's slope is that at equal weights.
        with state_kept(loss):
            at_ones = averaged(loss, inputs | {_WEIGHT: np.ones_like(weight)}, wanted, counted)
    found = loss.derive(*_arguments(inputs), inputs=_others(wanted))
    gradients = {"y_pred": found.gradient, **found.gradients}
    if scale != 1:
        gradients = {name: float(scale) * each for name, each in gradients.items()}
    if _WEIGHT in wanted:
        own = gradients[_WEIGHT] + slope * found.loss
        gradients[_WEIGHT] = at_ones.pull_back(None)[_WEIGHT] if at_ones else own
    return Reduced(scale * found.loss, lambda _: gradients)


def by_rows(loss: Loss, inputs: Inputs, wanted: Names, rank: int, is_sum: bool) -> Reduced:
    """The weighted values with their first `rank` axes left: as sums, or else as means."""
    pullback = loss.forward(*_arguments(inputs), inputs=_others(wanted))
    values, y_pred, weight = pullback.values, inputs["y_pred"], inputs[_WEIGHT]
    if values.ndim < rank > 1:
        raise InputError(
            f"{loss.name} gives values of shape {values.shape}, which the weights or Keras's mask "
            f"do not fit, since they have {rank} axes"
        )
    shares = np.ones(values.shape) if pullback.mask is None else np.array(pullback.mask, float)
    factor, rows = np.ones(()), y_pred.shape[:rank]
    if not values.ndim:  # one value for the whole batch, which the script has weighted
        shares *= 1 if rank else len(y_pred)
        if is_sum and weight is not None and weight.size:
            factor = np.asarray(weight.mean(dtype=np.float64))
    else:
        if not is_sum:
            shares /= math.prod(values.shape[rank:])
        elif values.ndim > max(rank, 1) and values.shape == y_pred.shape:
            shares /= values.shape[-1]  # as Keras's own losses take the mean over that axis
        if weight is not None:
            factor = lined_up(np.array(weight, float), values.ndim)
    # Weight 0 removes a value that is NaN, but a finite one is still that weight's gradient.
    terms = np.where((shares * factor != 0) | np.isfinite(values), values, 0) * shares
    totals = (terms * factor).sum(tuple(range(rank, values.ndim)))
    weight_shape = None if weight is None else weight.shape

    def pull_back(upstream: Any) -> dict[str, Any]:
        seed = np.asarray(1.0 if upstream is None else upstream)
        seed = lined_up(seed, values.ndim) if values.ndim else seed.sum()
        gradients = pullback(seed * shares * factor)
        if _WEIGHT in wanted and weight_shape is not None and (values.ndim or is_sum):
            gradients[_WEIGHT] = gradients[_WEIGHT] + _for_weights(seed * terms, weight_shape)
        return gradients

    return Reduced(totals if values.ndim else np.broadcast_to(totals, rows), pull_back)


def _for_weights(terms: NDArray[Any], shape: tuple[int, ...]) -> Any:
    """The sum of the terms that each weight multiplies."""
    if not terms.ndim:
        return terms / max(math.prod(shape), 1)
    stretched = [axis for axis in range(terms.ndim) if shape[axis : axis + 1] in ((), (1,))]
    return terms.sum(tuple(stretched)).reshape(shape)
