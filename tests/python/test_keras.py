"""Run once for each KERAS_BACKEND."""

import json
import shutil
import subprocess
import sys

import keras
import lumet
import lumet.keras
import numpy as np
import pytest
from common import EXAMPLES, ROOT, exact_auc
from pytest import approx

BACKEND = keras.backend.backend()
RNG = np.random.default_rng(0)
X = RNG.normal(size=(130, 4)).astype("float32")
TARGET = X @ np.array([[1], [-2], [0], [0.5]], "float32") + 1
LABELS = (TARGET + RNG.normal(size=(130, 1)) > 1).astype("int32")
WEIGHT = RNG.uniform(0.5, 2, 130).astype("float32")


def linear(outputs=1, activation=None):
    keras.utils.set_random_seed(0)
    return keras.Sequential([keras.Input((4,)), keras.layers.Dense(outputs, activation)])


def fit(model, x, y, weight=None, **settings):
    """Three epochs on 100 rows, the last batch short, with the rest for validation."""
    rest = (x[100:], y[100:]) if weight is None else (x[100:], y[100:], weight[100:])
    settings = {"batch_size": 16, "epochs": 3, "verbose": 0, "shuffle": False} | settings
    weight = None if weight is None else weight[:100]
    return model.fit(
        x[:100], y[:100], sample_weight=weight, validation_data=rest, **settings
    ).history


RELOAD = """
import json, sys, keras, numpy as np, lumet
found = {}
for name in sys.argv[1:]:
    model, data = keras.models.load_model(name + ".keras"), np.load(name + ".npz")
    found[name] = model.evaluate(data["x"], data["y"], verbose=0, return_dict=True)
    model.fit(data["x"], data["y"], verbose=0)
print(json.dumps(found))
"""


def test_the_founding_stories_run_and_survive_saving(tmp_path):
    scripts, stories = shutil.copytree(EXAMPLES, tmp_path / "scripts"), {}

    model = linear(activation="sigmoid")
    model.compile("sgd", "bce", metrics=[lumet.keras.Metric(scripts / "zero_labels.lua")])
    history = fit(model, X, LABELS)
    assert history["zero_labels"] == [(LABELS[:100] == 0).sum()] * 3
    assert history["val_zero_labels"] == [(LABELS[100:] == 0).sum()] * 3
    stories["zeros"] = model, X, LABELS

    clean = RNG.uniform(0, 2, (130, 4, 4, 3)).astype("float32")
    noisy = clean + RNG.normal(size=clean.shape).astype("float32") * WEIGHT[:, None, None, None] / 9
    model = keras.Sequential([keras.Input((4, 4, 3)), keras.layers.Dense(3)])
    model.compile("sgd", "mse", metrics=[lumet.keras.Metric(scripts / "psnr.lua", max_value=2)])
    history = fit(model, noisy, clean)
    errors = ((model.predict(noisy[100:], verbose=0) - clean[100:]) ** 2).mean((1, 2, 3))
    assert history["val_psnr"][-1] == approx((10 * np.log10(4 / errors)).mean(), rel=1e-5)
    stories["psnr"] = model, noisy, clean

    for name in ("trimmed_loss", "stock_loss"):
        model = linear()
        model.compile(keras.optimizers.SGD(0.1), lumet.keras.Loss(scripts / f"{name}.lua"))
        before = model.evaluate(X[100:], TARGET[100:], verbose=0)
        assert fit(model, X, TARGET)["val_loss"][-1] < before / 3
        stories[name] = model, X, TARGET

    expected = {}
    for name, (model, x, y) in stories.items():
        model.save(tmp_path / f"{name}.keras")
        np.savez(tmp_path / f"{name}.npz", x=x, y=y)
        expected[name] = approx(model.evaluate(x, y, verbose=0, return_dict=True))
    shutil.rmtree(scripts)
    output = subprocess.check_output([sys.executable, "-c", RELOAD, *stories], cwd=tmp_path)
    assert json.loads(output) == expected


