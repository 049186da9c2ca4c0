"""Cases for box_iou, from torchmetrics, which needs torchvision for them."""

import json
from typing import Any

import numpy as np
import torch
from common import GENERATED, SINGLE_PRECISION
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


def main() -> None:
    rng, lines = np.random.default_rng(1), []
    for number, (options, oracle) in enumerate(ORACLES.items(), 1):
        rows = [{"y_true": record(rng, a), "y_pred": record(rng, b)} for a, b in COUNTS]
        (value,) = oracle(
            *([as_tensors(row[side]) for row in rows] for side in ("y_pred", "y_true"))
        ).values()
        case = {
            "id": f"box_overlaps-box_iou-{number}",
            "metric": f"box_iou({options})",
            "oracle": f"torchmetrics {type(oracle).__name__}",
            "tolerance": SINGLE_PRECISION,
            "expect": value.item(),
            "rows": rows,
        }
        lines.append(json.dumps(case, separators=(",", ":")) + "\n")
    (GENERATED / "box_overlaps.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
