"""Cases for the scores that look at every threshold, from scikit-learn and Keras."""

import warnings
from functools import partial

import keras
import numpy as np
from classification import (
    ABSENT,
    CLASSES,
    ROWS,
    chances,
    labels_of,
    name_of,
    of_keras,
    probabilities,
    weights,
)
from common import SINGLE_PRECISION, Cases
from scipy.special import expit, softmax
from sklearn import metrics

AREAS = {
    "roc_auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
}


def binary_areas(cases: Cases, rng: np.random.Generator) -> None:
    y, p, w = labels_of(rng, [0, 1]), chances(rng), weights(rng)
    add = partial(cases.add, y_true=y, y_pred=p, sample_weight=w)
    logits = rng.integers(-60, 60, (ROWS, 2)).astype("float32")
    for name, score in AREAS.items():
        area = partial(score, y, sample_weight=w)
        add(
            name,
            name_of(score),
            area(p),
            y_pred=np.stack([1 - p, p], 1).astype("float32"),
        )
        add(f"{name}(pos_label=0)", name_of(score), score(1 - y, p, sample_weight=w))
        add(f"{name}(bins=4)", f"{name_of(score)} of the bins", area(np.floor(4 * p)))
        add(
            f"{name}(from_logits=true)",
            name_of(score),
            area(logits[:, 1] - logits[:, 0]),
            y_pred=logits,
        )
        binned = area(np.minimum(np.floor(5 * expit(logits[:, 0] / 16)), 4))
        add(
            f"{name}(from_logits=true, bins=5)",
            f"{name_of(score)} of the bins",
            binned,
            y_pred=logits[:, 0] / 16,
        )
    for limit in (0.1, 0.5):
        value = metrics.roc_auc_score(y, p, sample_weight=w, max_fpr=limit)
        add(f"roc_auc(max_fpr={limit})", "sklearn roc_auc_score", value)
    precision, recall, _ = metrics.precision_recall_curve(y, p, sample_weight=w)
    add(
        "precision_recall_auc(interpolation=trapezoid)",
        "sklearn auc",
        metrics.auc(recall, precision),
    )
    for spec, metric in {
        "roc_auc(bins=199)": keras.metrics.AUC(),
        "precision_recall_auc": keras.metrics.AUC(curve="PR"),
        "precision_at_recall(recall=0.6001)": keras.metrics.PrecisionAtRecall(0.6001),
        "recall_at_precision(precision=0.5501)": keras.metrics.RecallAtPrecision(0.5501),
        "sensitivity_at_specificity(specificity=0.4001)": keras.metrics.SensitivityAtSpecificity(
            0.4001
        ),
        "specificity_at_sensitivity(sensitivity=0.4001)": keras.metrics.SpecificityAtSensitivity(
            0.4001
        ),
    }.items():
        add(
            spec,
            f"keras {type(metric).__name__}",
            of_keras(metric, y, p, w),
            tolerance=SINGLE_PRECISION,
        )


def class_areas(cases: Cases, rng: np.random.Generator) -> None:
    y, p, w = labels_of(rng, list(range(CLASSES))), probabilities(rng), weights(rng)
    add = partial(cases.add, y_true=y, y_pred=p.astype("float32"), sample_weight=w)
    logits, lacking = rng.integers(-300, 300, p.shape) / 100, labels_of(rng, [0, 1, 3])
    for name, score in AREAS.items():
        area = partial(score, np.eye(CLASSES)[y], sample_weight=w)
        for average in ("micro", "weighted", None):
            add(
                f"{name}(average={average or 'none'})",
                name_of(score),
                area(p, average=average),
            )
        add(f"{name}(pos_label=3)", name_of(score), area(p, average=None)[3])
        add(
            f"{name}(bins=8)",
            f"{name_of(score)} of the bins",
            area(np.minimum(np.floor(8 * p), 7)),
        )
        add(
            f"{name}(from_logits=true)",
            name_of(score),
            area(softmax(logits, 1)),
            y_pred=logits,
        )
        occurring = [np.delete(x, ABSENT, 1) for x in (np.eye(CLASSES)[lacking], p)]
        value = score(*occurring, sample_weight=w)
        add(name, f"{name_of(score)} of the classes that occur", value, y_true=lacking)
    repeats = rng.integers(1, 4, ROWS)  # scikit-learn takes no weights here
    for average in ("macro", "weighted"):
        value = metrics.roc_auc_score(
            y.repeat(repeats), p.repeat(repeats, 0), multi_class="ovo", average=average
        )
        add(
            f"roc_auc(multi_class=ovo, average={average})",
            "sklearn roc_auc_score",
            value,
            sample_weight=repeats,
        )


