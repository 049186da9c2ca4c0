"""Cases for the regression scores, from scikit-learn, SciPy and Keras."""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
import torch
from common import Cases
from scipy import stats
from sklearn import metrics

ROWS = 12
rng = np.random.default_rng(5)
cases = Cases("regression")


def pair(*shape: int, digits: int = 2) -> tuple[np.ndarray, np.ndarray]:
    """Positive truths and noisy predictions. With no digits, many are tied."""
    y_true = rng.uniform(1, 6, (ROWS, *shape))
    y_pred = y_true * rng.uniform(0.6, 1.5, y_true.shape)
    return y_true.round(digits), y_pred.round(digits)


def fractions() -> np.ndarray:
    return rng.uniform(0.1, 2, ROWS).round(1) * (np.arange(ROWS) != 3)


def repeats() -> np.ndarray:
    return rng.integers(0, 4, ROWS)


def from_sklearn(name: str, score: Callable[..., Any], *, outputs: bool, **options: Any) -> None:
    def add(y_true: np.ndarray, y_pred: np.ndarray, weight: Any = None, **more: Any) -> None:
        given = options | more
        wide = y_true.astype(np.float64), y_pred.astype(np.float64)
        expect = score(*wide, sample_weight=weight, **given)
        spelled = ", ".join(f"{key}={value}" for key, value in given.items())
        metric = f"{name}({spelled})".replace("multioutput=[", "output_weights=[").removesuffix(
            "()"
        )
        oracle = f"sklearn {score.__name__}"
        cases.add(metric, oracle, expect, y_true=y_true, y_pred=y_pred, sample_weight=weight)

    add(*pair(), fractions())
    add(*pair(digits=0), repeats())
    add(*(side.astype(np.float32) for side in pair()))
    if outputs:
        add(*pair(3), fractions())
        add(*pair(2), multioutput="raw_values")
        add(*pair(2, digits=0), repeats(), multioutput=[1, 3])


def sklearn_scores() -> None:
    from_sklearn("rmse", metrics.root_mean_squared_error, outputs=True)
    from_sklearn("rmsle", metrics.root_mean_squared_log_error, outputs=True)
    from_sklearn("msle", metrics.mean_squared_log_error, outputs=False)
    from_sklearn("mape", metrics.mean_absolute_percentage_error, outputs=False)
    from_sklearn("median_absolute_error", metrics.median_absolute_error, outputs=True)
    from_sklearn("d2_pinball", metrics.d2_absolute_error_score, outputs=False)
    from_sklearn("d2_pinball", metrics.d2_pinball_score, outputs=True, alpha=0.8)
    for power in (-1, 0, 1, 1.5, 2, 3):
        from_sklearn("d2_tweedie", metrics.d2_tweedie_score, outputs=False, power=power)
    for name, score in (
        ("r2", metrics.r2_score),
        ("explained_variance", metrics.explained_variance_score),
    ):
        from_sklearn(name, score, outputs=True)
        y_true, y_pred = pair(3)
        y_true[:, :2], y_pred[:, 0] = 4, 4
        for mode in ("raw_values", "variance_weighted"):
            expect = score(y_true, y_pred, multioutput=mode)
            oracle = f"sklearn {score.__name__}, with constant outputs"
            cases.add(f"{name}(multioutput={mode})", oracle, expect, y_true=y_true, y_pred=y_pred)


def lin(y: np.ndarray, p: np.ndarray) -> float:
    return 2 * np.cov(y, p, bias=True)[0, 1] / (y.var() + p.var() + (y.mean() - p.mean()) ** 2)


