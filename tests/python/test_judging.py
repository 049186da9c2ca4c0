"""Several keys and baselines, the worst rows, gates, tables and plots."""

import datetime
import json
from xml.etree import ElementTree

import lumet
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx
from sklearn import metrics

RANDOM = np.random.default_rng(0)
ROWS = 400
FRAME = pd.DataFrame(
    {
        "label": RANDOM.integers(0, 2, ROWS),
        "region": RANDOM.choice(["north", "south", None], ROWS),
        "day": pd.Timestamp("2020-12-20") + pd.to_timedelta(RANDOM.integers(0, 21, ROWS), "D"),
        "shop": pd.array(RANDOM.choice([1, 2, None], ROWS), "Int64"),
        "text": [f"<row> {i}" for i in range(ROWS)],
    }
)
for name, noise in {
    "new": np.where(FRAME.region == "south", 3, 0.4),
    "old": 0.7,
    "older": 2,
}.items():
    FRAME[name] = 1 / (1 + np.exp(1 - 2 * FRAME.label + noise * RANDOM.normal(size=ROWS)))
COLUMNS = {"true": "label", "pred": "new"}


@pytest.mark.parametrize("source", ["pandas", "polars", "parquet", "arrays"])
def test_groups_are_those_of_pandas(source, tmp_path):
    FRAME.to_parquet(tmp_path / "rows.parquet")
    by = ["region", "shop", "day:week"]
    if source == "arrays":
        found = lumet.evaluate(
            "mae",
            FRAME.label,
            FRAME.new,
            by=by,
            region=FRAME.region,
            shop=FRAME.shop,
            day=FRAME.day,
        )
    else:
        data = {
            "pandas": FRAME,
            "polars": pl.from_pandas(FRAME),
            "parquet": tmp_path / "rows.parquet",
        }[source]
        found = lumet.evaluate("mae", data=data, by=by, **COLUMNS)
    keys = [FRAME.region, FRAME.shop, FRAME.day.dt.strftime("%G-W%V")]
    expected = (FRAME.new - FRAME.label).abs().groupby(keys, dropna=False).agg(["size", "mean"])
    table = lumet.table(found)
    assert list(table) == [*by, "rows", "value"] and type(found) is dict
    assert table["rows"] == expected["size"].tolist()
    assert table["value"] == approx(expected["mean"].tolist())
    assert found["by"][None][None]["2020-W53"] == approx(expected["mean"].iloc[-2])
    assert pl.DataFrame(table)["shop"].null_count() == pd.DataFrame(table).shop.isna().sum() > 0


def test_keys_may_be_arrays_with_gaps_and_dates():
    days = [datetime.date(2024, 3, 9), None, datetime.date(2024, 3, 1)]
    found = lumet.evaluate("mean", None, [1, 2, 5], by="day:month", day=days)
    assert found == {
        "all": approx(8 / 3),
        "by": {"2024-03": 3, None: 2},
        "rows": {"2024-03": 2, None: 1},
    }
    found = lumet.evaluate(
        "mean", None, [1, 2, 5], by=[pd.Series([True, True, False], name="paid"), [7, None, 7]]
    )
    assert (found["keys"], found["by"]) == (["paid", "by2"], {False: {7: 5}, True: {7: 1, None: 2}})
    assert lumet.table(found)["paid"] == [False, True, True]


def test_a_day_ends_at_midnight_in_its_columns_zone():
    times = pd.to_datetime(["2024-03-09 23:30", "2024-03-10 00:30", "2024-03-10 12:00", None])
    frame = pd.DataFrame({"y_pred": [1, 2, 4, 8], "at": times.tz_localize("Asia/Tokyo")})
    expected = {"2024-03-09": 1, "2024-03-10": 3, None: 8}
    backed = pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype)
    assert lumet.evaluate("mean", data=pa.table(frame).to_reader(), by="at:day")["by"] == expected
    for data in (frame, backed, pl.from_pandas(frame), pa.table(frame)):
        assert lumet.evaluate("mean", data=data, by="at:day")["by"] == expected
        found = lumet.evaluate("mean", None, [1, 2, 4, 8], by="at:day", at=data["at"])
        assert found["by"] == expected


def test_the_worst_rows_show_a_column_of_several_kinds():
    frame = pd.DataFrame({"y_true": [0, 0, 0], "y_pred": [1, 3, 2], "note": ["late", 7, None]})
    rows = lumet.evaluate("mae", data=frame, worst=3)["worst"]
    assert [row["columns"]["note"] for row in rows] == ["7", "", "late"]


def test_long_ids_beside_a_null_are_refused_and_not_merged():
    frame = pl.DataFrame({"y_pred": [1, 2, 3], "id": [2**60, 2**60 + 1, None]})
    with pytest.raises(lumet.InputError, match="too long"):
        lumet.evaluate("mean", data=frame, by="id")
    for ids in (frame["id"], frame["id"].to_list()):
        with pytest.raises(lumet.InputError, match="too long"):
            lumet.evaluate("mean", None, [1, 2, 3], by=ids)
    assert lumet.evaluate("mean", data=frame, by="id", skip_missing=True)["by"] == {
        2**60: 1,
        2**60 + 1: 2,
    }


