"""Lists the scores and losses of other libraries, each of which some stock metric must map."""

import importlib
import inspect
import json
import pkgutil
import re
from types import ModuleType
from typing import Any

import keras
import sklearn.metrics
import torch
import torchmetrics
from common import GENERATED

SKLEARN_MODULES = {
    "pairwise": "a distance or kernel between two sets of vectors",
    "_dist_metrics": "a distance or kernel between two sets of vectors",
    "_scorer": "a way to call a score on a fitted model",
    "_plot": "a display",
    "_bicluster": "a score of biclusters, which are not rows",
}
# By the start of a class's module and name, within torchmetrics.
TORCHMETRICS_PARTS = {
    "metric.": "a base class",
    "retrieval.base.": "a base class",
    "wrappers.": "a wrapper around a score that the caller supplies",
    "aggregation.(Base|Cat|Max|Min|Running)": "an accumulator: lumet.List, Max, Min or Window",
    "audio.(dnsmos|nisqa).": "it needs a neural model",
    "image.(arniqa|dists|inception|kid|lpip|mifid|perceptual)": "it needs a neural model",
    "multimodal.clip": "it needs a neural model",
    "text.(bert|infolm).": "it needs a neural model",
    "audio.(pesq|srmr|stoi).": "it needs an outside codec or filter bank",
    "video.": "it needs an outside codec or filter bank",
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


def survey_torchmetrics() -> dict[str, Any]:
    """It looks in every module, since what is exported depends on what else is installed."""
    places = {}
    for found in pkgutil.walk_packages(torchmetrics.__path__, "torchmetrics."):
        if "._" not in found.name and ".functional" not in found.name:
            for name, thing in inspect.getmembers(
                importlib.import_module(found.name), inspect.isclass
            ):
                is_own = thing.__module__ == found.name and not name.startswith("_")
                if is_own and issubclass(thing, torchmetrics.Metric):
                    places[name] = f"{found.name.partition('.')[2]}.{name}"
    excluded = {}
    for name, place in sorted(places.items()):
        general = re.sub("^(Binary|Multiclass|Multilabel)", "", name)
        if general != name and general in places:
            excluded[name] = f"one task of {general}"
        for pattern, reason in TORCHMETRICS_PARTS.items():
            if re.match(pattern.replace(".", r"\."), place):
                excluded[name] = reason
    return {"names": sorted(set(places) - set(excluded)), "excluded": excluded}


def main() -> None:
    torch_losses = [name for name in classes(torch.nn) if "Loss" in name]
    libraries = {
        "sklearn": survey(sklearn.metrics, sklearn.metrics.__all__),
        "keras.metrics": survey(keras.metrics, classes(keras.metrics)),
        "keras.losses": survey(keras.losses, classes(keras.losses)),
        "torch": survey(torch.nn, torch_losses),
        "torchmetrics": survey_torchmetrics(),
    }
    versions = {
        "sklearn": sklearn.__version__,
        "keras": keras.__version__,
        "torch": torch.__version__,
        "torchmetrics": torchmetrics.__version__,
    }
    for name, library in libraries.items():
        library["version"] = str(versions[name.partition(".")[0]])
    (GENERATED / "names.json").write_text(json.dumps(libraries, indent=1) + "\n")


if __name__ == "__main__":
    main()