def test_a_stored_model_opens():
    # Twice its one input, compiled with huber(delta=2) and a script for the largest error.
    model = keras.models.load_model(ROOT / "tests/states/model-1.keras")
    model.jit_compile = False  # it was saved on JAX
    found = model.evaluate(np.array([[0.5], [2]]), np.zeros((2, 1)), verbose=0, return_dict=True)
    assert found == {"loss": (0.5 + 6) / 2, "worst": 4}


@pytest.mark.parametrize("reduction", ["sum_over_batch_size", "sum", "mean_with_sample_weight"])
def test_training_gives_the_weights_that_kerass_loss_does(reduction):
    classes, runs = np.digitize(TARGET, [0, 2]), []
    for loss in (
        lumet.keras.Loss("cross_entropy", from_logits=True, reduction=reduction),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True, reduction=reduction),
    ):
        model = linear(3)
        model.compile(keras.optimizers.SGD(0.05), loss)
        runs.append([*fit(model, X, classes, WEIGHT)["val_loss"], *model.get_weights()[0].flat])
    np.testing.assert_allclose(*runs, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("y_pred", 4 * 3),  # the mean over the last axis, summed over the others
        ("y_pred:sum({ 1, 2 })", 4 * 3 * 2),
        ("y_pred:mean(1)", 4 * 2),
    ],
)
def test_a_sum_counts_each_value_once(formula, expected):
    source = f'return require("lumet").loss(function(_, y_pred) return {formula} end)'
    ones = np.ones((4, 3, 2), "float32")
    assert float(lumet.keras.Loss(source=source, reduction="sum")(ones, ones)) == approx(expected)


def test_names_that_do_not_fit_are_told():
    with pytest.raises(Exception, match="columns puts price at 1"):
        lumet.keras.Loss("mse", columns={"y_true": 0, "price": 1})(TARGET, TARGET)
    metric = lumet.keras.Metric("mse", outputs=["typo"])
    metric.update_state(TARGET, TARGET)
    with pytest.warns(lumet.ScriptWarning, match="mse_typo will be NaN"):
        metric.result()


def test_ids_that_float32_cannot_tell_apart_are_told():
    metric = lumet.keras.Metric("mse", columns={"y_true": 0, "shop": 1})
    with pytest.warns(lumet.ScriptWarning, match="shop reaches 2\\^24"):
        metric.update_state(np.float32([[1, 2**24 + 1]]), np.float32([[3]]))
        assert metric.result() == 4


def test_a_loss_by_sample_trains_too():
    runs = []
    for loss in (lumet.keras.Loss("huber", reduction=None), keras.losses.Huber(reduction=None)):
        model = linear(4)
        model.compile("sgd", lambda y, p, loss=loss: loss(y, p, 1 + y[:, 0] ** 2) * y[:, 1] ** 2)
        runs.append([*fit(model, X, X)["loss"], *model.get_weights()[0].flat])
    np.testing.assert_allclose(*runs, atol=1e-5, rtol=1e-5)


def test_masks():
    ids, weight = RNG.integers(0, 4, (130, 5)), np.outer(WEIGHT, np.arange(1, 6)) / 5
    targets, runs = RNG.normal(size=(130, 5, 1)).astype("float32"), []
    for loss in ("mse", lumet.keras.Loss("mse")):
        keras.utils.set_random_seed(0)
        layers = [keras.layers.Embedding(4, 3, mask_zero=True), keras.layers.Dense(1)]
        model = keras.Sequential([keras.Input((5,)), *layers])
        model.compile("sgd", loss, weighted_metrics=[lumet.keras.Metric("mae")])
        runs.append(fit(model, ids, targets, weight))
    assert runs[0]["loss"] == approx(runs[1]["loss"], rel=1e-5)
    misses = np.abs(model.predict(ids, verbose=0) - targets)[100:, :, 0]
    expected = np.average(misses, weights=(weight * (ids > 0))[100:])
    assert runs[1]["val_mae"][-1] == approx(expected, rel=1e-5)


