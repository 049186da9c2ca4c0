"""Inputs under the names that torch and torchmetrics give them."""

from collections.abc import Mapping
from typing import Any

from lumet._arrays import Spare
from lumet._metric import Running


def renamed(inputs: dict[str, Any], names: Mapping[str, str], metric: Running) -> dict[str, Any]:
    """Fills each input that is missing from its other name, which a script may also read."""
    found = dict(inputs)
    for theirs, ours in names.items():
        if theirs in found and found.get(ours) is None:
            found[ours] = found.pop(theirs)
            if metric.reads(theirs):
                found[theirs] = Spare(found[ours])
    return found
