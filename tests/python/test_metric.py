import copy
import os
import pickle
import shutil
import signal
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import lumet
import numpy as np
import pandas as pd
import polars as pl
import pytest
from common import EXAMPLES, ROOT, exact_auc, scored
from pytest import approx

TOTAL = """return { reset = function(self) self.total = require("lumet").Sum() end,
  update = function(self, y_true) self.total:add(y_true) end,
  result = function(self) return self.total:value() end }"""
ENDLESS = "return function() while true do end end"


def result_of(metric, *inputs, **extra):
    metric = lumet.Metric(metric) if isinstance(metric, str) else metric
    metric.update(*inputs, **extra)
    return metric.result()


GRID = np.arange(24).reshape(4, 6) % 5
FORMS = {
    **{str(np.dtype(code)): GRID.astype(code) for code in "bhilBHILefd"},
    "big-endian": GRID.astype(">f4"),
    "unaligned": np.frombuffer(b"x" + GRID.tobytes(), GRID.dtype, offset=1).reshape(4, 6),
    "a field": np.rec.fromarrays([GRID, GRID], "u1,f8")["f1"].view(np.ndarray),
    "strided": np.asfortranarray(np.repeat(GRID, 2, 1)[::-1])[::-1, ::2],
    "objects": GRID.astype(object),
    "list": GRID.tolist(),
    "pandas": pd.DataFrame(GRID),
    "polars": pl.DataFrame(GRID),
}


@pytest.mark.parametrize("form", FORMS)
def test_arrays_of_every_form(form):
    weights = np.arange(24.0).reshape(4, 6)
    metric = lumet.Metric(source="return function(y, p) return y * p end")
    assert result_of(metric, FORMS[form], weights) == approx((GRID * weights).mean())


def test_columns_weights_and_extra_inputs():
    source = "return function(y, _, _, extra) return y * extra.scale * #extra.unit[2] end"
    found = result_of(
        lumet.Metric(source=source),
        pd.Series([1, 2], dtype="Int64"),
        sample_weight=pl.Series([True, False]),
        scale=10,
        unit=pd.Series(["m", "km"]),
    )
    assert found == 20


def test_a_large_array_is_not_copied():
    values, metric = np.ones(1 << 22)[::2], lumet.Metric(source=TOTAL)
    tracemalloc.start()
    metric.update(values, pd.Series(values, copy=False))
    assert tracemalloc.get_traced_memory()[1] < 1 << 20
    tracemalloc.stop()
    assert metric.result() == 1 << 21


