import pickle
from concurrent.futures import ThreadPoolExecutor

import lightgbm
import lumet
import numpy as np
import pytest
import xgboost
from common import ROOT, exact_auc
from pytest import approx
from sklearn import metrics, model_selection
from xgboost.callback import EarlyStopping
from xgboost.tracker import RabitTracker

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


TRAIN, HELD_OUT = slice(0, 200), slice(200, 400)


def dmatrix(rows, labels=NOISY, **more):
    return xgboost.DMatrix(X[rows], labels[rows], nthread=1, **more)


def dataset(rows, labels=NOISY, **more):
    return lightgbm.Dataset(X[rows], labels[rows], free_raw_data=False, **more)


def xgboost_log(settings, data, metric, **more):
    """The model of three rounds, and what it logged on its own data."""
    logs = {}
    more |= {"evals": [(data, "all")], "evals_result": logs, "verbose_eval": False}
    model = xgboost.train({"nthread": 1} | settings, data, 3, custom_metric=metric, **more)
    return model, logs["all"]


def lightgbm_log(settings, data, metric):
    logs = {}
    record = [lightgbm.record_evaluation(logs)]
    model = lightgbm.train(QUIET | settings, data, 3, [data], feval=metric, callbacks=record)
    return model, logs["training"]


# Early stopping and logs


def stopped(labels=NOISY, **settings):
    model = xgboost.XGBRegressor(n_estimators=40, max_depth=2, n_jobs=1, **settings)
    eval_set = [(X[HELD_OUT], labels[HELD_OUT])]
    return model.fit(X[TRAIN], labels[TRAIN], eval_set=eval_set, verbose=False)


@pytest.mark.parametrize(
    "settings",
    [
        lambda make: {"eval_metric": make("r2"), "early_stopping_rounds": 3},
        lambda make: {"eval_metric": ["mae", make("r2")], "callbacks": [EarlyStopping(rounds=3)]},
        lambda make: {"eval_metric": make("mse", name="prediction"), "early_stopping_rounds": 3},
        lambda make: {
            "eval_metric": make("r2"),
            "callbacks": [EarlyStopping(rounds=3, maximize=True)],
        },
        lambda make: {
            "eval_metric": ["rmse", make("r2")],
            "callbacks": [EarlyStopping(rounds=3, metric_name="rmse")],
        },
    ],
    ids=["higher", "callback", "a name that XGBoost maximises", "told", "another metric"],
)
def test_xgboosts_estimator_stops_at_the_best_round(settings):
    best = stopped(early_stopping_rounds=3).best_iteration
    assert stopped(**settings(lumet.xgboost.Metric)).best_iteration == best > 0


def test_xgboosts_cv_stops_at_the_best_round():
    run = {"params": {"nthread": 1}, "dtrain": dmatrix(TRAIN), "early_stopping_rounds": 2}
    scores = xgboost.cv(**run, custom_metric=lumet.xgboost.Metric("r2"))["test-r2-mean"]
    assert scores.argmax() == len(scores) - 1 > 0


def test_xgboost_logs_a_small_value_whole_and_a_namesake_once():
    data = dmatrix(TRAIN, NOISY * 1e-7)
    _, own = xgboost_log({}, data, None)
    _, ours = xgboost_log({}, data, lumet.xgboost.Metric("rmse"))
    assert ours["rmse"] == approx(own["rmse"], rel=1e-5, abs=0)


def test_xgboost_treats_other_callbacks_as_it_did():
    model = stopped(eval_metric=metrics.r2_score, early_stopping_rounds=3)
    assert model.best_iteration == 0
    assert model.best_score == round(model.best_score, 6)


def test_lightgbm_refuses_two_metrics_under_one_name():
    pair = [lumet.lightgbm.Metric("huber", delta=delta) for delta in (1, 2)]
    for settings, feval in (({}, pair), ({"objective": "huber"}, pair[0])):
        with pytest.raises(lumet.InputError, match="name="):
            lightgbm_log(settings, dataset(TRAIN), feval)


