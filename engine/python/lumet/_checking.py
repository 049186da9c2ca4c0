"""lumet.check."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from lumet._metric import Named, running


class Finding(NamedTuple):
    law: str
    verdict: str
    """One of passed, failed and skipped."""
    detail: str


@dataclass(frozen=True, repr=False)
class Report:
    """True if no law failed. It prints as `lumet check` does."""

    passed: bool
    text: str
    findings: list[Finding]

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.text


def check(
    metric: Named, y_true: Any = None, y_pred: Any = None, sample_weight: Any = None, **extra: Any
) -> Report:
    """Looks for the faults that make a metric silently wrong, on these rows or on seeded ones."""
    passed, text, findings = running(metric, {})._check(y_true, y_pred, sample_weight, **extra)
    return Report(passed, text, [Finding(*each) for each in findings])
