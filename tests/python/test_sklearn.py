import lumet
import numpy as np
import pytest
import sklearn
from sklearn import datasets, linear_model, model_selection, naive_bayes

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
        theirs = sklearn.metrics.get_scorer("r2").set_score_request(sample_weight=True)
        scores = [
            model_selection.cross_val_score(
                model, X, Y, scoring=each, params={"sample_weight": WEIGHT}
            )
            for each in (lumet.sklearn.Scorer("r2"), theirs)
        ]
    np.testing.assert_allclose(*scores, equal_nan=False)
