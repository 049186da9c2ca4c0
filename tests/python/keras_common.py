"""What the test_keras files share. Each is run once for each KERAS_BACKEND."""

import json
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest

BACKEND = keras.backend.backend()
RNG = np.random.default_rng(0)
X = RNG.normal(size=(130, 4)).astype("float32")
TARGET = X @ np.array([[1], [-2], [0], [0.5]], "float32") + 1
LABELS = (TARGET + RNG.normal(size=(130, 1)) > 1).astype("int32")
WEIGHT = RNG.uniform(0.5, 2, 130).astype("float32")

# Squared error, times the number of batches that it has seen.
RAMP = """
local Ramp = require("lumet").loss({ batch_dependent = true, skip_laws = { "merge" } })
function Ramp:reset() self.batches = 0 end
function Ramp:update(y_true, y_pred)
  self.batches = self.batches + 1
  return self.batches * (y_pred - y_true) ^ 2
end
return Ramp
"""


def only_on(*backends):
    return pytest.mark.skipif(BACKEND not in backends, reason=f"only on {', '.join(backends)}")


def linear(outputs=1, activation=None, kind=keras.Model):
    keras.utils.set_random_seed(0)
    x = keras.Input((4,))
    return kind(x, keras.layers.Dense(outputs, activation)(x))


def fit(model, x, y, weight=None, **settings):
    """Three epochs on 100 rows, the last batch short, with the rest for validation."""
    rest = (x[100:], y[100:]) if weight is None else (x[100:], y[100:], weight[100:])
    settings = {"batch_size": 16, "epochs": 3, "verbose": 0, "shuffle": False} | settings
    weight = None if weight is None else weight[:100]
    return model.fit(
        x[:100], y[:100], sample_weight=weight, validation_data=rest, **settings
    ).history


def evaluate(model, x, y, **settings):
    return model.evaluate(x, y, verbose=0, return_dict=True, **settings)


def compiled(function):
    """As the back end's users compile a step of their own."""
    if BACKEND == "tensorflow":
        return sys.modules["tensorflow"].function(function)
    return sys.modules["jax"].jit(function) if BACKEND == "jax" else function


def gradients(function, *arguments):
    """Of a number, by each argument. They can be differentiated again."""
    tensors = [keras.ops.convert_to_tensor(each, "float32") for each in arguments]
    if BACKEND == "jax":
        return sys.modules["jax"].grad(function, range(len(tensors)))(*tensors)
    if BACKEND == "torch":
        tensors = [
            each if each.requires_grad else each.clone().requires_grad_() for each in tensors
        ]
        return sys.modules["torch"].autograd.grad(function(*tensors), tensors, create_graph=True)
    with sys.modules["tensorflow"].GradientTape() as tape:
        tape.watch(tensors)
        value = function(*tensors)
    return tape.gradient(value, tensors)


def numbers(tensors):
    return np.concatenate(
        [np.ravel(each.tolist() if BACKEND == "torch" else each) for each in tensors]
    )


def in_new_process(source, *arguments):
    """What it prints, as JSON: for what must be set before the back end starts."""
    command = [sys.executable, "-c", source, *map(str, arguments)]
    return json.loads(subprocess.check_output(command, cwd=Path(__file__).parent, timeout=300))
