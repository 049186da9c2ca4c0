"""One small update, as at each step of training."""

import jax
import keras
import lumet
import numpy as np
import torch
import torchmetrics
from contest import Contest, in_float64
from formulas import cross_entropy
from samples import labels_and_logits, noisy_copies

CLASSES = 10


def with_totals(inputs, totals_of, finish, metric):
    """Entries that keep running totals by hand, and lumet's."""
    contest = Contest(inputs, finish(*totals_of(np, *in_float64(inputs))), 1.5)
    for name, library, given in (
        ("NumPy", np, inputs),
        ("PyTorch", torch, [torch.from_numpy(x) for x in inputs]),
        ("jax.jit", jax.numpy, jax.device_put(inputs)),
    ):
        totals = [0 * total for total in totals_of(library, *given)]

        def added(totals, *batch, library=library):
            return [old + new for old, new in zip(totals, totals_of(library, *batch), strict=True)]

        def update(*batch, totals=totals, add=jax.jit(added) if name == "jax.jit" else added):  # noqa: B008
            totals[:] = add(totals, *batch)

        contest.add(name, update, given, lambda totals=totals: finish(*map(np.asarray, totals)))
    contest.add("lumet", metric.update, answer=metric.result)
    return contest


def add_libraries(contest, from_torchmetrics, from_keras):
    contest.add_torch(
        "torchmetrics", from_torchmetrics.update, contest.inputs[::-1], from_torchmetrics.compute
    )
    if from_keras:
        tensors = [keras.ops.convert_to_tensor(x) for x in contest.inputs]
        contest.add("Keras", from_keras.update_state, tensors, from_keras.result)
    return contest


def mse():
    def totals_of(_, y, p):
        return ((p - y) ** 2).sum(), len(y)

    contest = with_totals(noisy_copies(32, 1), totals_of, np.divide, lumet.Metric("mse"))
    return add_libraries(contest, torchmetrics.MeanSquaredError(), keras.metrics.MeanSquaredError())


def accuracy():
    def totals_of(_, y, p):
        return (p.argmax(1) == y).sum(), len(y)

    inputs = labels_and_logits(256, CLASSES)
    contest = with_totals(inputs, totals_of, np.divide, lumet.Metric("accuracy"))
    theirs = torchmetrics.Accuracy("multiclass", num_classes=CLASSES, validate_args=False)
    return add_libraries(contest, theirs, keras.metrics.SparseCategoricalAccuracy())


def five_metrics():
    def totals_of(library, y, p):
        size = {"length" if library is jax.numpy else "minlength": CLASSES**2}
        return library.bincount(y * CLASSES + p.argmax(1), **size), len(y) * cross_entropy(
            library, y, p
        )

    def finish(counts, loss):
        counts = counts.reshape(CLASSES, CLASSES)
        hits, true, called = np.diag(counts), counts.sum(1), counts.sum(0)
        scores = {
            "precision": hits / called,
            "recall": hits / true,
            "f1": 2 * hits / (true + called),
        }
        shares = {"accuracy": hits.sum() / counts.sum(), "loss": loss / counts.sum()}
        return shares | {name: each.mean() for name, each in scores.items()}

    ours = {name: f"{name}(average=macro)" for name in ("precision", "recall", "f1")}
    ours |= {"accuracy": "accuracy", "loss": "cross_entropy(from_logits=true)"}
    contest = with_totals(
        labels_and_logits(256, CLASSES), totals_of, finish, lumet.Collection(ours)
    )

    shared = {"task": "multiclass", "num_classes": CLASSES, "validate_args": False}
    theirs = torchmetrics.MetricCollection(
        {
            "accuracy": torchmetrics.Accuracy(**shared),
            "precision": torchmetrics.Precision(average="macro", **shared),
            "recall": torchmetrics.Recall(average="macro", **shared),
            "f1": torchmetrics.F1Score(average="macro", **shared),
        }
    )
    loss = torchmetrics.MeanMetric()

    def update(y, p):
        theirs.update(p, y)
        loss.update(cross_entropy(torch, y, p), len(y))

    contest.add_torch(
        "torchmetrics", update, answer=lambda: theirs.compute() | {"loss": loss.compute()}
    )
    return contest


WORKLOADS = {
    "one update: MSE, 32 rows": mse,
    "one update: accuracy, 256x10": accuracy,
    "one update: five metrics, 256x10": five_metrics,
}
