"""A loss's reductions and derivatives, beside those of Keras's own."""

import keras
import lumet
import lumet.keras
import numpy as np
import pytest
from keras import ops
from keras_common import (
    BACKEND,
    RNG,
    TARGET,
    WEIGHT,
    X,
    compiled,
    fit,
    gradients,
    linear,
    numbers,
    only_on,
)
from pytest import approx

REDUCTIONS = ["sum_over_batch_size", "sum", "mean_with_sample_weight", None]
TRUE, PREDICTED = RNG.normal(size=(2, 5, 3, 2)).astype("float32")
PRICED = """return require("lumet").loss(function(y_true, y_pred, _, extra)
  return extra.price * (y_pred - y_true) ^ 2
end)"""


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


def test_a_loss_by_sample_trains_too():
    runs = []
    for loss in (lumet.keras.Loss("huber", reduction=None), keras.losses.Huber(reduction=None)):
        model = linear(4)
        model.compile("sgd", lambda y, p, loss=loss: loss(y, p, 1 + y[:, 0] ** 2) * y[:, 1] ** 2)
        runs.append([*fit(model, X, X)["loss"], *model.get_weights()[0].flat])
    np.testing.assert_allclose(*runs, atol=1e-5, rtol=1e-5)


def masked(y_pred, mask):
    y_pred = y_pred + 0
    keras.src.backend.set_keras_mask(y_pred, ops.convert_to_tensor(mask))
    return y_pred


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize(
    "weight",
    [WEIGHT[:5], WEIGHT[:5, None] * [[1], [0], [1], [1], [0]], np.zeros(5), np.float32(2)],
    ids=["rows", "some zero", "all zero", "scalar"],
)
def test_weights_get_the_gradient_that_kerass_loss_gives(reduction, weight):
    if reduction == "mean_with_sample_weight" and not (weight.ndim and weight.any()):
        pytest.skip("Keras divides by one weight, or by none")

    def found(loss):
        def total(y_pred, weight):
            return ops.sum(ops.multiply(ops.ravel(loss(TRUE[:, 0], y_pred, weight)), WEIGHT[:5]))

        return numbers(gradients(total, PREDICTED[:, 0], weight))

    theirs = keras.losses.MeanSquaredError(reduction)
    assert found(lumet.keras.Loss("mse", reduction=reduction)) == approx(found(theirs), abs=1e-4)


@pytest.mark.parametrize("reduction", REDUCTIONS[:3])
def test_masked_weights_get_their_gradient_in_a_compiled_step(reduction):
    mask, weight = TRUE[..., 0] > -0.5, WEIGHT[:15].reshape(5, 3)

    def found(loss):
        step = compiled(
            lambda *given: gradients(lambda p, w: loss(TRUE, masked(p, mask), w + 0), *given)
        )
        return numbers(step(PREDICTED, weight))

    theirs = keras.losses.MeanSquaredError(reduction)
    assert found(lumet.keras.Loss("mse", reduction=reduction)) == approx(found(theirs), abs=1e-4)


def test_a_compiled_loss_gives_extra_inputs_and_weights_their_gradients():
    loss, y_true, y_pred = lumet.keras.Loss(source=PRICED), TARGET[:5, 0], X[:5, 0]
    value = compiled(lambda y, p, weight, price: loss(y, p, weight, price=price))
    labels = ops.convert_to_tensor(y_true)
    found = gradients(lambda *given: value(labels, *given), y_pred, WEIGHT[:5], WEIGHT[5:10])
    miss, weight, price = y_pred - y_true, WEIGHT[:5], WEIGHT[5:10]
    expected = [2 * weight * price * miss, price * miss**2, weight * miss**2]
    assert numbers(found) == approx(np.concatenate(expected) / 5, rel=1e-5)


@pytest.mark.parametrize("step", [lambda function: function, compiled], ids=["eager", "compiled"])
@pytest.mark.parametrize("reduction", ["sum_over_batch_size", None])
def test_a_second_derivative_on_the_host_is_refused(reduction, step):
    loss = lumet.keras.Loss("mse", reduction=reduction, lower=False)

    def penalty(scale):
        (slope,) = gradients(lambda x: ops.sum(loss(TRUE, x * x)), scale)
        return ops.sum(slope**2)

    with pytest.raises(Exception, match=r"second derivative.*keras\.ops"):
        numbers(step(lambda x: gradients(penalty, x))(PREDICTED))


@pytest.mark.parametrize("step", [lambda function: function, compiled], ids=["eager", "compiled"])
def test_the_gradient_of_labels_is_refused(step):
    loss = lumet.keras.Loss("mse")
    with pytest.raises(Exception, match=r"y_true no gradient.*stop_gradient"):
        numbers(step(lambda x: gradients(lambda x: loss(2 * x, x), x))(PREDICTED))
    found = step(lambda x: gradients(lambda x: loss(ops.stop_gradient(2 * x), x), x))(PREDICTED)
    assert numbers(found) == approx(-2 * PREDICTED.ravel() / PREDICTED.size)


