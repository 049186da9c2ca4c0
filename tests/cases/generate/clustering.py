"""Cases for the scores of clusterings, from scikit-learn. A weight is a row repeated that often."""

from collections.abc import Callable
from typing import Any

import numpy as np
from common import Cases
from sklearn import metrics

ROWS = 16
rng = np.random.default_rng(7)
cases = Cases("clustering")


def add(
    name: str,
    score: Callable[..., Any],
    options: dict[str, Any],
    y_true: np.ndarray,
    y_pred: np.ndarray,
    weight: np.ndarray | None = None,
) -> None:
    wide = y_true.astype(np.float64) if y_true.ndim > 1 else y_true.astype(np.int64)
    times = 1 if weight is None else weight
    expect = score(wide.repeat(times, 0), y_pred.astype(np.int64).repeat(times), **options)
    spelled = ", ".join(f"{key}={value}" for key, value in options.items())
    metric = f"{name}({spelled})".removesuffix("()")
    inputs = {"y_true": y_true, "y_pred": y_pred, "sample_weight": weight}
    cases.add(metric, f"sklearn {score.__name__}", expect, tolerance=1e-9, **inputs)


def labels(choices: list[int]) -> np.ndarray:
    return rng.choice(choices, ROWS)


def against_classes() -> None:
    one, alone = np.zeros(6, np.int64), np.arange(6)
    for name, score in {
        "rand": metrics.rand_score,
        "adjusted_rand": metrics.adjusted_rand_score,
        "fowlkes_mallows": metrics.fowlkes_mallows_score,
        "pair_confusion_matrix": metrics.pair_confusion_matrix,
        "contingency_matrix": metrics.cluster.contingency_matrix,
        "mutual_info": metrics.mutual_info_score,
        "normalized_mutual_info": metrics.normalized_mutual_info_score,
        "adjusted_mutual_info": metrics.adjusted_mutual_info_score,
        "homogeneity": metrics.homogeneity_score,
        "completeness": metrics.completeness_score,
        "v_measure": metrics.v_measure_score,
    }.items():
        sparse = labels([-1, 0, 7, 10**12])
        add(name, score, {}, labels([0, 2, 5]), sparse, rng.integers(0, 4, ROWS))
        add(name, score, {}, *(labels([1, 2, 3]).astype(np.float32) for _ in range(2)))
        for y_true, y_pred in ((one, one), (one, alone), (alone // 2, one), (alone, alone[::-1])):
            add(name, score, {}, y_true, y_pred)
        if name.endswith("_mutual_info"):
            for method in ("min", "max", "geometric"):
                add(name, score, {"average_method": method}, labels([0, 1]), labels([0, 1, 2, 3]))
    add("v_measure", metrics.v_measure_score, {"beta": 3}, labels([0, 1]), labels([0, 1, 2, 3]))
    heavy = labels([0, 1, 2]), labels([0, 1, 2]), rng.integers(500, 3000, ROWS)
    add("adjusted_mutual_info", metrics.adjusted_mutual_info_score, {}, *heavy)


def blobs() -> tuple[np.ndarray, np.ndarray]:
    """Three clusters that overlap, and one of a single point."""
    clusters = np.append(labels([-1, 1, 3])[1:], 9)
    return (rng.normal(0, 1.5, (ROWS, 3)) + clusters[:, None]).round(1), clusters


def from_features() -> None:
    for name, score in {
        "calinski_harabasz": metrics.calinski_harabasz_score,
        "davies_bouldin": metrics.davies_bouldin_score,
        "silhouette": metrics.silhouette_score,
        "silhouette_samples": metrics.silhouette_samples,
    }.items():
        # scikit-learn's distances between equal points are near 1e-8, unless the digits are binary.
        points, clusters = blobs()
        add(name, score, {}, (points * 2).round().astype(np.float32), clusters)
        if name != "silhouette_samples":
            points, clusters = blobs()
            add(name, score, {}, (points * 2).round(), clusters, rng.integers(0, 3, ROWS))
    for metric in ("sqeuclidean", "manhattan", "chebyshev", "cosine"):
        add("silhouette", metrics.silhouette_score, {"metric": metric}, *blobs())


if __name__ == "__main__":
    against_classes()
    from_features()
    cases.write()
