"""Time for each element across sizes, layouts and dtypes; a collection; and scratch memory."""

import sys

import lumet
import numpy as np
import torch
from contest import least_seconds
from samples import MEGA, labels_and_logits, noisy_copies

REGRESSION = ["mse", "mae", "rmse", "r2", "pearson"]


def updating(metric, inputs):
    metric = lumet.Metric(metric) if isinstance(metric, str) else metric
    return lambda: metric.update(*inputs)


def row(title, cases):
    """Each case is a metric and its inputs."""
    seconds = least_seconds({name: updating(*case) for name, case in cases.items()})
    each = {name: seconds[name] * 1e9 / np.prod(case[1][1].shape) for name, case in cases.items()}
    print(f"{title}: " + ", ".join(f"{name} {ns:.2f}" for name, ns in each.items()), flush=True)


def sizes():
    counts = {
        "1K": 1 << 10,
        "4K": 1 << 12,
        "16K": 1 << 14,
        "64K": 1 << 16,
        "256K": 1 << 18,
        "1M": MEGA,
    }
    for metric in ("mse", "binary_cross_entropy"):
        row(metric, {name: (metric, noisy_copies(count)) for name, count in counts.items()})


def layouts():
    y, p = noisy_copies(2 * MEGA)
    forms = {
        "float32": lambda x: x[:MEGA],
        "float64": lambda x: x[:MEGA].astype(float),
        "float16": lambda x: x[:MEGA].astype(np.float16),
        "bfloat16": lambda x: torch.from_numpy(x[:MEGA]).bfloat16(),
        "uint8": lambda x: (255 * x[:MEGA]).astype(np.uint8),
        "every other": lambda x: x[::2],
        "transposed": lambda x: x[:MEGA].reshape(1024, 1024).T,
    }
    row("mse on 1M", {name: ("mse", (form(y), form(p))) for name, form in forms.items()})
    labels, last = labels_and_logits(4 * 128 * 128, 21)
    labels, last = labels.reshape(4, 128, 128), last.reshape(4, 128, 128, 21)
    first = np.ascontiguousarray(last.transpose(0, 3, 1, 2))
    for metric in ("accuracy()", "cross_entropy(from_logits=true)"):
        cases = {"last": (metric, (labels, last)), "first": (metric + "(axis=1)", (labels, first))}
        row(f"{metric} on 4x128x128 pixels, 21 classes", cases)
    last = noisy_copies(4, 256, 256, 3)
    first = [np.ascontiguousarray(x.transpose(0, 3, 1, 2)) for x in last]
    row("ssim, channels", {"last": ("ssim", last), "first": ("ssim(axis=1)", first)})


def classes():
    inputs = {
        count: labels_and_logits(MEGA // count, count) for count in (2, 3, 10, 100, 1000, 50_000)
    }
    for metric in (
        "accuracy",
        "top_k_accuracy",
        "cross_entropy(from_logits=true)",
        "f1(average=macro)",
    ):
        row(f"{metric}, classes", {str(count): (metric, each) for count, each in inputs.items()})


def collection():
    inputs = noisy_copies(16 * MEGA)
    seconds = least_seconds(
        {"one": updating("mse", inputs), "all": updating(lumet.Collection(REGRESSION), inputs)}
    )
    ratio = seconds["all"] / seconds["one"]
    print(f"{', '.join(REGRESSION)} on 16M: {ratio:.2f} times mse alone; target 2.5")
    return ratio <= 2.5


def least_memory_limit(name, inputs):
    """The engine's own limit counts every tensor, and Lua."""
    for megabytes in (1, 2, 3, 4, 5, 10, 20, 50, 100, 1000):
        try:
            lumet.Metric(name, memory_limit=megabytes).update(*inputs)
            return megabytes
        except lumet.LimitError:
            continue
    return np.inf


def scratch():
    pairs, rows = noisy_copies(16 * MEGA), labels_and_logits(4 * MEGA, 4)
    cases = dict.fromkeys([*REGRESSION, "huber", "binary_cross_entropy"], pairs)
    cases |= dict.fromkeys(["accuracy", "top_k_accuracy", "cross_entropy(from_logits=true)"], rows)
    cases |= dict.fromkeys(["f1(average=macro)", "confusion_matrix"], rows)
    cases |= dict.fromkeys(["psnr", "ssim"], noisy_copies(64, 256, 256, 3))
    found = {name: least_memory_limit(name, inputs) for name, inputs in cases.items()}
    print("MB that suffice for 16M elements: " + ", ".join(f"{k} {v}" for k, v in found.items()))
    return max(found.values()) <= 5


print("Nanoseconds for each element of y_pred")
sizes()
layouts()
classes()
sys.exit(not all([collection(), scratch()]))
