"""Installs the package as users do, into fresh environments outside the checkout."""

import json
import os
import shutil
import subprocess
import sys

import pyarrow.parquet
import pytest
from common import ROOT

PROGRAM = "import lumet; m = lumet.Metric('mse'); m.update([1, 2], [2, 5]); print(m.result())"


def run(*command, cwd, path=None):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    if path:
        environment["PATH"] = f"{path}{os.pathsep}{environment['PATH']}"
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def fresh_environment(folder):
    run(sys.executable, "-m", "venv", folder, cwd=folder.parent)
    return folder / "bin"


def assert_works(programs):
    assert run(programs / "python", "-c", PROGRAM, cwd=programs) == "5.0\n"
    assert run(programs / "lumet", "--version", cwd=programs).startswith("lumet ")


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """An environment that pip has installed into from a git URL, and the wheel that it built."""
    folder = tmp_path_factory.mktemp("packaging")
    source, programs = folder / "source", fresh_environment(folder / "plain")
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns("build", "build-*", ".*", "tests"))
    for words in ("init", "add .", "-c user.name=t -c user.email=t@t commit -m all"):
        run("git", *words.split(), cwd=source)
    commit = run("git", "rev-parse", "HEAD", cwd=source).strip()  # or pip would not keep the wheel
    url = f"git+file://{source}@{commit}"
    quick = "--config-settings=cmake.build-type=Debug"  # `scripts/dev package` tries a release
    run(programs / "pip", "install", quick, "--cache-dir", folder / "cache", url, cwd=folder)
    return programs, next(folder.glob("cache/**/lumet-*.whl"))


def test_pip_installs_from_a_git_url(from_git):
    assert_works(from_git[0])


def test_the_parquet_extra_lets_the_program_and_the_package_read_parquet(from_git, tmp_path):
    programs, wheel = from_git
    path = tmp_path / "rows.parquet"
    pyarrow.parquet.write_table(pyarrow.table({"y_true": [1, 2], "y_pred": [2, 5]}), path)
    command = [programs / "lumet", "run", "mse", "--json", "--data", path]
    refusal = subprocess.run(command, capture_output=True, text=True, env={})
    assert refusal.returncode == 1
    assert "pip install 'lumet[parquet]'" in refusal.stderr
    run(programs / "pip", "install", f"{wheel}[parquet]", cwd=tmp_path)
    assert json.loads(run(*command, cwd=tmp_path)) == {"mse": 5}
    program = "import lumet; print(lumet.evaluate('mse', data='rows.parquet'))"
    assert run(programs / "python", "-c", program, cwd=tmp_path) == "5.0\n"


def test_a_repaired_wheel_carries_its_libraries(from_git, tmp_path):
    tools, wheel = from_git
    run(tools / "pip", "install", "auditwheel", "patchelf", cwd=tmp_path)
    run(tools / "auditwheel", "repair", wheel, cwd=tmp_path, path=tools)
    programs = fresh_environment(tmp_path / "fresh")
    run(programs / "pip", "install", next(tmp_path.glob("wheelhouse/*.whl")), cwd=tmp_path)
    assert_works(programs)
    linked = run("ldd", next(tmp_path.glob("fresh/**/_native.abi3.so")), cwd=tmp_path)
    for library in ("liblua5", "libsleef", "libzip", "libjansson"):
        assert "lumet.libs" in next(line for line in linked.splitlines() if library in line)
