import pickle

import dask.array
import dask.dataframe
import lumet
import numpy as np
import pandas as pd
import pytest
from common import EXAMPLES, exact_auc, scored
from distributed import Client
from pytest import approx
from sklearn import metrics

LABELS, SCORES = scored(1000)


def merged(**more):
    """Every p is its own row's y plus 1, and far from any other row's."""
    keys = np.arange(8000)
    labels = pd.DataFrame({"key": keys, "y": 10.0 * keys, "z": keys % 97, **more})
    guesses = pd.DataFrame({"key": keys, "p": 10.0 * keys + 1}).sample(frac=1, random_state=0)
    parts = (dask.dataframe.from_pandas(each, 6, sort=False) for each in (labels, guesses))
    return next(parts).merge(next(parts), on="key")


def test_a_cluster_of_two_gives_the_exact_auc():
    labels, scores = dask.array.from_array(LABELS, 37), dask.array.from_array(SCORES, 300)
    table = dask.dataframe.from_pandas(
        pd.DataFrame({"y": LABELS, "p": SCORES, "n": range(1000)}), 11
    )
    later = table[table.n >= 400]  # its first partitions are empty
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        assert lumet.dask.evaluate("roc_auc", labels, scores) == approx(exact_auc(LABELS, SCORES))
        found = lumet.dask.evaluate(lumet.Collection(["roc_auc", "mae"]), later.y, later.p)
        frame = merged()
        assert lumet.dask.evaluate("mae", frame.y, frame.p) == 1
        with pytest.raises(lumet.InputError, match="shuffled apart"):
            lumet.dask.evaluate("mae", frame.y.values, frame.p.values)
    assert found["roc_auc"] == approx(exact_auc(LABELS[400:], SCORES[400:]))
    assert found["mae"] == approx(np.abs(LABELS - SCORES)[400:].mean())


def test_chunks_along_other_axes_are_joined():
    scores = dask.array.from_array(np.stack([1 - SCORES, SCORES], 1), (100, 1))
    found = lumet.dask.evaluate("accuracy", dask.array.from_array(LABELS, 100), scores)
    assert found == approx(((SCORES > 0.5) == LABELS).mean())


def test_a_metric_that_depends_on_batches_is_refused():
    with pytest.raises(lumet.InputError, match="batch_dependent"):
        lumet.dask.evaluate(EXAMPLES / "trimmed_loss.lua", dask.array.ones(4), dask.array.ones(4))


def test_the_first_blocks_are_recorded_even_if_the_script_fails(tmp_path):
    table = dask.dataframe.from_pandas(pd.DataFrame({"y": LABELS, "p": SCORES}), chunksize=100)
    failing = lumet.Metric(source='return function() error("not yet") end')
    with pytest.raises(lumet.ScriptError, match="not yet"):
        lumet.dask.evaluate(failing, table.y, table.p, record=tmp_path / "first.npz")
    with np.load(tmp_path / "first.npz") as recorded:
        np.testing.assert_array_equal(recorded["y_true"], LABELS[:400])
        np.testing.assert_array_equal(recorded["y_pred"], SCORES[:400])


def predicted(frame):
    return frame.map_partitions(lambda part: pd.Series(part.p.to_numpy()), meta=("p", float))


@pytest.mark.parametrize(
    "step",
    [
        lambda frame: frame,
        lambda frame: frame[frame.z > 3],
        lambda frame: frame.set_index("z"),
        lambda frame: frame.shuffle("z"),
        lambda frame: frame.groupby("key").mean(split_out=3),
    ],
    ids=["merge", "filter", "set_index", "shuffle", "groupby"],
)
def test_columns_stay_row_by_row(step):
    frame = step(merged())
    assert lumet.dask.evaluate("mae", frame.y, frame.p, frame.y + 1) == approx(1)
    assert lumet.dask.evaluate("mae", frame.y, predicted(frame)) == 1


