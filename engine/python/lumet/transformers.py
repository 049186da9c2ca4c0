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
_FEW = 16  # rows, to try a script on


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


def _first_with_rows(outputs: Any, labels: Any) -> Any:
    """Losses may come before the logits, as a mixture of experts' auxiliary one does."""
    rows = getattr(labels, "shape", ())[:1]
    return next((each for each in outputs if getattr(each, "shape", ())[:1] == rows), outputs[0])


class Loss(torch.nn.Module):
    """For `Trainer(compute_loss_func=...)`. Labels of -100 get weight 0.

    For a model with a label for each token, `shift` says whether position i predicts label i + 1.
    `over_labels` divides the sum of the values by the number of labels, where a script with
    factors of its own, such as class weights, would divide it by the sum of those.
    Other arguments are as for lumet.torch.Loss.
    """

    def __init__(
        self,
        loss: Any = None,
        /,
        *,
        shift: bool | None = None,
        over_labels: bool = False,
        **options: Any,
    ) -> None:
        super().__init__()
        self.loss = lumet.torch.Loss(loss, reduction="sum" if over_labels else "mean", **options)
        self.shift, self.over_labels = shift, over_labels
        self._has_factors: bool | None = None

    def _refuse_factors(self, y_pred: Any, y_true: Any) -> None:
        """The sum of a step's factors is not known until its last batch."""
        if self._has_factors is None:
            script = self.loss.loss
            trial = script.blank().forward(y_true[:_FEW], y_pred[:_FEW].detach())
            is_idle = script.options.get("ignore_index") == PADDING  # those have weight 0 already
            self._has_factors = trial.mask is not None and (
                not is_idle or "class_weight" in script.options
            )
        if self._has_factors:
            raise InputError(
                f"{self.loss.loss.name} weights its values itself, so its mean would change with "
                "the number of batches or devices in a step; give over_labels=True, to divide its "
                "weighted sum by the number of labels. To ignore a label, make it -100"
            )

    def forward(self, outputs: Any, labels: Any, num_items_in_batch: Any = None) -> Any:
        if isinstance(outputs, Mapping) and "logits" not in outputs:
            raise InputError(
                f"the model gives {', '.join(outputs)}, and no logits; write a compute_loss_func "
                "that calls a lumet.torch.Loss on those"
            )
        logits = (
            outputs["logits"] if isinstance(outputs, Mapping) else _first_with_rows(outputs, labels)
        )
        y_pred, y_true, counts = _by_token(logits, labels, self.shift)
        self.loss.train(torch.is_grad_enabled())
        value = self.loss(y_pred, y_true, counts)
        # The Trainer counts the labels of all the batches that make one step, and not any -100.
        given = (labels != PADDING).sum()
        own = given if counts is None else counts.sum()
        count = own if num_items_in_batch is None else num_items_in_batch
        if not self.over_labels and self._has_factors is not False and count > given:
            self._refuse_factors(y_pred, y_true)
        return value * ((1 if self.over_labels else own) / torch.as_tensor(count).clamp(min=1))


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
        y_pred = (
            _first_with_rows(y_pred, prediction.label_ids)
            if isinstance(y_pred, tuple | list)
            else y_pred
        )
        self._update(torch.as_tensor(y_pred), torch.as_tensor(prediction.label_ids))
        if compute_result is not None and not compute_result:
            return {}
        try:
            results = self.metrics.result()
        finally:
            self.metrics.reset()
            self._loop = None
        return dict(pair for name, value in results.items() for pair in _flattened(name, value))
