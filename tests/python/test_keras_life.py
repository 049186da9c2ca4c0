"""lumet's metrics and losses beside Keras's own, at each stage of a model's life."""

import keras
import lumet.keras
import numpy as np
import pytest
from keras_common import BACKEND, RAMP, TARGET, WEIGHT, X, fit, in_new_process, linear, only_on
from pytest import approx

BATCH = 10 if BACKEND == "jax" else 16  # JAX would compile again for each short batch


def made(is_lumet):
    model, own = linear(), keras.metrics
    if is_lumet:
        loss, metrics = lumet.keras.Loss("huber"), [lumet.keras.Metric(x) for x in ("rmse", "mae")]
    else:
        loss, metrics = "huber", [own.RootMeanSquaredError("rmse"), own.MeanAbsoluteError("mae")]
    optimizer = keras.optimizers.SGD(0.1, momentum=0.5)
    model.compile(optimizer, loss, metrics=metrics[:1], weighted_metrics=metrics[1:])
    return model


class PowerCut(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs=None):
        if epoch == 2:
            raise KeyboardInterrupt


def life(is_lumet, folder):
    """Numbers, by stage."""
    stages, model, best = {}, made(is_lumet), f"{folder}/{is_lumet}.keras"

    def note(stage, model, logs):
        stages.update({f"{stage} {key}": np.ravel(x).tolist() for key, x in logs.items()})
        stages[f"{stage} weights"] = np.concatenate(
            [x.ravel() for x in model.get_weights()]
        ).tolist()

    def train(model, *callbacks, epochs=3):
        return fit(
            model, X, TARGET, WEIGHT, batch_size=BATCH, epochs=epochs, callbacks=list(callbacks)
        )

    # Keras knows the direction of its loss, but not of its RMSE.
    mode = "auto" if is_lumet else "min"
    stopping = keras.callbacks.EarlyStopping("val_rmse", 0.2, mode=mode, restore_best_weights=True)
    saving = keras.callbacks.ModelCheckpoint(best, "val_mae", save_best_only=True)
    note("stopped", model, train(model, stopping, saving, epochs=20))

    model = keras.models.load_model(best)
    note("reloaded", model, model.evaluate(X, TARGET, BATCH, 0, WEIGHT, return_dict=True))
    with pytest.raises(KeyboardInterrupt):
        train(model, keras.callbacks.BackupAndRestore(f"{folder}/backup"), PowerCut())

    model = made(is_lumet)
    note("resumed", model, train(model, keras.callbacks.BackupAndRestore(f"{folder}/backup")))
    note("batch", model, model.train_on_batch(X[:10], -TARGET[:10], WEIGHT[:10], return_dict=True))
    note("tested", model, model.evaluate(X, TARGET, BATCH, 0, WEIGHT, return_dict=True))
    return stages


def assert_agree(ours, theirs):
    assert 2 < len(theirs["stopped loss"]) < 20 and len(theirs["resumed loss"]) == 1
    assert ours.keys() == theirs.keys()
    for stage, expected in theirs.items():
        assert ours[stage] == approx(expected, rel=1e-4, abs=1e-5), stage


def test_they_agree_at_each_stage(tmp_path):
    assert_agree(life(True, tmp_path), life(False, tmp_path))


ROWS = 12 if BACKEND == "jax" else 13  # which leaves one of TensorFlow's replicas with none
IN_ORDER = """
local InOrder = require("lumet").metric({ skip_laws = { "row_order", "merge" } })
function InOrder:reset() self.rows = 0 end
function InOrder:update(y_true)
  for _, label in ipairs(y_true:flatten():totable()) do
    self.rows = label == self.rows and self.rows + 1 or -1
  end
end
function InOrder:result() return self.rows end
return InOrder
"""


def what_keras_has_no_match_for():
    """A metric that cannot merge, in a step that computes with it; and a loss with state."""

    class Model(keras.Model):
        def compute_metrics(self, *arguments, **named):
            logs = super().compute_metrics(*arguments, **named)
            return {**logs, "twice": 2 * logs["rows"]}

    model, x, y = linear(kind=Model), np.zeros((ROWS, 4)), np.arange(ROWS)[:, None]
    metric = lumet.keras.Metric(source=IN_ORDER, name="rows")
    model.compile(keras.optimizers.SGD(0.0), lumet.keras.Loss(source=RAMP), metrics=[metric])
    found = model.evaluate(x, y, batch_size=4, verbose=0, return_dict=True)
    batch = x[:4], np.ones((4, 1), int)
    history = model.fit(*batch, epochs=3, validation_data=batch, verbose=0).history
    return [found["rows"], found["twice"], *history["loss"]]


TWO_REPLICAS = {
    "jax": """
import jax
jax.config.update("jax_num_cpu_devices", 2)
import keras
scope = keras.distribution.DataParallel(devices=jax.devices("cpu")).scope
""",
    "tensorflow": """
import tensorflow as tf
halves = [tf.config.LogicalDeviceConfiguration()] * 2
tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], halves)
scope = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope
""",
}
LIVES = """
import json, sys
from test_keras_life import life, what_keras_has_no_match_for
with scope():
    lives = [life(is_lumet, sys.argv[1]) for is_lumet in (True, False)]
    print(json.dumps([*lives, what_keras_has_no_match_for()]))
"""


@only_on(*TWO_REPLICAS)
def test_they_agree_on_two_replicas(tmp_path):
    ours, theirs, rest = in_new_process(TWO_REPLICAS[BACKEND] + LIVES, tmp_path)
    assert_agree(ours, theirs)
    assert rest == approx([ROWS, 2 * ROWS, 1, 2, 3])


@only_on("jax")
def test_state_is_refused_where_other_processes_have_rows(monkeypatch):
    monkeypatch.setattr("jax.process_count", lambda: 2)
    for each in (lumet.keras.Metric("mae"), lumet.keras.Loss(source=RAMP)):
        with pytest.raises(lumet.InputError, match="only one worker's rows"):
            each(TARGET, TARGET)
    assert lumet.keras.Loss("mae")(TARGET, TARGET) == 0