@pytest.mark.parametrize("rows", [3, 7, 100_003])
def test_a_batch_of_millions_counts_each_element_once_and_in_its_own_row(rows):
    errors = np.random.default_rng(rows).integers(1, 9, (rows, 1, 9_000_000 // rows + 1, 1))
    y_pred, squares = errors.astype(np.float32), errors.reshape(rows, -1) ** 2
    expected = {"mse": squares.mean(), "psnr": -10 * np.log10(squares.mean(1)).mean()}
    for name, value in expected.items():
        metric = lumet.Metric(name)
        metric.update(np.zeros_like(y_pred), y_pred)
        assert metric.result() == approx(value, rel=1e-12)


@pytest.mark.parametrize(
    ("labels", "advice"),
    [
        (["a", "b"], "holds text"),
        ([1, None], "None at position 1"),
        (np.ma.array([1, 2], mask=[0, 1]), "masked"),
        ([np.ma.array([1]), np.ma.array([2], mask=[1])], "masked"),
        (np.array(["a", None], object), "None at position 1"),
        (np.array([1j, 2]), "complex128"),
        ([1, 2, 3], "3 rows in y_true but 2"),
    ],
)
def test_bad_input_changes_nothing(labels, advice):
    metric = lumet.Metric("mae")
    metric.update([0], [3])
    with pytest.raises(lumet.InputError, match=advice):
        metric.update(labels, [1, 2])
    assert metric.result() == 3


def test_results_are_numbers_arrays_and_dicts():
    both = lumet.Collection({"the table": "confusion_matrix", "f1": lumet.Metric("f1")})
    found = result_of(both, [0, 1, 1], [1, 1, 0])
    assert found["the table"].tolist() == [[0, 1], [1, 1]]
    assert found["f1"] == 0.5
    listed = lumet.Collection(["mae", "far=max_error", "huber(delta=2)"])
    assert result_of(listed, [0], [1]) == {"mae": 1, "far": 1, "huber(delta=2)": 0.5}


def test_options_are_python_values():
    source = """local lumet = require("lumet")
      return { options = { a = 0, b = lumet.optional, source = "", c = true },
        update = next, result = function(self) local o = self.options
          return { a = o.a, b = lumet.tensor(o.b), n = #o.source, c = o.c and 1 or 0 } end }"""
    options = {"a": np.float32(0.1), "b": np.array([[1e-300, -np.inf]]), "c": False}
    metric = lumet.Metric(source=source, options={"source": 'q"\\\n1é'}, **options)
    for each in (metric, pickle.loads(pickle.dumps(metric))):
        found = each.result()
        assert found.pop("b").tolist() == [[1e-300, -np.inf]]
        assert found == {"a": float(np.float32(0.1)), "n": 7, "c": 0}
    assert result_of(lumet.Metric("huber(delta=1)", delta=3), [0], [2]) == 2


def test_errors_and_warnings_are_pythons(capsys):
    with pytest.raises(lumet.ScriptError, match=r"mine\.lua:2: no"):
        result_of(lumet.Metric("mine.lua", source="return function()\n error('no') end"), [1])
    with pytest.raises(OSError, match=r"absent\.lua"):
        lumet.Metric("absent.lua")
    with pytest.raises(ValueError, match="delta"):
        lumet.Metric("huber", delt=1)
    with pytest.warns(lumet.ScriptWarning, match="no data"):
        assert np.isnan(lumet.Metric("mse").result())
    result_of(lumet.Metric(source="return function(y) print('hello') return y end"), [1])
    assert capsys.readouterr().err == "hello\n"


def test_state_is_merged_saved_and_copied(tmp_path):
    labels, scores = scored(300)
    first, second = lumet.Metric("roc_auc"), lumet.Metric("roc_auc")
    first.update(labels[:100], scores[:100])
    second.update(labels[100:], scores[100:])
    second.save(tmp_path / "part")
    twins = [copy.copy(first), copy.deepcopy(first), pickle.loads(pickle.dumps(first))]
    for twin in twins:
        twin.merge(second)
        assert twin.result() == approx(exact_auc(labels, scores))
    assert first.rows == 100
    first.load(tmp_path / "part")
    assert first.result() == approx(exact_auc(labels[100:], scores[100:]))
    with pytest.raises(lumet.FileError, match="roc_auc"):
        lumet.Metric("mse").merge(first)


def test_a_pickle_holds_the_script_and_the_files_that_it_requires(tmp_path):
    (tmp_path / "scaled.lua").write_text("return function(y) return y * require('factor') end")
    (tmp_path / "factor.lua").write_text("return 2 * require('five') -- no newline")
    (tmp_path / "five.lua").write_text("return 5")
    pickled = pickle.dumps(lumet.Metric(tmp_path / "scaled.lua"))
    shutil.rmtree(tmp_path)
    again = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    assert (again.name, result_of(again, [3])) == ("scaled", 30)


def test_a_stored_pickle_opens():
    # A Metric("huber", delta=2) and a Collection of it, each after y_true = [0], y_pred = [1].
    huber, both = pickle.loads((ROOT / "tests/states/metrics-1.pickle").read_bytes())
    assert result_of(huber, [0], [4]) == (0.5 + 6) / 2
    assert both.result() == {"huber": 0.5, "own": 0}


def test_reloading(tmp_path):
    path = tmp_path / "edited.lua"
    path.write_text("return function(y) return y end")
    metric = lumet.Metric(path)
    metric.update([1])
    path.write_text("return function(y) return 5 * y end")
    with pytest.warns(lumet.ScriptWarning, match="has changed"):
        assert metric.reload()
    assert result_of(metric.copy(), [1]) == 3


def test_ctrl_c_stops_a_script_while_other_threads_run():
    metric = lumet.Metric(source=ENDLESS)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        metric.update([1])
    assert metric.rows == 0


def test_limits():
    with pytest.raises(lumet.LimitError, match="time limit"):
        lumet.Metric(source=ENDLESS, time_limit=0.05).update([1])


def test_one_metric_serves_many_threads():
    metric = lumet.Metric(source=TOTAL)

    def work(size):
        for _ in range(100):
            metric.update(np.ones(size))
            metric.result()
            time.sleep(0)

    sizes = [1, 7, 100_000, 300_000] * 2
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, sizes))
    assert metric.result() == 100 * sum(sizes)


