"""Text, lists and records from Python's values, from data frames, and from Parquet."""

import datetime
import decimal
import json
import pickle
import subprocess
from pathlib import Path

import lumet
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

PROGRAM = Path(lumet.__file__).parents[2] / "lumet"
BOX = [[0, 0, 10, 10]]


def formula(expression, inputs=""):
    head = f'return require("lumet").metric({{ inputs = {{ {inputs} }} }},'
    return lumet.Metric(
        source=f"{head} function(y_true, y_pred, _, extra) return {expression} end)"
    )


def sources(table, folder):
    """The same rows from each library, in pieces, and from a file."""
    pq.write_table(table, folder / "rows.parquet", row_group_size=2)
    padded = pa.concat_tables([table.slice(0, 1), table.slice(0, 1), table.slice(1)]).slice(1)
    return [padded, pl.from_arrow(table), table.to_pandas(), folder / "rows.parquet"]


def program(*words):
    return subprocess.run([PROGRAM, *map(str, words), "--json"], capture_output=True, text=True)


@pytest.mark.parametrize(
    "rows",
    [
        [[1, 2], [], [3.5]],
        [np.array([1, 2]), np.zeros(0), np.array([3.5], np.float32)],
        (torch.tensor([1, 2]), torch.zeros(0), torch.tensor([3.5], dtype=torch.bfloat16)),
        np.array([[1, 2], [0, 0], [3.5, 0]]),
        pd.Series([[1, 2], [], [3.5]]),
        pl.Series([[1.0, 2.0], [], [3.5]]),
        pa.array([[1, 2], [], [3.5]]),
    ],
)
def test_lists_come_in_any_form(rows):
    assert lumet.evaluate(formula("y_pred:sum()", 'y_pred = "lists"'), None, rows) == 6.5 / 3


def test_records_are_dicts_of_arrays_as_for_torchmetrics():
    truth = [{"boxes": torch.tensor(BOX), "labels": torch.tensor([1]), "id": torch.tensor(7)}] * 2
    found = [
        {"boxes": np.array(BOX, np.float32), "labels": np.array([1]), "scores": np.ones(1)},
        {"boxes": np.zeros((0, 4)), "labels": np.zeros(0, int)},
    ]
    metric = lumet.Metric("coco_map")
    metric.update(truth, found)
    assert pickle.loads(pickle.dumps(metric)).result()["mar_1"] == 0.5


def test_text_and_references_do_not_depend_on_the_batch():
    truth, guess = ["a b", ["x", "c d"], ["e"]], ["a b", "c d", "f"]
    metric = lumet.Metric("translation_edit_rate")
    for row in zip(truth, guess, strict=True):
        metric.update(*([each] for each in row))
    expected = pytest.approx(100 / (2 + 1.5 + 1))
    assert (metric.result(), lumet.evaluate(metric, truth, np.array(guess))) == (expected, expected)
    assert lumet.evaluate("entity_f1", [["B-A"], ["O"]], [["B-A"], ["B-A"]])["precision"] == 0.5


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"a": [1]}, {"a": [1, None]}], r"y_true.a, row 1 .*holds None"),
        (
            [{"a": [1]}, {"a": ["x"]}],
            r"y_true.a, row 1 .*holds text, where the first holds a number",
        ),
        ([{"a": [1], "b": [1]}, {"a": [1]}], r"row 1 .*field 'b' is missing"),
        ([{"a": [1], "b": [1]}, {"a": [1], "b": []}], r"row 1 .*'b' has 0 items, but 'a' has 1"),
        (["a", "b"], "takes records as y_true, but that holds text"),
    ],
)
def test_a_fault_has_its_row_and_field(rows, message):
    with pytest.raises(lumet.InputError, match=message):
        formula("y_true.a:sum()", 'y_true = "records"').update(rows)


