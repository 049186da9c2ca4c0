"""The founding stories, saved models, and a step's inputs."""

import json
import shutil
import subprocess
import sys

import keras
import lumet
import lumet.keras
import numpy as np
import pytest
from common import EXAMPLES, ROOT
from keras_common import (
    BACKEND,
    LABELS,
    RNG,
    TARGET,
    WEIGHT,
    X,
    evaluate,
    fit,
    in_new_process,
    linear,
    only_on,
)
from pytest import approx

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


def test_names_that_do_not_fit_are_told():
    with pytest.raises(Exception, match="columns puts price at 1"):
        lumet.keras.Loss("mse", columns={"y_true": 0, "price": 1})(TARGET, TARGET)
    metric = lumet.keras.Metric("mse", outputs=["typo"])
    metric.update_state(TARGET, TARGET)
    with pytest.warns(lumet.ScriptWarning, match="mse_typo will be NaN"):
        metric.result()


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


def test_compiling_on_the_host_works_or_says_what_to_set():
    model = linear()
    metrics = [lumet.keras.Metric("mse", lower=False)]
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


DISTINCT = """
local lumet = require("lumet")
local Distinct = lumet.metric({ inputs = { %s } })
function Distinct:reset() self.seen = lumet.List() end
function Distinct:update(_, _, _, extra) self.seen:add(extra.shop) end
function Distinct:result() return #self.seen:value():unique() end
return Distinct
"""


def distinct_shops(shops, declared=""):
    columns = {"y_true": 0, "shop": 1}
    metric = lumet.keras.Metric(source=DISTINCT % declared, name="shops", columns=columns)
    model = linear()
    model.compile("sgd", lumet.keras.Loss("mse", columns=columns), metrics=[metric])
    return evaluate(model, X[:3], np.stack([0 * shops, shops], 1))["shops"]


def test_ids_that_float32_runs_together_are_refused():
    assert distinct_shops(2**24 - np.array([1.0, 2, 3])) == 3
    with pytest.raises(Exception, match=r"shop reaches 2\^24.*number them from 0"):
        distinct_shops(2**24 + np.array([0.0, 1, 1]))


def test_large_amounts_are_not_taken_for_ids():
    assert distinct_shops(np.array([1e9, 2e9, 3e9]), 'shop = "numbers"') == 3
    metric = lumet.keras.Metric("mae", columns={"y_true": 0, "unread": 1})
    assert metric(np.float32([[2**30, 2**30]]), np.float32([[0]])) == 2**30


def test_ids_of_64_bits_are_kept_or_refused():
    shops = 7 + np.array([0, 2**32, 2**33])
    if BACKEND == "jax":
        with pytest.raises(lumet.InputError, match="32 bits"):
            distinct_shops(shops)
    else:
        assert distinct_shops(shops) == 3
    for ids in (shops, 2.0**30 + np.arange(3)):  # what comes from the host is not narrowed
        assert lumet.keras.Metric(source=DISTINCT % "")(X[:3], X[:3], shop=ids) == 3


@only_on("tensorflow")
def test_tensorflows_strings_are_text():
    import tensorflow as tf

    source = "return function(y, _, _, extra) return y * 0 + #extra.city[1] end"
    score = tf.function(lambda city: metric(TARGET[:2], TARGET[:2], city=city))
    metric = lumet.keras.Metric(source=source)
    assert score(tf.constant(["Oslo", "Rome"])) == 4


ON_ONE_PROCESSOR = """
import faulthandler, os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import keras, lumet.keras, numpy as np
model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(2048)])
loss, metric = lumet.keras.Loss("mse"), lumet.keras.Metric("mae")
model.compile(keras.optimizers.SGD(0.0), loss, metrics=[metric])
faulthandler.dump_traceback_later(120, exit=True)
history = model.fit(np.zeros((256, 1)), np.full((256, 2048), 2.0), batch_size=64, verbose=0).history
print(history["loss"] + history["mae"])
"""


@only_on("jax")
@pytest.mark.skipif(sys.platform != "linux", reason="needs sched_setaffinity")
def test_large_batches_do_not_hang_one_processor():
    assert in_new_process(ON_ONE_PROCESSOR) == [4, 2]


@pytest.mark.parametrize("call", ["fit", "evaluate", "train_on_batch"])
def test_a_scripts_error_leaves_the_model_its_weights(call):
    model, y = linear(activation="sigmoid"), LABELS.astype("float32")
    model.compile(keras.optimizers.SGD(0.0), lumet.keras.Loss("binary_cross_entropy"))
    before, y[40] = model.predict(X[:10], verbose=0), 7
    settings = {} if call == "train_on_batch" else {"batch_size": 10, "verbose": 0}
    with pytest.raises(
        Exception if BACKEND == "tensorflow" else lumet.InputError, match="y_true is 7"
    ):
        getattr(model, call)(X, y, **settings)
    assert model.predict(X[:10], verbose=0) == approx(before)
    expected = keras.losses.BinaryCrossentropy()(LABELS[:10], before)
    assert evaluate(model, X[:10], y[:10])["loss"] == approx(float(expected), rel=1e-5)
