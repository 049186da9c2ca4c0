"""Cases from libraries that take no weights: a whole weight is a row repeated that often."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from derived import LossCases, as_tensor


class RepeatedCases(LossCases):
    def compare(
        self,
        metric: str,
        source: str,
        oracle: Callable[..., Any],
        *,
        tolerance: float = 1e-9,
        **inputs: np.ndarray,
    ) -> None:
        """The oracle takes the inputs in order, as tensors."""
        weight = self.weights(len(inputs["y_pred"]))
        repeats = torch.tensor(weight).long()
        expect = oracle(*(as_tensor(x).repeat_interleave(repeats, 0) for x in inputs.values()))
        self.add(metric, source, expect, tolerance=tolerance, sample_weight=weight, **inputs)

    def score(
        self,
        metric: str,
        function: Callable[..., Any],
        y_true: np.ndarray,
        y_pred: np.ndarray,
        tolerance: float = 1e-9,
        **settings: Any,
    ) -> None:
        """The mean of what a function of torchmetrics gives."""
        self.compare(
            metric,
            f"torchmetrics {function.__name__}",
            lambda y, p: function(p, y, **settings).mean(),
            tolerance=tolerance,
            y_true=y_true,
            y_pred=y_pred,
        )
