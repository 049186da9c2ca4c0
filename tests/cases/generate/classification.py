"""Cases for the scores of predicted classes and probabilities, from scikit-learn and Keras."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
import torch
from common import SINGLE_PRECISION, Cases
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.calibration import calibration_curve
from torchmetrics.functional import classification as torchmetrics

ROWS, CLASSES, ABSENT = 14, 4, 2
RATIOS: dict[str, Callable[..., Any]] = {
    "precision(": metrics.precision_score,
    "recall(": metrics.recall_score,
    "f1(": metrics.f1_score,
    "fbeta(beta=0.5, ": partial(metrics.fbeta_score, beta=0.5),
    "jaccard(": metrics.jaccard_score,
}


def weights(rng: np.random.Generator, shape: Any = ROWS) -> np.ndarray:
    return rng.integers(1, 30, shape) / 10


def labels_of(rng: np.random.Generator, classes: list[int]) -> np.ndarray:
    """Each of the classes at least once."""
    return rng.permutation(np.concatenate([classes, rng.choice(classes, ROWS - len(classes))]))


def probabilities(rng: np.random.Generator, classes: int = CLASSES) -> np.ndarray:
    """In sixteenths, so that there are ties and every float holds them exactly."""
    return rng.multinomial(16, np.ones(classes) / classes, ROWS) / 16


def chances(rng: np.random.Generator, shape: Any = ROWS) -> np.ndarray:
    """Tied often, and never on the edge of a bin."""
    return (2 * rng.integers(0, 8, shape) + 1) / 16 + 1 / 128


def of_keras(metric: Any, y_true: np.ndarray, y_pred: np.ndarray, weight: np.ndarray) -> Any:
    metric.update_state(y_true, y_pred.astype("float32"), weight.astype("float32"))
    return keras.ops.convert_to_numpy(metric.result())


def name_of(function: Callable[..., Any]) -> str:
    return f"sklearn {getattr(function, 'func', function).__name__}"


def averages(cases: Cases, rng: np.random.Generator) -> None:
    """Class 2 never occurs, and class 3 is predicted but never true."""
    y, ids, w = labels_of(rng, [0, 1, 4]), labels_of(rng, [0, 1, 3]), weights(rng)
    add = partial(cases.add, y_true=y, y_pred=ids, sample_weight=w)
    for start, score in RATIOS.items():
        value = partial(score, y, ids, sample_weight=w, zero_division=0)
        add(f"{start}average=macro)", name_of(score), value(average="macro"))
        add(
            f"{start}average=none)",
            name_of(score),
            value(average=None, labels=range(5)),
        )
        for average in ("micro", "weighted"):
            spec = f"{start}average={average}, labels={{4, 1, 2}})"
            add(spec, name_of(score), value(average=average, labels=[4, 1, 2]))
    for score in (metrics.precision_score, metrics.recall_score):
        for fallback in (1, np.nan):
            spec = (
                f"{score.__name__.removesuffix('_score')}(average=macro, zero_division={fallback})"
            )
            value = score(y, ids, average="macro", sample_weight=w, zero_division=fallback)
            add(spec, name_of(score), value)

    cells = metrics.multilabel_confusion_matrix(y, ids, sample_weight=w, labels=range(5))
    tn, fp, fn, tp = cells.reshape(5, 4).T
    oracle = "sklearn multilabel_confusion_matrix"
    add(
        "confusion_counts(average=none)",
        oracle,
        {"tp": tp, "fp": fp, "fn": fn, "tn": tn},
    )
    add("confusion_counts(average=micro, only=fp)", oracle, fp.sum())
    add("specificity(average=macro)", oracle, np.delete(tn / (tn + fp), ABSENT).mean())
    add("negative_predictive_value(average=none)", oracle, tn / (tn + fn))

    names = ("precision", "recall", "f1", "support")
    summary = partial(metrics.precision_recall_fscore_support, y, ids, sample_weight=w)
    report: dict[str, Any] = dict(zip(names, summary(labels=range(5)), strict=True))
    for average in ("micro", "macro", "weighted"):
        report[average] = dict(zip(names[:3], summary(average=average), strict=False))
    add("classification_report", "sklearn precision_recall_fscore_support", report)


def agreements(cases: Cases, rng: np.random.Generator) -> None:
    y, ids, w = labels_of(rng, [0, 1, 4]), labels_of(rng, [0, 1, 3]), weights(rng)
    scores: dict[str, Callable[..., Any]] = {
        "error_rate": metrics.zero_one_loss,
        "balanced_accuracy(adjusted=true)": partial(metrics.balanced_accuracy_score, adjusted=True),
        "matthews": metrics.matthews_corrcoef,
        "cohen_kappa": metrics.cohen_kappa_score,
        "cohen_kappa(weights=quadratic)": partial(metrics.cohen_kappa_score, weights="quadratic"),
        "cohen_kappa(labels={0, 1})": partial(metrics.cohen_kappa_score, labels=[0, 1]),
        "cohen_kappa(weights=linear, labels={0, 1, 2, 3, 4})": partial(
            metrics.cohen_kappa_score, weights="linear", labels=range(5)
        ),
        "confusion_matrix(labels={4, 0})": partial(metrics.confusion_matrix, labels=[4, 0]),
    }
    for way in ("true", "pred", "all"):
        scores[f"confusion_matrix(normalize={way})"] = partial(
            metrics.confusion_matrix, normalize=way, labels=range(5)
        )
    for spec, score in scores.items():
        value = score(y, ids, sample_weight=w)
        cases.add(spec, name_of(score), value, y_true=y, y_pred=ids, sample_weight=w)
    constant = np.zeros_like(y)
    value = metrics.matthews_corrcoef(y, constant)
    cases.add("matthews", "sklearn matthews_corrcoef", value, y_true=y, y_pred=constant)


def binary(cases: Cases, rng: np.random.Generator) -> None:
    y, p, w = labels_of(rng, [0, 1]), chances(rng).astype("float32"), weights(rng)
    add = partial(cases.add, y_true=y, y_pred=p, sample_weight=w)
    for start, score in RATIOS.items():
        value = score(y, p > 0.3, pos_label=0, sample_weight=w)
        add(f"{start}pos_label=0, threshold=0.3)", name_of(score), value)
    positive, negative = metrics.class_likelihood_ratios(y, p > 0.5, sample_weight=w)
    ratios = {"positive": positive, "negative": negative}
    add("likelihood_ratios", "sklearn class_likelihood_ratios", ratios)
    for spec, metric in {
        "accuracy(task=binary)": keras.metrics.BinaryAccuracy(),
        "precision": keras.metrics.Precision(),
        "recall(threshold=0.7)": keras.metrics.Recall(0.7),
        "jaccard(task=binary, average=macro)": keras.metrics.BinaryIoU(dtype="float32"),
        "confusion_counts(task=binary, only=tp)": keras.metrics.TruePositives(),
        "confusion_counts(task=binary, only=fp)": keras.metrics.FalsePositives(),
        "confusion_counts(task=binary, only=fn)": keras.metrics.FalseNegatives(),
        "confusion_counts(task=binary, only=tn)": keras.metrics.TrueNegatives(),
    }.items():
        add(
            spec,
            f"keras {type(metric).__name__}",
            of_keras(metric, y[:, None], p[:, None], w[:, None]),
        )


def multilabel(cases: Cases, rng: np.random.Generator) -> None:
    y, p, w = rng.integers(0, 2, (ROWS, 3)), chances(rng, (ROWS, 3)), weights(rng)
    y[:, ABSENT] = 0
    add = partial(cases.add, y_true=y, y_pred=p, sample_weight=w)
    for start, score in RATIOS.items():
        for average in ("samples", "weighted"):
            value = score(y, p > 0.5, average=average, sample_weight=w, zero_division=0)
            add(f"{start}task=multilabel, average={average})", name_of(score), value)
    value = metrics.recall_score(
        y, p > 0.5, average="samples", sample_weight=w, zero_division=np.nan
    )
    add(
        "recall(task=multilabel, average=samples, zero_division=nan)",
        "sklearn recall_score",
        value,
    )
    for name, score in (
        ("accuracy", metrics.accuracy_score),
        ("error_rate", metrics.zero_one_loss),
    ):
        add(
            f"{name}(task=multilabel)",
            name_of(score),
            score(y, p > 0.5, sample_weight=w),
        )
    value = of_keras(keras.metrics.FBetaScore(beta=2.0, threshold=0.5), y, p, w)
    spec = "fbeta(beta=2, task=multilabel, average=none)"
    add(spec, "keras FBetaScore", value, tolerance=SINGLE_PRECISION)


def class_scores(cases: Cases, rng: np.random.Generator) -> None:
    y, w = labels_of(rng, [0, 1, 3]), weights(rng)
    untied = np.array([rng.permutation(CLASSES) for _ in y], "float32") - 1
    one_hot = np.eye(CLASSES, dtype="float32")[y]
    for spec, metric, truth in (
        ("accuracy", keras.metrics.CategoricalAccuracy(), one_hot),
        ("accuracy", keras.metrics.SparseCategoricalAccuracy(), y),
        ("top_k_accuracy(k=3)", keras.metrics.TopKCategoricalAccuracy(3), one_hot),
        ("top_k_accuracy", keras.metrics.SparseTopKCategoricalAccuracy(2), y),
        (
            "jaccard(average=macro, labels={0, 3}, zero_division=nan)",
            keras.metrics.OneHotIoU(CLASSES, [0, 3], dtype="float32"),
            one_hot,
        ),
    ):
        oracle, value = (
            f"keras {type(metric).__name__}",
            of_keras(metric, truth, untied, w),
        )
        cases.add(spec, oracle, value, y_true=truth, y_pred=untied, sample_weight=w)


def images(cases: Cases, rng: np.random.Generator) -> None:
    """Channel-first, with ignored pixels and a weight for each image or pixel."""
    y, scores = (
        rng.integers(0, 3, (6, 2, 2)),
        rng.permutation(72).reshape(6, 3, 2, 2) / 4,
    )
    y[0, 0], y[3, 1, 1] = 255, 255
    kept, predicted = y != 255, scores.argmax(1)
    for w in (weights(rng, 6), weights(rng, y.shape)):
        each = np.broadcast_to(w.reshape(6, 1, 1) if w.ndim == 1 else w, y.shape)[kept]
        add = partial(cases.add, y_true=y, y_pred=scores, sample_weight=w)
        value = metrics.f1_score(y[kept], predicted[kept], average="macro", sample_weight=each)
        add("f1(average=macro, axis=1, ignore_index=255)", "sklearn f1_score", value)
        add(
            "f1(average=macro, axis=1, ignore_index=255)",
            "sklearn f1_score",
            value,
            y_pred=predicted,
        )
        rows = np.moveaxis(scores, 1, -1)[kept]
        value = metrics.top_k_accuracy_score(y[kept], rows, labels=range(3), sample_weight=each)
        add(
            "top_k_accuracy(axis=1, ignore_index=255)",
            "sklearn top_k_accuracy_score",
            value,
        )
    truth = rng.integers(0, 2, scores.shape)
    columns = [np.moveaxis(x, 1, -1).reshape(-1, 3) for x in (truth, scores > 9)]
    value = metrics.f1_score(*columns, average=None)
    spec = "f1(task=multilabel, average=none, axis=1, from_logits=true)"
    cases.add(spec, "sklearn f1_score", value, y_true=truth, y_pred=scores - 9)


def probability_scores(cases: Cases, rng: np.random.Generator) -> None:
    two, many, w = labels_of(rng, [0, 1]), labels_of(rng, [0, 1, 3]), weights(rng)
    logit, logits = (
        rng.integers(-30, 30, ROWS) / 10,
        rng.integers(-30, 30, (ROWS, CLASSES)) / 10,
    )
    for name, score in (
        ("brier", metrics.brier_score_loss),
        ("log_loss", metrics.log_loss),
        ("d2_brier", metrics.d2_brier_score),
        ("d2_log_loss", metrics.d2_log_loss_score),
    ):
        add, single = partial(cases.add, sample_weight=w), chances(rng)
        for y, p in (
            (two, single),
            (two, probabilities(rng, 2)),
            (many, probabilities(rng)),
        ):
            value = score(y, p, sample_weight=w, labels=range(p.shape[1]) if p.ndim > 1 else None)
            add(name, name_of(score), value, y_true=y, y_pred=p)
        add(
            name,
            name_of(score),
            score(two, single, sample_weight=w),
            y_true=two,
            y_pred=single.astype("float32"),
        )
        spec = f"{name}(from_logits=true)"
        add(
            spec,
            name_of(score),
            score(two, expit(logit), sample_weight=w),
            y_true=two,
            y_pred=logit,
        )
        value = score(many, softmax(logits, 1), sample_weight=w, labels=range(CLASSES))
        add(spec, name_of(score), value, y_true=many, y_pred=logits)


def calibration(cases: Cases, rng: np.random.Generator) -> None:
    """Whole weights stand for repeated rows, since neither library takes any."""
    two, many, w = (
        labels_of(rng, [0, 1]),
        labels_of(rng, [0, 1, 3]),
        rng.integers(0, 4, ROWS),
    )
    p, rows = chances(rng).astype("float32"), probabilities(rng)
    add = partial(cases.add, sample_weight=w, tolerance=SINGLE_PRECISION)

    def repeated(*arrays: np.ndarray) -> list[torch.Tensor]:
        return [torch.tensor(array.repeat(w, 0)) for array in arrays]

    for norm in ("l1", "l2", "max"):
        spec, oracle = (
            f"calibration_error(bins=3, norm={norm})",
            "torchmetrics calibration_error",
        )
        value = torchmetrics.binary_calibration_error(*repeated(p, two), 3, norm)
        add(spec, oracle, value, y_true=two, y_pred=p)
        value = torchmetrics.multiclass_calibration_error(*repeated(rows, many), CLASSES, 3, norm)
        add(spec, oracle, value, y_true=many, y_pred=rows)
    on_edges = rng.integers(0, 11, ROWS) / 10
    frequency, confidence = calibration_curve(two.repeat(w), on_edges.repeat(w))
    curve = {"confidence": confidence, "frequency": frequency}
    add(
        "calibration_curve",
        "sklearn calibration_curve",
        curve,
        y_true=two,
        y_pred=on_edges,
    )


def generate(cases: Cases, rng: np.random.Generator) -> None:
    warnings.simplefilter("ignore")  # of the absent classes, which are meant
    for group in (
        averages,
        agreements,
        binary,
        multilabel,
        class_scores,
        images,
        probability_scores,
        calibration,
    ):
        group(cases, rng)


if __name__ == "__main__":
    generated = Cases("classification")
    generate(generated, np.random.default_rng(1))
    generated.write()
