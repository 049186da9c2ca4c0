"""One large batch, from an empty metric to its result."""

from functools import partial

import jax
import lumet
import numba
import numexpr
import numpy as np
import skimage.metrics
import sklearn.metrics
import torch
import torchmetrics.functional as functional
from contest import Contest, in_float64
from formulas import cross_entropy
from samples import MEGA, labels_and_logits, noisy_copies, outcomes_and_chances

ONE, THREE = np.float32(1), np.float32(3)


def of_formula(inputs, formula, target, metric, **extra):
    contest = Contest(inputs, formula(np, *in_float64(inputs)), target)
    contest.add_formula(formula)
    contest.add_metric(metric, **extra)
    return contest


def add_elementwise(contest, of_one, text):
    """The mean of a function of y, p and w, for numba and for numexpr."""
    of_one = numba.njit(of_one, fastmath=True, inline="always")

    @numba.njit(parallel=True, fastmath=True)
    def mean(y, p, w):
        total = 0.0
        for i in numba.prange(len(y)):
            total += of_one(y[i], p[i], w[i])
        return total / len(y)

    inputs = (*contest.inputs[:2], contest.inputs[-1])
    contest.add("numba", mean, inputs)
    named = dict(zip("ypw", inputs, strict=True))
    contest.add("numexpr", lambda *_: numexpr.evaluate(text, named).mean())
    return contest


def add_by_row(contest, of_row, finish, inputs=None, width=1):
    of_row = numba.njit(of_row, fastmath=True)

    @numba.njit(parallel=True, fastmath=True)
    def by_row(y, p):
        found = np.empty((len(y), width))
        for i in numba.prange(len(y)):
            found[i] = of_row(y[i], p[i])
        return found

    contest.add("numba", lambda y, p: finish(by_row(y, p)), inputs)
    return contest


def add_libraries(contest, from_torchmetrics, from_sklearn, **settings):
    contest.add_torch("torchmetrics", partial(from_torchmetrics, **settings), contest.inputs[::-1])
    contest.add("scikit-learn", from_sklearn)
    return contest


def mse():
    inputs = noisy_copies(16 * MEGA)
    contest = of_formula(
        inputs, lambda _, y, p: ((p - y) ** 2).mean(), 1 / 1.3, lumet.Metric("mse")
    )
    contest.against_reading = True
    add_elementwise(contest, lambda y, p, _: (p - y) * (p - y), "(p - y) ** 2")
    return add_libraries(contest, functional.mean_squared_error, sklearn.metrics.mean_squared_error)


def psnr():
    def formula(library, y, p):
        return -10 * library.log10(((p - y) ** 2).reshape(64, -1).mean(1)).mean()

    inputs = noisy_copies(64, 256, 256, 3)
    contest = of_formula(inputs, formula, 1 / 1.5, lumet.Metric("psnr"))
    contest.against_reading = True
    theirs = partial(functional.image.peak_signal_noise_ratio, data_range=1.0, dim=(1, 2, 3))
    contest.add_torch("torchmetrics", theirs)
    by_image = partial(skimage.metrics.peak_signal_noise_ratio, data_range=1)
    contest.add("scikit-image", lambda y, p: np.mean(list(map(by_image, y, p))))
    return add_by_row(
        contest,
        lambda y, p: ((p - y) * (p - y)).mean(),
        lambda parts: -10 * np.log10(parts.reshape(64, -1).mean(1)).mean(),
        [x.reshape(-1, 2048) for x in inputs],
    )


def binary_cross_entropy():
    def formula(library, y, p):
        return -(y * library.log(p) + (1 - y) * library.log(1 - p)).mean()

    inputs = outcomes_and_chances(8 * MEGA, np.float32)
    contest = of_formula(inputs, formula, 1, lumet.Metric("binary_cross_entropy"))
    contest.add_torch("PyTorch's own", torch.nn.functional.binary_cross_entropy, inputs[::-1])
    contest.add("scikit-learn", sklearn.metrics.log_loss)
    return add_elementwise(
        contest,
        lambda y, p, _: -(y * np.log(p) + (ONE - y) * np.log(ONE - p)),
        "-(y * log(p) + (1 - y) * log(1 - p))",
    )


def categorical_cross_entropy():
    def of_row(y, p):
        highest = p.max()
        return highest + np.log(np.exp(p - highest).sum()) - p[y]

    metric = lumet.Metric("cross_entropy", from_logits=True)
    return add_by_row(
        of_formula(labels_and_logits(8192, 1000), cross_entropy, 1.3, metric), of_row, np.mean
    )


def top_5():
    def formula(library, y, p):
        return ((p > p[library.arange(len(y)), y][:, None]).sum(1) < 5).sum() / len(y)

    contest = of_formula(
        labels_and_logits(8192, 1000), formula, 1, lumet.Metric("top_k_accuracy", k=5)
    )
    add_by_row(contest, lambda y, p: 1.0 * ((p > p[y]).sum() < 5), np.mean)
    theirs = partial(sklearn.metrics.top_k_accuracy_score, k=5, labels=range(1000))
    settings = {"task": "multiclass", "num_classes": 1000, "top_k": 5, "validate_args": False}
    return add_libraries(contest, functional.accuracy, theirs, **settings)


