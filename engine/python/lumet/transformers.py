"""Lua losses and metrics for the Hugging Face Trainer."""

import inspect
import warnings
from collections.abc import Iterable, Iterator, Mapping
from types import FrameType
from typing import Any

import numpy as np
import torch

import lumet.torch
from lumet._errors import InputError
from lumet._metric import Collection, Named

__all__ = ["Loss", "Metrics"]

PADDING = -100


def _by_token(y_pred: Any, labels: Any, shift: bool | None) -> tuple[Any, Any, Any]:
    """The predictions, the labels and a mask of those that count, with each token as a row."""
    if labels is None:
        raise InputError("the batch has no labels; keep a column named labels in the data set")
    if labels.is_floating_point():
        return y_pred, labels, None
    if labels.ndim == 2 and (y_pred.ndim == 3 or not y_pred.is_floating_point()):
        if shift is None:
            raise InputError(
                "say which token each position predicts: shift=True for the next, as in a causal "
                "language model, or shift=False for its own"
            )
        if y_pred.shape[:2] != labels.shape:
            raise InputError(
                f"predictions of shape {tuple(y_pred.shape)} do not have a position for each of "
                f"the labels, of shape {tuple(labels.shape)}"
            )
        if shift:  # moving the labels copies no logits
            labels = torch.nn.functional.pad(labels[:, 1:], (0, 1), value=PADDING)
        y_pred, labels = y_pred.flatten(0, 1), labels.flatten()
    counts = labels != PADDING
    return y_pred, labels * counts, counts


class Loss(torch.nn.Module):
    """For `Trainer(compute_loss_func=...)`. Labels of -100 get weight 0.

    For a model with a label for each token, `shift` says whether position i predicts label i + 1.
    Other arguments are as for lumet.torch.Loss.
    """

    def __init__(self, loss: Any = None, /, *, shift: bool | None = None, **options: Any) -> None:
        super().__init__()
        self.loss, self.shift = lumet.torch.Loss(loss, reduction="mean", **options), shift

    def forward(self, outputs: Any, labels: Any, num_items_in_batch: Any = None) -> Any:
        logits = outputs["logits"] if isinstance(outputs, Mapping) else outputs[0]
        y_pred, y_true, counts = _by_token(logits, labels, self.shift)
        self.loss.train(torch.is_grad_enabled())
        mean = self.loss(y_pred, y_true, counts)
        if num_items_in_batch is None:
            return mean
        # The Trainer counts the labels of all the batches that make one step.
        return mean * ((y_true.numel() if counts is None else counts.sum()) / num_items_in_batch)


def _flattened(name: str, value: Any) -> Iterator[tuple[str, float]]:
    if isinstance(value, dict) or np.ndim(value):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(f"{name}_{key}", part)
    else:
        yield name, float(value)


def _evaluation_loop() -> FrameType | None:
    """The Trainer tells nobody when an evaluation starts, so only its frame can show a new one."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "evaluation_loop":
        frame = frame.f_back
    return frame


class Metrics:
    """For `Trainer(compute_metrics=...)`, with `TrainingArguments(batch_eval_metrics=True)`.

    `shift` is as for Loss. Metrics of text need the `tokenizer`, to decode generated ids.
    Other arguments are as for lumet.Collection.
    """

    def __init__(
        self,
        metrics: Mapping[str, Named] | Iterable[Named] | str,
        /,
        *,
        shift: bool | None = None,
        tokenizer: Any = None,
        **settings: Any,
    ) -> None:
        self.metrics = Collection([metrics] if isinstance(metrics, str) else metrics, **settings)
        self.metrics.training = False
        self.shift, self.tokenizer = shift, tokenizer
        self._takes_text = self.metrics.inputs.get("y_pred") == "text"
        self._loop: FrameType | None = None
        if self._takes_text and tokenizer is None:
            raise InputError("these metrics take text; give tokenizer=, to decode the ids")

    def _decode(self, ids: Any) -> list[str]:
        if ids.is_floating_point():
            raise InputError("these metrics take generated text; set predict_with_generate=True")
        rows = [[each for each in row if each != PADDING] for row in ids.tolist()]
        return list(self.tokenizer.batch_decode(rows, skip_special_tokens=True))

    def _update(self, y_pred: Any, labels: Any) -> None:
        if self._takes_text:
            return self.metrics.update(self._decode(labels), self._decode(y_pred))
        y_pred, y_true, counts = _by_token(y_pred, labels, self.shift)
        self.metrics.update(y_true, y_pred, None if counts is None or counts.all() else counts)

    def __call__(self, prediction: Any, compute_result: bool | None = None) -> dict[str, float]:
        if compute_result is None:
            warnings.warn(
                "the Trainer has gathered every prediction; set batch_eval_metrics=True in its "
                "arguments, and lumet will take them a batch at a time",
                stacklevel=2,
            )
        if (loop := _evaluation_loop()) is not self._loop:  # the last one may have been cut short
            self.metrics.reset()
            self._loop = loop
        y_pred = prediction.predictions
        y_pred = y_pred[0] if isinstance(y_pred, tuple | list) else y_pred
        self._update(torch.as_tensor(y_pred), torch.as_tensor(prediction.label_ids))
        if compute_result is not None and not compute_result:
            return {}
        try:
            results = self.metrics.result()
        finally:
            self.metrics.reset()
            self._loop = None
        return dict(pair for name, value in results.items() for pair in _flattened(name, value))
