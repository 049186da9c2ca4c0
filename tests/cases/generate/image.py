"""Cases for scripts/image and the losses made of them, from scikit-image and torchmetrics."""

from functools import partial

import numpy as np
import torch
from derived import LossCases, Oracle
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from sklearn import metrics
from torch.nn import functional
from torchmetrics.functional import image as reference
from torchmetrics.image.fid import FrechetInceptionDistance

ROWS = 6
SMALL = {"sigma": 0.4, "kernel_size": 3, "data_range": 1.0, "reduction": "none"}
NARROW_WINDOW_TOLERANCE = 2e-4  # its small variances lose digits in float32
SMALL_OPTIONS = "axis=1, size=3, sigma=0.4"


def noisy_pair(cases: LossCases, *shape: int) -> dict[str, np.ndarray]:
    clean = cases.uniform(*shape).round(2)
    noisy = (clean + cases.normal(*shape, scale=0.1)).clip(0, 1).round(2)
    return {"y_true": clean, "y_pred": noisy}


def as_bytes(pair: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: (255 * images).astype(np.uint8) for name, images in pair.items()}


def from_skimage(cases: LossCases, metric: str, score: Oracle, **pair: np.ndarray) -> None:
    weight = cases.weights(len(pair["y_true"]))
    each = [score(y * 1.0, p * 1.0) for y, p in zip(*pair.values(), strict=True)]
    cases.add(
        metric,
        f"skimage {score.func.__name__}",
        np.average(each, weights=weight),
        tolerance=2e-5 if pair["y_true"].dtype == np.uint8 else None,
        sample_weight=weight,
        **pair,
    )


def add_psnr(cases: LossCases) -> None:
    pair = noisy_pair(cases, ROWS, 3, 4)
    from_skimage(cases, "psnr", partial(peak_signal_noise_ratio, data_range=1), **pair)
    pair["y_pred"][0] = pair["y_true"][0]
    pair = as_bytes(pair)
    y, p = (torch.tensor(images).double() for images in pair.values())
    pooled = reference.peak_signal_noise_ratio(p, y, data_range=255.0)
    source = "torchmetrics PeakSignalNoiseRatio"
    cases.add("psnr(max_value=255, pooled=true)", source, pooled, tolerance=2e-5, **pair)


def inner_ssim(y: torch.Tensor, p: torch.Tensor) -> torch.Tensor:
    _, full = reference.structural_similarity_index_measure(p, y, return_full_image=True, **SMALL)
    return full[..., 1:-1, 1:-1].mean((1, 2, 3))


def inner_ms_ssim(y: torch.Tensor, p: torch.Tensor) -> torch.Tensor:
    _, structure = reference.structural_similarity_index_measure(
        p, y, return_contrast_sensitivity=True, **SMALL
    )
    return structure**0.3 * inner_ssim(*(functional.avg_pool2d(x, 2) for x in (y, p))) ** 0.7


def add_ssim(cases: LossCases) -> None:
    uniform = "window=uniform, sample_covariance=true"
    narrow = {"gaussian_weights": True, "sigma": 0.6, "use_sample_covariance": False, "K2": 0.1}
    for options, settings, pair in (
        (f"{uniform}, size=7", {}, noisy_pair(cases, 2, 7, 9)),
        (
            f"{uniform}, size=3",
            {"win_size": 3, "channel_axis": 3},
            noisy_pair(cases, 2, 3, 4, 3, 2),
        ),
        (
            "size=5, sigma=0.6, k2=0.1, max_value=255",
            {**narrow, "data_range": 255},
            as_bytes(noisy_pair(cases, ROWS, 5, 6)),
        ),
    ):
        score = partial(structural_similarity, **{"data_range": 1, **settings})
        from_skimage(cases, f"ssim({options})", score, **pair)

    source = "torchmetrics StructuralSimilarityIndexMeasure, where the window fits"
    pair = noisy_pair(cases, ROWS, 1, 3, 4)
    cases.derive(
        f"ssim_loss({SMALL_OPTIONS})",
        source,
        lambda y, p: 1 - inner_ssim(y, p),
        tolerance=NARROW_WINDOW_TOLERANCE,
        **pair,
    )

    options = f"({SMALL_OPTIONS}, scale_weights={{0.3, 0.7}})"
    pair = noisy_pair(cases, ROWS, 1, 6, 7)
    cases.derive(
        "ms_ssim_loss" + options,
        source,
        lambda y, p: 1 - inner_ms_ssim(y, p),
        tolerance=NARROW_WINDOW_TOLERANCE,
        **pair,
    )
    pair = noisy_pair(cases, ROWS, 2, 7, 6)
    cases.add(
        "ms_ssim" + options, source, inner_ms_ssim(*map(torch.tensor, pair.values())).mean(), **pair
    )

    # The last scale, where the edges are treated differently, is given no weight.
    pair = noisy_pair(cases, 2, 1, 13, 14)
    y, p = map(torch.tensor, pair.values())
    each = reference.multiscale_structural_similarity_index_measure(
        p, y, betas=(0.25, 0.75, 0.0), **SMALL
    )
    source = "torchmetrics MultiScaleStructuralSimilarityIndexMeasure"
    cases.add(
        f"ms_ssim({SMALL_OPTIONS}, scale_weights={{0.25, 0.75, 0}})", source, each.mean(), **pair
    )


def add_frechet(cases: LossCases) -> None:
    for rows, features, dtype in ((12, 3, np.float64), (9, 1, np.float64), (ROWS, 9, np.float32)):
        real = cases.normal(rows, features).astype(dtype)
        generated = (cases.normal(rows, features, scale=0.5) + 1).astype(dtype)
        for weight in (None, cases.weights(rows)):
            network = torch.nn.Identity()
            network.num_features = features
            distance = FrechetInceptionDistance(network)
            for array, is_real in ((real, True), (generated, False)):
                repeated = array if weight is None else array.repeat(weight.astype(int), 0)
                distance.update(torch.tensor(repeated).double(), real=is_real)
            inputs = {"y_true": real, "y_pred": generated, "sample_weight": weight}
            source = "torchmetrics FrechetInceptionDistance"
            cases.add("frechet_distance", source, distance.compute(), **inputs)


def add_segmentation(cases: LossCases) -> None:
    y, p = 2 * cases.ids(3, ROWS, 2, 3), 2 * cases.ids(2, ROWS, 2, 3)
    masks, chances = (cases.ids(2, ROWS, 2, 3), cases.uniform(ROWS, 2, 3).astype(np.float32))
    weight = cases.weights(ROWS)
    for name, score in (("mean_iou", metrics.jaccard_score), ("dice", metrics.f1_score)):
        for metric, labels, given, predicted in (
            (name, y, p, p),
            (f"{name}(task=binary)", masks, chances, chances > 0.5),
        ):
            flat = labels.ravel(), predicted.ravel()
            average = "binary" if metric == "dice(task=binary)" else "macro"
            expect = score(*flat, average=average, sample_weight=weight.repeat(6))
            source = f"sklearn {score.__name__} over all pixels"
            cases.add(metric, source, expect, y_true=labels, y_pred=given, sample_weight=weight)


def generate(seed: int) -> LossCases:
    cases = LossCases("image", seed)
    for add in (add_psnr, add_ssim, add_frechet, add_segmentation):
        add(cases)
    return cases


if __name__ == "__main__":
    generate(1).write()
