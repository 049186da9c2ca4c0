"""Writes reference cases in the form that ../README.md describes."""

import json
import math
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

GENERATED = Path(__file__).resolve().parent.parent / "generated"
EXACT = 1e-9
SINGLE_PRECISION = 2e-5
NARROW_FLOATS = ("float32", "float16")


def plain(value: Any) -> Any:
    """Arrays as nested lists, and by name the numbers that JSON lacks."""
    if isinstance(value, dict):
        return {str(name): plain(item) for name, item in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return value


def stored(array: np.ndarray) -> dict[str, Any]:
    """An input, with the fewest digits that give back each element in its dtype."""
    shortest = array.astype(str).astype(np.float64) if array.dtype.name in NARROW_FLOATS else array
    if not np.array_equal(shortest.astype(array.dtype), array, equal_nan=True):
        shortest = array
    return {"dtype": array.dtype.name, "values": plain(shortest)}


class Cases:
    """The cases of one field, for generated/<field>.jsonl."""

    def __init__(self, field: str) -> None:
        self.field = field
        self.lines: list[str] = []
        self.uses: Counter[str] = Counter()

    def add(
        self,
        metric: str,
        oracle: str,
        expect: Any,
        *,
        tolerance: float | None = None,
        gradient: Any = None,
        hessian: Any = None,
        one_batch: bool = False,
        **inputs: Any,
    ) -> None:
        """Adds a case. `inputs` are y_true, y_pred, sample_weight and others; None is left out."""
        arrays = {name: np.asarray(array) for name, array in inputs.items() if array is not None}
        is_narrow = any(array.dtype.name in NARROW_FLOATS for array in arrays.values())
        name = metric.partition("(")[0]
        self.uses[name] += 1
        case = {
            "id": f"{self.field}-{name}-{self.uses[name]}",
            "metric": metric,
            "oracle": oracle,
            "tolerance": tolerance or (SINGLE_PRECISION if is_narrow else EXACT),
            "expect": plain(expect),
            "gradient": plain(gradient),
            "hessian": plain(hessian),
            "one_batch": one_batch or None,
            "inputs": {name: stored(array) for name, array in arrays.items()},
        }
        given = {key: value for key, value in case.items() if value is not None}
        self.lines.append(json.dumps(given, separators=(",", ":"), allow_nan=False) + "\n")

    def add_rows(
        self,
        metric: str,
        oracle: str,
        expect: Any,
        *,
        tolerance: float = EXACT,
        **columns: list[Any],
    ) -> None:
        """Adds a case whose inputs are text, lists or records."""
        name = metric.partition("(")[0]
        self.uses[name] += 1
        case = {
            "id": f"{self.field}-{name}-{self.uses[name]}",
            "metric": metric,
            "oracle": oracle,
            "tolerance": tolerance,
            "expect": plain(expect),
            "rows": [
                dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
            ],
        }
        self.lines.append(json.dumps(plain(case), separators=(",", ":"), ensure_ascii=False) + "\n")

    def write(self) -> None:
        GENERATED.mkdir(exist_ok=True)
        (GENERATED / f"{self.field}.jsonl").write_text("".join(self.lines))
