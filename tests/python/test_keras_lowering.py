"""Scripts replayed in the back end's own operations."""

import math
import sys

import keras
import lowering_common as shared
import lumet
import lumet.keras
import numpy as np
import pytest
from common import EXAMPLES
from keras import ops
from keras_common import (
    BACKEND,
    LABELS,
    TARGET,
    WEIGHT,
    X,
    evaluate,
    fit,
    gradients,
    linear,
    numbers,
    only_on,
)
from lowering_common import assert_close
from lumet._lowering.programs import Call, Lowering, absorb
from lumet.keras._backends import BACKEND as ADAPTER

framework = sys.modules[BACKEND]
CLASSES = np.digitize(TARGET[:, 0], [0, 2]).astype("int32")
# What makes each back end lower with no device.
COMPILED = {"jit_compile": True} if BACKEND != "torch" else {}
CHOICE = {"lower": True} if BACKEND == "torch" else {}


def at_once(function, *inputs):
    """JAX compiles each operation that it runs alone, and a whole function far sooner."""
    if BACKEND != "jax":
        return function(*map(ops.convert_to_tensor, inputs))
    options = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}
    return framework.jit(function, compiler_options=options)(*inputs)


def assert_loss_agrees(label, name, inputs, **source):
    loss = lumet.keras.Loss(name, reduction="mean_with_sample_weight", lower=True, **source)
    value, expected = shared.engines_derivatives(loss.loss, inputs)
    fixed = {"y_true": None} | {name: ops.convert_to_tensor(x) for name, x in inputs.items()}

    def both(*given):
        def of(*tensors):
            return loss(**fixed | dict(zip(expected, tensors, strict=True)))

        return [of(*given), *gradients(of, *given)]

    found = [numbers([x]) for x in at_once(both, *map(inputs.get, expected))]
    for each, wanted in zip(found, [value, *expected.values()], strict=True):
        assert_close(each, np.ravel(wanted), label)


def test_the_table_has_every_operation_that_is_not_host_only():
    assert shared.engines_operations() <= ADAPTER.lowering.OPERATIONS.keys()


@only_on("jax", "tensorflow")  # test_torch_lowering.py has PyTorch's table
def test_each_stock_loss_agrees_with_the_engine():
    for label, spec, inputs in shared.largest_cases(losses=True).values():
        assert_loss_agrees(label, spec, inputs)


@only_on("jax", "tensorflow")
def test_each_stock_metric_that_lowers_agrees_with_the_engine():
    for label, spec, inputs in shared.largest_cases(losses=False).values():
        lowering = Lowering(lumet.Metric(spec), True)
        tensors = {name: ops.convert_to_tensor(x) for name, x in inputs.items()}
        request = shared.request_for({name: np.asarray(x) for name, x in tensors.items()})
        call = Call(lowering, request, ADAPTER.lowering.OPERATIONS)
        blank = np.zeros(call.program.size, "float32")
        (totals,) = at_once(lambda *given, call=call: call(given), *tensors.values(), blank)
        absorb(lowering.script, call.program.layout, totals)
        found = shared.quietly(lowering.script.result)
        assert_close(found, shared.engines_result(spec, inputs), label)


@only_on("jax", "tensorflow")
def test_random_expressions_agree_with_the_engine():
    for source, inputs in shared.random_losses(15):
        assert_loss_agrees(source, None, inputs, source=source)


def test_a_compiled_model_trains_as_with_kerass_own_with_a_short_last_batch():
    def history(loss, *metrics):
        model = linear(3)
        model.compile("sgd", loss, weighted_metrics=metrics, **COMPILED)
        return model, fit(model, X, CLASSES, WEIGHT)

    _, expected = history(
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        keras.metrics.SparseCategoricalAccuracy(name="accuracy"),
    )
    model, found = history(
        lumet.keras.Loss("cross_entropy", from_logits=True, **CHOICE),
        lumet.keras.Metric("accuracy", **CHOICE),
        lumet.keras.Metric("recall", average="weighted", lower=True),
    )
    recalls = {"recall": expected["accuracy"], "val_recall": expected["val_accuracy"]}
    assert_close(found, expected | recalls, "")  # a weighted mean of recalls is the accuracy
    assert model.loss.loss.rows == 0  # the engine saw no batch
    model.reset_metrics()
    logs = model.train_on_batch(X[:20], CLASSES[:20], return_dict=True)
    assert logs["recall"] == pytest.approx(logs["accuracy"])


def test_a_bad_label_is_reported_with_its_value_and_moves_no_weight():
    model, labels = linear(3), np.where(np.arange(130) == 21, 7, CLASSES)
    loss = lumet.keras.Loss("cross_entropy", from_logits=True, **CHOICE)
    model.compile("sgd", loss, metrics=[lumet.keras.Metric("accuracy", **CHOICE)], **COMPILED)
    before = model.get_weights()
    with pytest.raises(lumet.InputError, match="y_true is 7 in row 21"):
        model.fit(X, labels, batch_size=130, shuffle=False, verbose=0)
    np.testing.assert_array_equal(model.get_weights()[0], before[0])
    with pytest.raises(lumet.InputError, match="y_true is 7 in row 21"):
        model.train_on_batch(X, labels)
    hits = ops.convert_to_numpy(ops.argmax(model(X), 1)) == CLASSES
    logs = model.train_on_batch(X, CLASSES, return_dict=True)
    assert logs["accuracy"] == pytest.approx(hits.mean())
    assert logs["loss"] > 0


