"""Times lumet beside its peers, and exits with 1 if a target is missed."""

import argparse
import os
import sys
from importlib.metadata import version
from statistics import geometric_mean

os.environ["KERAS_BACKEND"] = "jax"

import batches
import contest
import everyday
import gradients
import torch
import updates

PACKAGES = "numpy torch jax numba numexpr torchmetrics keras scikit-learn scikit-image polars"

# Each has its workloads, the target of their geometric mean, and its final rounds.
SUITES = {
    "everyday": (everyday.WORKLOADS, 1.2, 3),
    "held_out": (everyday.HELD_OUT, 1.0, 3),
    "kernels": (updates.WORKLOADS | batches.WORKLOADS | gradients.WORKLOADS, 1.0, 15),
}


def duration(seconds):
    return f"{seconds * 1e6:.1f} µs" if seconds < 1e-3 else f"{seconds * 1e3:.1f} ms"


def report(name, ratio, rival, target):
    verdict = "met" if ratio >= target else "MISSED"
    print(f"{name}: {ratio:.2f} times as fast as {rival}; target {target:.2f}: {verdict}")
    verdicts.append(ratio >= target)


def judge(name, make, final_rounds):
    torch.manual_seed(0)
    torch.compiler.reset()
    workload = make()
    seconds = contest.run(workload, arguments.only, final_rounds)
    ranking = sorted(seconds, key=seconds.get)
    peers = [each for each in ranking if each not in ("lumet", contest.READING)]
    rival = contest.READING if workload.against_reading else [*peers, "lumet"][0]
    report(name, seconds[rival] / seconds["lumet"], rival, workload.target)
    print("  " + ", ".join(f"{each} {duration(seconds[each])}" for each in ranking), flush=True)
    return seconds[[*peers, "lumet"][0]] / seconds["lumet"]


def is_wanted(*names):
    return not arguments.words or any(word in name for word in arguments.words for name in names)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("words", nargs="*", help="only the suites or workloads with one in their name")
parser.add_argument("--only", nargs="+", metavar="NAME", help="only these contestants")
arguments, verdicts = parser.parse_args(), []
print(", ".join(f"{name} {version(name)}" for name in PACKAGES.split()))
for suite, (workloads, target, rounds) in SUITES.items():
    ratios = [judge(*each, rounds) for each in workloads.items() if is_wanted(suite, each[0])]
    if len(ratios) == len(workloads):
        report(f"{suite}, geometric mean", geometric_mean(ratios), "the best peer", target)
sys.exit(not all(verdicts))
