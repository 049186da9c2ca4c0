"""What Keras logs for a metric: under which keys, how exactly, and which way is better."""

import keras
import lumet
import lumet.keras
import numpy as np
import pytest
from common import exact_auc
from keras import ops
from keras_common import BACKEND, LABELS, TARGET, WEIGHT, X, evaluate, fit, linear, only_on
from pytest import approx

# It keeps its rows, and says when it goes over them. The result is the largest label.
LARGEST = """
local lumet = require("lumet")
local Largest = {}
function Largest:reset() self.labels = lumet.List() end
function Largest:update(y_true) self.labels:add(y_true) end
function Largest:result() print("looked") return self.labels:value():max() end
return Largest
"""
ROWS, STEPS = np.tile(X, (10, 1)), 130
RISING = np.arange(1300, dtype="float32")[:, None]


def largest():
    return lumet.keras.Metric(source=LARGEST, name="largest")


def with_logs(change):
    """A model whose steps return `change(logs)`."""

    class Model(keras.Model):
        def compute_metrics(self, *arguments, **named):
            return change(super().compute_metrics(*arguments, **named))

    return Model


def logged(model, **settings):
    settings = {"batch_size": 10, "shuffle": False, "verbose": 0} | settings
    history = model.fit(ROWS, RISING, validation_data=(ROWS, RISING + 1), **settings).history
    return {key: values[-1] for key, values in history.items()}


def model_of(kind, **settings):
    model = linear(kind=kind)
    model.compile(keras.optimizers.SGD(0.0), "mae", metrics=[largest()], **settings)
    return model


@pytest.mark.parametrize(
    ("kind", "key"),
    [
        (keras.Model, "largest"),
        (with_logs(lambda logs: {**logs, "more": ops.ones(())}), "largest"),
        (with_logs(lambda logs: {"nested": {"top": logs["largest"]}}), "top"),
    ],
    ids=["own", "added", "renamed"],
)
def test_a_growing_metric_is_exact_without_a_result_at_every_step(kind, key, capfd, tmp_path):
    saving = keras.callbacks.ModelCheckpoint(tmp_path / "model.weights.h5", save_weights_only=True)
    found = logged(model_of(kind), callbacks=[saving])
    assert (found[key], found[f"val_{key}"]) == (1299, 1300)
    assert 5 < capfd.readouterr().err.count("looked") < STEPS / 3


def test_a_step_may_compute_with_a_result():
    found = logged(model_of(with_logs(lambda logs: {**logs, "twice": 2 * logs["largest"]})))
    assert (found["twice"], found["largest"], found["val_twice"]) == (2598, 1299, 2600)


def test_a_metric_may_be_built_on_a_result():
    class Twice(keras.metrics.Metric):
        def __init__(self):
            super().__init__(name="twice")
            self.inner, self.total = largest(), keras.metrics.Sum()

        def update_state(self, y_true, y_pred, sample_weight=None):
            self.total.update_state(self.inner(y_true, y_pred))

        def result(self):
            return 2 * self.total.result()

    model = linear()
    model.compile("sgd", "mae", metrics=[Twice()])
    found = evaluate(model, ROWS, RISING, batch_size=10)
    assert found["twice"] == 2 * RISING[9::10].sum()


def test_the_value_is_exact_wherever_the_epoch_ends():
    def batches():
        for start in range(0, 1130, 10):
            yield ROWS[start : start + 10], RISING[start : start + 10]

    settings = {} if BACKEND == "torch" else {"steps_per_execution": 4}
    model = model_of(with_logs(lambda logs: {**logs, "more": ops.ones(())}), **settings)
    assert evaluate(model, batches(), None)["largest"] == 1129


@only_on("jax", "tensorflow")
def test_eager_steps_are_exact():
    model = model_of(with_logs(lambda logs: {**logs, "more": ops.ones(())}), run_eagerly=True)
    assert evaluate(model, ROWS[:70], RISING[:70], batch_size=10)["largest"] == 69


def test_a_callback_gets_the_exact_value_of_each_step():
    seen = []
    noting = keras.callbacks.LambdaCallback(
        on_batch_end=lambda _, logs: seen.append(logs["largest"])
    )
    logged(model_of(keras.Model), callbacks=[noting])
    assert seen == RISING[9::10, 0].tolist()


def test_the_name_of_the_caller_does_not_matter():
    model, x, y = linear(activation="sigmoid"), np.tile(X, (3, 1)), np.tile(LABELS, (3, 1))
    model.compile("sgd", "bce", metrics=[lumet.keras.Metric("roc_auc")])

    def test_step():
        return evaluate(model, x, y, batch_size=5)["roc_auc"]

    assert test_step() == approx(exact_auc(LABELS, model.predict(X, verbose=0)), rel=1e-12)