def test_every_type_of_number_is_read(tmp_path):
    types = ["int8", "uint16", "int32", "uint64", "float16", "float32", "float64"]
    columns = {name: pa.array(np.array([1, 0, 100], name)) for name in types}
    columns["decimal"] = pa.array(map(decimal.Decimal, ["-0.25", "1.25", "100"]))
    columns["coded"] = pa.array([1, 0, 100]).dictionary_encode()
    columns["bool"] = pa.array([True, False, True])
    for data in sources(pa.table(columns), tmp_path):
        for name in columns:
            total = lumet.evaluate("sum", data=data, pred=name)
            assert total == (2 if name == "bool" else 101), (name, type(data))


def test_labels_scores_weights_and_groups_are_named(tmp_path):
    table = pa.table(
        {
            "Label": pa.array(["dog", "cat", "dog", "cat"]).dictionary_encode(),
            "p_dog": [0.9, 0.6, 0.8, 0.1],
            "p_cat": [0.1, 0.4, 0.2, 0.9],
            "w": [1, 3, 1, 1],
            "site": [7, 7, 8, 8],
            "day": [datetime.date(1969, 12, 31)] * 2 + [datetime.date(2024, 2, 29)] * 2,
            "at": [datetime.datetime(1969, 12, 31, 23, 59, 59, 250000)] * 4,
        }
    )
    for data in sources(table, tmp_path):
        given = {"data": data, "true": "label", "weight": "w"}
        for pred in ("p_*", ["p_dog", "p_cat"]):
            assert lumet.evaluate("accuracy", pred=pred, by="site", **given)["by"] == {
                7: 0.25,
                8: 1,
            }
        days = lumet.evaluate("accuracy", pred="p_*", by="day", **given)["by"]
        assert days == {"1969-12-31": 0.25, "2024-02-29": 1}
        times = lumet.evaluate("accuracy", pred="p_*", by="at", **given)["by"]
        assert times == {"1969-12-31 23:59:59.25": 0.5}
        assert lumet.evaluate("accuracy", pred="p_*", by=[1, 2, 1, 1], **given)["by"] == {
            1: 1,
            2: 0,
        }


def test_an_ordered_categorical_orders_the_classes():
    labels = pd.Categorical(["low", "high", "high"], ["low", "high"], ordered=True)
    frame = pd.DataFrame({"y_true": labels, "y_pred": [0.1, 0.8, 0.9], "odd": [object()] * 3})
    ordered = pl.Series(list(labels), dtype=pl.Enum(["low", "high"]))
    for data in (frame, pl.DataFrame({"y_true": ordered, "y_pred": [0.1, 0.8, 0.9]})):
        assert lumet.evaluate("roc_auc", data=data) == 1


def test_nested_columns_are_tensors_lists_or_records(tmp_path):
    table = pa.table(
        {
            "y_true": [1, 0, 1],
            "even": [[0.2, 0.8], [0.3, 0.7], [0.0, 1.0]],
            "fixed": pa.array([[0.2, 0.8], [0.3, 0.7], [0.0, 1.0]], pa.list_(pa.float32(), 2)),
            "deep": [[["a"], []], [], [["a text of over twelve bytes", "a"]]],
            "record": [{"n": [1, 2], "s": "x"}, {"n": [], "s": "y"}, {"n": [4], "s": "y"}],
        }
    )
    nested = formula(
        "extra.deep:eq('a'):sum() + extra.r.n:sum() * extra.r.s:eq('y')",
        'deep = "lists", r = "records"',
    )
    for data in sources(table, tmp_path):
        for pred in ("even", "fixed"):
            assert lumet.evaluate("accuracy", data=data, pred=pred) == 2 / 3
        assert lumet.evaluate(nested, data=data, r="record") == (1 + 0 + 5) / 3