def test_a_link_is_never_applied_to_probabilities():
    labels, settings = NOISY > 1, {"objective": "binary:logistic"}
    metric = lumet.xgboost.Metric("log_loss", link="sigmoid")
    _, logs = xgboost_log(settings, dmatrix(TRAIN, labels), metric)
    assert logs["log_loss"] == approx(logs["logloss"], abs=1e-6)
    metric = lumet.lightgbm.Metric("log_loss", link="sigmoid")
    with pytest.raises(lumet.InputError, match="leave out link="):
        lightgbm_log({"objective": "binary"}, dataset(TRAIN, labels), metric)


def test_a_metric_is_in_eval_mode_and_an_objective_in_training():
    source = """
      local Mode = require("lumet").loss({})
      function Mode:update(y, p) return (p - y) ^ 2 * (self.training and 2 or 3) end
      return Mode
    """
    batch = np.zeros(1), np.ones(1)
    assert lumet.lightgbm.Metric(source=source)(*batch)[1] == 3
    assert lumet.lightgbm.Objective(source=source)(*batch)[0] == 4


def test_each_training_set_has_its_own_state():
    objective = lumet.xgboost.Objective(ROOT / "tests/states/warming.lua")
    folds = dmatrix(TRAIN), dmatrix(HELD_OUT)
    hessians = [objective(np.zeros(200), fold)[1][0] for fold in 2 * folds]
    assert hessians == [2, 2, 4, 4]
    assert pickle.loads(pickle.dumps(objective))(np.zeros(200), folds[0])[1][0] == 2


def test_adapters_pickled_by_version_1_go_on():
    stored = pickle.loads((ROOT / "tests/states/adapters-1.pickle").read_bytes())
    y_true, y_pred = np.array([0.0, 2]), np.array([1.0, 2])
    for name in ("xgboost", "lightgbm"):
        objective, metric = stored[name]
        assert objective(y_true, y_pred)[0].tolist() == [1, 0]
        assert metric(y_true, y_pred) in (0.5, ("r2", 0.5, True))


# Queries

SIZES = np.array([1, 49, 10, 90, 30, 20])  # of the queries in each half
QUERY = np.repeat(np.arange(6), SIZES)
RELEVANCE = np.digitize(NOISY, [0, 2])
QUERY_WEIGHT = np.array([1.0, 2, 5, 1, 3, 0.5])
NDCG = "ndcg(k=5, gain=exponential, zero_division=1)"  # the boosters' own


def ndcg(scores, rows, weights=None):
    """scikit-learn's, since the boosters' own depends on the order of tied rows."""
    parts = [np.split(each, SIZES.cumsum()[:-1])[1:] for each in (RELEVANCE[rows], scores)]
    each = [metrics.ndcg_score([2**y - 1], [p], k=5) for y, p in zip(*parts, strict=True)]
    return np.average([1, *each], weights=weights)


@pytest.mark.parametrize("weights", [None, QUERY_WEIGHT], ids=["plain", "weighted"])
def test_xgboost_hands_on_its_queries(weights):
    data = dmatrix(TRAIN, RELEVANCE, qid=QUERY, weight=weights)
    model, logs = xgboost_log({"objective": "rank:ndcg"}, data, lumet.xgboost.Metric(NDCG))
    assert logs["ndcg"][-1] == approx(ndcg(model.predict(data), TRAIN, weights))

    ranker = xgboost.XGBRanker(n_estimators=3, n_jobs=1, eval_metric=lumet.xgboost.Metric(NDCG))
    held_out = {"eval_set": [(X[HELD_OUT], RELEVANCE[HELD_OUT])], "eval_qid": [QUERY]}
    held_out["sample_weight_eval_set"] = [weights]
    ranker.fit(X[TRAIN], RELEVANCE[TRAIN], qid=QUERY, verbose=False, **held_out)
    expected = ndcg(ranker.predict(X[HELD_OUT]), HELD_OUT, weights)
    assert ranker.evals_result()["validation_0"]["ndcg"][-1] == approx(expected)


