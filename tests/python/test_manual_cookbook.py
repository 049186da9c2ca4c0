"""Each script in the cookbook, in uneven batches, against the same formula written another way."""

import lumet
import numpy as np
import pytest
import torch
from common import ROOT, scripts_in
from sklearn.metrics import accuracy_score
from torch.nn import functional

SCRIPTS = scripts_in(ROOT / "docs" / "cookbook.md")

rng = np.random.default_rng(0)
ROWS = 301
demand = rng.uniform(50, 200, ROWS)
forecast = demand + rng.normal(5, 40, ROWS)
errors = abs(forecast - demand)
weights = rng.integers(0, 4, ROWS)
scores, groups = rng.random(ROWS), rng.choice(["a", "b", "c"], ROWS)
flags = (rng.random(ROWS) < scores).astype(int)
probabilities, labels = rng.dirichlet([0.2] * 3, ROWS), rng.integers(0, 3, ROWS)
is_sure = probabilities.max(1) >= 0.9
images = rng.random((ROWS, 4, 5, 3))
noisy = images + rng.normal(size=images.shape) * scores[:, None, None, None]

# Each has y_true, y_pred, other inputs, and the result.
METRICS = {
    "within.lua": (
        demand,
        forecast,
        {"sample_weight": weights},
        np.average(np.isclose(forecast, demand, rtol=0.2, atol=0), weights=weights),
    ),
    "image_psnr.lua": (
        images,
        noisy,
        {},
        np.mean([-10 * np.log10(np.mean(gap**2)) for gap in noisy - images]),
    ),
    "forecast_bias.lua": (
        demand,
        forecast,
        {"sample_weight": weights},
        (weights @ forecast) / (weights @ demand) - 1,
    ),
    "confident.lua": (
        labels,
        probabilities,
        {"sample_weight": weights},
        {
            "coverage": weights[is_sure].sum() / weights.sum(),
            "accuracy": accuracy_score(
                labels[is_sure], probabilities[is_sure].argmax(1), sample_weight=weights[is_sure]
            ),
        },
    ),
    "lift.lua": (flags, scores, {}, flags[scores.argsort()[-100:]].mean() / flags.mean()),
    "zeros_seen.lua": (labels, probabilities, {}, list(labels).count(0)),
    "tail_error.lua": (demand, forecast, {}, np.quantile(errors, 0.95)),
    "worst_group.lua": (
        flags,
        scores,
        {"group": groups},
        min(accuracy_score(flags[groups == g], scores[groups == g] > 0.5) for g in "abc"),
    ),
    "direction.lua": (
        demand,
        forecast,
        {},
        np.mean((forecast[1:] > demand[:-1]) == (np.diff(demand) > 0)),
    ),
    "same_words.lua": (
        ["The Straße.", "yes, sir", "a b", "no"],
        [" the  STRASSE", "Yes sir!", "ab", "not"],
        {},
        2 / 4,
    ),
}

teacher = rng.normal(size=(ROWS, 3))


def distil(y, p):
    student, taught = (functional.log_softmax(x / 2, 1) for x in (p, torch.tensor(teacher)))
    soft = functional.kl_div(student, taught, reduction="batchmean", log_target=True)
    return 0.5 * 4 * soft + 0.5 * functional.cross_entropy(p, y)


def tariff(y, p):
    short = y - p  # the price steps up by 2 at 0 units, by 1 at 10 and by 2 at 50
    return (
        (-short).relu() + 2 * short.relu() + (short - 10).relu() + 2 * (short - 50).relu()
    ).mean()


# The same, with a function for PyTorch to differentiate.
LOSSES = {
    "unequal.lua": (
        demand,
        forecast,
        {},
        lambda y, p: ((p - y) ** 2 + 2 * (y - p).relu() ** 2).mean(),
    ),
    "distil.lua": (labels, rng.normal(size=(ROWS, 3)), {"teacher": teacher}, distil),
    "trimmed_mae.lua": (
        demand,
        forecast,
        {},
        lambda y, p: (p - y).abs().sort().values[:271].mean(),
    ),
    "tariff.lua": (demand, forecast, {}, tariff),
}


def test_every_script_has_a_reference():
    assert set(SCRIPTS) == {*METRICS, *LOSSES}


@pytest.mark.parametrize("name", METRICS)
def test_metric(name):
    y_true, y_pred, others, expected = METRICS[name]
    metric = lumet.Metric(source=SCRIPTS[name])
    for rows in (slice(1), slice(1, 3), slice(3, None)):
        metric.update(y_true[rows], y_pred[rows], **{key: x[rows] for key, x in others.items()})
    assert metric.result() == pytest.approx(
        expected, rel=0.01 if name == "tail_error.lua" else 1e-9
    )


@pytest.mark.parametrize("name", LOSSES)
def test_loss(name):
    y_true, y_pred, others, reference = LOSSES[name]
    value, gradient = lumet.Loss(source=SCRIPTS[name]).value_and_grad(y_true, y_pred, **others)
    point = torch.tensor(y_pred, requires_grad=True)
    expected = reference(torch.tensor(y_true), point)
    expected.backward()
    assert value == pytest.approx(expected.item(), rel=1e-9)
    np.testing.assert_allclose(gradient, point.grad, rtol=1e-5, atol=1e-12)