def test_inputs_whose_rows_need_not_pair_are_refused():
    frame = merged()
    for y_true, y_pred in [
        (frame.y.values, frame.p.values),
        (frame.y, frame.p.to_dask_array(lengths=True)),
        (frame.y, merged(other=1).p),
        (frame.y, frame.p.map_partitions(lambda part: part[::-1])),
        (frame.y, frame.p.repartition(npartitions=1)),
    ]:
        with pytest.raises(lumet.InputError, match="one data frame"):
            lumet.dask.evaluate("mae", y_true, y_pred)
    with pytest.raises(lumet.InputError, match="y_pred has 5 rows"):
        lumet.dask.evaluate("mae", dask.array.ones(4), dask.array.ones(5))


def test_arrays_of_a_persisted_frame_pair():
    frame = merged().persist()
    assert lumet.dask.evaluate("mae", frame.y.values, frame.p.to_dask_array(lengths=True)) == 1
    assert lumet.dask.evaluate("mae", frame.y, frame.p.values) == 1


def test_a_lazy_number_goes_to_every_block():
    metric = lumet.Metric(source="return function(y, p, _, x) return (p - y) * x.a * x.b end")
    frame = merged()
    factors = {"a": frame.z.max(), "b": dask.array.ones(3).sum()}
    assert lumet.dask.evaluate(metric, frame.y, frame.p, **factors) == 96 * 3


@pytest.mark.parametrize("dtype", ["str", "category", "array"])
def test_blocks_may_meet_text_labels_in_any_order(dtype):
    y_true = np.repeat(["owl", "cat", "dog", "ant"], 25)
    y_pred = np.where(np.arange(100) % 3, y_true, np.roll(y_true, 30))
    frame = dask.dataframe.from_pandas(pd.DataFrame({"y": y_true, "p": y_pred}), 10)
    inputs = [dask.array.from_array(each, 10) for each in (y_true, y_pred)]
    if dtype != "array":
        inputs = [frame.y.astype(dtype), frame.p.astype(dtype)]
    found = lumet.dask.evaluate(
        lumet.Collection(["f1(average=macro)", "confusion_matrix"]), *inputs
    )
    assert found["f1(average=macro)"] == approx(metrics.f1_score(y_true, y_pred, average="macro"))
    assert found["confusion_matrix"].tolist() == metrics.confusion_matrix(y_true, y_pred).tolist()


def test_a_positive_class_that_some_blocks_lack():
    order = np.argsort(LABELS, kind="stable")
    table = pd.DataFrame({"y": np.where(LABELS, "fraud", "legit")[order], "p": SCORES[order]})
    frame = dask.dataframe.from_pandas(table, 7)
    ordered = frame.y.astype(pd.CategoricalDtype(["legit", "fraud"], ordered=True))
    for metric, labels in [
        (lumet.Metric("roc_auc", pos_label="fraud"), frame.y),
        (lumet.Metric("roc_auc", classes=["legit", "fraud"]), frame.y),
        ("roc_auc", ordered),
    ]:
        assert lumet.dask.evaluate(metric, labels, frame.p) == approx(exact_auc(LABELS, SCORES))
    with pytest.raises(lumet.InputError, match="pos_label"):
        lumet.dask.evaluate("roc_auc", frame.y, frame.p)


def test_a_whole_life_is_as_with_dasks_own_arithmetic(tmp_path):
    frame = merged().assign(p=lambda frame: frame.p + frame.z)
    frame[frame.z < 50].to_parquet(tmp_path)
    early, late = dask.dataframe.read_parquet(tmp_path), frame[frame.z >= 50]
    metric = lumet.dask.accumulate("mse", early.y, early.p).compute()
    assert metric.result() == approx(((early.p - early.y) ** 2).mean().compute())
    resumed = pickle.loads(pickle.dumps(metric))
    resumed.merge(lumet.dask.accumulate("mse", late.y, late.p).compute())
    assert resumed.result() == approx(((frame.p - frame.y) ** 2).mean().compute())


def test_weights_may_be_a_plain_array():
    values, weights = np.arange(10.0), np.arange(10) % 3
    found = lumet.dask.evaluate("mean", None, dask.array.from_array(values, 4), weights)
    assert found == approx(np.average(values, weights=weights))
