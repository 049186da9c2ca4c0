import dask.array
import dask.dataframe
import lumet
import numpy as np
import pandas as pd
import pytest
from common import EXAMPLES, exact_auc, scored
from distributed import Client
from pytest import approx

LABELS, SCORES = scored(1000)


def test_a_cluster_of_two_gives_the_exact_auc():
    labels, scores = dask.array.from_array(LABELS, 37), dask.array.from_array(SCORES, 300)
    table = dask.dataframe.from_pandas(
        pd.DataFrame({"y": LABELS, "p": SCORES, "n": range(1000)}), 11
    )
    later = table[table.n >= 400]  # its first partitions are empty
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        assert lumet.dask.evaluate("roc_auc", labels, scores) == approx(exact_auc(LABELS, SCORES))
        found = lumet.dask.evaluate(lumet.Collection(["roc_auc", "mae"]), later.y, later.p)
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
