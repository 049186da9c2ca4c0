"""A metric's state follows Keras's variables, and a loss's follows its training."""

import copy

import keras
import lumet
import lumet.keras
import numpy as np
import pytest
from keras import ops
from keras_common import BACKEND, RAMP, X, compiled, evaluate, linear, only_on
from pytest import approx

ZEROS, ONES = np.zeros((4, 1), "float32"), np.ones((4, 1), "float32")
KEPT = """
local lumet = require("lumet")
local Kept = {}
function Kept:reset() self.rows = lumet.List() end
function Kept:update(_, y_pred) self.rows:add(y_pred) end
function Kept:result() return self.rows:value():sum() end
return Kept
"""


@pytest.mark.parametrize("rows", [4, 3000], ids=["saved", "replayed"])
def test_stateless_calls_may_start_from_any_variables(rows):
    metric, rng = lumet.keras.Metric(source=KEPT), np.random.default_rng(0)
    update, result = compiled(metric.stateless_update_state), compiled(metric.stateless_result)
    metric.update_state(ONES, ONES)
    states = [
        ([ops.copy(each) for each in metric.variables], 4),
        (metric.stateless_reset_state(), 0),
    ]
    for value in range(1, 40):
        variables, total = states[-1 if value % 4 else rng.integers(len(states))]
        batch = np.full((rows, 1), value, "float32")
        states.append((update(variables, batch, batch), total + rows * value))
        batch[:] = np.nan if BACKEND != "jax" else value  # JAX may not have read it yet
    assert [float(result(variables)) for variables, _ in states] == [total for _, total in states]
    assert float(metric.result()) == 4


def test_variables_whose_state_is_gone_are_refused():
    source = KEPT.replace("self.rows = ", "self.cannot_be_saved, self.rows = print, ")
    metric = lumet.keras.Metric(source=source)
    first = metric.stateless_update_state(metric.stateless_reset_state(), ONES, ONES)
    second = metric.stateless_update_state(first, ONES, ONES)
    assert float(metric.stateless_result(second)) == 8
    with pytest.raises(lumet.InputError, match="stateless calls, give it the variables"):
        metric.stateless_result(first)
    with pytest.raises(lumet.InputError, match="never had"):
        lumet.keras.Metric("mse").stateless_result(second)


@only_on("tensorflow")
def test_a_tf_function_resets_updates_and_reads_in_its_order():
    import tensorflow as tf

    metric = lumet.keras.Metric(source=KEPT)

    @tf.function
    def totals(batch):
        before = metric.result()
        metric.reset_state()
        blank = metric.result()
        for _ in tf.range(3):
            metric.update_state(batch, batch)
        return before, blank, metric.result()

    assert np.array([totals(ONES), totals(2 * ONES)]).tolist() == [[0, 0, 12], [12, 0, 24]]


def test_an_array_comes_whole_from_a_compiled_function_or_is_refused():
    metric = lumet.keras.Metric(source=KEPT.replace(":sum()", ":flatten()"))
    variables = metric.stateless_update_state(metric.stateless_reset_state(), ONES[:3], X[:3, :1])
    result = compiled(metric.stateless_result)
    if BACKEND == "jax":
        with pytest.raises(Exception, match="outside the compiled function"):
            np.asarray(result(variables))
    else:
        assert np.asarray(result(variables)) == approx(X[:3, 0])


def constant(loss, kind=keras.Model, **settings):
    """A model that predicts 0 for rows of zeros, and does not learn."""
    model = linear(kind=kind)
    model.compile(keras.optimizers.SGD(0.0), loss, **settings)
    return model


def losses(model, epochs=1, y=ONES, **settings):
    return model.fit(np.zeros((4, 4)), y, epochs=epochs, verbose=0, **settings).history["loss"]


def ramp(**settings):
    return lumet.keras.Loss("ramp", source=RAMP, **settings)


def test_evaluation_leaves_a_losss_state_alone():
    model, x = constant(ramp()), np.zeros((4, 4), "float32")
    assert losses(model, 2, validation_data=(x, ONES), validation_batch_size=1) == [1, 2]
    assert model.history.history["val_loss"] == [2, 3]
    assert evaluate(model, x, ONES, batch_size=2) == {"loss": 3}
    assert model.test_on_batch(x, ONES) == 3
    assert float(model.compute_loss(x, ONES, ZEROS, training=False)) == 3
    assert model.train_on_batch(x, ONES) == 3
    model.loss.training = False
    assert [float(model.loss(ONES, ZEROS)) for _ in range(2)] == [4, 4]
    model.loss.training = True
    assert [float(model.loss(ONES, ZEROS)) for _ in range(2)] == [4, 5]