@pytest.mark.parametrize("weights", [None, QUERY_WEIGHT], ids=["plain", "weighted"])
def test_lightgbm_hands_on_its_queries(weights):
    uneven = WEIGHT[TRAIN] / (np.bincount(QUERY, WEIGHT[TRAIN]) / SIZES)[QUERY]  # each mean is 1
    by_row = None if weights is None else weights[QUERY] * uneven
    data = dataset(TRAIN, RELEVANCE, group=SIZES, weight=by_row)
    model, logs = lightgbm_log({"objective": "lambdarank"}, data, lumet.lightgbm.Metric(NDCG))
    assert logs["ndcg"][-1] == approx(ndcg(model.predict(X[TRAIN]), TRAIN, weights))

    ranker = lightgbm.LGBMRanker(n_estimators=3, **QUIET)
    held_out = {"eval_X": X[HELD_OUT], "eval_y": RELEVANCE[HELD_OUT], "eval_group": [SIZES]}
    held_out |= {"eval_sample_weight": [by_row], "eval_metric": lumet.lightgbm.Metric(NDCG)}
    ranker.fit(X[TRAIN], RELEVANCE[TRAIN], group=SIZES, **held_out)
    expected = ndcg(ranker.predict(X[HELD_OUT]), HELD_OUT, weights)
    assert ranker.evals_result_["valid_0"]["ndcg"][-1] == approx(expected)


def ndcg_of_fold(scores, data):
    cuts = np.cumsum(data.get_group())[:-1]
    pairs = zip(np.split(data.get_label(), cuts), np.split(scores, cuts), strict=True)
    return np.mean([metrics.ndcg_score([y], [p]) for y, p in pairs])


def test_folds_have_their_own_queries():
    sizes, rows = [10, 30] * 5, TRAIN
    run = {"objective": "rank:ndcg", "nthread": 1}, dmatrix(rows, RELEVANCE, group=sizes), 2
    ours = xgboost.cv(*run, custom_metric=lumet.xgboost.Metric("ndcg"))
    theirs = xgboost.cv(*run, custom_metric=lambda *a: ("ndcg", ndcg_of_fold(*a)))
    assert ours["test-ndcg-mean"].tolist() == approx(theirs["test-ndcg-mean"].tolist(), abs=1e-6)

    both = [lumet.lightgbm.Metric("ndcg"), lambda *a: ("theirs", ndcg_of_fold(*a), True)]
    run = QUIET | {"objective": "lambdarank"}, dataset(rows, RELEVANCE, group=sizes), 2
    found = lightgbm.cv(*run, nfold=2, feval=both)
    assert found["valid ndcg-mean"] == approx(found["valid theirs-mean"])


def test_a_metric_that_reads_no_query_takes_the_weights_of_groups():
    data = dmatrix(TRAIN, RELEVANCE, qid=QUERY, weight=QUERY_WEIGHT)
    model, logs = xgboost_log({"objective": "rank:ndcg"}, data, lumet.xgboost.Metric("mae"))
    misses = np.abs(model.predict(data) - RELEVANCE[TRAIN])
    assert logs["mae"][-1] == approx(np.average(misses, weights=QUERY_WEIGHT[QUERY]))


@pytest.mark.parametrize(
    ("name", "advice"), [("ndcg", "qid="), ("gaussian_nll", r"attach\("), ("log_loss", "link=")]
)
def test_refusals_are_in_the_boosters_terms(name, advice):
    objective = lumet.xgboost.Objective(TASKS["binary"][1])
    with pytest.raises(lumet.Error, match=advice) as refusal:
        xgboost_log({}, dmatrix(TRAIN, NOISY > 1), lumet.xgboost.Metric(name), obj=objective)
    assert "--" not in str(refusal.value)


