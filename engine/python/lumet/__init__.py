"""Metrics and losses written in Lua.

The adapters load when they are first used: lumet.keras, lumet.torch, lumet.xgboost,
lumet.lightgbm, lumet.sklearn, lumet.dask and lumet.transformers.
"""

import importlib
import sys
from types import ModuleType

from lumet._checking import Finding, Report, check
from lumet._errors import (
    Error,
    FileError,
    GateError,
    InputError,
    LimitError,
    LoweringWarning,
    ScriptError,
    ScriptWarning,
)
from lumet._evaluation import compare, evaluate
from lumet._evaluation.views import Figure, plot, table
from lumet._loss import Derivatives, Loss, Pullback
from lumet._metric import Collection, Metric
from lumet._native import version as __version__

__all__ = [
    "Collection",
    "Derivatives",
    "Error",
    "Figure",
    "FileError",
    "Finding",
    "GateError",
    "InputError",
    "LimitError",
    "Loss",
    "LoweringWarning",
    "Metric",
    "Pullback",
    "Report",
    "ScriptError",
    "ScriptWarning",
    "__version__",
    "check",
    "compare",
    "evaluate",
    "plot",
    "table",
]


def __getattr__(name: str) -> ModuleType:
    if name not in ("dask", "keras", "lightgbm", "sklearn", "torch", "transformers", "xgboost"):
        raise AttributeError(f"module 'lumet' has no attribute {name!r}")
    return importlib.import_module(f"lumet.{name}")


if "keras" in sys.modules:  # so that load_model finds the classes
    importlib.import_module("lumet.keras")