def confusion_matrix():
    def formula(library, y, p):
        size = {"length" if library is jax.numpy else "minlength": 400}
        return library.bincount(20 * y + p, **size).reshape(20, 20)

    inputs = tuple(np.random.default_rng(4).integers(0, 20, (2, 8 * MEGA)))
    contest = of_formula(inputs, formula, 1.3, lumet.Metric("confusion_matrix"))
    add_by_row(
        contest,
        lambda y, p: np.bincount(20 * y + p, minlength=400),
        lambda parts: parts.sum(0).reshape(20, 20),
        [x.reshape(-1, 8192) for x in inputs],
        400,
    )
    settings = {"task": "multiclass", "num_classes": 20, "validate_args": False}
    return add_libraries(
        contest, functional.confusion_matrix, sklearn.metrics.confusion_matrix, **settings
    )


def exact_auc():
    def by_sorting(y, p):
        hits, others = np.sort(p.compress(y == 1)), np.sort(p.compress(y == 0))
        beaten = sum(others.searchsorted(hits, side).sum() for side in ("left", "right"))
        return beaten / 2 / len(hits) / len(others)

    inputs = outcomes_and_chances(4 * MEGA, np.int64)
    contest = Contest(inputs, sklearn.metrics.roc_auc_score(*inputs), 5)
    contest.add("NumPy", by_sorting)
    contest.add_metric(lumet.Metric("roc_auc"))
    return add_libraries(
        contest, functional.auroc, sklearn.metrics.roc_auc_score, task="binary", validate_args=False
    )


def ssim():
    taps = np.exp(-np.square(np.arange(-5, 6, dtype=np.float32)) / 4.5)
    taps /= taps.sum()

    def with_skimage(y, p):
        settings = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": -1}
        of_one = partial(skimage.metrics.structural_similarity, data_range=1, **settings)
        return np.mean(list(map(of_one, y, p)))

    def with_jax(pair):
        y, p = (image.reshape(256, 768) for image in pair)
        maps = jax.numpy.stack([y, p, y * y + p * p, y * p])
        maps = sum(tap * maps[:, at : at + 246] for at, tap in enumerate(taps))
        maps = jax.lax.optimization_barrier(maps)  # or XLA does the first blur eleven times
        y, p, squares, product = sum(
            tap * maps[..., 3 * at : 3 * at + 738] for at, tap in enumerate(taps)
        )
        brightness = (2 * y * p + 0.01**2) / (y * y + p * p + 0.01**2)
        return (
            brightness * (2 * (product - y * p) + 0.03**2) / (squares - y * y - p * p + 0.03**2)
        ).mean()

    def with_torchmetrics(y, p):  # its own mean takes in a padded border
        measure = functional.image.structural_similarity_index_measure
        return measure(p, y, data_range=1.0, return_full_image=True)[1][..., 5:-5, 5:-5].mean()

    inputs = noisy_copies(8, 256, 256, 3)
    contest = Contest(inputs, with_skimage(*in_float64(inputs)), 2)
    contest.add("scikit-image", with_skimage)
    contest.add_jax(lambda *pairs: jax.lax.map(with_jax, pairs).mean())
    contest.add_torch("torchmetrics", with_torchmetrics, [x.transpose(0, 3, 1, 2) for x in inputs])
    contest.add_metric(lumet.Metric("ssim"))
    return contest


def own_formula():
    def formula(library, y, p, w):
        return (library.where(p < y, 3 * w, w) * abs(library.log1p(p) - library.log1p(y))).mean()

    source = """local lumet = require("lumet")
    return function(y, p, _, extra)
      return lumet.where(p:lt(y), 3 * extra.w, extra.w) * (p:log1p() - y:log1p()):abs()
    end"""
    inputs = (*noisy_copies(8 * MEGA), np.random.default_rng(5).random(8 * MEGA, np.float32))
    return add_elementwise(
        of_formula(inputs, formula, 1.5, lumet.Metric(source=source), w=inputs[2]),
        lambda y, p, w: (THREE * w if p < y else w) * abs(np.log1p(p) - np.log1p(y)),
        "where(p < y, 3 * w, w) * abs(log1p(p) - log1p(y))",
    )


WORKLOADS = {
    "MSE 16M": mse,
    "PSNR 64x256x256x3": psnr,
    "binary cross-entropy 8M": binary_cross_entropy,
    "cross-entropy 8192x1000": categorical_cross_entropy,
    "top-5 accuracy 8192x1000": top_5,
    "confusion matrix 8M": confusion_matrix,
    "exact AUC 4M": exact_auc,
    "SSIM 8x256x256x3": ssim,
    "a user's formula 8M": own_formula,
}
