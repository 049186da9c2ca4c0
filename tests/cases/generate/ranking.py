"""Cases for the ranking scores, from scikit-learn, torchmetrics and the counting of pairs."""

import itertools
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from common import SINGLE_PRECISION, Cases
from sklearn import metrics
from torchmetrics.functional import retrieval

QUERIES, ITEMS, PADDING = 6, 5, -1


def orders(scores: np.ndarray) -> Iterator[list[int]]:
    """Every way to put the items in descending order."""
    ties = [np.flatnonzero(scores == score) for score in np.unique(scores)[::-1]]
    for choice in itertools.product(*map(itertools.permutations, ties)):
        yield [item for tie in choice for item in tie]


def expected(
    score: Callable[..., torch.Tensor], relevance: np.ndarray, scores: np.ndarray
) -> float:
    """A query's mean score over every order of its ties."""
    descending = torch.arange(len(scores), 0, -1) / len(scores)
    return float(
        np.mean([score(descending, torch.tensor(relevance[order] > 0)) for order in orders(scores)])
    )


def inputs(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Relevance, tied scores and weights. One query has nothing relevant, and one nothing else."""
    relevance = rng.choice([0, 0, 0, 1, 2, 3], (QUERIES, ITEMS))
    relevance[1], relevance[4] = 0, rng.integers(1, 4, ITEMS)
    return (
        relevance,
        rng.integers(-2, 3, relevance.shape) / 2,
        rng.integers(1, 30, QUERIES) / 10,
    )


def from_sklearn(cases: Cases, rng: np.random.Generator) -> None:
    y, scores, w = inputs(rng)
    relevant = y > 0
    for spec, score, truth, more in (
        ("ndcg", metrics.ndcg_score, y, {}),
        ("ndcg(k=2, gain=exponential)", metrics.ndcg_score, 2**y - 1, {"k": 2}),
        ("dcg", metrics.dcg_score, y, {}),
        ("dcg(k=3, log_base=10)", metrics.dcg_score, y, {"k": 3, "log_base": 10}),
        ("coverage_error", metrics.coverage_error, relevant, {}),
        ("label_ranking_loss", metrics.label_ranking_loss, relevant, {}),
        (
            "mean_average_precision(zero_division=1)",
            metrics.label_ranking_average_precision_score,
            relevant,
            {},
        ),
    ):
        oracle, value = (
            f"sklearn {score.__name__}",
            partial(score, truth, scores, **more),
        )
        cases.add(
            spec,
            oracle,
            value(sample_weight=w),
            y_true=y,
            y_pred=scores,
            sample_weight=w,
        )
        mixed, query = rng.permutation(y.size), np.arange(QUERIES).repeat(ITEMS) * 7 - 9
        flat = {
            "y_true": y.ravel()[mixed],
            "y_pred": scores.ravel()[mixed].astype("float32"),
        }
        cases.add(spec, oracle, value(), query=query[mixed], **flat)
    y[0, :2] = 0, 1
    both = y.any(1) & ~y.all(1)
    for spec, score, used in (
        ("query_auc", metrics.roc_auc_score, both),
        (
            "mean_average_precision(zero_division=nan)",
            metrics.average_precision_score,
            y.any(1),
        ),
    ):
        value = score(y[used] > 0, scores[used], average="samples", sample_weight=w[used])
        cases.add(
            spec,
            f"sklearn {score.__name__} of samples",
            value,
            y_true=y,
            y_pred=scores,
            sample_weight=w,
        )


def from_torchmetrics(cases: Cases, rng: np.random.Generator) -> None:
    y, scores, w = inputs(rng)
    y[2, 2:], y[3, 0] = PADDING, PADDING
    queries = [
        (row[row != PADDING], row_scores[row != PADDING])
        for row, row_scores in zip(y, scores, strict=True)
    ]
    add = partial(cases.add, y_true=y, y_pred=scores, sample_weight=w, tolerance=SINGLE_PRECISION)
    for start, score, more in (
        ("mrr(", retrieval.retrieval_reciprocal_rank, {}),
        ("mrr(k=2, ", retrieval.retrieval_reciprocal_rank, {"top_k": 2}),
        ("hit_rate(k=2, ", retrieval.retrieval_hit_rate, {"top_k": 2}),
        ("precision_at_k(k=3, ", retrieval.retrieval_precision, {"top_k": 3}),
        ("recall_at_k(k=3, ", retrieval.retrieval_recall, {"top_k": 3}),
        ("r_precision(", retrieval.retrieval_r_precision, {}),
    ):
        values = [expected(partial(score, **more), *query) for query in queries]
        oracle = f"torchmetrics {score.__name__}, over every order of the ties"
        add(f"{start}ignore_index={PADDING})", oracle, np.average(values, weights=w))

    y, untied = np.maximum(y, 0), np.array([rng.permutation(ITEMS) for _ in y], float)
    ranked = np.take_along_axis(y > 0, np.argsort(-untied), 1)
    precisions = (ranked * ranked.cumsum(1) / np.arange(1, ITEMS + 1))[:, :2]
    value = np.mean(precisions.sum(1) / ranked.sum(1).clip(1, 2))
    cases.add(
        "mean_average_precision(k=2)",
        "sum of precisions / min(k, relevant)",
        value,
        y_true=y,
        y_pred=untied,
    )


def concordance(cases: Cases, rng: np.random.Generator) -> None:
    times, risks = rng.integers(1, 6, 16).astype("float32"), rng.integers(-3, 3, 16) / 2
    w = rng.integers(0, 30, 16) / 10
    events: dict[str, Any] = {
        "concordance_index": rng.integers(0, 2, 16),
        "concordance_index(censoring=false)": None,
    }
    for spec, event in events.items():
        seen = np.ones(16, bool) if event is None else event == 1
        first = seen[:, None] & ((times[:, None] < times) | ((times[:, None] == times) & ~seen))
        credit = (1 + np.sign(risks[:, None] - risks)) / 2
        value = np.average(credit, weights=first * np.outer(w, w))
        cases.add(
            spec,
            "counting pairs",
            value,
            y_true=times,
            y_pred=risks,
            sample_weight=w,
            event=event,
        )


def generate(cases: Cases, rng: np.random.Generator) -> None:
    warnings.simplefilter("ignore")  # of the queries with nothing relevant, which are meant
    for group in (from_sklearn, from_torchmetrics, concordance):
        group(cases, rng)


if __name__ == "__main__":
    generated = Cases("ranking")
    generate(generated, np.random.default_rng(3))
    generated.write()