def test_named_results_and_extra_inputs():
    source = """local lumet = require("lumet")
      return { reset = function(self) self.price, self.zeros = lumet.Sum(), lumet.Sum() end,
        update = function(self, y_true, _, weight, extra)
          self.price:add(extra.price, weight) self.zeros:add(y_true:eq(0))
        end,
        result = function(self)
          return { price = self.price:value(), zeros = self.zeros:value() } end }"""
    columns, model = {"y_true": 0, "price": 1}, linear()
    metric = lumet.keras.Metric(source=source, name="shop", columns=columns)
    model.compile("sgd", lumet.keras.Loss("mse", columns=columns), weighted_metrics=[metric])
    history = fit(model, X, np.hstack([LABELS, TARGET]), WEIGHT)
    assert history["val_shop_price"] == approx([TARGET[100:, 0] @ WEIGHT[100:]] * 3)
    assert history["shop_zeros"] == [(LABELS[:100] == 0).sum()] * 3


def test_a_growing_metric_is_exact_without_a_result_at_every_step(capfd):
    source = (ROOT / "scripts/examples/zero_labels.lua").read_text()
    counting = source.replace("ZeroLabels:result()", "ZeroLabels:result() print('result')")
    model, x, y = linear(activation="sigmoid"), np.tile(X, (10, 1)), np.tile(LABELS, (10, 1))
    metrics = [lumet.keras.Metric("roc_auc"), lumet.keras.Metric(source=counting)]
    model.compile("sgd", "bce", metrics=metrics)
    found = model.evaluate(x, y, batch_size=5, verbose=0, return_dict=True)
    assert found["roc_auc"] == approx(exact_auc(LABELS, model.predict(X, verbose=0)), rel=1e-12)
    assert 5 < capfd.readouterr().err.count("result") < 260 / 4


@pytest.mark.parametrize(("name", "epochs"), [("r2", 3), ("mae", 3), ("worse", 2)])
def test_early_stopping_goes_the_metrics_way(name, epochs):
    source = "return { better = 'higher', update = function(_, y, p) return (p - y):abs() end }"
    model = linear()
    metric = lumet.keras.Metric(name, source=source if name == "worse" else None)
    model.compile("sgd", "mse", metrics=[metric])
    stopping = keras.callbacks.EarlyStopping(f"val_{name}")
    assert len(fit(model, X, TARGET, callbacks=[stopping])["loss"]) == epochs


def test_compiling_works_or_says_what_to_set():
    model = linear()
    metrics = [lumet.keras.Metric("mse")]
    model.compile("sgd", lumet.keras.Loss("mse"), metrics=metrics, jit_compile=BACKEND != "torch")
    if BACKEND == "tensorflow":
        with pytest.raises(Exception, match="jit_compile=False"):
            fit(model, X, TARGET)
    else:
        history = fit(model, X, TARGET)
        assert history["val_mse"] == approx(history["val_loss"], rel=1e-5)


def test_a_saved_config_cannot_trust_a_script_or_read_a_file():
    config = lumet.keras.Metric(
        source="os.time() return function(y) return y end", trusted=True, name="x"
    ).get_config()
    with pytest.raises(lumet.ScriptError, match="trusted"):
        lumet.keras.Metric.from_config(config | {"trusted": True})
    config["lumet"] |= {"script": str(EXAMPLES / "psnr.lua"), "source": None}
    with pytest.raises(lumet.InputError, match="does not hold its source"):
        lumet.keras.Metric.from_config(config)


def test_the_back_ends_bfloat16_is_read():
    metric = lumet.Metric("mae")
    metric.update([0, 0], keras.ops.cast(keras.ops.convert_to_tensor([1.5, 256]), "bfloat16"))
    assert metric.result() == 128.75
