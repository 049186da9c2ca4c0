"""Calling the host from inside a step, which each back end does in its own way."""

import importlib

import keras

from lumet.keras._backends.base import Backend

_NAME = keras.backend.backend()
if _NAME not in ("jax", "tensorflow", "torch"):
    raise ImportError(
        f"lumet.keras needs KERAS_BACKEND to be jax, tensorflow or torch, not {_NAME}"
    )

BACKEND: Backend = importlib.import_module(f"{__name__}.on_{_NAME}").BACKEND
