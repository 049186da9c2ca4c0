"""Checks each contestant's answer, then times them all in turn."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import jax
import numba
import numpy as np
import torch

READING = "reading the input"
ROUNDS, FINAL_ROUNDS, FINALISTS = 5, 15, 3
SPELL, SETTLING = 0.1, 0.02  # in seconds


@dataclass
class Entry:
    """`call` is timed. Its answer is what it returns, or else what `answer` then gives."""

    call: Callable
    answer: Callable | None = None


@dataclass
class Contest:
    inputs: tuple
    expected: object
    target: float  # how many times faster than the fastest peer, or than reading, lumet should be
    entries: dict[str, Entry] = field(default_factory=dict)
    against_reading: bool = False
    tolerance: float = 1e-4

    def add(self, name, function, inputs=None, answer=None):
        self.entries[name] = Entry(partial(function, *(inputs or self.inputs)), answer)

    def add_torch(self, name, function, inputs=None, answer=None):
        self.add(name, function, [torch.from_numpy(x) for x in inputs or self.inputs], answer)

    def add_jax(self, function):
        compiled = jax.jit(function)
        self.add(
            "jax.jit", lambda *x: jax.block_until_ready(compiled(*x)), jax.device_put(self.inputs)
        )

    def add_formula(self, formula):
        """One formula, whose first argument is the array library, for each of those."""
        self.add("NumPy", partial(formula, np))
        self.add_torch("PyTorch", partial(formula, torch))
        self.add_torch("torch.compile", torch.compile(lambda *x: formula(torch, *x), dynamic=False))
        self.add_jax(partial(formula, jax.numpy))

    def add_metric(self, metric, **extra):
        def afresh(*inputs):
            metric.reset()
            metric.update(*inputs[:2], **extra)
            return metric.result()

        self.add("lumet", afresh)


def in_float64(inputs):
    return [x.astype(float) if x.dtype.kind == "f" else x for x in inputs]


def is_right(answer, expected, tolerance):
    def doubles(tree):
        return [np.asarray(x.double() if torch.is_tensor(x) else x) for x in jax.tree.leaves(tree)]

    pairs = zip(doubles(answer), doubles(expected), strict=True)
    return all(np.abs(a - b).max() <= tolerance * np.abs(b).max() for a, b in pairs)


@numba.njit(parallel=True)
def read_words(first, second):
    seen = 0
    for i in numba.prange(len(first)):
        seen += first[i] ^ second[i]
    return seen


def least_seconds(calls, rounds=ROUNDS):
    """Round after round, so that a noisy spell falls on all of them."""
    least = dict.fromkeys(calls, np.inf)
    for _ in range(rounds):
        for name, call in calls.items():
            time.sleep(SETTLING)  # the last one's threads are still spinning
            end = time.perf_counter() + SPELL
            while (start := time.perf_counter()) < end:
                repeats = 100 if least[name] < 1e-4 else 1
                for _ in range(repeats):
                    call()
                least[name] = min(least[name], (time.perf_counter() - start) / repeats)
    return least


def run(contest, only=None, final_rounds=FINAL_ROUNDS):
    """Seconds by contestant. One with a wrong answer is left out, unless it is lumet."""
    calls = {}
    for name, entry in contest.entries.items():
        if only and name not in only:
            continue
        answer = entry.call()
        if is_right(
            entry.answer() if entry.answer else answer, contest.expected, contest.tolerance
        ):
            calls[name] = entry.call
        elif name == "lumet":
            raise SystemExit("lumet's answer is wrong")
        else:
            print(f"  {name} is left out: its answer is wrong")
    if contest.against_reading:
        calls[READING] = partial(read_words, *(x.ravel().view(np.int64) for x in contest.inputs))
        calls[READING]()
    seconds = least_seconds(calls)
    peers = sorted(calls.keys() - {"lumet", READING}, key=seconds.get)
    finalists = {name: calls[name] for name in calls if name not in peers[FINALISTS:]}
    for name, least in least_seconds(finalists, final_rounds).items():
        seconds[name] = min(seconds[name], least)
    return seconds