def test_a_refused_batch_changes_no_total():
    metric, scores = lumet.keras.Metric("accuracy", lower=True), ops.eye(3)
    metric.update_state(ops.array([0, 1, 1]), scores)
    before = numbers([metric.variables[-1].value])
    metric.update_state(ops.array([0, -4, 2]), scores)
    np.testing.assert_array_equal(numbers([metric.variables[-1].value])[4:], before[4:])
    with pytest.raises(lumet.InputError, match="y_true is -4 in row 1"):
        metric.result()
    assert float(metric.result()) == pytest.approx(2 / 3)


@pytest.mark.parametrize("reduction", [None, "sum", "sum_over_batch_size"])
@pytest.mark.parametrize("name", ["mse", "dice_loss(pooled=true)", "hinge(ignore_index=0)"])
def test_reductions_are_those_of_the_host(name, reduction):
    y_true, y_pred = ops.array(X[:6] > 0, "float32"), abs(X[6:12]) / 4
    weight = [0, 1, 2, 0.5, 1, 3]

    def found(lower):
        loss = lumet.keras.Loss(name, reduction=reduction, lower=lower)
        slopes = gradients(lambda p, w: ops.sum(loss(y_true, p, w) ** 2), y_pred, weight)
        return [loss(y_true, ops.array(y_pred), ops.array(weight)), *slopes]

    assert_close(numbers(at_once(lambda: found(True))), numbers(found(False)), name)


def test_a_second_derivative_lowers_by_itself():
    loss = lumet.keras.Loss("mse")

    def penalty(p):
        return ops.sum(gradients(lambda q: loss(ops.zeros(2), q), p)[0] ** 2)

    # The gradient is p, and that of its squares 2p, also where p is 0.
    assert numbers(gradients(penalty, [0.0, 3.0])).tolist() == [0, 6]


@only_on("jax")
def test_the_jaxpr_has_no_callback():
    loss = lumet.keras.Loss("cross_entropy", from_logits=True, ignore_index=-100)
    metric = lumet.keras.Metric("accuracy", ignore_index=-100)

    def step(labels, logits, state):
        state = metric.stateless_update_state(state, labels, logits)
        return framework.grad(lambda x: loss(labels, x))(logits), metric.stateless_result(state)

    shapes = [((8, 2048), "int32"), ((8, 2048, 50_000), "float32")]
    given = [framework.ShapeDtypeStruct(*each) for each in shapes]
    text = str(framework.make_jaxpr(step)(*given, metric.stateless_reset_state()))
    assert "argmax" in text
    assert "callback" not in text


@only_on("jax")
def test_a_script_that_reads_numbers_gets_one_note_and_still_trains():
    model = linear()
    model.compile("sgd", lumet.keras.Loss(EXAMPLES / "trimmed_loss.lua"))
    with pytest.warns(lumet.LoweringWarning, match=r"trimmed_loss.lua:\d+: ") as notes:
        history = fit(model, X, TARGET)
    assert len([x for x in notes if x.category is lumet.LoweringWarning]) == 1
    assert history["loss"][-1] < history["loss"][0]


@only_on("tensorflow")
def test_under_xla_a_script_that_does_not_lower_says_what_to_set():
    model = linear(1, "sigmoid")
    model.compile("sgd", "bce", metrics=[lumet.keras.Metric("roc_auc")], jit_compile=True)
    with pytest.raises(RuntimeError, match=r"roc_auc.lua:\d+: it keeps a List.*jit_compile=False"):
        evaluate(model, X, LABELS)


@only_on("tensorflow")
def test_a_step_of_ones_own_logs_a_result_that_is_not_a_mean_under_xla():
    class Own(keras.Model):
        def test_step(self, data):
            return {**super().test_step(data), "one": 1.0}

    model = linear(1, "sigmoid", Own)
    model.compile("sgd", "bce", metrics=[lumet.keras.Metric("r2")], jit_compile=True)
    misses = model.predict(X, verbose=0) - LABELS
    expected = 1 - np.mean(misses**2) / LABELS.var()
    assert evaluate(model, X, LABELS)["r2"] == pytest.approx(expected, 1e-5)


@only_on("tensorflow")
def test_one_graph_serves_every_length_of_batch_and_sequence():
    source = """return require("lumet").loss(function(y, p)
      return (p:slice(1, 1) - y:slice(1, 0, -1)):square():cumsum(0):mean(1) / #y
    end)"""
    loss, open_shape = lumet.keras.Loss(source=source), framework.TensorSpec([None, None])
    step = framework.function(loss, input_signature=[open_shape] * 2, jit_compile=True)
    for rows, width in [(1, 2), (7, 4)]:
        y, p = X[:rows, :width], X[-rows:, :width]
        expected = np.cumsum((p[:, 1:] - y[:, :-1]) ** 2, 0).mean() / rows
        assert math.isclose(step(y, p), expected, rel_tol=1e-5)


@only_on("tensorflow")
def test_a_replica_with_no_rows_has_no_loss():
    loss, rows = lumet.keras.Loss("mse", lower=True), framework.TensorSpec([None])
    step = framework.function(loss, input_signature=[rows] * 3)
    assert step(*np.zeros((3, 0), "float32")) == 0


def has_gpu():
    if BACKEND == "torch":
        return framework.cuda.is_available()
    if BACKEND == "jax":
        return framework.default_backend() == "gpu"
    return bool(framework.config.list_physical_devices("GPU"))


@pytest.mark.skipif(not has_gpu(), reason="there is no GPU")
def test_on_a_gpu_the_defaults_lower_any_metric_of_totals():
    model, loss = linear(3), lumet.keras.Loss("cross_entropy", from_logits=True)
    recall = lumet.keras.Metric("recall", average="weighted")
    model.compile("sgd", loss, metrics=[recall, "accuracy"])
    history = fit(model, X, CLASSES)
    assert_close(history["val_recall"], history["val_accuracy"], "")
    assert loss.loss.rows == recall.metric.rows == 0
