"""Text and categorical labels, data frames of scores, and keywords that no script reads."""

import pickle

import lumet
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics

NAMES = np.array(["low", "mid", "high"])
TRUTH, GUESS = np.random.default_rng(0).integers(0, 3, (2, 60))
FORMS = [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array, lambda x: x[:, None]]


@pytest.mark.parametrize("form", FORMS)
def test_text_labels_score_as_in_scikit_learn(form):
    y_true, y_pred = NAMES[TRUTH], NAMES[GUESS]
    both = lumet.Collection(["f1(average=macro)", "confusion_matrix"])
    for start in range(0, 60, 2):
        both.update(form(y_true[start : start + 2]), form(y_pred[start : start + 2]))
    f1, matrix = pickle.loads(pickle.dumps(both)).result().values()
    assert f1 == pytest.approx(metrics.f1_score(y_true, y_pred, average="macro"))
    assert (matrix == metrics.confusion_matrix(y_true, y_pred)).all()
    assert both.classes == ["high", "low", "mid"]


ORDERED = [
    lambda ids: pd.Categorical.from_codes(ids, NAMES, ordered=True),
    lambda ids: pl.Series(NAMES[ids], dtype=pl.Enum(NAMES.tolist())),
    lambda ids: pa.DictionaryArray.from_arrays(ids, NAMES, ordered=True),
]


@pytest.mark.parametrize("ordered", ORDERED)
def test_an_ordered_categorical_gives_the_order(ordered):
    want = metrics.cohen_kappa_score(TRUTH, GUESS, weights="quadratic")
    found = lumet.evaluate("cohen_kappa(weights=quadratic)", ordered(TRUTH), ordered(GUESS))
    assert found == pytest.approx(want)


def test_an_order_is_asked_for_in_pythons_terms():
    y_true, y_pred = pd.Categorical(NAMES[TRUTH]), NAMES[GUESS]
    with pytest.raises(lumet.InputError, match=r"classes=\[") as refusal:
        lumet.evaluate("cohen_kappa(weights=linear)", y_true, y_pred)
    assert "--" not in str(refusal.value)
    want = pytest.approx(metrics.cohen_kappa_score(TRUTH, GUESS, weights="linear"))
    assert lumet.evaluate("cohen_kappa(weights=linear)", y_true, y_pred, classes=NAMES) == want
    made = pickle.loads(pickle.dumps(lumet.Metric("cohen_kappa", weights="linear", classes=NAMES)))
    assert lumet.evaluate(made, y_true, y_pred) == want


def test_pos_label_names_a_class():
    y_true, scores = np.where(TRUTH == 0, "fraud", "legit"), GUESS + (TRUTH == 0)
    found = lumet.evaluate(lumet.Metric("average_precision", pos_label="fraud"), y_true, scores)
    assert found == pytest.approx(metrics.average_precision_score(y_true == "fraud", scores))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("classes", [NAMES, np.array([3, 1, 2])])
def test_the_columns_of_a_frame_are_matched_by_name(frame, classes):
    chances = np.random.default_rng(1).dirichlet([1, 1, 1], 60)
    columns = frame({f"p_{name}": chances[:, i] for i, name in enumerate(classes)})
    found = lumet.evaluate("log_loss", classes[TRUTH], columns)
    assert found == pytest.approx(metrics.log_loss(TRUTH, chances))


@pytest.mark.parametrize(
    ("labels", "fault"),
    [
        (["a\0x", "a\0y"], "NUL character at position 0"),
        (["a", "a\0"], "NUL character at position 1"),
        (["a", "\ud83d"], "surrogate"),
        (["a", None], "None at position 1"),
        (["a", 1], "1 at position 1"),
        (np.array([["a", "b"], ["c", "d"]]), "give one for each row"),
    ],
)
def test_text_is_never_cut_or_made_up(labels, fault):
    with pytest.raises(lumet.InputError, match=fault):
        lumet.evaluate("accuracy", labels, ["a", "a"])


def test_groups_that_differ_only_in_case_need_exact_text():
    with pytest.raises(lumet.InputError, match="exact_text"):
        lumet.evaluate("mae", [0, 0], [1, 3], by=["a", "A"])
    assert lumet.evaluate("mae", [0, 0], [1, 3], by=["a", "A"], exact_text=True)["by"]["A"] == 3


def test_a_keyword_that_no_script_reads_is_refused():
    with pytest.raises(lumet.InputError, match="sample_weight"):
        lumet.evaluate("mae", [1, 2], [1, 4], weight=[1, 0])
    with pytest.raises(lumet.InputError, match="option"):
        lumet.Loss("huber").value_and_grad([1], [1], delta=2)
    with pytest.raises(lumet.InputError, match="mask"):
        lumet.check("mae", [1, 2, 3], [1, 2, 4], mask=[1, 1, 0])


def test_a_metric_describes_itself():
    metric = lumet.Metric("recall(average=macro)", labels=["a,b", 'c"'], threshold=0.25)
    assert metric.inputs == {"y_true": "labels", "y_pred": "labels"}
    assert {"average": "macro", "threshold": 0.25}.items() <= metric.options.items()
    assert lumet.Metric("ndcg").reads("query")
    assert not metric.reads("query")


def test_a_script_keeps_its_own_option_named_classes():
    source = """return { options = { classes = 2 },
      update = function(self, y) return y * self.options.classes end }"""
    assert lumet.evaluate(lumet.Metric(source=source, classes=10), [1]) == 10


def test_names_and_orders_that_leave_two_readings_are_refused():
    for y_pred in (pd.DataFrame({"p_no": [0.9, 0.1]}), pd.Series([0.9, 0.1], name="p_no")):
        with pytest.raises(lumet.Error, match="named after 'no'"):
            lumet.evaluate("roc_auc", ["no", "yes"], y_pred)
    descending = pd.Series(pd.Categorical([1, 0], categories=[1, 0], ordered=True))
    with pytest.raises(lumet.Error, match="astype"):
        lumet.evaluate("mae", descending, [0.9, 0.1])


def test_a_frame_of_weights_is_matched_by_name():
    y_true = pd.DataFrame({"a": [0.0], "b": [0.0]})
    y_pred = pd.DataFrame({"b": [10.0], "a": [1.0]})
    weights = pd.DataFrame({"b": [0.0], "a": [1.0]})
    assert lumet.evaluate("mae", y_true, y_pred, sample_weight=weights) == 1
    assert lumet.evaluate("mae", y_true, y_pred, sample_weight=weights, by=[0])["all"] == 1