def test_derivatives():
    loss = lumet.Loss("huber", delta=2)
    value, gradient = loss.value_and_grad([0, 0], np.array([[1], [5]], np.float32))
    assert (value, gradient.tolist(), gradient.dtype) == (4.25, [[0.5], [1]], np.float32)
    out = np.empty(4)[::2]
    found = loss.derive([0, 0], [1, 5], [3, 1], hessian=True, sum=True, out=out)
    assert (found.loss, out.tolist(), found.hessian.tolist()) == (9.5, [3, 2], [3, 0])
    pullback = loss.forward([0, 0], [1, 5])
    assert (pullback.values.tolist(), pullback([10, 1])["y_pred"].tolist()) == ([0.5, 8], [10, 2])
    assert (loss([0], [1]), loss.rows) == (0.5, 7)
    with pytest.raises(lumet.InputError, match="overlaps y_pred"):
        loss.derive([0, 0], out, out=out)
    with pytest.raises(lumet.InputError, match="not a loss"):
        lumet.Loss("r2")


@pytest.mark.parametrize("fields", ["", "gradient = 'numeric',"])
def test_the_sum_of_one_value_for_the_batch_counts_each_row(fields):
    source = f"""return require("lumet").loss({{ {fields}
      update = function(_, y, p) return ((p - y) ^ 2):mean() end }})"""
    found = lumet.Loss(source=source).derive([0, 0], [1, 3], sum=True)
    assert (found.loss, *found.gradient) == approx((10, 2, 6))


def test_check():
    assert lumet.check(EXAMPLES / "psnr.lua")
    centred = lumet.Metric(source="return function(y) return (y - y:mean()):abs() end")
    report = lumet.check(centred, np.arange(9))
    assert not report
    assert "batch_size" in [each.law for each in report.findings if each.verdict == "failed"]


def test_groups_intervals_and_comparisons():
    table = pd.read_csv(EXAMPLES / "data/tumours.csv")
    found = lumet.evaluate("roc_auc", table.y_true, table.y_pred, by=table["size"], ci=0.9)
    for size, rows in table.groupby("size"):
        group = found["by"][size]
        assert group["value"] == approx(exact_auc(rows.y_true.values, rows.y_pred.values))
        assert group["low"] < group["value"] < group["high"]
        assert found["rows"][size] == len(rows)
    assert lumet.evaluate("mae", [0, 0, 0], [1, 2, 4], by=[1, 2, 2])["by"] == {1: 1, 2: 3}
    compared = lumet.compare("roc_auc", table.y_true, table.y_pred, table.baseline)
    assert compared["verdict"] == "the baseline is worse"


def test_a_large_gradient_stays_right_while_any_view_of_it_lives():
    loss, zeros = lumet.Loss("mae"), np.zeros(1 << 19)
    views = [loss.value_and_grad(zeros, zeros + sign)[1][::2] for sign in (1, -1)]
    for _ in range(3):
        loss.value_and_grad(zeros, zeros)
    assert [view.sum() for view in views] == [0.5, -0.5]


@pytest.mark.parametrize("rows", [0, 1, 3])
def test_fields_of_packed_records(rows):
    records = np.ones(rows, [("first", "f8"), ("flag", "u1"), ("last", "f8")])
    metric = lumet.Metric("mae")
    metric.update([0], [2])
    metric.update(records["first"], records["last"])
    assert metric.result() == pytest.approx(2 / (1 + rows))


