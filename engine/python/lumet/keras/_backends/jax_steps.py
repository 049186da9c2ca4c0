"""Errors in a model's steps on JAX.

Keras takes the weights out of the model and gives their memory to the step, so an error inside a
step would leave the model with none. The host's call therefore notes its error and gives zeros, and
the error is raised from outside the step, with the weights put back.
"""

import contextvars
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np

from lumet._errors import Error, InputError
from lumet.keras._backends import base

_PARTS = ["trainable_variables", "non_trainable_variables", "optimizer_variables"]


class Steps:
    """Those of one model."""

    def __init__(self) -> None:
        self._error: Error | None = None
        self._is_watching = False
        self._latest: Any = None
        self._calls_host = False
        self.reads_int32_labels = False

    def catching(self, function: Any, layouts: Sequence[base.Layout]) -> Any:
        self._calls_host = True

        def call(*arrays: Any) -> Any:
            if not self._is_watching:  # the function that was traced has other callers too
                return function(*arrays)
            try:
                if not self._error:
                    return function(*arrays)
            except Error as error:
                self._error = error
            return [np.zeros(jax.ShapeDtypeStruct(*layout).shape, layout[1]) for layout in layouts]

        return call

    def run(
        self, model: Any, function: Any, arguments: Sequence[Any], finish: Any, waits: bool
    ) -> Any:
        (state, batches), labels = arguments, []

        def noting() -> Iterator[Any]:
            for batch in batches:
                labels.append(batch[1:2] if isinstance(batch, tuple | list) else ())
                yield batch

        token, self._is_watching = current.set(self), True
        try:
            outputs = function(state, noting())
            state = outputs[1]
            self._latest = outputs[0], state[-1]
            if self.reads_int32_labels and any(map(_is_cut, jax.tree.leaves(labels))):
                raise InputError(
                    "y_true holds whole numbers that JAX cuts to 32 bits, which runs ids together; "
                    "number them from 0, as np.unique(ids, return_inverse=True) does"
                )
            if waits or self._error:
                self.settle()
            return finish(outputs)
        except Error:
            _put_back(model, state)
            raise
        finally:
            current.reset(token)

    def settle(self) -> None:
        """Waits for the steps, and raises the first error that they met."""
        for array in jax.tree.leaves(self._latest) if self._calls_host else ():
            if isinstance(array, jax.Array) and not array.is_deleted():
                array.block_until_ready()
        error, self._error, self._is_watching = self._error, None, False
        if error:
            raise error


current = contextvars.ContextVar[Steps | None]("current", default=None)


def _put_back(model: Any, state: Sequence[Any]) -> None:
    if any(each.is_deleted() for each in jax.tree.leaves(state) if isinstance(each, jax.Array)):
        return
    model._jax_state = dict(
        zip([*_PARTS[: len(state) - 1], "metrics_variables"], state, strict=True)
    )
    model._jax_state_synced = False
    model.jax_state_sync()


def _is_cut(labels: Any) -> bool:
    if not (isinstance(labels, np.ndarray) and labels.dtype.kind in "iu" and labels.itemsize > 4):
        return False
    return bool((labels.astype(jax.dtypes.canonicalize_dtype(labels.dtype)) != labels).any())
