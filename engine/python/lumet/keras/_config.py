"""A script in a saved model: its source and options, and never a path."""

import re
from typing import Any

from lumet._errors import InputError
from lumet._metric import Metric

VERSION = 1

# Loading a model runs its scripts, in Keras's safe mode too.
_LIMITS = {"time_limit": 600.0, "memory_limit": 16000.0}


def written(metric: Metric) -> dict[str, Any]:
    name, source = metric._scripts[0]
    limits = {limit: getattr(metric._settings, limit) for limit in _LIMITS}
    return {"version": VERSION, "script": name, "source": source, **limits}


def read(config: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The arguments that make the object again. No config makes a script trusted."""
    stored = config["lumet"]
    if stored["version"] > VERSION:
        raise InputError("a later lumet saved this model; upgrade lumet")
    if stored["source"] is None and not re.match(r"\w+(\(|$)", stored["script"]):
        raise InputError(f"the model names {stored['script']!r} but does not hold its source")
    own: dict[str, Any] = {
        key: config[key]
        for key in ("name", "reduction", "columns", "outputs", "refresh", "lower")
        if key in config
    }
    limits = {limit: min(stored[limit] or most, most) for limit, most in _LIMITS.items()}
    return stored["script"], {"source": stored["source"], **own, **limits}