def test_groups_with_the_largest_ids_stay_apart():
    ids = np.array([2**64 - 1, 2**64 - 2, 2**63], np.uint64)
    found = lumet.evaluate("mae", [0, 0, 0], [1, 2, 3], by=ids)["by"]
    assert {int(key): value for key, value in found.items()} == dict(
        zip(ids.tolist(), [1, 2, 3], strict=True)
    )


SWAPPING = """local lumet = require("lumet")
local Metric = lumet.metric()
function Metric:reset() self.total = lumet.Sum() end
function Metric:update(y_true, y_pred)
  self.total:add(y_true)
  if y_pred[0] == 1 then self.kept = y_true end
  assert(y_pred[0] < 2, "refused")
end
function Metric:result()
  local total = self.total:value()
  self.total = lumet.Sum()
  return { total = total, kept = self.kept }
end
return Metric"""


def test_a_failed_update_goes_back_to_the_state_that_result_left():
    metric = lumet.Metric(source=SWAPPING)
    for value in (1, 2, 4):
        metric.update([value], [0])
    assert metric.result() == {"total": 7}
    with pytest.raises(lumet.Error, match="refused"):
        metric.update([8], [2])
    for value in (16, 32):
        metric.update([value], [0])
    with pytest.raises(lumet.Error, match="refused"):
        metric.update([64], [2])
    assert metric.result() == {"total": 48}


def test_a_tensor_put_in_state_that_had_none_outlasts_its_batch():
    metric, values = lumet.Metric(source=SWAPPING), np.ones(2)
    for keeps in (0, 0, 1):
        metric.update(values, [keeps, keeps])
    values[:] = 5
    assert metric.result()["kept"].tolist() == [1, 1]


def test_metrics_that_share_an_engine_keep_apart():
    metrics = [lumet.Metric("mae") for _ in range(40)]
    for size, metric in enumerate(metrics):
        metric.update([0], [size])
    del metrics[::2]
    assert [metric.result() for metric in metrics] == list(range(1, 40, 2))
    assert lumet.Metric("mae").rows == 0


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_a_large_array_as_an_option_is_a_list_and_is_saved(dtype):
    source = """
      local Cost = require("lumet").metric({ options = { costs = {} } })
      function Cost:update(y_true) return y_true * self.options.costs[100][2] end
      return Cost
    """
    costs = np.arange(-5000, 5000).reshape(100, 100).astype(dtype)
    metric = lumet.Metric(source=source, costs=costs)
    metric.update([2])
    assert pickle.loads(pickle.dumps(metric)).result() == 2 * costs[99, 1]


def test_derivatives_without_the_value():
    found = lumet.Loss("mse").derive([0, 0], [1, 3], hessian=True, value=False)
    assert np.isnan(found.loss)
    assert (found.gradient.tolist(), found.hessian.tolist()) == ([1, 3], [1, 1])


@pytest.mark.parametrize("axis", [1, 3])
def test_one_hot_masks_are_not_taken_for_volumes(axis):
    mask = np.pad(np.ones((1, 3, 3), bool), [(0, 0), (2, 2), (2, 2)])
    one_hot = np.stack([~mask, mask], axis)
    with pytest.raises(lumet.InputError, match=f"one-hot along axis {axis}"):
        lumet.evaluate("hausdorff", one_hot, one_hot)
    assert lumet.evaluate("hausdorff(spacing={1, 1, 1})", one_hot, one_hot) == 0


def test_sdr_takes_time_last_and_keeps_no_step_of_its_recurrence():
    clean = np.random.default_rng(0).normal(size=(64, 600))
    for name in ("sdr", "si_sdr"):
        with pytest.raises(lumet.Error, match="put time last"):
            lumet.evaluate(name, clean[..., None], clean[..., None])
    # The steps' states would come to 67 MB.
    assert np.isfinite(lumet.evaluate(lumet.Metric("sdr", memory_limit=30), clean, clean**3))
