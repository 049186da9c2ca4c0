"""Cases for the quality indices of images and for segmentations, from torchmetrics."""

from typing import Any

import numpy as np
import torch
from common import SINGLE_PRECISION
from repeated import RepeatedCases
from torchmetrics import segmentation
from torchmetrics.functional import detection, image
from torchmetrics.functional.image.utils import _uniform_filter

ROWS = 6


def digits(cases: RepeatedCases, *shape: int) -> tuple[np.ndarray, np.ndarray]:
    """Images and noisy copies, with one digit to a pixel so that the file stays small."""
    y = (2 + cases.ids(6, ROWS, *shape)).astype(np.uint8)
    return y, (y + cases.ids(3, *y.shape) - 1).astype(np.uint8)


def add_indices(cases: RepeatedCases) -> None:
    y, p = digits(cases, 2, 9, 10)
    sliding, scc = (
        image.root_mean_squared_error_using_sliding_window,
        image.spatial_correlation_coefficient,
    )
    indices: list[tuple[str, Any, dict[str, Any]]] = [
        (
            "uqi(axis=1, size=5, sigma=2)",
            image.universal_image_quality_index,
            {"kernel_size": (5, 5), "sigma": (2, 2)},
        ),
        ("spectral_angle(axis=1)", image.spectral_angle_mapper, {}),
        (
            "ergas(axis=1, ratio=2)",
            image.error_relative_global_dimensionless_synthesis,
            {"ratio": 2},
        ),
        ("sliding_rmse(axis=1)", sliding, {}),
        ("sliding_rmse(axis=1, size=3)", sliding, {"window_size": 3}),
        ("rase(axis=1, size=5)", image.relative_average_spectral_error, {"window_size": 5}),
        ("spatial_correlation(axis=1)", scc, {}),
    ]
    for metric, function, settings in indices:
        cases.compare(
            metric,
            f"torchmetrics {function.__name__}",
            lambda y, p, f=function, s=settings: f(p.double(), y.double(), **s),
            tolerance=1e-6,
            y_true=y,
            y_pred=p,
        )
    blocky = p[:, 0] + 5 * (np.arange(10) // 4 % 2).astype(np.uint8) * cases.ids(2, ROWS, 1, 1)
    psnrb = image.peak_signal_noise_ratio_with_blocked_effect
    cases.compare(
        "psnrb(max_value=15, size=4)",
        "torchmetrics peak_signal_noise_ratio_with_blocked_effect of each image",
        lambda y, p: np.mean(
            [
                psnrb(b[None, None], a[None, None], 15, 4)
                for a, b in zip(y * 1.0, p * 1.0, strict=True)
            ]
        ),
        tolerance=SINGLE_PRECISION,
        y_true=y[:, 0],
        y_pred=blocky,
    )
    y, p = digits(cases, 41, 41)
    cases.compare(
        "vif",
        "torchmetrics visual_information_fidelity",
        lambda y, p: image.visual_information_fidelity(p[:, None].double(), y[:, None].double()),
        y_true=y,
        y_pred=p,
    )
    cases.derive(
        "total_variation",
        "torchmetrics total_variation",
        lambda p: image.total_variation(p.movedim(-1, 1), reduction="none"),
        y_pred=cases.uniform(ROWS, 3, 2, 2),
    )


def add_pansharpening(cases: RepeatedCases) -> None:
    coarse, pan_lr = digits(cases, 3, 11, 11)
    sharpened, pan = digits(cases, 3, 11, 22)
    pan, pan_lr = pan[:, 0], pan_lr[:, 0]

    def arguments(y: Any, p: Any, pan: Any, pan_lr: Any = None) -> tuple[torch.Tensor, ...]:
        pan = pan[:, None].expand_as(p).double()
        if pan_lr is None:  # as torchmetrics makes it, but with torch's own resizing
            low = torch.nn.functional.interpolate(
                _uniform_filter(pan, 7), y.shape[2:], mode="bilinear"
            )
        else:
            low = pan_lr[:, None].expand_as(y).double()
        return p.double(), y.double(), pan, low

    images = {"y_true": coarse, "y_pred": sharpened}
    cases.compare(
        "spectral_distortion(axis=1, p=2)",
        "torchmetrics spectral_distortion_index",
        lambda y, p: image.spectral_distortion_index(p.double(), y.double(), 2),
        tolerance=SINGLE_PRECISION,
        **images,
    )
    cases.compare(
        "spatial_distortion(axis=1)",
        "torchmetrics spatial_distortion_index",
        lambda *given: image.spatial_distortion_index(*arguments(*given)),
        tolerance=SINGLE_PRECISION,
        **images,
        pan=pan,
    )
    cases.compare(
        "qnr(axis=1, alpha=2, beta=0.5)",
        "torchmetrics quality_with_no_reference",
        lambda *given: image.quality_with_no_reference(*arguments(*given), alpha=2, beta=0.5),
        tolerance=SINGLE_PRECISION,
        **images,
        pan=pan,
        pan_lr=pan_lr,
    )


def add_overlaps(cases: RepeatedCases) -> None:
    y = cases.ids(3, ROWS, 3, 4)
    y[:, 0, :3] = 0, 1, 2  # where an image lacks a class, torchmetrics' weights depend on the batch
    p = np.where(cases.ids(2, *y.shape), y, cases.ids(3, *y.shape))
    sparse_y, sparse_p = (x % np.arange(1, ROWS + 1)[:, None, None] for x in (y, p))
    hot_y, hot_p = (np.moveaxis(np.eye(3, dtype=np.uint8)[x], -1, 1) for x in (y, p))
    by_id: dict[str, Any] = {"num_classes": 3, "input_format": "index"}
    generalized = segmentation.GeneralizedDiceScore
    for metric, oracle, y_true, y_pred in (
        ("generalized_dice(axis=1, task=multilabel)", generalized(3), hot_y, hot_p),
        (
            "generalized_dice(weighting=simple, labels={1, 2})",
            generalized(include_background=False, weight_type="simple", **by_id),
            y,
            p,
        ),
        (
            "dice(per_image=true)",
            segmentation.DiceScore(average="macro", **by_id),
            sparse_y,
            sparse_p,
        ),
        (
            "mean_iou(per_image=true, labels={1, 2})",
            segmentation.MeanIoU(include_background=False, **by_id),
            sparse_y,
            sparse_p,
        ),
    ):
        cases.compare(
            metric,
            f"torchmetrics {type(oracle).__name__}",
            lambda y, p, oracle=oracle: oracle(p, y).squeeze(),
            tolerance=SINGLE_PRECISION,
            y_true=y_true,
            y_pred=y_pred,
        )


def add_panoptic(cases: RepeatedCases) -> None:
    y = np.stack([cases.ids(5, ROWS, 2, 3), cases.ids(2, ROWS, 2, 3)], -1).repeat(3, 2)
    noise = np.stack([cases.ids(5, ROWS, 2, 9), cases.ids(2, ROWS, 2, 9)], -1)
    p = np.where(cases.ids(4, ROWS, 2, 9, 1), y, noise)
    listed = "things={0, 3}, stuffs={1, 2}, allow_unknown=true"

    def parts(things: set[int], y: torch.Tensor, p: torch.Tensor) -> dict[str, Any]:
        found = detection.panoptic_quality(p, y, things, {1, 2}, True, return_sq_and_rq=True)
        return dict(zip(("pq", "sq", "rq"), found, strict=True))

    oracles: dict[str, Any] = {
        listed: lambda y, p: parts({0, 3}, y, p),
        "stuffs={1, 2}": lambda y, p: parts({0, 3, 4}, y, p),
        f"{listed}, modified=true": lambda y, p: {
            "pq": detection.modified_panoptic_quality(p, y, {0, 3}, {1, 2}, True)
        },
    }
    for options, oracle in oracles.items():
        cases.compare(
            f"panoptic_quality({options})",
            "torchmetrics panoptic_quality and modified_panoptic_quality",
            oracle,
            tolerance=1e-6,
            y_true=y,
            y_pred=p,
        )


def generate(seed: int) -> RepeatedCases:
    cases = RepeatedCases("quality", seed)
    for add in (add_indices, add_pansharpening, add_overlaps, add_panoptic):
        add(cases)
    return cases


if __name__ == "__main__":
    generate(1).write()
