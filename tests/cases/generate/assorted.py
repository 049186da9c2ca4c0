"""Cases for association, fairness, source separation and other scores, mostly from torchmetrics."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
import torchmetrics
from common import SINGLE_PRECISION
from repeated import RepeatedCases
from scipy.optimize import linear_sum_assignment
from scipy.stats import chi2_contingency
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.metrics.cluster import contingency_matrix
from torchmetrics.functional import audio, classification, clustering, nominal, regression, shape
from torchmetrics.functional.multimodal import lip_vertex_error

ROWS = 6


def add_association(cases: RepeatedCases) -> None:
    y = cases.ids(3, 20)
    p = np.where(cases.ids(3, 20), y, cases.ids(4, 20))
    score = partial(cases.score, y_true=y, y_pred=p, tolerance=SINGLE_PRECISION)
    score("cramers_v", nominal.cramers_v)
    score("cramers_v(bias_correction=false)", nominal.cramers_v, bias_correction=False)
    score("tschuprows_t", nominal.tschuprows_t)
    score("contingency_coefficient", nominal.pearsons_contingency_coefficient)
    score("theils_u", nominal.theils_u)

    def with_yates(y: torch.Tensor, p: torch.Tensor) -> float:
        n, chi2 = len(y), chi2_contingency(contingency_matrix(y, p)).statistic
        return float(np.sqrt(max(0, chi2 / n - 1 / (n - 1)) / (1 - 1 / (n - 1))))

    def best_share(y: torch.Tensor, p: torch.Tensor) -> float:
        table = contingency_matrix(y, p)
        return float(table[linear_sum_assignment(-table)].sum() / len(y))

    source = "Bergsma's correction of scipy chi2_contingency"
    cases.compare("cramers_v", source, with_yates, y_true=y % 2, y_pred=p % 2)
    cases.compare(
        "cluster_accuracy", "scipy linear_sum_assignment", best_share, y_true=y, y_pred=7 - p
    )
    for ratings, mode in (
        (cases.random.multinomial(9, cases.distributions(ROWS, 3)), "counts"),
        (cases.normal(ROWS, 3, 4), "probs"),
    ):
        kappa = partial(nominal.fleiss_kappa, mode=mode)
        cases.compare(
            "fleiss_kappa", "torchmetrics fleiss_kappa", kappa, tolerance=1e-4, y_pred=ratings
        )
    points = cases.normal(20, 2) + 3 * y[:, None]
    for metric, power in (("dunn", 2), ("dunn(metric=manhattan)", 1)):
        dunn = partial(clustering.dunn_index, p=power)
        cases.compare(metric, "torchmetrics dunn_index", dunn, y_true=points, y_pred=y)


def add_regression(cases: RepeatedCases) -> None:
    y = (3 + cases.normal(ROWS, 2)).round(3)
    p = (y + cases.normal(ROWS, 2, scale=0.7)).round(3)
    score = partial(cases.score, y_true=y, y_pred=p)
    nrmse = regression.normalized_root_mean_squared_error
    for name in ("mean", "range", "std", "l2"):
        score(f"nrmse(normalization={name})", nrmse, normalization=name, num_outputs=2)
    score("relative_squared_error", regression.relative_squared_error)
    score("relative_squared_error(squared=false)", regression.relative_squared_error, squared=False)
    score("minkowski(p=3.5)", regression.minkowski_distance, p=3.5)
    csi = regression.critical_success_index
    score("critical_success_index(threshold=3)", csi, tolerance=1e-6, threshold=3)
    y, p = cases.normal(ROWS, 4, 3), cases.normal(ROWS, 4, 3)
    cases.compare(
        "critical_success_index(keep_axis=1)",
        "torchmetrics critical_success_index",
        lambda y, p: csi(p, y, 0.5, 1),
        tolerance=1e-6,
        y_true=y,
        y_pred=p,
    )
    cases.score("procrustes_disparity", shape.procrustes_disparity, y, p)
    cases.score("lip_vertex_error(vertices={0, 2})", lip_vertex_error, y, p, mouth_map=[0, 2])
    divergence = partial(regression.jensen_shannon_divergence, reduction=None)
    source, truth = "torchmetrics jensen_shannon_divergence", cases.distributions(ROWS, 3)
    cases.derive("jensen_shannon", source, divergence, y_true=truth, y_pred=cases.uniform(ROWS, 3))
    cases.derive(
        "jensen_shannon(log_input=true)",
        source,
        lambda y, p: divergence(y, p.softmax(1)),
        y_true=truth,
        y_pred=cases.normal(ROWS, 3),
    )


def add_thresholds(cases: RepeatedCases) -> None:
    y, many = cases.ids(2, 24), cases.ids(3, 24)
    p, rows = (0.2 * y + cases.uniform(24, high=0.78)).round(1), cases.distributions(24, 3)
    score = partial(cases.score, tolerance=SINGLE_PRECISION)
    score("equal_error_rate", classification.binary_eer, y, p)
    score("equal_error_rate", classification.multiclass_eer, many, rows, num_classes=3)
    score("log_auc", classification.binary_logauc, y, p)
    wide = {"num_classes": 3, "fpr_range": (0.07, 0.63)}
    score(
        "log_auc(min_fpr=0.07, max_fpr=0.63)", classification.multiclass_logauc, many, rows, **wide
    )

    def curve(y: torch.Tensor, p: torch.Tensor) -> dict[str, np.ndarray]:
        frequency, confidence = calibration_curve(y, p, n_bins=4, strategy="quantile")
        return {"frequency": frequency, "confidence": confidence}

    def worst_gap(y: torch.Tensor, p: torch.Tensor) -> float:
        return float(np.abs(np.subtract(*curve(y, p).values())).max())

    def rates(y: torch.Tensor, p: torch.Tensor, group: torch.Tensor) -> dict[int, Any]:
        found = classification.binary_groups_stat_rates(p, y, group, 3).values()
        return dict(enumerate(dict(zip(("tp", "fp", "tn", "fn"), x, strict=True)) for x in found))

    def opportunity(y: torch.Tensor, p: torch.Tensor, group: torch.Tensor) -> dict[str, Any]:
        (ratio,) = classification.equal_opportunity(p, y, group).values()
        return {"ratio": ratio}

    source, options = "sklearn calibration_curve", "bins=4, strategy=quantile"
    cases.compare(f"calibration_curve({options})", source, curve, y_true=y, y_pred=p)
    cases.compare(
        f"calibration_error({options}, norm=max)", source, worst_gap, y_true=y, y_pred=rows[:, 0]
    )
    grouped = partial(cases.compare, tolerance=1e-6, y_true=y, y_pred=p, group=np.arange(24) % 3)
    grouped("group_rates", "torchmetrics binary_groups_stat_rates", rates)
    grouped("equalized_odds(rates=tpr)", "torchmetrics equal_opportunity", opportunity)


def add_rankings(cases: RepeatedCases) -> None:
    y = cases.ids(2, ROWS, 5)
    y[1], y[4] = 0, 1
    p = cases.random.permutation(1 + np.arange(y.size)).reshape(y.shape) / 32
    query = np.arange(y.size).reshape(y.shape) // 5
    retrieval = torchmetrics.retrieval
    oracles: list[tuple[str, Any, tuple[str, ...]]] = [
        ("fall_out_at_k(k=2, zero_division=1)", retrieval.RetrievalFallOut(top_k=2), ()),
        (
            "precision_recall_by_k(k=6)",
            retrieval.RetrievalPrecisionRecallCurve(6),
            ("precision", "recall", "k"),
        ),
        (
            "precision_recall_by_k(k=3, min_precision=0.37, zero_division=nan)",
            retrieval.RetrievalRecallAtFixedPrecision(0.37, 3, empty_target_action="skip"),
            ("recall", "k"),
        ),
    ]
    for metric, oracle, fields in oracles:
        found = oracle(*(torch.tensor(x) for x in (p, y, query)))
        expect = dict(zip(fields, found, strict=True)) if fields else found
        add = partial(
            cases.add, metric, f"torchmetrics {type(oracle).__name__}", expect, tolerance=1e-6
        )
        add(y_true=y, y_pred=p)
        add(y_true=y.T.flatten(), y_pred=p.T.flatten(), query=query.T.flatten())


def permuted(function: Callable[..., Any], mode: str = "speaker-wise", **settings: Any) -> Any:
    def permutation_invariant_training(p: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        return audio.permutation_invariant_training(p, y, function, mode, **settings)[0]  # type: ignore[arg-type]

    return permutation_invariant_training


def add_sources(cases: RepeatedCases) -> None:
    y = cases.normal(ROWS, 3, 8).round(1)
    p = (y + cases.normal(*y.shape, scale=0.8)).round(1)
    p = np.stack([cases.random.permutation(sources) for sources in p]) * cases.random.choice(
        [-1, 1], (ROWS, 1, 1)
    )
    score = partial(cases.score, y_true=y, y_pred=p)
    sdr, si_sdr = audio.signal_distortion_ratio, audio.scale_invariant_signal_distortion_ratio
    pooled = audio.source_aggregated_signal_distortion_ratio
    score(
        "sdr(filter_length=3, zero_mean=true, load_diag=0.1)",
        sdr,
        filter_length=3,
        zero_mean=True,
        load_diag=0.1,
    )
    score("sdr(filter_length=2, permute=true)", permuted(sdr, filter_length=2))
    score("snr(permute=true)", permuted(audio.signal_noise_ratio))
    score("si_sdr(permute=true)", permuted(si_sdr))
    score("snr(pool_sources=true)", pooled, scale_invariant=False)
    score(
        "si_sdr(pool_sources=true, permute=true, zero_mean=true)",
        permuted(pooled, "permutation-wise", zero_mean=True),
    )
    spectra = (x.reshape(ROWS, 3, 4, 2) for x in (y, p))
    cases.score(
        "si_sdr(complex=true, zero_mean=true)",
        audio.complex_scale_invariant_signal_noise_ratio,
        *spectra,
        zero_mean=True,
    )
    cases.derive(
        "si_sdr_loss(permute=true)",
        "minus torchmetrics permutation_invariant_training",
        lambda y, p: -permuted(si_sdr)(p, y),
        y_true=cases.normal(4, 2, 4),
        y_pred=cases.normal(4, 2, 4),
    )


def add_totals(cases: RepeatedCases) -> None:
    y, rows = np.arange(9) % 3, cases.random.dirichlet(np.ones(3), 9)
    for name, score, p in (
        ("accuracy", metrics.accuracy_score, rows.argmax(1)),
        ("error_rate", metrics.zero_one_loss, rows.argmax(1)),
        ("top_k_accuracy", metrics.top_k_accuracy_score, rows),
        ("log_loss", metrics.log_loss, rows),
    ):
        total, source = partial(score, normalize=False), f"sklearn {score.__name__}"
        cases.compare(f"{name}(normalize=false)", source, total, y_true=y, y_pred=p)


def generate(seed: int) -> RepeatedCases:
    cases = RepeatedCases("assorted", seed)
    for add in (
        add_association,
        add_regression,
        add_thresholds,
        add_rankings,
        add_sources,
        add_totals,
    ):
        add(cases)
    return cases


if __name__ == "__main__":
    generate(1).write()
