"""Times lumet beside its peers, and exits with 1 if a target is missed."""

import argparse
import os
import sys
from importlib.metadata import version

os.environ["KERAS_BACKEND"] = "jax"

import batches
import contest
import gradients
import updates

PACKAGES = "numpy torch jax numba numexpr torchmetrics keras scikit-learn scikit-image"


def duration(seconds):
    return f"{seconds * 1e6:.1f} µs" if seconds < 1e-3 else f"{seconds * 1e3:.1f} ms"


def judge(name, workload, only):
    seconds = contest.run(workload, only)
    ranking = sorted(seconds, key=seconds.get)
    peers = [each for each in ranking if each not in ("lumet", contest.READING)]
    rival = contest.READING if workload.against_reading else [*peers, "lumet"][0]
    ratio = seconds[rival] / seconds["lumet"]
    verdict = "met" if ratio >= workload.target else "MISSED"
    print(f"{name}: {ratio:.2f} times as fast as {rival}; target {workload.target:.2f}: {verdict}")
    print("  " + ", ".join(f"{each} {duration(seconds[each])}" for each in ranking), flush=True)
    return ratio >= workload.target


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("words", nargs="*", help="only the workloads with one of these in their name")
parser.add_argument("--only", nargs="+", metavar="NAME", help="only these contestants")
arguments = parser.parse_args()
print(", ".join(f"{name} {version(name)}" for name in PACKAGES.split()))
met = [
    judge(name, make(), arguments.only)
    for name, make in (updates.WORKLOADS | batches.WORKLOADS | gradients.WORKLOADS).items()
    if not arguments.words or any(word in name for word in arguments.words)
]
sys.exit(not all(met))