def test_an_array_is_logged_whole():
    source = """local lumet = require("lumet")
      return { reset = function(self) self.sums = lumet.Sum({ axis = 0 }) end,
        update = function(self, y_true) self.sums:add(y_true) end,
        result = function(self) return self.sums:value() end }"""
    model = linear(4, kind=with_logs(lambda logs: {**logs, "more": ops.ones(())}))
    model.compile("sgd", "mse", metrics=[lumet.keras.Metric(source=source, name="sums")])
    assert evaluate(model, X, X)["sums"] == approx(X.sum(0, float))
    assert model.test_on_batch(X[:9], X[:9], return_dict=True)["sums"] == approx(
        X[:9].sum(0, float)
    )


ENDS = """local lumet = require("lumet")
return { reset = function(self) self.low, self.sum = lumet.Min(), lumet.Sum() end,
  update = function(self, y, _, weight) self.low:add(y, weight) self.sum:add(y, weight) end,
  result = function(self) return { low = self.low:value(), sum = self.sum:value() } end }"""


def ends(name="ends"):
    return lumet.keras.Metric(source=ENDS, name=name)


def test_named_results_that_would_collide_take_the_names_that_keras_gives():
    x = keras.Input((4,))
    model = keras.Model(x, {name: keras.layers.Dense(1, name=name)(x) for name in "ab"})
    metrics = {"a": [ends(), ends("alone")], "b": [ends()]}
    model.compile("sgd", "mse", metrics=metrics, weighted_metrics={"b": [ends()]})
    y = {"a": TARGET, "b": X[:, :1]}
    found = evaluate(model, X, y, sample_weight=WEIGHT)
    assert {key: value for key, value in found.items() if key.endswith("_sum")} == approx(
        {
            "a_ends_sum": TARGET.sum(dtype=float),
            "alone_sum": TARGET.sum(dtype=float),
            "b_ends_sum": X[:, 0].sum(dtype=float),
            "b_weighted_ends_sum": X[:, 0] @ WEIGHT.astype(float),
        }
    )


def test_keys_that_still_collide_are_refused():
    model = linear()
    metrics = [keras.metrics.MeanSquaredError("ends_low"), ends()]
    model.compile("sgd", "mse", metrics=metrics)
    with pytest.raises(lumet.InputError, match=r"logged as 'ends_low'.*name="):
        evaluate(model, X, TARGET)
    model = linear()
    model.compile("sgd", "mse")
    model.held = [lumet.keras.Metric("huber", delta=delta) for delta in (1, 2)]
    with pytest.raises(lumet.InputError, match="logged as 'huber'"):
        evaluate(model, X, TARGET)


@pytest.mark.parametrize(("name", "epochs"), [("r2", 3), ("mae", 3), ("worse", 2)])
def test_early_stopping_goes_the_metrics_way(name, epochs):
    source = "return { better = 'higher', update = function(_, y, p) return (p - y):abs() end }"
    model = linear()
    metric = lumet.keras.Metric(name, source=source if name == "worse" else None)
    model.compile("sgd", "mse", metrics=[metric])
    stopping = keras.callbacks.EarlyStopping(f"val_{name}")
    assert len(fit(model, X, TARGET, callbacks=[stopping])["loss"]) == epochs


def test_no_direction_is_guessed(tmp_path):
    source = "return function(y_true, y_pred) return -(y_pred - y_true):abs() end"
    model = linear()  # the second is logged as score_1
    metrics = [
        lumet.keras.Metric(source=source, name="score"),
        lumet.keras.Metric("mae", name="score"),
    ]
    model.compile("sgd", "mse", metrics=metrics)
    for callback in (
        keras.callbacks.EarlyStopping("val_score"),
        keras.callbacks.ReduceLROnPlateau("score"),
        keras.callbacks.ModelCheckpoint(tmp_path / "best.keras", "score", save_best_only=True),
    ):
        with pytest.raises(ValueError, match="mode='max'"):
            fit(model, X, TARGET, callbacks=[callback])


def test_one_of_kerass_metrics_does_not_lend_its_direction():
    model = linear()
    model.compile("sgd", "mse", metrics=[lumet.keras.Metric("r2", name="mae"), "mae"])
    with pytest.raises(lumet.InputError, match="logged as 'mae'"):
        evaluate(model, X, TARGET)
