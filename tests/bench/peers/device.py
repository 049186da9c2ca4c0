"""Times lowered scripts beside a framework's own loss and metric, and exits with 1 on a miss.

Keras has one back end in a process, so this is a program of its own:

    KERAS_BACKEND=jax python tests/bench/peers/device.py keras
    python tests/bench/peers/device.py torch
"""

import argparse
import statistics
import sys
import time

import numpy as np

KERAS_TARGET = 1.5  # times the step with Keras's own


def medians(contestants, rounds):
    """In turns, so that a change in the machine's speed falls on all."""
    seconds = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, run in contestants.items():
            start = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(each) for name, each in seconds.items()}


def keras_step(arguments):
    """A step of `fit`, for a small classifier, where a loss and a metric count for most."""
    import keras
    import lumet.keras

    steps, rng = 50 if arguments.quick else 500, np.random.default_rng(0)
    x = rng.normal(size=(64 * steps, 64)).astype("float32")
    y = (x[:, :10] + rng.normal(size=(len(x), 10))).argmax(1).astype("int32")

    def ours(**choice):
        loss = lumet.keras.Loss("cross_entropy", from_logits=True, **choice)
        return loss, lumet.keras.Metric("accuracy", **choice)

    pairs = {
        "Keras": (keras.losses.SparseCategoricalCrossentropy(from_logits=True), "accuracy"),
        "lumet": ours(),
    }
    if keras.backend.backend() == "jax":
        pairs["lumet on the host"] = ours(lower=False)
    contestants, logs = {}, {}
    for name, (loss, metric) in pairs.items():
        keras.utils.set_random_seed(0)
        layers = [keras.Input((64,)), keras.layers.Dense(128, "relu"), keras.layers.Dense(10)]
        model = keras.Sequential(layers)
        model.compile("sgd", loss, metrics=[metric], jit_compile=True)
        contestants[name] = lambda model=model: model.fit(x, y, 64, verbose=0, shuffle=False)
        logs[name] = contestants[name]().history
        for key in ("loss", "accuracy"):
            np.testing.assert_allclose(logs[name][key], logs["Keras"][key], 2e-3)
    seconds = medians(contestants, 3 if arguments.quick else 9)
    ratio = seconds["lumet"] / seconds["Keras"]
    verdict = "met" if ratio <= KERAS_TARGET else "MISSED"
    print(
        f"{keras.backend.backend()}: {ratio:.2f} of Keras's step; target {KERAS_TARGET}: {verdict}"
    )
    print("  " + ", ".join(f"{name} {each / steps * 1e6:.0f} µs" for name, each in seconds.items()))
    return ratio <= KERAS_TARGET


def token_loss(arguments):
    """The value and the gradient of a masked cross-entropy over a vocabulary."""
    import lumet.torch
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    shape = (2, 32, 2000) if arguments.quick else (8, 2048 if device == "cuda" else 64, 50_000)
    torch.manual_seed(0)
    logits = torch.randn(shape, device=device, requires_grad=True)
    labels = torch.randint(shape[-1], shape[:-1], device=device)
    labels[:, : shape[1] // 4] = -100

    def own(logits, labels):
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten())

    def step(loss):
        value = loss(logits, labels)
        (gradient,) = torch.autograd.grad(value, logits)
        return value.item(), gradient  # which waits for a device

    ours = lumet.torch.Loss("cross_entropy", from_logits=True, ignore_index=-100)
    losses = {
        "PyTorch compiled": torch.compile(own, fullgraph=True),
        "lumet compiled": torch.compile(ours, fullgraph=True),
        "PyTorch": own,
        "lumet": ours,
    }
    for loss in losses.values():
        torch.testing.assert_close(step(loss), step(own), rtol=1e-4, atol=1e-7)
    contestants = {name: lambda loss=loss: step(loss) for name, loss in losses.items()}
    seconds = medians(contestants, 3 if arguments.quick else 15)
    ratio = seconds["lumet compiled"] / seconds["PyTorch compiled"]
    print(f"a compiled token loss of shape {shape} on {device}: {ratio:.2f} times PyTorch's")
    print("  " + ", ".join(f"{name} {each * 1e3:.1f} ms" for name, each in seconds.items()))
    return True


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("framework", choices=["keras", "torch"])
    parser.add_argument("--quick", action="store_true", help="only see that it works")
    given = parser.parse_args()
    sys.exit(not {"keras": keras_step, "torch": token_loss}[given.framework](given))