NEIGHBOURS = """
  -- Each row should be ordered rightly against the next one of its query.
  local Neighbours = require("lumet").loss({ batch_dependent = true })
  function Neighbours:update(y_true, y_pred, _, extra)
    local lumet = require("lumet")
    local function step(x) return x:slice(0, 1) - x:slice(0, 0, -1) end
    local sign = step(y_true):sign() * step(extra.query):eq(0)
    return lumet.concat({ sign:abs() * (-sign * step(y_pred)):softplus(), lumet.zeros(1) })
  end
  return Neighbours
"""


def neighbours(y_true, y_pred, query):
    """The gradient and Hessian of that loss, by hand."""
    sign = np.sign(np.diff(y_true)) * (np.diff(query) == 0)
    wrong = 1 / (1 + np.exp(sign * np.diff(y_pred)))
    slope, curve = np.pad(sign * wrong, 1), np.pad(np.abs(sign) * wrong * (1 - wrong), 1)
    return np.diff(slope), np.maximum(curve[1:] + curve[:-1], 1e-16)


def test_a_pairwise_loss_trains_at_100_000_rows():
    rng, query = np.random.default_rng(1), np.arange(100_000) // 20
    x = rng.normal(size=(100_000, 2))
    y = np.digitize(x[:, 0] + rng.normal(size=100_000), [-1, 0, 1])
    objectives = (
        lumet.lightgbm.Objective(source=NEIGHBOURS),
        lambda y_true, y_pred: neighbours(y_true, y_pred, query),
    )
    rankers = [lightgbm.LGBMRanker(objective=each, n_estimators=2, **QUIET) for each in objectives]
    scores = [ranker.fit(x, y, group=[20] * 5000).predict(x) for ranker in rankers]
    np.testing.assert_allclose(*scores, atol=1e-5)
    assert np.corrcoef(scores[0], y)[0, 1] > 0.5

    data = xgboost.DMatrix(x, y, qid=query, nthread=1)
    objectives = (
        lumet.xgboost.Objective(source=NEIGHBOURS),
        lambda y_pred, _: neighbours(y, y_pred, query),
    )
    models = [xgboost.train({"max_depth": 2}, data, 2, obj=each) for each in objectives]
    np.testing.assert_allclose(*(model.predict(data) for model in models), atol=1e-5)


# Extra inputs

# These are the boosters' own squared and absolute errors, had the amounts been weights.
COST = "return require('lumet').loss(function(y, p, _, x) return x.amount * (p - y) ^ 2 / 2 end)"
MEAN_COST = "return function(y, p, _, x) return (p - y):abs(), x.amount end"
BY_AMOUNT = {"source": MEAN_COST, "better": "lower", "name": "cost"}
XGBOOST = {"nthread": 1, "base_score": 0, "max_depth": 2, "eval_metric": "mae"}
LIGHTGBM = QUIET | {"metric": "l1", "min_data_in_leaf": 0, "num_leaves": 4}


def test_attached_inputs_follow_rows_into_xgboosts_folds():
    data = lumet.xgboost.attach(dmatrix(TRAIN), amount=WEIGHT[TRAIN], unread=X[TRAIN, 0])
    callbacks = {
        "obj": lumet.xgboost.Objective(source=COST),
        "custom_metric": lumet.xgboost.Metric(**BY_AMOUNT),
    }
    ours = xgboost.cv(XGBOOST, data, 3, **callbacks)
    own = xgboost.cv(XGBOOST, dmatrix(TRAIN, weight=WEIGHT[TRAIN]), 3)
    np.testing.assert_allclose(ours["test-cost-mean"], own["test-mae-mean"], rtol=1e-5)


