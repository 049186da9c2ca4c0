"""Cases for losses: the value from a function of torch tensors, and its derivatives by autograd."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from common import Cases

LARGEST_HESSIAN = 40
Oracle = Callable[..., Any]


def weighted_mean(values: Any, weight: torch.Tensor | None) -> torch.Tensor:
    """The short form's rule, on values or on (values, factor)."""
    values, factor = values if isinstance(values, tuple) else (values, torch.ones_like(values))
    if weight is not None:
        factor = factor * weight.reshape(-1, *[1] * (values.ndim - 1))
    return (values * factor).sum() / factor.sum()


def as_tensor(array: np.ndarray) -> torch.Tensor:
    return torch.tensor(array.astype(np.float64) if array.dtype.kind == "f" else array)


def hessian_diagonal(gradient: torch.Tensor, y_pred: torch.Tensor) -> torch.Tensor:
    if not gradient.requires_grad:
        return torch.zeros_like(y_pred)
    rows = [
        torch.autograd.grad(slope, y_pred, retain_graph=True, materialize_grads=True)[0].flatten()
        for slope in gradient.flatten()
    ]
    return torch.stack(rows).diagonal().reshape(y_pred.shape)


def short(array: torch.Tensor) -> np.ndarray:
    """Eleven digits, which is more than any tolerance needs."""
    return np.vectorize(lambda value: float(f"{value:.11g}"))(array.detach().double().numpy())


class LossCases(Cases):
    """Adds a loss twice: in float64, and then in float32 with weights."""

    def __init__(self, field: str, seed: int) -> None:
        super().__init__(field)
        self.random = np.random.default_rng(seed)

    def normal(self, *shape: int, scale: float = 1.5) -> np.ndarray:
        return (scale * self.random.normal(size=shape)).round(3)

    def uniform(self, *shape: int, low: float = 0.02, high: float = 0.98) -> np.ndarray:
        return self.random.uniform(low, high, shape).round(3)

    def ids(self, classes: int, *shape: int) -> np.ndarray:
        return self.random.integers(classes, size=shape)

    def distributions(self, *shape: int) -> np.ndarray:
        """In 256ths, so that each row adds up to exactly 1 in float32 too."""
        shares = self.random.dirichlet(np.ones(shape[-1]), shape[:-1])
        return (1 + self.random.multinomial(256 - shape[-1], shares)) / 256

    def weights(self, rows: int) -> np.ndarray:
        return self.random.permutation(np.r_[0, 2, self.random.integers(1, 4, rows)][:rows]) * 1.0

    def derive(
        self,
        metric: str,
        source: str,
        oracle: Oracle,
        *,
        hessian: bool = True,
        coupled: bool = False,
        one_batch: bool = False,
        tolerance: float | None = None,
        **inputs: np.ndarray,
    ) -> None:
        """The oracle takes the inputs in order, and gives values for each row.

        A coupled one gives the batch's loss, and meets weights as repeated rows.
        """
        narrow = {k: v.astype(np.float32) if v.dtype.kind == "f" else v for k, v in inputs.items()}
        for arrays, weight in ((inputs, None), (narrow, self.weights(len(inputs["y_pred"])))):
            tensors = {name: as_tensor(array) for name, array in arrays.items()}
            y_pred = tensors["y_pred"].requires_grad_()
            repeats = None if weight is None else torch.tensor(weight)
            if coupled and repeats is not None:
                loss = oracle(*(x.repeat_interleave(repeats.long(), 0) for x in tensors.values()))
            elif coupled:
                loss = oracle(*tensors.values())
            else:
                loss = weighted_mean(oracle(*tensors.values()), repeats)
            curved = hessian and weight is None and y_pred.numel() <= LARGEST_HESSIAN
            (gradient,) = torch.autograd.grad(loss, y_pred, create_graph=curved)
            self.add(
                metric,
                source,
                loss.item(),
                gradient=short(gradient),
                hessian=short(hessian_diagonal(gradient, y_pred)) if curved else None,
                one_batch=one_batch,
                tolerance=tolerance,
                sample_weight=weight,
                **arrays,
            )