def test_a_null_is_refused_with_its_place_or_dropped_on_request(tmp_path):
    table = pa.table({"y_true": [1.0, 2, 3], "y_pred": [2, None, 6.0], "n": [[1], [2, None], []]})
    lengths = formula("y_pred:lengths()", 'y_pred = "lists"')
    for data in sources(table, tmp_path):
        with pytest.raises(lumet.Error, match=r"row 1 .*column 'y_pred'.*skip_missing=True"):
            lumet.evaluate("mse", data=data)
        assert lumet.evaluate("mse", data=data, skip_missing=True) == 5
        with pytest.raises(lumet.Error, match=r"row 1 .*column 'n'.*differ in length|holds a null"):
            lumet.evaluate("mse", data=data, pred="n")
    assert lumet.evaluate(lengths, data=table, pred="n", skip_missing_items=True) == 2 / 3


def test_a_wrong_name_lists_the_columns():
    with pytest.raises(lumet.InputError, match=r"scor.*label, score"):
        lumet.evaluate(
            "mse", data=pd.DataFrame({"label": [1], "score": [1]}), true="label", pred="scor"
        )


def test_compare_takes_a_frame_of_text():
    frame = pl.DataFrame({"ref": ["a b"] * 30, "new": ["a b", "a"] * 15, "old": ["a", ""] * 15})
    found = lumet.compare("word_error_rate", data=frame, true="ref", pred="new", baseline="old")
    assert (found["difference"], found["verdict"]) == (-0.5, "the baseline is worse")


def test_cocos_files_are_given_as_paths(tmp_path):
    box = {"image_id": 1, "category_id": 1, "bbox": BOX[0]}
    truth = {"images": [{"id": 1}, {"id": 2}], "annotations": [box, box | {"image_id": 2}]}
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    (tmp_path / "found.json").write_text(json.dumps([box | {"score": 1}]))
    assert (
        lumet.evaluate("coco_map", tmp_path / "truth.json", tmp_path / "found.json")["mar_1"] == 0.5
    )


def test_the_program_reads_a_folder_of_parquet_shards(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(9000, 2)), columns=["y_true", "y_pred"])
    frame["it's"] = rng.choice(["a", "b"], len(frame))
    for i, compression in enumerate(["snappy", "zstd", "gzip"]):
        frame[3000 * i : 3000 * (i + 1)].to_parquet(
            tmp_path / f"[{i}]'.parquet", compression=compression
        )
    expected = ((frame.y_true - frame.y_pred) ** 2).groupby(frame["it's"]).mean().to_dict()
    done = program("run", "mse", "--data", tmp_path, "--by", "it's", "--batch", 2500)
    assert json.loads(done.stdout)["mse"]["by"] == pytest.approx(expected, rel=1e-12)


def test_damaged_parquet_is_refused(tmp_path):
    path = tmp_path / "rows.parquet"
    pq.write_table(pa.table({"y_true": np.arange(5000.0), "y_pred": np.arange(5000.0)}), path)
    whole = path.read_bytes()
    for damaged in (whole[:-100], whole[:5] + b"\xff" * 2000 + whole[2005:]):
        path.write_bytes(damaged)
        done = program("run", "mse", "--data", path)
        assert (done.returncode, done.stdout) == (1, "")
        assert "rows.parquet: it cannot be read as Parquet" in done.stderr


def test_detections_must_be_of_the_same_images_and_spellings():
    def image(name, label):
        return {"image_id": name, "boxes": [[0, 0, 9, 9]], "labels": [label], "scores": [1]}

    truth = [image(1, "car"), image(2, "bus")]
    assert lumet.evaluate("coco_map", truth, truth)["map"] == pytest.approx(1)
    for found, message in [
        (truth[::-1], "differ in image_id"),
        ([image([2], "bus"), image([1], "car")], "differ in image_id"),
        ([image(1, "Car"), truth[1]], "spell them alike"),
        ([image(1, 0), image(2, 1)], "text on one side"),
    ]:
        with pytest.raises(lumet.Error, match=message):
            lumet.evaluate("coco_map", truth, found)


def test_rouge_does_not_score_another_script_by_its_numbers():
    with pytest.warns(lumet.ScriptWarning, match="none from a to z"):
        assert np.isnan(lumet.evaluate("rouge", ["猫が 3 匹"], ["犬は 3 頭"])["rouge1"])
