"""The command line on ten times the rows of text and of Parquet, and Parquet beside polars."""

import json
import os
import subprocess
import sys
import tempfile
import time

import numpy as np
import polars as pl
import pyarrow.parquet

ROUNDS, MOST_TIME, MOST_MEMORY = 3, 12, 1.15

# A child starts with its parent's peak memory as its own, so a small process stands between.
MEASURE = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3)"""


def cost(metric, path):
    """The result, and the least seconds and megabytes that it took."""
    command = [
        sys.executable,
        "-c",
        MEASURE,
        os.environ["LUMET"],
        "run",
        metric,
        "--json",
        "--data",
        path,
    ]
    plain = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC")}
    runs = [subprocess.check_output(command, env=plain).splitlines() for _ in range(ROUNDS)]
    return json.loads(runs[0][0])[metric], *np.array([run[1].split() for run in runs], float).min(0)


def numbers(rows):
    frame = pl.DataFrame(np.random.default_rng(0).random((rows, 2)), ["y_true", "y_pred"])
    return frame, ((frame["y_true"] - frame["y_pred"]) ** 2).mean()


def sentences(rows):
    """Twelve words, of which the last is wrong."""
    words = pl.DataFrame(np.random.default_rng(0).integers(0, 9999, (rows, 12)))
    first = pl.concat_str(pl.nth(range(11)), separator=" ")
    return words.select(y_true=first + " a", y_pred=first + " b"), 1 / 12


def write(frame, path):
    if path.endswith(".jsonl"):
        return frame.write_ndjson(path)
    pyarrow.parquet.write_table(frame.to_arrow(), path, row_group_size=100_000)


def time_polars(path):
    start = time.perf_counter()
    pl.scan_parquet(path).select(((pl.col("y_pred") - pl.col("y_true")) ** 2).mean()).collect()
    return time.perf_counter() - start


is_met = True
with tempfile.TemporaryDirectory() as folder:
    for metric, make, rows, name in [
        ("word_error_rate", sentences, 200_000, "rows.jsonl"),
        ("word_error_rate", sentences, 200_000, "rows.parquet"),
        ("mse", numbers, 2_000_000, "rows.parquet"),
    ]:
        path, costs = f"{folder}/{name}", []
        for frame, expected in map(make, (rows, 10 * rows)):
            write(frame, path)
            result, *spent = cost(metric, path)
            np.testing.assert_allclose(result, expected, rtol=1e-9)
            costs.append(spent)
        times, memories = np.divide(costs[1], costs[0])
        is_met &= times <= MOST_TIME and memories <= MOST_MEMORY
        print(
            f"{metric} on {10 * rows:,} rows of {name}: {costs[1][0]:.2f} s, {costs[1][1]:.0f} MB"
        )
        print(f"  against a tenth: {times:.1f} times the time, {memories:.2f} times the memory")
    print(f"  polars, already started: {min(time_polars(path) for _ in range(ROUNDS)):.2f} s")
sys.exit(not is_met)