@only_on("tensorflow", "torch")
def test_labels_may_come_from_a_model_whose_gradient_is_not_taken():
    teacher, student, loss = linear(2), linear(2, "tanh"), lumet.keras.Loss("mse")
    bias = student.layers[-1].bias.value
    if BACKEND == "torch":
        import torch

        found = torch.autograd.grad(loss(teacher(X), student(X)), bias)
    else:
        import tensorflow as tf

        @tf.function
        def step():
            with tf.GradientTape() as tape:
                value = loss(teacher(X), student(X))
            return tape.gradient(value, [bias])

        found = step()
    y_true, y_pred = teacher.predict(X, verbose=0), student.predict(X, verbose=0)
    assert numbers(found) == approx(((y_pred - y_true) * (1 - y_pred**2)).mean(0), abs=1e-6)


@only_on("jax")
def test_a_metric_has_no_gradient_but_may_be_updated_under_one():
    import jax

    metric = lumet.keras.Metric("mse")

    def value(y_pred):
        variables = metric.stateless_update_state(metric.stateless_reset_state(), TRUE, y_pred)
        return metric.stateless_result(variables)

    with pytest.raises(Exception, match="metric has no gradient"):
        numbers([jax.jit(jax.grad(value))(PREDICTED)])
    _, seen = jax.jit(jax.grad(lambda x: (x.sum(), value(x)), has_aux=True))(PREDICTED)
    assert seen == approx(((PREDICTED - TRUE) ** 2).mean())


@only_on("jax")
def test_jax_maps_and_rematerialises_a_loss():
    import jax

    each = jax.jit(jax.vmap(jax.grad(jax.checkpoint(lumet.keras.Loss("mse")), 1)))
    assert np.asarray(each(TRUE, PREDICTED)) == approx((PREDICTED - TRUE) / 3, rel=1e-5)


def test_a_step_may_ask_for_values_by_sample_many_times():
    loss = lumet.keras.Loss("mse", reduction=None)
    found = gradients(lambda x: sum(ops.sum(loss(TRUE, x)) for _ in range(20)), PREDICTED)
    assert numbers(found) == approx(20 * (PREDICTED - TRUE).ravel() / 3, rel=1e-5)


@pytest.mark.parametrize("reduction", REDUCTIONS[:3])
@pytest.mark.parametrize("case", ["rows", "elements", "mask"])
def test_a_subclass_may_override_call(reduction, case):
    def found(base, *arguments):
        class Root(base):
            def call(self, y_true, y_pred):
                return ops.sqrt(1 + super().call(y_true, y_pred))

        loss = Root(*arguments, reduction=reduction)
        weight = {"rows": WEIGHT[:5], "elements": WEIGHT[:15].reshape(5, 3)}.get(case)
        y_true, y_pred = (x[:, 0] if case == "rows" else x for x in (TRUE, PREDICTED))

        def value(x):
            return loss(y_true, masked(x, TRUE[..., 0] > 0) if case == "mask" else x, weight)

        return numbers([value(ops.convert_to_tensor(y_pred)), *gradients(value, y_pred)])

    assert found(lumet.keras.Loss, "mse") == approx(found(keras.losses.MeanSquaredError), abs=1e-5)


def test_a_subclass_trains_with_extra_inputs():
    class Half(lumet.keras.Loss):
        def call(self, y_true, y_pred):
            return super().call(y_true, y_pred) / 2

    runs, packed = [], np.hstack([TARGET, np.full_like(TARGET, 2)])
    for loss, y in (
        (Half(source=PRICED, columns={"y_true": 0, "price": 1}), packed),
        ("mse", TARGET),
    ):
        model = linear()
        model.compile("sgd", loss)
        runs.append(fit(model, X, y, WEIGHT)["val_loss"])
    assert runs[0] == approx(runs[1], rel=1e-5)
    assert float(Half(source=PRICED)(np.zeros(2), np.ones(2), price=np.array([2, 6]))) == 2


@only_on("tensorflow")
def test_tensorflows_forward_mode_gets_the_derivative():
    import tensorflow as tf

    y_pred = tf.constant(PREDICTED)
    with tf.autodiff.ForwardAccumulator(y_pred, tf.ones_like(y_pred)) as along:
        value = lumet.keras.Loss("mse")(TRUE, y_pred)
    assert float(along.jvp(value)) == approx(2 * (PREDICTED - TRUE).mean(), rel=1e-5)


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("weight", [[1, 1, 0, 0], [1, 2, 3, 9], [[1, 0], [2, 3], [1, 1], [5, 0]]])
def test_an_ignored_label_with_weights_is_as_kerass_ignore_class(weight, lower):
    labels, weight = np.array([[1, 2], [2, 0], [0, 0], [0, 1]]), np.array(weight, "float32")
    logits = np.random.default_rng(0).normal(size=(4, 2, 3)).astype("float32")
    ours = lumet.keras.Loss("cross_entropy", from_logits=True, ignore_index=0, lower=lower)
    theirs = keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=0)
    by_token = weight.reshape(4, -1) * np.ones((4, 2), "float32")
    expected = float(theirs(labels, logits, by_token))
    assert float(ours(labels, ops.array(logits), weight)) == approx(expected, 1e-5)


def test_an_option_is_not_an_attribute():
    with pytest.raises(AttributeError, match="delta is an option"):
        lumet.keras.Loss("huber").delta = 0.1
    with pytest.raises(AttributeError, match="threshold is an option"):
        lumet.keras.Metric("f1").threshold = 0.1


def test_mean_tracks_a_loss_as_kerass_does():
    tracker = lumet.keras.Metric("mean")
    tracker.update_state(2.0)
    tracker.update_state(ops.array([4.0, 8.0]), sample_weight=[2, 0])
    assert float(tracker.result()) == approx(10 / 3)