def test_a_step_need_not_say_that_it_evaluates():
    hidden = ramp()

    class Model(keras.Model):
        def compute_loss(self, x, y, y_pred, sample_weight=None):
            return shared(y, y_pred)

    shared = compiled(lambda y, y_pred: hidden(y, y_pred))  # on TensorFlow, traced only once
    assert losses(constant(None, Model), 3, validation_data=(np.zeros((4, 4)), ONES)) == [1, 2, 3]


def test_a_layers_loss_is_not_moved_by_predicting():
    class Penalised(keras.layers.Layer):
        def __init__(self):
            super().__init__()
            self.penalty = ramp()

        def call(self, x):
            self.add_loss(self.penalty(ops.zeros_like(x), x + 1))
            return x

    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1), Penalised()])
    model.compile(keras.optimizers.SGD(0.0), "mse")
    assert losses(model, y=ZEROS) == [1]
    model.predict(np.zeros((4, 4)), verbose=0)
    assert losses(model, y=ZEROS) == [2]


def test_calls_in_one_step_move_the_state_in_their_order():
    loss = ramp()
    step = compiled(lambda y: [loss(y * size, ZEROS) for size in (3, 1, 2)][::2])
    assert [float(each) for each in step(ops.convert_to_tensor(ONES))] == [1 * 9, 3 * 4]


@only_on("jax")
def test_jax_may_not_run_a_loss_with_state_again():
    import jax

    with pytest.raises(NotImplementedError, match=r"must stay out of jax\.checkpoint"):
        jax.grad(jax.checkpoint(ramp()), 1)(ONES, ZEROS)


def test_state_that_evaluation_makes_is_dropped():
    source = RAMP.replace("self.batches = 0", "").replace(
        "self.batches + 1", "(self.batches or 0) + 1"
    )
    model = constant(lumet.keras.Loss(source=source))
    evaluate(model, np.zeros((4, 4)), ONES)
    assert losses(model) == [1]


def test_scripts_tell_training_from_evaluation():
    source = """return require("lumet").loss({
      update = function(self, _, y_pred) return y_pred + (self.training and 1 or 2) end })"""
    metric = lumet.keras.Metric(source=source, name="mode")
    model = constant(lumet.keras.Loss(source=source), metrics=[metric])
    losses(model, 2, validation_data=(np.zeros((4, 4)), ONES))
    expected = {"loss": [1, 1], "mode": [1, 1], "val_loss": [2, 2], "val_mode": [2, 2]}
    assert model.history.history == expected


def test_a_losss_state_goes_with_the_weights(tmp_path):
    model, path = constant(ramp()), tmp_path / "model.weights.h5"
    losses(model, 2)
    model.save_weights(path)
    assert losses(copy.deepcopy(model)) == [3]
    for loss, expected in (ramp(), 3), (lumet.keras.Loss("mse"), 1):
        other = constant(loss)
        other.optimizer.build(other.trainable_variables)
        other.load_weights(path)
        assert losses(other) == [expected]


def test_a_loss_with_no_state_leaves_none_to_clash(tmp_path):
    model, other = (constant(lumet.keras.Loss("huber", delta=delta)) for delta in (1, 0.5))
    losses(model), losses(other)
    model.save_weights(tmp_path / "model.weights.h5")
    other.load_weights(tmp_path / "model.weights.h5")
    assert losses(other) == [0.375]


def test_a_stock_losss_totals_are_not_saved():
    loss, store = lumet.keras.Loss("dice_loss"), {}
    loss(ONES, ONES / 2)
    loss.save_own_variables(store)
    assert loss.loss.has_state and not store


def test_each_outputs_loss_has_its_own_state(tmp_path):
    x = keras.Input((4,))
    model = keras.Model(x, {name: keras.layers.Dense(1, name=name)(x) for name in "ba"})
    model.compile(keras.optimizers.SGD(0.0), {"b": ramp(), "a": ramp()})
    model.loss["b"](ONES, ZEROS)
    model.save(tmp_path / "model.keras")
    again = keras.models.load_model(tmp_path / "model.keras")
    assert losses(again, y={"a": ONES, "b": 10 * ONES}) == [1 + 2 * 100]
