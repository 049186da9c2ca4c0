import pickle

import lumet
import numpy as np
import pandas as pd
import pytest
import sklearn
from common import ROOT
from lumet.sklearn import Scorer
from pytest import approx
from scipy import sparse
from sklearn import (
    cluster,
    datasets,
    linear_model,
    metrics,
    model_selection,
    multiclass,
    naive_bayes,
    neighbors,
    svm,
    tree,
)
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

X, Y = datasets.make_classification(200, n_classes=3, n_informative=4, random_state=0)
NAMES, WEIGHT = np.array(["c", "a", "b"])[Y], 1.0 + np.arange(200) % 3


@pytest.mark.parametrize(
    ("ours", "theirs", "model", "labels"),
    [
        ("f1(average=macro)", "f1_macro", naive_bayes.GaussianNB(), NAMES),
        ("log_loss", "neg_log_loss", naive_bayes.GaussianNB(), 10 * Y - 5),
        ("roc_auc", "roc_auc", naive_bayes.GaussianNB(), np.where(Y, "yes", "no")),
        ("rmse", "neg_root_mean_squared_error", linear_model.Ridge(), Y),
    ],
)
def test_scores_on_two_processes(ours, theirs, model, labels):
    scoring = {"ours": Scorer(ours), "theirs": theirs}
    found = model_selection.cross_validate(model, X, labels, scoring=scoring, n_jobs=2)
    np.testing.assert_allclose(found["test_ours"], found["test_theirs"], equal_nan=False)


def test_a_search_passes_weights_on():
    scores = [
        model_selection.GridSearchCV(linear_model.Ridge(), {"alpha": [1, 100]}, scoring=scoring)
        .fit(X, Y, sample_weight=WEIGHT)
        .best_score_
        for scoring in (Scorer("r2"), "r2")
    ]
    np.testing.assert_allclose(*scores, equal_nan=False)


def test_routed_weights_reach_the_scorer():
    with sklearn.config_context(enable_metadata_routing=True):
        model = linear_model.Ridge().set_fit_request(sample_weight=False)
        theirs = metrics.get_scorer("r2").set_score_request(sample_weight=True)
        scores = [
            model_selection.cross_val_score(
                model, X, Y, scoring=each, params={"sample_weight": WEIGHT}
            )
            for each in (Scorer("r2"), theirs)
        ]
    np.testing.assert_allclose(*scores, equal_nan=False)


@pytest.mark.parametrize(
    ("ours", "theirs", "method", "labels"),
    [
        ("f1(pos_label=0)", "f1_score", "predict_proba", Y > 0),
        ("f1(pos_label=0, from_logits=true)", "f1_score", "decision_function", Y > 0),
        ("average_precision(pos_label=0)", "average_precision_score", "predict_proba", Y > 0),
        ("average_precision(pos_label=0)", "average_precision_score", "decision_function", Y > 0),
    ],
)
def test_the_first_class_may_be_the_positive_one(ours, theirs, method, labels):
    labels = labels.astype(int)
    model = linear_model.LogisticRegression().fit(X, labels)
    their_method = "predict" if theirs == "f1_score" else method
    expected = metrics.make_scorer(
        getattr(metrics, theirs), response_method=their_method, pos_label=0
    )(model, X, labels)
    scorer = Scorer(ours, response_method=method)
    assert scorer(model, X, labels) == approx(expected)


@pytest.mark.parametrize(
    ("ours", "theirs", "labels"),
    [
        ("mae", "neg_mean_absolute_error", np.array([1, 3, 10])[Y]),
        ("f1", "f1", np.where(Y, 1, -1)),
        ("accuracy", "accuracy", NAMES),
    ],
)
def test_predicted_labels_keep_their_values_if_they_can(ours, theirs, labels):
    model = naive_bayes.GaussianNB().fit(X, labels)
    found = Scorer(ours, response_method="predict")(model, X, labels)
    assert found == approx(metrics.get_scorer(theirs)(model, X, labels))


def test_a_label_that_training_never_saw_has_probability_0():
    labels = np.stack([Y == 0, Y == 1, Y > 5], 1).astype(int)
    model = neighbors.KNeighborsClassifier().fit(X, labels)
    scorer = Scorer("f1(task=multilabel, average=micro)")
    assert scorer(model, X, labels) == approx(metrics.get_scorer("f1_micro")(model, X, labels))


def pair(negative, positive):
    return np.where(Y == 0, positive, negative)