def label_areas(cases: Cases, rng: np.random.Generator) -> None:
    y = np.stack([labels_of(rng, [0, 1]) for _ in range(3)], 1)
    p, w, each = chances(rng, y.shape), weights(rng), weights(rng, y.shape)
    add = partial(cases.add, y_true=y, y_pred=p, sample_weight=w)
    for name, score in AREAS.items():
        for average in ("micro", "weighted"):
            value = score(y, p, average=average, sample_weight=w)
            add(f"{name}(task=multilabel, average={average})", name_of(score), value)
        values = [score(y[:, i], p[:, i], sample_weight=each[:, i]) for i in range(3)]
        add(
            f"{name}(task=multilabel, average=none)",
            name_of(score),
            values,
            sample_weight=each,
        )
        add(
            f"{name}(task=multilabel, bins=16, pos_label=2)",
            name_of(score),
            values[2],
            sample_weight=each,
        )
        kept = rng.random(y.shape) < 0.8
        value = score(y[kept], p[kept])
        for spec in (
            "task=binary",
            "task=multilabel, average=micro",
            "task=multilabel, average=micro, bins=16",
        ):
            cases.add(
                f"{name}({spec}, ignore_index=-1)",
                name_of(score),
                value,
                y_true=np.where(kept, y, -1),
                y_pred=p,
            )


def curves(cases: Cases, rng: np.random.Generator) -> None:
    y = labels_of(rng, [0, 1])
    drawn = {
        "roc_curve": (metrics.roc_curve, ("fpr", "tpr", "thresholds")),
        "precision_recall_curve": (
            metrics.precision_recall_curve,
            ("precision", "recall", "thresholds"),
        ),
        "det_curve": (metrics.det_curve, ("fpr", "fnr", "thresholds")),
        "threshold_curve": (
            metrics.confusion_matrix_at_thresholds,
            ("tn", "fp", "fn", "tp", "thresholds"),
        ),
    }
    for p, w in (
        (chances(rng).astype("float32"), rng.integers(1, 12, ROWS) / 4),
        (rng.permutation(ROWS) - 5.0, None),
    ):
        add = partial(cases.add, y_true=y, y_pred=p, sample_weight=w)
        for name, (curve, parts) in drawn.items():
            add(
                name,
                name_of(curve),
                dict(zip(parts, curve(y, p, sample_weight=w), strict=True)),
            )
    points = metrics.roc_curve(y, expit(p), drop_intermediate=False)
    curve = dict(zip(drawn["roc_curve"][1], points, strict=True))
    add(
        "roc_curve(drop_intermediate=false, from_logits=true)",
        "sklearn roc_curve",
        curve,
    )


def thresholds(cases: Cases, rng: np.random.Generator) -> None:
    y, p, w = labels_of(rng, [0, 1]), chances(rng), weights(rng)
    add = partial(cases.add, y_true=y, y_pred=p, sample_weight=w)
    for name, score in {
        "accuracy": metrics.accuracy_score,
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "f1": metrics.f1_score,
        "jaccard": metrics.jaccard_score,
        "matthews": metrics.matthews_corrcoef,
        "precision": metrics.precision_score,
        "recall": metrics.recall_score,
        "specificity": partial(metrics.recall_score, pos_label=0),
        "youden": partial(metrics.balanced_accuracy_score, adjusted=True),
    }.items():
        values, cuts = metrics.metric_at_thresholds(y, p, score, sample_weight=w)
        oracle = "sklearn metric_at_thresholds"
        add(
            f"threshold_curve(score={name})",
            oracle,
            {"score": values.round(13), "thresholds": cuts},
        )
        if name in ("f1", "youden"):
            best = np.argmax(values >= values.max() - 1e-12)
            midway = np.append(cuts, 0)[best : best + 2].mean()
            add(
                f"best_threshold(score={name})",
                oracle,
                {"score": values[best], "threshold": midway},
            )


def histograms(cases: Cases, rng: np.random.Generator) -> None:
    y, p, w = labels_of(rng, [0, 1]), chances(rng).astype("float32"), weights(rng)
    for options, values, span, bins in (
        ("", p, (0, 1), 20),
        ("(of=y_true, bins=3)", y, (0, 1), 3),
        ("(of=error, low=-0.5, high=0.25, bins=6)", p - y, (-0.5, 0.25), 6),
    ):
        counts, edges = np.histogram(values.astype(float), bins, span, weights=w)
        outside = {"below": w[values < span[0]].sum(), "above": w[values > span[1]].sum()}
        expected = {"counts": counts, "edges": edges, **outside}
        cases.add(
            f"histogram{options}", "numpy.histogram", expected, y_true=y, y_pred=p, sample_weight=w
        )


def generate(cases: Cases, rng: np.random.Generator) -> None:
    warnings.simplefilter("ignore")  # of the absent classes, which are meant
    for group in (binary_areas, class_areas, label_areas, curves, thresholds, histograms):
        group(cases, rng)


if __name__ == "__main__":
    generated = Cases("curves")
    generate(generated, np.random.default_rng(2))
    generated.write()
