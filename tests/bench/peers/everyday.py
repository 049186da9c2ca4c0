"""Jobs as people run them: losses trained through PyTorch, padded tokens, rankings, groups."""

import json
import os
import subprocess
import tempfile
from functools import partial

import lumet
import lumet.torch
import numpy as np
import polars as pl
import torch
from contest import Contest
from samples import MEGA
from torch import rand, randint, randn
from torch.nn import functional

TOKENS = "from_logits=true, ignore_index=-100"
PIXELS = "from_logits=true, axis=1, ignore_index=255"
LEAST = 0.5  # the target of each job; the mean has its own
scratch = tempfile.TemporaryDirectory()


def make(kind, script):
    """`script` is a stock name, or the body of a function of y_true and y_pred."""
    if "return " not in script:
        return kind(script)
    hook = "metric" if kind is lumet.Metric else "loss"
    return kind(source=f'return require("lumet").{hook}(function(y_true, y_pred) {script} end)')


def among(calls, tolerance=1e-4):
    """The first contestant's answer is the reference."""
    contest = Contest((), next(iter(calls.values()))(), LEAST, tolerance=tolerance)
    for name, call in calls.items():
        contest.add(name, call)
    return contest


def in_pytorch(formula, compiles):
    compiled = {"torch.compile": torch.compile(formula, dynamic=False)} if compiles else {}
    return {"PyTorch": formula, **compiled}


def trained(script, formula, y_pred, y_true, compiles=True, tolerance=1e-4):
    def step(loss):
        leaf = y_pred.detach().requires_grad_()
        value = loss(leaf, y_true)
        return value.detach(), torch.autograd.grad(value, leaf)[0]

    losses = in_pytorch(formula, compiles) | {"lumet": make(lumet.torch.Loss, script)}
    return among({name: partial(step, loss) for name, loss in losses.items()}, tolerance)


def scored(script, formula, *inputs, compiles=True):
    def afresh(y_pred, y_true, *weight):
        metric.reset()
        metric.update(y_true, y_pred, *weight)
        return metric.result()

    metric = make(lumet.Metric, script)
    formulas = in_pytorch(formula, compiles) | {"lumet": afresh}
    return among({name: partial(each, *inputs) for name, each in formulas.items()})


def padded(classes, *shape, padding):
    return randint(classes, shape).masked_fill(rand(shape) < 0.2, padding)


def tokens(dtype=torch.float32):
    return randn(4, 64, 32000).to(dtype), padded(32000, 4, 64, padding=-100)


def pixels():
    return randn(4, 21, 256, 256), padded(21, 4, 256, 256, padding=255)


def flags(share, *shape):
    return (rand(shape) < share).float()


def token_loss(p, y, smoothing=0.0):
    return functional.cross_entropy(p.float().flatten(0, 1), y.flatten(), label_smoothing=smoothing)


def distillation(p, y):
    student, teacher = (p / 2).log_softmax(1), (y / 2).log_softmax(1)
    return functional.kl_div(student, teacher, log_target=True, reduction="batchmean")


def focal(p, y):
    wrong = y * (1 - p.sigmoid()) + (1 - y) * p.sigmoid()
    surprise = functional.binary_cross_entropy_with_logits(p, y, reduction="none")
    return ((0.75 - 0.5 * y) * wrong**2 * surprise).mean()


def info_nce(p, y):
    cosines = functional.normalize(p) @ functional.normalize(y).T
    return functional.cross_entropy(cosines / 0.1, torch.arange(len(p)))


def ctc(p, y):
    frames, letters = torch.full((len(p),), p.shape[1]), torch.full((len(y),), y.shape[1])
    by_time = p.log_softmax(2).transpose(0, 1)
    return functional.ctc_loss(by_time, y, frames, letters, reduction="none").mean()


def mean_iou(p, y):
    pairs = (y * 21 + p.max(1).indices).masked_fill(y == 255, 21 * 21)
    cells = pairs.flatten().bincount(minlength=21 * 21 + 1)[:-1].view(21, 21)
    return (cells.diag() / (cells.sum(0) + cells.sum(1) - cells.diag())).mean()


def multilabel_f1(p, y):
    chosen = p > 0.5
    return (2 * (chosen * y).sum(0) / (chosen.sum(0) + y.sum(0))).mean()


def ndcg(p, y):
    discounts = torch.arange(2, 12).log2().reciprocal()
    return (y.gather(1, p.topk(10).indices) @ discounts / (y.topk(10).values @ discounts)).mean()


