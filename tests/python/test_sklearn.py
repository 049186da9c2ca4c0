import lumet
import numpy as np
import pytest
import sklearn
from sklearn import datasets, linear_model, metrics, model_selection, naive_bayes, neighbors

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
    scoring = {"ours": lumet.sklearn.Scorer(ours), "theirs": theirs}
    found = model_selection.cross_validate(model, X, labels, scoring=scoring, n_jobs=2)
    np.testing.assert_allclose(found["test_ours"], found["test_theirs"], equal_nan=False)


def test_a_search_passes_weights_on():
    scores = [
        model_selection.GridSearchCV(linear_model.Ridge(), {"alpha": [1, 100]}, scoring=scoring)
        .fit(X, Y, sample_weight=WEIGHT)
        .best_score_
        for scoring in (lumet.sklearn.Scorer("r2"), "r2")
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
            for each in (lumet.sklearn.Scorer("r2"), theirs)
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
    scorer = lumet.sklearn.Scorer(ours, response_method=method)
    assert scorer(model, X, labels) == pytest.approx(expected)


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
    found = lumet.sklearn.Scorer(ours, response_method="predict")(model, X, labels)
    assert found == pytest.approx(metrics.get_scorer(theirs)(model, X, labels))


def test_a_label_that_training_never_saw_has_probability_0():
    labels = np.stack([Y == 0, Y == 1, Y > 5], 1).astype(int)
    model = neighbors.KNeighborsClassifier().fit(X, labels)
    scorer = lumet.sklearn.Scorer("f1(task=multilabel, average=micro)")
    assert scorer(model, X, labels) == pytest.approx(
        metrics.get_scorer("f1_micro")(model, X, labels)
    )
