"""Lists the scores and losses of other libraries, each of which some stock metric must map."""

import inspect
import json
from types import ModuleType
from typing import Any

import keras
import sklearn.metrics
import torch
from common import GENERATED

SKLEARN_MODULES = {
    "pairwise": "a distance or kernel between two sets of vectors",
    "_dist_metrics": "a distance or kernel between two sets of vectors",
    "_scorer": "a way to call a score on a fitted model",
    "_plot": "a display",
    "_bicluster": "a score of biclusters, which are not rows",
}


def exclusion(thing: Any) -> str | None:
    """Why something needs no mapping. Every exclusion comes from one of these rules."""
    if inspect.ismodule(thing):
        return "a module"
    for part in thing.__module__.split("."):
        if part in SKLEARN_MODULES:
            return SKLEARN_MODULES[part]
    if thing in (keras.metrics.Metric, keras.losses.Loss):
        return "an abstract base class"
    parameters = inspect.signature(thing).parameters
    if "fn" in parameters or "metric_func" in parameters:
        return "a wrapper around a score that the caller supplies"
    if list(parameters) == ["x", "y"]:
        return "the area under any curve, which takes no labels or predictions"
    if "in_features" in parameters:
        return "a layer with trainable weights"
    return None


def survey(module: ModuleType, names: list[str]) -> dict[str, Any]:
    reasons = {name: exclusion(getattr(module, name)) for name in sorted(names)}
    return {
        "names": [name for name, reason in reasons.items() if not reason],
        "excluded": {name: reason for name, reason in reasons.items() if reason},
    }


def classes(module: ModuleType) -> list[str]:
    return [name for name, _ in inspect.getmembers(module, inspect.isclass)]


def main() -> None:
    torch_losses = [name for name in classes(torch.nn) if "Loss" in name]
    libraries = {
        "sklearn": survey(sklearn.metrics, sklearn.metrics.__all__),
        "keras.metrics": survey(keras.metrics, classes(keras.metrics)),
        "keras.losses": survey(keras.losses, classes(keras.losses)),
        "torch": survey(torch.nn, torch_losses),
    }
    versions = {
        "sklearn": sklearn.__version__,
        "keras": keras.__version__,
        "torch": torch.__version__,
    }
    for name, library in libraries.items():
        library["version"] = str(versions[name.partition(".")[0]])
    (GENERATED / "names.json").write_text(json.dumps(libraries, indent=1) + "\n")


if __name__ == "__main__":
    main()