def own(name, **settings):
    needs_scores = name in ("average_precision_score", "roc_auc_score")
    method = ("predict_proba", "decision_function") if needs_scores else "predict"
    return metrics.make_scorer(getattr(metrics, name), response_method=method, **settings)


CLASSIFIERS = {
    "moved threshold": FixedThresholdClassifier(linear_model.LogisticRegression(), threshold=0.15),
    "no probabilities": svm.LinearSVC(),
    "certain": tree.DecisionTreeClassifier(max_depth=5, random_state=0),
}


@pytest.mark.parametrize("model", CLASSIFIERS.values(), ids=CLASSIFIERS)
@pytest.mark.parametrize(
    "classes", [(0, 1), (False, True), (-1, 1), (1, 2), (2.0, 4.0), ("legit", "fraud"), ("a", "A")]
)
def test_pos_label_names_a_class(classes, model):
    labels = pair(*classes)
    model.fit(X[:120], labels[:120])
    for positive in classes:
        for name in ("recall", "f1", "average_precision"):
            expected = own(f"{name}_score", pos_label=positive)(model, X, labels)
            assert Scorer(name, pos_label=positive)(model, X, labels) == approx(expected)
    for name in ("accuracy", "balanced_accuracy", "roc_auc"):
        assert Scorer(name)(model, X, labels) == approx(own(f"{name}_score")(model, X, labels))


@pytest.mark.parametrize("name", ["f1", "average_precision"])
def test_the_positive_class_is_1_or_known_or_asked_for(name):
    model = linear_model.LogisticRegression()
    for classes in [(2, 1), (-1, 1), ("no", "Yes")]:
        labels = pair(*classes)
        expected = own(f"{name}_score", pos_label=classes[1])(model.fit(X, labels), X, labels)
        assert Scorer(name)(model, X, labels) == approx(expected)
    for classes in [(4, 2), ("legit", "fraud")]:
        labels = pair(*classes)
        expected = own(f"{name}_score", pos_label=classes[1])(model.fit(X, labels), X, labels)
        assert Scorer(name, classes=classes)(model, X, labels) == approx(expected)
        with pytest.raises(lumet.InputError, match="pos_label"):
            Scorer(name)(model, X, labels)
        for absent in (0, "Fraud"):
            with pytest.raises(lumet.InputError, match="pos_label"):
                Scorer(name, pos_label=absent)(model, X, labels)
    ordered = pd.Series(labels, dtype=pd.CategoricalDtype(classes, ordered=True))
    assert Scorer(name)(model, X, ordered) == approx(expected)


@pytest.mark.parametrize("classes", [(0, 1), (1, 0), (2, 1), ("legit", "fraud")])
def test_a_threshold_is_on_the_positive_classs_probability(classes):
    labels = pair(*classes)
    for model in (linear_model.LogisticRegression(), CLASSIFIERS["certain"]):
        chances = model.fit(X, labels).predict_proba(X)[:, list(model.classes_).index(classes[1])]
        found = Scorer("precision", threshold=0.21, pos_label=classes[1])(model, X, labels)
        assert found == approx(metrics.precision_score(Y == 0, chances > 0.21))
        found = Scorer("f1(average=macro)", threshold=0.21, classes=classes)(model, X, labels)
        assert found == approx(metrics.f1_score(Y == 0, chances > 0.21, average="macro"))


@pytest.mark.parametrize("labels", [pair("legit", "fraud"), pair(1, 2), NAMES, 10 * Y - 5])
def test_scores_that_need_no_positive_class(labels):
    model = linear_model.LogisticRegression().fit(X, labels)
    expected = metrics.get_scorer("neg_log_loss")(model, X, labels)
    loss = "cross_entropy" if len(model.classes_) > 2 else "binary_cross_entropy"
    for name in ("log_loss", loss, f"{loss}(from_logits=true)"):
        assert Scorer(name)(model, X, labels) == approx(expected)


def test_margins_are_never_taken_for_probabilities():
    model = svm.LinearSVC().fit(X, Y == 0)
    margins = model.decision_function(X)
    for rows in (slice(None), (margins > 0) & (margins < 1)):
        with pytest.raises(lumet.Error, match=r"logit|predict_proba"):
            Scorer("log_loss")(model, X[rows], (Y == 0)[rows])


@pytest.mark.parametrize("labels", [pair(0, 1), pair("legit", "fraud")])
def test_hinge_gets_margins(labels):
    model = linear_model.LogisticRegression().fit(X, labels)
    expected = metrics.hinge_loss(labels, model.decision_function(X))
    assert Scorer("hinge")(model, X, labels) == approx(-expected)