@pytest.mark.parametrize("attaching", [True, False])
def test_extra_inputs_follow_rows_into_lightgbms_folds(attaching):
    data, amounts = dataset(TRAIN), {"amount": WEIGHT[TRAIN]}
    given = {} if attaching else {"extra": amounts}
    if attaching:
        lumet.lightgbm.attach(data, **amounts)
    settings = LIGHTGBM | {"objective": lumet.lightgbm.Objective(source=COST, **given)}
    folds = {"num_boost_round": 3, "nfold": 2, "stratified": False}
    ours = lightgbm.cv(settings, data, feval=lumet.lightgbm.Metric(**BY_AMOUNT, **given), **folds)
    own = lightgbm.cv(LIGHTGBM, dataset(TRAIN, weight=WEIGHT[TRAIN]), **folds)
    assert ours["valid cost-mean"] == approx(own["valid l1-mean"], rel=1e-5)


def test_estimators_match_extra_inputs_to_their_data_sets():
    sets = [(X[rows].copy(), NOISY[rows]) for rows in (TRAIN, HELD_OUT)]
    weights = [WEIGHT[TRAIN], WEIGHT[HELD_OUT]]
    training = {"source": COST, "extra": {"amount": weights[0]}}
    each = [{"y_true": NOISY[rows], "amount": WEIGHT[rows]} for rows in (HELD_OUT, TRAIN)]

    ours = xgboost.XGBRegressor(n_estimators=3, **XGBOOST).set_params(
        objective=lumet.xgboost.Objective(**training),
        eval_metric=lumet.xgboost.Metric(**BY_AMOUNT, extra=each),
    )
    ours.fit(*sets[0], eval_set=sets, verbose=False)
    own = xgboost.XGBRegressor(n_estimators=3, **XGBOOST)
    own.fit(*sets[0], sample_weight=weights[0], eval_set=sets, sample_weight_eval_set=weights)
    for name, logs in own.evals_result().items():
        assert ours.evals_result()[name]["cost"] == approx(logs["mae"], rel=1e-5)

    eval_set = dict(zip(("eval_X", "eval_y"), zip(*sets, strict=True), strict=True))
    ours = lightgbm.LGBMRegressor(objective=lumet.lightgbm.Objective(**training), **LIGHTGBM)
    metric = lumet.lightgbm.Metric(**BY_AMOUNT, extra=each)
    ours.set_params(n_estimators=3).fit(X[TRAIN], NOISY[TRAIN], eval_metric=metric, **eval_set)
    own = lightgbm.LGBMRegressor(n_estimators=3, **LIGHTGBM)
    own.fit(X[TRAIN], NOISY[TRAIN], weights[0], eval_sample_weight=weights, **eval_set)
    for name, logs in own.evals_result_.items():
        assert ours.evals_result_[name]["cost"] == approx(logs["l1"], rel=1e-5)


def test_one_data_sets_inputs_are_never_given_to_another():
    amounts = {"amount": WEIGHT[TRAIN]}
    metric = lumet.lightgbm.Metric(**BY_AMOUNT, extra=amounts)
    metric(NOISY[TRAIN], X[TRAIN, 0])
    with pytest.raises(lumet.InputError, match="its labels as y_true"):
        metric(NOISY[HELD_OUT], X[HELD_OUT, 0])
    with pytest.raises(lumet.InputError, match="2 entries"):
        lumet.lightgbm.Metric(**BY_AMOUNT, extra=[amounts, amounts])(NOISY[TRAIN], X[TRAIN, 0])
    with pytest.raises(lumet.InputError, match="400 rows for a data set of 200"):
        data = lumet.xgboost.attach(dmatrix(TRAIN), amount=WEIGHT)
        xgboost_log({}, data, lumet.xgboost.Metric(**BY_AMOUNT))
    model = xgboost.XGBRegressor(objective=lumet.xgboost.Objective(source=COST, extra=amounts))
    with pytest.raises(lumet.InputError, match="own cv"):
        model_selection.cross_validate(model, X[TRAIN], NOISY[TRAIN], error_score="raise")


# Whole lives

FLAGGED = NOISY > 1