def on_repeated_rows() -> None:
    """These take no weights elsewhere, so each row is repeated as often as its weight."""
    scores: dict[str, tuple[str, Callable[..., Any]]] = {
        "pearson": ("scipy pearsonr", lambda y, p: stats.pearsonr(y, p).statistic),
        "spearman": ("scipy spearmanr", lambda y, p: stats.spearmanr(y, p).statistic),
        "kendall": ("scipy kendalltau", lambda y, p: stats.kendalltau(y, p).statistic),
        "kendall(variant=c)": (
            "scipy kendalltau",
            lambda y, p: stats.kendalltau(y, p, variant="c").statistic,
        ),
        "concordance_correlation": ("Lin's formula", lin),
        "max_error": ("sklearn max_error", metrics.max_error),
        "smape": ("numpy", lambda y, p: np.mean(2 * abs(p - y) / (abs(y) + abs(p)))),
        "wmape": ("numpy", lambda y, p: abs(p - y).sum() / abs(y).sum()),
    }
    for metric, (oracle, score) in scores.items():
        for dtype, digits in ((np.float64, 0), (np.float32, 2), (np.int64, 0)):
            y_true, y_pred = (side.astype(dtype) for side in pair(digits=digits))
            weight = repeats()
            expect = score(*(side.astype(np.float64).repeat(weight) for side in (y_true, y_pred)))
            inputs = {"y_true": y_true, "y_pred": y_pred, "sample_weight": weight}
            cases.add(metric, f"{oracle}, on repeated rows", expect, **inputs)
    for name in ("pearson", "spearman", "kendall", "concordance_correlation"):
        oracle, score = scores[name]
        y_true, y_pred = pair(2, digits=0)
        each = [score(y, p) for y, p in zip(y_true.T, y_pred.T, strict=True)]
        cases.add(f"{name}(multioutput=raw_values)", oracle, each, y_true=y_true, y_pred=y_pred)


def keras_scores() -> None:
    made = keras.metrics
    for metric, make in {
        "rmse(multioutput=pooled)": made.RootMeanSquaredError,
        "mape(percent=true, epsilon=1e-7)": made.MeanAbsolutePercentageError,
        "msle(clip_below=1e-7)": made.MeanSquaredLogarithmicError,
        "r2": made.R2Score,
        "cosine_similarity": made.CosineSimilarity,
        "pearson(axis=-1)": made.PearsonCorrelation,
        "concordance_correlation(axis=-1)": made.ConcordanceCorrelation,
    }.items():
        y_true, y_pred = ((side - 2.505).round(3).astype(np.float32) for side in pair(4))
        weight, theirs = fractions().astype(np.float32), make()
        theirs.update_state(y_true, y_pred, sample_weight=weight)
        inputs = {"y_true": y_true, "y_pred": y_pred, "sample_weight": weight}
        cases.add(metric, f"keras {make.__name__}", theirs.result(), **inputs)
    y_true, y_pred = (side.astype(np.float32) for side in pair(1))
    adjusted = made.R2Score(num_regressors=3)(y_true, y_pred)
    cases.add("r2(regressors=3)", "keras R2Score", adjusted, y_true=y_true, y_pred=y_pred)
    for make in (made.Mean, made.Sum):
        values, weight = pair()[0].astype(np.float32), fractions()
        expect = make()(values, sample_weight=weight)
        oracle = f"keras {make.__name__}"
        cases.add(make.__name__.lower(), oracle, expect, y_pred=values, sample_weight=weight)


def gradients() -> None:
    for metric, loss in {
        "mape": lambda y, p: (p - y).abs() / y.abs(),
        "smape": lambda y, p: 2 * (p - y).abs() / (y.abs() + p.abs()),
        "msle": lambda y, p: (p.log1p() - y.log1p()) ** 2,
    }.items():
        (y_true, y_pred), weight = pair(2), fractions()
        watched = torch.tensor(y_pred, requires_grad=True)
        value = loss(torch.tensor(y_true), watched).mean(1) @ torch.tensor(weight / weight.sum())
        value.backward()
        inputs = {"y_true": y_true, "y_pred": y_pred, "sample_weight": weight}
        cases.add(metric, "torch autograd", value, gradient=watched.grad, **inputs)


def harrell(time: np.ndarray, risk: np.ndarray, event: np.ndarray, weight: np.ndarray) -> float:
    first = np.less.outer(time, time) | (np.equal.outer(time, time) & ~event)
    comparable = np.outer(weight * event, weight) * first
    credit = np.greater.outer(risk, risk) + np.equal.outer(risk, risk) / 2
    return (comparable * credit).sum() / comparable.sum()


def survival() -> None:
    add = partial(cases.add, oracle="Harrell's C, over every pair")
    for dtype in (np.float64, np.float32):
        time, guess = (side.astype(dtype) for side in pair(digits=0))
        event, weight = rng.random(ROWS) < 0.6, fractions()
        inputs = {"y_true": time, "y_pred": guess, "event": event, "sample_weight": weight}
        add("concordance_index", expect=harrell(time, guess, event, weight), **inputs)
    somers = stats.somersd(time, guess).statistic
    metric = "concordance_index(censoring=false)"
    cases.add(metric, "(1 + scipy somersd) / 2", (1 + somers) / 2, y_true=time, y_pred=-guess)


if __name__ == "__main__":
    sklearn_scores()
    on_repeated_rows()
    keras_scores()
    gradients()
    survival()
    cases.write()