def test_classes_give_text_an_order():
    model, order = naive_bayes.GaussianNB().fit(X, NAMES), ["c", "a", "b"]
    expected = metrics.cohen_kappa_score(NAMES, model.predict(X), labels=order, weights="linear")
    assert Scorer("cohen_kappa(weights=linear)", classes=order)(model, X, NAMES) == approx(expected)
    with pytest.raises(lumet.InputError, match="classes="):
        Scorer("cohen_kappa(weights=linear)")(model, X, NAMES)
    expected = metrics.get_scorer("neg_log_loss")(model, X, NAMES)
    assert Scorer("log_loss", classes=order)(model, X, NAMES) == approx(expected)


@pytest.mark.parametrize("labels", [NAMES, 10 * Y - 5])
def test_a_class_that_training_never_saw(labels):
    model = naive_bayes.GaussianNB().fit(X[Y > 0], labels[Y > 0])
    expected = metrics.get_scorer("f1_macro")(model, X, labels)
    assert Scorer("f1(average=macro)")(model, X, labels) == approx(expected)
    with pytest.raises(lumet.InputError, match="not trained on class"):
        Scorer("log_loss")(model, X, labels)


INDICATOR = np.stack([Y == 0, X[:, 0] > 0, X[:, 1] > 1], 1).astype(int)
ONE_VS_REST = multiclass.OneVsRestClassifier(linear_model.LogisticRegression())