def test_several_baselines_and_metrics_make_one_table():
    both = lumet.Collection({"ranking": "roc_auc", "error": "mae"})
    found = lumet.compare(both, data=FRAME, baseline=["old", "older"], resamples=50, **COLUMNS)
    table = pd.DataFrame(lumet.table(json.loads(json.dumps(found))))
    assert table.metric.tolist() == ["ranking", "ranking", "error", "error"]
    assert table.against.tolist() == ["old", "older"] * 2
    assert table.baseline[:2].tolist() == approx(
        [metrics.roc_auc_score(FRAME.label, FRAME[m]) for m in ("old", "older")]
    )
    assert table.verdict[0] == "the baseline is better"


def test_a_table_names_classes():
    found = lumet.evaluate("recall(average=none)", ["cat", "dog", "dog"], ["cat", "cat", "dog"])
    assert lumet.table(found, classes=["cat", "dog"]) == {
        "index": ["cat", "dog"],
        "value": [1, 0.5],
    }
    assert lumet.table({"b": 1.0, "a": 2.0}) == {"metric": ["b", "a"], "value": [1, 2]}


def test_the_worst_rows_come_whole():
    found = lumet.evaluate("mae", data=FRAME, worst=3, **COLUMNS)
    expected = (FRAME.new - FRAME.label).abs().nlargest(3).index.tolist()
    assert [each["row"] for each in found["worst"]] == expected
    assert lumet.table(found)["text"] == FRAME.text[expected].tolist()


def test_the_worst_rows_of_text_and_lists():
    script = lumet.Metric(
        source="""return { inputs = { y_true = "text", y_pred = "text" }, better = "lower",
        update = function(_, a, b) return a:split():edit_distance(b:split()) end }"""
    )
    frame = pl.DataFrame({"y_true": ["a b", "c d e"], "y_pred": ["a b", "c"], "old": ["x", "c d"]})
    row = lumet.compare(script, data=frame, baseline="old", ci=None, worst=1)["worst"][0]
    assert (row["value"], row["baseline"], row["columns"]) == (2, 1, frame.row(1, named=True))


def test_a_gate_raises_with_the_result_and_still_writes_its_page(tmp_path):
    settings = {"data": FRAME, "by": "region", **COLUMNS}
    assert lumet.evaluate("roc_auc", require="roc_auc.all > 0.6", **settings)["keys"] == ["region"]
    with pytest.raises(lumet.GateError, match="where region is south") as failed:
        lumet.compare(
            "roc_auc",
            baseline="old",
            resamples=50,
            fail_if_worse=True,
            worst=1,
            report=tmp_path / "page.html",
            **settings,
        )
    assert failed.value.result["by"]["south"]["verdict"] == "the baseline is better"
    assert "&lt;row&gt;" in (tmp_path / "page.html").read_text()
    with pytest.raises(lumet.InputError, match="names no result"):
        lumet.evaluate(lumet.Collection({"error": "mae"}), require=["mae < 9"], **settings)


def labels_in(figure):
    return [each.text for each in ElementTree.fromstring(figure._repr_svg_()).findall(".//{*}text")]


def test_plots_are_sound_svg(tmp_path):
    curves = {
        name: lumet.evaluate("roc_curve", FRAME.label, FRAME[name]) for name in ("new", "old")
    }
    assert {"new", "old", "False positive rate"} <= set(labels_in(lumet.plot(curves)))
    matrix = lumet.plot(np.array([[3, 1], [0, 2]]), classes=["<a>", "b & c"], title="Pets")
    assert {"<a>", "b & c", "Predicted", "Pets"} <= set(labels_in(matrix))
    groups = lumet.evaluate("mae", data=FRAME, by="region", ci=0.9, resamples=50, **COLUMNS)
    assert {"north", "(missing)", "region"} <= set(labels_in(lumet.plot(groups)))
    points = lumet.plot(FRAME.old, FRAME.new)
    assert points.svg.count("<circle") == ROWS and {"old", "new"} <= set(labels_in(points))
    points.save(tmp_path / "points.svg")
    assert (tmp_path / "points.svg").read_text() == points.svg
    with pytest.raises(lumet.Error, match="nothing to draw"):
        lumet.plot(0.5)


def test_a_baseline_may_be_the_column_y_pred():
    frame = pd.DataFrame({"y_true": [0, 0], "y_pred": [1, 1], "new": [5, 7]})
    found = lumet.evaluate("mae", data=frame, pred="new", baseline="y_pred")
    assert (found["model"], found["baseline"]) == (6, 1)
    with pytest.raises(lumet.InputError, match="the model itself"):
        lumet.evaluate("mae", data=frame, baseline="y_pred")


def test_periods_and_bins_of_pandas_keep_their_names():
    months = pd.Series(pd.to_datetime(["2024-03-09", "2024-04-01"])).dt.to_period("M")
    frame = pd.DataFrame({"y_pred": [1, 2], "month": months, "age": pd.cut([5, 15], [0, 10, 20])})
    assert lumet.evaluate("mean", data=frame, by="month")["by"] == {"2024-03": 1, "2024-04": 2}
    assert lumet.evaluate("mean", None, [1, 2], by=frame.age)["by"] == {"(0, 10]": 1, "(10, 20]": 2}


def test_several_metrics_may_be_a_list_but_a_frame_may_not_be_lazy():
    assert lumet.evaluate(["mae", "mse"], [0, 0], [1, 3]) == {"mae": 2, "mse": 5}
    with pytest.raises(lumet.InputError, match="collect"):
        lumet.evaluate("mean", data=pl.LazyFrame({"y_pred": [1]}))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_an_interval_scales_with_its_values(scale):
    values = np.random.default_rng(1).random(300)
    usual, scaled = (lumet.evaluate("mean", None, x, ci=0.9) for x in (values, scale * values))
    assert scaled["low"] / scale == approx(usual["low"])