def frechet(p, y):
    a, b = p.double().T.cov(), y.double().T.cov()
    shared = torch.linalg.eigvals(a @ b).sqrt().real.sum()
    return (p.mean(0) - y.mean(0)).square().sum() + a.trace() + b.trace() - 2 * shared


def soft_dice(p, y):
    chances = p.softmax(1)
    overlap, sizes = (chances * y).sum((2, 3)), (chances + y).sum((2, 3))
    return (1 - 2 * overlap / (sizes + 1)).mean()


def total_variation(p, y):
    edges = p.diff(dim=2).abs().mean() + p.diff(dim=3).abs().mean()
    return (p - y).abs().mean() + 0.1 * edges


def gaussian(p, y):
    return (0.5 * ((y - p[:, 0]) ** 2 * (-p[:, 1]).exp() + p[:, 1])).mean()


def calibration_error(p, y):
    confidence, guess = p.max(1)
    bins = (confidence * 15).long().clamp(max=14)
    gaps = bins.bincount((confidence - (guess == y).float()).double(), 15)
    return gaps.abs().sum() / len(y)


def mrr(p, y):
    best = p.masked_fill(y == 0, -1).amax(1, keepdim=True)
    return (y.amax(1) / ((p > best).sum(1) + 1)).mean()


def weighted_log_loss(p, y, w):
    return -(w * (y * p.log() + (1 - y) * (-p).log1p())).sum() / w.sum()


def grouped(script, in_polars, y, p, groups):
    frame = pl.DataFrame({"y": y, "p": p, "group": groups})
    return among(
        {
            "polars": lambda: frame.group_by("group").agg(score=in_polars)["score"].max(),
            "lumet": lambda: max(lumet.evaluate(script, y, p, by=groups)["by"].values()),
        }
    )


def mae_by_group():
    y, p, groups = rand(4 * MEGA), rand(4 * MEGA), randint(10_000, (4 * MEGA,)) * 1009
    error = (pl.col("p") - pl.col("y")).abs().mean()
    return grouped("mae", error, y.numpy(), p.numpy(), groups.numpy())


def f1_by_group():
    y, p, groups = randint(2, (2 * MEGA,)), rand(2 * MEGA), randint(1000, (2 * MEGA,))
    truth, chosen = pl.col("y"), pl.col("p") > 0.5
    f1 = 2 * (truth * chosen).sum() / (truth.sum() + chosen.sum())
    return grouped("f1", f1, y.numpy(), p.numpy(), groups.numpy())


def bootstrapped(script, y, p, prepare):
    """`prepare` gives the score as a function of the rows that were drawn."""

    def by_hand():
        score, rng = prepare(), np.random.default_rng(0)
        return np.quantile([score(rng.integers(len(y), size=len(y))) for _ in range(200)], 0.025)

    def ours():
        return lumet.evaluate(script, y, p, ci=0.95, resamples=200)["low"]

    return among({"NumPy": by_hand, "lumet": ours}, tolerance=1e-2)


def auc_interval():
    def prepare():
        def area(drawn):
            counts = np.bincount(drawn, minlength=len(y))
            negatives = (counts * ~in_order).cumsum()
            return (counts * in_order) @ negatives / (negatives[-1] * (len(y) - negatives[-1]))

        in_order = y[p.argsort()]
        return area

    p = rand(50_000).numpy()
    y = rand(50_000).numpy() < p
    return bootstrapped("roc_auc", y, p, prepare)


def rmse_interval():
    def prepare():
        squares = (p - y) ** 2
        return lambda drawn: np.sqrt(squares[drawn].mean())

    y, p = rand(100_000).numpy(), rand(100_000).numpy()
    return bootstrapped("rmse", y, p, prepare)


def csv_file():
    path, rows = f"{scratch.name}/rows.csv", 2 * MEGA
    columns = {"id": np.arange(rows), "y_true": rand(rows).numpy(), "y_pred": rand(rows).numpy()}
    pl.DataFrame(columns).write_csv(path)
    error = ((pl.col("y_pred") - pl.col("y_true")) ** 2).mean()
    command = [os.environ["LUMET"], "run", "mse", "--data", path, "--json"]
    return among(
        {
            "polars": lambda: pl.scan_csv(path).select(error).collect().item(),
            "lumet": lambda: json.loads(subprocess.check_output(command))["mse"],
        }
    )


def maps(channels):
    return randn(8, channels, 256, 256), rand(8, channels, 256, 256)


