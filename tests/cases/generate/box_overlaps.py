"""Cases for box_iou, from torchmetrics, which needs torchvision for them."""

from typing import Any

import numpy as np
import torch
from common import SINGLE_PRECISION, Cases
from torchmetrics import detection

# The true and the detected boxes in each image.
COUNTS = [(3, 2), (1, 4), (0, 1), (2, 2), (0, 0), (4, 3), (1, 0)]
ORACLES = {
    "kind=iou": detection.IntersectionOverUnion("xywh"),
    "kind=giou, min_iou=0.1": detection.GeneralizedIntersectionOverUnion("xywh", 0.1),
    "kind=diou, respect_labels=false": detection.DistanceIntersectionOverUnion(
        "xywh", respect_labels=False
    ),
    "kind=ciou, box_format=cxcywh": detection.CompleteIntersectionOverUnion("cxcywh"),
}


def record(rng: np.random.Generator, count: int) -> dict[str, Any]:
    boxes = np.c_[rng.integers(0, 20, (count, 2)), rng.integers(10, 40, (count, 2))]
    return {"boxes": boxes.tolist(), "labels": rng.integers(0, 2, count).tolist()}


def as_tensors(given: dict[str, Any]) -> dict[str, torch.Tensor]:
    boxes = torch.tensor(given["boxes"], dtype=torch.float32).reshape(-1, 4)
    return {"boxes": boxes, "labels": torch.tensor(given["labels"], dtype=torch.int64)}


def generate(cases: Cases, rng: np.random.Generator) -> None:
    for options, oracle in ORACLES.items():
        y_true, y_pred = (
            [record(rng, count) for count in side] for side in zip(*COUNTS, strict=True)
        )
        (value,) = oracle(list(map(as_tensors, y_pred)), list(map(as_tensors, y_true))).values()
        source = f"torchmetrics {type(oracle).__name__}"
        cases.add_rows(
            f"box_iou({options})",
            source,
            value,
            tolerance=SINGLE_PRECISION,
            y_true=y_true,
            y_pred=y_pred,
        )


if __name__ == "__main__":
    generated = Cases("box_overlaps")
    generate(generated, np.random.default_rng(1))
    generated.write()