def xgboost_life(path, is_lumet):
    """What is logged in training, resuming until it stops early, and testing the saved model."""
    settings = {"n_jobs": 1, "max_depth": 2, "base_score": 0.5, "eval_metric": "auc"}
    if is_lumet:
        settings["objective"] = lumet.xgboost.Objective(TASKS["binary"][1])
        settings["eval_metric"] = lumet.xgboost.Metric("roc_auc", name="area")
    data = {"X": X[TRAIN], "y": FLAGGED[TRAIN], "sample_weight": WEIGHT[TRAIN], "verbose": False}
    data["eval_set"] = [(X[HELD_OUT], FLAGGED[HELD_OUT])]
    data["sample_weight_eval_set"] = [WEIGHT[HELD_OUT]]
    first = xgboost.XGBClassifier(n_estimators=3, **settings).fit(**data)
    first.save_model(path)
    second = xgboost.XGBClassifier(n_estimators=99, early_stopping_rounds=3, **settings)
    second = pickle.loads(pickle.dumps(second.fit(**data, xgb_model=path)))
    assert 3 < second.best_iteration < 90
    name = "area" if is_lumet else "auc"
    logs = [model.evals_result()["validation_0"][name] for model in (first, second)]
    return np.concatenate([*logs, [second.best_iteration], second.predict_proba(X)[:, 1]])


def lightgbm_life(path, is_lumet):
    settings, feval = QUIET | {"objective": "binary", "metric": "auc", "num_leaves": 4}, None
    if is_lumet:
        settings |= {"objective": lumet.lightgbm.Objective(TASKS["binary"][1]), "metric": "None"}
        feval = lumet.lightgbm.Metric("roc_auc", name="auc")
    logs = {}, {}

    def train(rounds, callbacks, **more):
        data = [dataset(rows, FLAGGED, weight=WEIGHT[rows]) for rows in (TRAIN, HELD_OUT)]
        more |= {"feval": feval, "callbacks": callbacks}
        return lightgbm.train(settings, data[0], rounds, data[1:], **more)

    train(3, [lightgbm.record_evaluation(logs[0])]).save_model(path)
    stop = lightgbm.early_stopping(5, verbose=False)
    second = train(200, [lightgbm.record_evaluation(logs[1]), stop], init_model=path)
    assert 3 < second.best_iteration < 190
    margins = lightgbm.Booster(model_str=second.model_to_string()).predict(X, raw_score=True)
    curves = [each["valid_0"]["auc"] for each in logs]
    return np.concatenate([*curves, [second.best_iteration], margins])


@pytest.mark.parametrize("life", [xgboost_life, lightgbm_life])
def test_a_whole_life_is_as_with_the_boosters_own(life, tmp_path):
    ours, own = (life(str(tmp_path / "model.json"), is_lumet) for is_lumet in (True, False))
    np.testing.assert_allclose(ours, own, atol=1e-5)


def test_two_xgboost_workers_log_the_metric_of_all_their_rows():
    tracker = RabitTracker(2, "127.0.0.1", timeout=120)
    tracker.start()

    def work(rows):
        with xgboost.collective.CommunicatorContext(**tracker.worker_args()):
            _, own = xgboost_log({"base_score": 0}, dmatrix(rows), None)
            objective = lumet.xgboost.Objective("mse", scale=0.5)
            metric = lumet.xgboost.Metric("rmse")
            _, ours = xgboost_log({"base_score": 0}, dmatrix(rows), metric, obj=objective)
            ranking = dmatrix(rows, RELEVANCE, qid=np.arange(400)[rows] // 25)
            scores = X[rows, 0], ranking
            return ours["rmse"], own["rmse"], lumet.xgboost.Metric("ndcg")(*scores)[1]

    with ThreadPoolExecutor(2) as workers:
        for ours, own, ranked in workers.map(work, [slice(0, 50), slice(50, 400)]):
            assert ours == approx(own, rel=1e-5)
            assert ranked == approx(
                metrics.ndcg_score(*np.reshape([RELEVANCE, X[:, 0]], (2, 16, 25)))
            )
    tracker.wait_for()
