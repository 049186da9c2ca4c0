import lightgbm
import lumet
import numpy as np
import pytest
import xgboost
from common import exact_auc
from pytest import approx

RNG = np.random.default_rng(0)
X, WEIGHT = RNG.normal(size=(400, 4)), RNG.uniform(0.5, 2, 400)
NOISY = X[:, 0] + X[:, 1] ** 2 + RNG.normal(size=400)
TASKS = {  # labels, lumet's loss and scale, XGBoost's objective, LightGBM's
    "regression": (NOISY, "mse", 0.5, "reg:squarederror", "l2"),
    "binary": (NOISY > 1, "binary_cross_entropy(from_logits=true)", 1, "binary:logistic", "binary"),
    "classes": (
        np.digitize(NOISY, [0, 2]),
        "cross_entropy(from_logits=true)",
        1,
        "multi:softprob",
        "multiclass",
    ),
}
QUIET = {"verbose": -1, "boost_from_average": False, "num_threads": 1}


@pytest.mark.parametrize("task", TASKS)
def test_xgboost_predicts_as_with_its_own_objective(task):
    labels, loss, scale, theirs, _ = TASKS[task]
    classes = 3 if task == "classes" else 0
    data = xgboost.DMatrix(X, labels, weight=WEIGHT, base_margin=np.zeros((400, classes or 1)))
    settings = {"max_depth": 3, "num_class": classes}
    ours = xgboost.train(settings, data, 8, obj=lumet.xgboost.Objective(loss, scale=scale))
    own = xgboost.train(settings | {"objective": theirs}, data, 8)
    margins = [model.predict(data, output_margin=True) for model in (ours, own)]
    np.testing.assert_allclose(*margins, atol=1e-5)


@pytest.mark.parametrize("task", TASKS)
def test_lightgbm_predicts_as_with_its_own_objective(task):
    labels, loss, scale, _, theirs = TASKS[task]
    settings, margins = QUIET | {"num_class": 3 if task == "classes" else 1}, []
    for objective in (lumet.lightgbm.Objective(loss, scale=scale), theirs):
        data = lightgbm.Dataset(X, labels, weight=WEIGHT)
        model = lightgbm.train(settings | {"objective": objective}, data, 8)
        margins.append(model.predict(X, raw_score=True))
    np.testing.assert_allclose(*margins, atol=1e-5)


def test_a_loss_with_no_curvature_still_trains():
    model = xgboost.XGBRegressor(objective=lumet.xgboost.Objective("mae"), n_estimators=30)
    with pytest.warns(lumet.ScriptWarning, match="hessian=1"):
        model.fit(X, NOISY, sample_weight=WEIGHT)
    assert np.abs(model.predict(X) - NOISY).mean() < 0.5 * np.abs(NOISY - np.median(NOISY)).mean()


def test_xgboost_metrics():
    labels, logged = NOISY > 1, {}
    data = xgboost.DMatrix(X, labels)
    model = xgboost.train(
        {},
        data,
        3,
        evals=[(data, "all")],
        evals_result=logged,
        verbose_eval=False,
        obj=lumet.xgboost.Objective(TASKS["binary"][1]),
        custom_metric=lumet.xgboost.Metric("mse", link="sigmoid", name="Brier score"),
    )
    chances = 1 / (1 + np.exp(-model.predict(data, output_margin=True)))
    assert logged["all"]["Brier_score"][-1] == approx(((chances - labels) ** 2).mean(), abs=1e-6)

    auc = lumet.xgboost.Metric("roc_auc")
    model = xgboost.XGBClassifier(n_estimators=2, eval_metric=auc)
    model.fit(X, labels, eval_set=[(X, labels)], verbose=False)
    expected = exact_auc(labels, model.predict_proba(X)[:, 1])
    assert auc.maximize
    assert model.evals_result()["validation_0"]["roc_auc"][-1] == approx(expected, abs=1e-6)


def test_lightgbms_estimator_passes_weights_on():
    model = lightgbm.LGBMRegressor(objective=lumet.lightgbm.Objective("mse", scale=0.5), **QUIET)
    scoring = {"eval_set": [(X.copy(), NOISY)], "eval_sample_weight": [WEIGHT]}
    model.fit(X, NOISY, WEIGHT, eval_metric=lumet.lightgbm.Metric("mae"), **scoring)
    own = lightgbm.LGBMRegressor(**QUIET).fit(X, NOISY, WEIGHT).predict(X)
    expected = np.average(np.abs(own - NOISY), weights=WEIGHT)
    assert model.evals_result_["valid_0"]["mae"][-1] == approx(expected, rel=1e-5)