WORKLOADS = {
    "small_step": lambda: trained(
        "cross_entropy(from_logits=true)",
        lambda p, y: functional.cross_entropy(p, y),
        randn(256, 10),
        randint(10, (256,)),
    ),
    "token_loss": lambda: trained(f"cross_entropy({TOKENS})", token_loss, *tokens()),
    "token_loss_bf16": lambda: trained(
        f"cross_entropy({TOKENS})", token_loss, *tokens(torch.bfloat16), tolerance=1e-2
    ),
    "distillation": lambda: trained(
        "local q = (y_true / 2):log_softmax()"
        " return (q:exp() * (q - (y_pred / 2):log_softmax())):sum(1)",
        distillation,
        randn(256, 32000),
        randn(256, 32000),
    ),
    "pixel_loss": lambda: trained(
        f"cross_entropy({PIXELS})",
        lambda p, y: functional.cross_entropy(p, y, ignore_index=255),
        *pixels(),
    ),
    "focal": lambda: trained(
        "binary_focal(from_logits=true)", focal, randn(65536, 80), flags(0.05, 65536, 80)
    ),
    "info_nce": lambda: trained("info_nce", info_nce, randn(1024, 256), randn(1024, 256)),
    "ctc": lambda: trained(  # PyTorch's drifts in float32
        "ctc(blank=0)", ctc, randn(16, 200, 32), randint(1, 32, (16, 40)), False, 1e-2
    ),
    "perplexity_bf16": lambda: scored(
        f"perplexity({TOKENS})", lambda p, y: token_loss(p, y).exp(), *tokens(torch.bfloat16)
    ),
    "weighted_mae": lambda: scored(
        "mae", lambda p, y, w: ((p - y).abs() * w).sum() / w.sum(), *rand(3, 8 * MEGA)
    ),
    "mean_iou": lambda: scored(f"mean_iou({PIXELS})", mean_iou, *pixels()),
    "multilabel_f1": lambda: scored(
        "f1(task=multilabel, average=macro)",
        multilabel_f1,
        rand(65536, 100),
        flags(0.1, 65536, 100),
    ),
    "ndcg": lambda: scored("ndcg(k=10)", ndcg, rand(20000, 100), randint(5, (20000, 100)).float()),
    "frechet": lambda: scored(
        "frechet_distance", frechet, randn(2000, 768), rand(2000, 768), compiles=False
    ),
    "mae_by_group": mae_by_group,
    "auc_interval": auc_interval,
    "csv_file": csv_file,
}

# The engine is not tuned on these, so they show how far its speed carries over.
HELD_OUT = {
    "smoothed_tokens": lambda: trained(
        f"cross_entropy({TOKENS}, label_smoothing=0.1)",
        partial(token_loss, smoothing=0.1),
        *tokens(),
    ),
    "soft_dice": lambda: trained(
        "local p = y_pred:softmax(1)"
        " return 1 - 2 * (p * y_true):sum({ 2, 3 }) / ((p + y_true):sum({ 2, 3 }) + 1)",
        soft_dice,
        *maps(8),
    ),
    "total_variation": lambda: trained(
        "local axes = { 1, 2, 3 }"
        " local edges = y_pred:diff(2):abs():mean(axes) + y_pred:diff(3):abs():mean(axes)"
        " return (y_pred - y_true):abs():mean(axes) + 0.1 * edges",
        total_variation,
        *maps(3),
    ),
    "cosine": lambda: trained(
        "return 1 - (y_pred * y_true):sum(1) / (y_pred:norm(1) * y_true:norm(1))",
        lambda p, y: (1 - functional.cosine_similarity(p, y)).mean(),
        *randn(2, 8192, 384),
    ),
    "gaussian": lambda: trained(
        "local mean, log_variance = y_pred:take(0, 1), y_pred:take(1, 1)"
        " return 0.5 * ((y_true - mean) ^ 2 * (-log_variance):exp() + log_variance)",
        gaussian,
        randn(2 * MEGA, 2),
        randn(2 * MEGA),
    ),
    "calibration": lambda: scored(
        "calibration_error(bins=15)",
        calibration_error,
        (3 * randn(50_000, 100)).softmax(1),
        randint(100, (50_000,)),
    ),
    "mrr": lambda: scored("mrr", mrr, rand(20000, 200), flags(0.05, 20000, 200)),
    "log_loss_float64": lambda: scored(
        "log_loss",
        weighted_log_loss,
        rand(2 * MEGA).double().clamp(1e-6, 1 - 1e-6),
        flags(0.3, 2 * MEGA).double(),
        rand(2 * MEGA).double(),
    ),
    "f1_by_group": f1_by_group,
    "rmse_interval": rmse_interval,
}
