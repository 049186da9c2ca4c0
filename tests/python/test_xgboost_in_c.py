"""The example that trains through XGBoost's C API, built as its header says."""

import os
import subprocess
import sys
from pathlib import Path

import lumet
import numpy as np
import pytest
import xgboost
from common import ROOT

EXAMPLES = Path(ROOT) / "scripts/examples"
WINE = EXAMPLES / "data/wine.csv"
LOSS = "return require('lumet').loss(function(y_true, y_pred) return {} end)"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path, build = tmp_path_factory.mktemp("boost") / "boost", Path(lumet.__path__[0]).parents[1]
    flags = [f"-I{ROOT}/engine/include", f"-I{sys.prefix}/include", "-Wl,--allow-shlib-undefined"]
    for folder, name in ((build, "lumet"), (f"{sys.prefix}/lib", "xgboost")):
        flags += [f"-L{folder}", f"-Wl,-rpath,{folder}", f"-l{name}"]
    subprocess.run(["cc", EXAMPLES / "xgboost_objective.c", "-o", path, *flags], check=True)
    return path


def train(program, loss, model):
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    command = [program, WINE, loss, model]
    return subprocess.run(command, capture_output=True, text=True, env=environment)


@pytest.mark.parametrize(
    ("formula", "objective", "trees"),
    [
        ("(y_pred - y_true) ^ 2 / 2", "reg:squarederror", 20),
        # Later, the last bit of a gradient decides between splits that are nearly tied.
        ("(1 + (y_pred - y_true) ^ 2):sqrt() - 1", "reg:pseudohubererror", 5),
    ],
)
def test_a_lua_objective_grows_the_built_in_ones_trees(
    program, tmp_path, formula, objective, trees
):
    (tmp_path / "loss.lua").write_text(LOSS.format(formula))
    done = train(program, tmp_path / "loss.lua", tmp_path / "model.json")
    assert done.returncode == 0, done.stderr
    table = np.loadtxt(WINE, delimiter=",", skiprows=1)
    data = xgboost.DMatrix(table[:, 1:], table[:, 0], nthread=1)
    settings = {"objective": objective, "base_score": 0, "nthread": 1}
    expected = xgboost.train(settings, data, trees).predict(data)
    assert np.ptp(expected) > 1
    ours = xgboost.Booster(model_file=tmp_path / "model.json")[:trees].predict(data)
    np.testing.assert_allclose(ours, expected, atol=1e-5)


def test_a_loss_with_no_curvature_is_refused(program, tmp_path):
    done = train(program, "mae", tmp_path / "model.json")
    assert done.returncode == 1
    assert "curved" in done.stderr