@pytest.mark.parametrize(
    ("ours", "theirs", "model", "labels"),
    [
        ("accuracy", "accuracy", neighbors.KNeighborsClassifier(), INDICATOR),
        ("f1(task=multilabel, average=samples)", "f1_samples", ONE_VS_REST, INDICATOR),
        ("f1(average=macro)", "f1_macro", ONE_VS_REST, sparse.csr_array(INDICATOR)),
        ("roc_auc", "roc_auc", neighbors.KNeighborsClassifier(), INDICATOR),
        ("average_precision", "average_precision", ONE_VS_REST, np.eye(3, dtype=int)[Y]),
        ("mae", "neg_mean_absolute_error", neighbors.KNeighborsClassifier(), np.c_[Y, 5 * Y]),
        ("mae", "neg_mean_absolute_error", naive_bayes.GaussianNB(), 3 * Y),
        ("top_k_accuracy(k=2)", "top_k_accuracy", naive_bayes.GaussianNB(), NAMES),
        ("top_k_accuracy(k=2)", "top_k_accuracy", svm.LinearSVC(), NAMES),
        ("r2", "r2", linear_model.Ridge(), pd.DataFrame(X[:, :2] ** 2)),
        ("r2", "r2", tree.DecisionTreeRegressor(max_depth=2), X[:, :1] ** 2),
        ("adjusted_rand", "adjusted_rand_score", cluster.KMeans(2, random_state=0), 7 * Y - 1),
        ("adjusted_rand", "adjusted_rand_score", cluster.KMeans(4, random_state=0), NAMES),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
def test_several_outputs_and_other_estimators(ours, theirs, model, labels):
    expected = metrics.get_scorer(theirs)(model.fit(X, labels), X, labels)
    assert Scorer(ours)(model, X, labels) == approx(expected)


def test_a_ranking_of_labels_gets_their_probabilities():
    model = ONE_VS_REST.fit(X, INDICATOR)
    expected = metrics.label_ranking_loss(INDICATOR, model.predict_proba(X))
    assert Scorer("label_ranking_loss")(model, X, INDICATOR) == approx(-expected)


@pytest.mark.parametrize(
    ("ours", "theirs", "labels"),
    [
        (Scorer("f1"), own("f1_score"), pair(0, 1)),
        (Scorer("f1(pos_label=0)"), own("f1_score", pos_label=0), pair(1, 0)),
        (Scorer("f1(pos_label=fraud)"), own("f1_score", pos_label="fraud"), pair("legit", "fraud")),
        (Scorer("balanced_accuracy"), own("balanced_accuracy_score"), pair("legit", "fraud")),
        (Scorer("error_rate"), own("zero_one_loss", greater_is_better=False), pair(3, 5)),
    ],
)
def test_a_threshold_is_tuned(ours, theirs, labels):
    model, settings = linear_model.LogisticRegression(), {"cv": 2, "thresholds": 12}
    ours, theirs = (
        TunedThresholdClassifierCV(model, scoring=each, **settings).fit(X, labels)
        for each in (ours, theirs)
    )
    assert (ours.best_threshold_, ours.best_score_) == approx(
        (theirs.best_threshold_, theirs.best_score_)
    )
    assert ours.predict(X).tolist() == theirs.predict(X).tolist()


def test_routed_extra_inputs_reach_the_script():
    cost = "return function(y, p, _, x) return (p - y):abs(), x.amount end"
    query, folds = np.arange(200) // 10, model_selection.KFold(2)
    with sklearn.config_context(enable_metadata_routing=True):
        scoring = {
            "cost": Scorer(source=cost, better="lower").set_score_request(amount="price"),
            "own": metrics.get_scorer("neg_mean_absolute_error").set_score_request(
                sample_weight="price"
            ),
            "ndcg": Scorer("ndcg"),
        }
        settings = {"params": {"price": WEIGHT, "query": query}, "cv": folds, "scoring": scoring}
        found = model_selection.cross_validate(linear_model.Ridge(), X, Y, **settings)
    np.testing.assert_allclose(found["test_cost"], found["test_own"], equal_nan=False)
    scores = linear_model.Ridge().fit(X[100:], Y[100:]).predict(X[:100])
    expected = metrics.ndcg_score(Y[:100].reshape(10, 10), scores.reshape(10, 10))
    assert found["test_ndcg"][0] == approx(expected)


def test_estimators_that_cross_validate_themselves():
    for make, found in [
        (lambda s: linear_model.RidgeClassifierCV(scoring=s), lambda model: model.best_score_),
        (
            lambda s: linear_model.LogisticRegressionCV(
                Cs=2, cv=2, scoring=s, l1_ratios=(0,), use_legacy_attributes=False
            ),
            lambda model: model.scores_,
        ),
    ]:
        models = [make(each).fit(X, NAMES) for each in (Scorer("f1(average=macro)"), "f1_macro")]
        np.testing.assert_allclose(*map(found, models), equal_nan=False)


def test_a_scorer_pickled_by_version_1_goes_on():
    scorer = pickle.loads((ROOT / "tests/states/adapters-1.pickle").read_bytes())["scorer"]
    model = naive_bayes.GaussianNB().fit(X, Y > 0)
    assert scorer(model, X, Y > 0) == approx(own("recall_score", pos_label=0)(model, X, Y > 0))


def life(scoring):
    """A search on two processes that drops candidates early, then reloaded, tuned and tested."""
    from sklearn.experimental import enable_halving_search_cv  # noqa: F401

    labels, grid = pair("legit", "fraud"), {"C": [0.01, 0.1, 1, 10]}
    model = linear_model.LogisticRegression(class_weight="balanced")
    search = model_selection.HalvingGridSearchCV(
        model, grid, factor=2, cv=2, scoring=scoring, n_jobs=2, random_state=0
    )
    search = pickle.loads(
        pickle.dumps(search.fit(X[:150], labels[:150], sample_weight=WEIGHT[:150]))
    )
    tuned = TunedThresholdClassifierCV(search.best_estimator_, scoring=search.scorer_, thresholds=9)
    tuned.fit(X[:150], labels[:150])
    tested = [search.score(X[150:], labels[150:]), scoring(tuned, X[150:], labels[150:])]
    return [*search.cv_results_["mean_test_score"], tuned.best_threshold_, *tested]


def test_a_whole_life_is_as_with_scikit_learns_own():
    assert life(Scorer("f1", pos_label="fraud")) == approx(life(own("f1_score", pos_label="fraud")))


@pytest.mark.parametrize("name", ["f1", "average_precision"])
@pytest.mark.parametrize(
    ("classes", "options"), [(("legit", "fraud"), {"pos_label": "fraud"}), (("no", "Yes"), {})]
)
def test_text_labels_are_recorded_as_the_ids_that_the_script_saw(classes, options, name, tmp_path):
    model = linear_model.LogisticRegression().fit(X, pair(*classes))
    score = Scorer(name, record=tmp_path / "first.npz", **options)(model, X, pair(*classes))
    with np.load(tmp_path / "first.npz") as recorded:
        assert recorded["y_true"].tolist() == (Y == 0).tolist()
        assert lumet.evaluate(name, **recorded) == score


@pytest.mark.parametrize("outlier", [0, -1])
def test_an_outlier_detector_gives_its_scores(outlier):
    x = np.random.default_rng(0).normal(size=(100, 2)) * np.repeat([1, 3], [90, 10])[:, None]
    y, model = np.repeat([1, outlier], [90, 10]), svm.OneClassSVM().fit(x)
    assert Scorer("roc_auc")(model, x, y) == approx(metrics.get_scorer("roc_auc")(model, x, y))
