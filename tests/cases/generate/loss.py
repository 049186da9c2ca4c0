"""Cases for scripts/loss, from torch, Keras, scikit-learn and SciPy."""

from functools import partial

import keras
import numpy as np
import torch
from derived import LossCases, Oracle
from scipy import stats
from sklearn import metrics
from torch import nn
from torch.nn import functional

ROWS, CLASSES = 7, 4
KERAS_TOLERANCE = 5e-5  # it works in float32, and adds 1e-7 here and there
CLASS_WEIGHT = torch.tensor([0.5, 2, 1, 3], dtype=torch.float64)
LISTED = "{0.5, 2, 1, 3}"


def from_torch(
    cases: LossCases, metric: str, loss: nn.Module, hessian: bool = True, **inputs: np.ndarray
) -> None:
    """For a module that takes the prediction, any other input, and then the label."""
    loss.reduction = "none"

    def oracle(y: torch.Tensor, p: torch.Tensor, *others: torch.Tensor) -> torch.Tensor:
        return loss(p, *others, y)

    cases.derive(metric, f"torch {type(loss).__name__}", oracle, hessian=hessian, **inputs)


def from_keras(cases: LossCases, metric: str, loss: keras.Loss, **inputs: np.ndarray) -> None:
    source = f"keras.losses {type(loss).__name__}"
    cases.derive(metric, source, loss.call, hessian=False, tolerance=KERAS_TOLERANCE, **inputs)


def from_sklearn(cases: LossCases, metric: str, score: Oracle, **inputs: np.ndarray) -> None:
    source = f"sklearn {getattr(score, 'func', score).__name__}"
    for weight in (None, cases.weights(ROWS)):
        expect = score(*inputs.values(), sample_weight=weight)
        cases.add(metric, source, expect, sample_weight=weight, **inputs)


def add_errors(cases: LossCases) -> None:
    y, p = cases.normal(ROWS, 2), cases.normal(ROWS, 2)
    p[0] = y[0]
    pair = {"y_true": y, "y_pred": p}
    from_torch(cases, "huber(delta=1.2345)", nn.HuberLoss(delta=1.2345), **pair)
    from_torch(cases, "huber(delta=0.7777, unit_slope=true)", nn.SmoothL1Loss(beta=0.7777), **pair)
    from_keras(cases, "huber", keras.losses.Huber(), **pair)
    from_keras(cases, "log_cosh", keras.losses.LogCosh(), **pair)
    cases.derive("log_cosh", "log(cosh(p - y))", lambda y, p: (p - y).cosh().log(), **pair)
    from_sklearn(cases, "pinball(alpha=0.2)", partial(metrics.mean_pinball_loss, alpha=0.2), **pair)
    each = [metrics.mean_pinball_loss(y[:, 0], p[:, i], alpha=a) for i, a in enumerate((0.1, 0.8))]
    source = "sklearn mean_pinball_loss of each column"
    cases.add("pinball(alpha={0.1, 0.8})", source, np.mean(each), y_true=y[:, 0], y_pred=p)

    for full, shape in ((False, (ROWS, 2)), (True, (ROWS,))):
        variance = cases.uniform(*shape, high=3)
        variance[1] = 0
        cases.derive(
            f"gaussian_nll(full={str(full).lower()}, min_variance=0.01)",
            "torch GaussianNLLLoss",
            lambda y, p, v, full=full: functional.gaussian_nll_loss(p, y, v, full, 0.01, "none"),
            **pair,
            variance=variance,
        )


def add_counts(cases: LossCases) -> None:
    counts, rates = cases.ids(5, ROWS) * 1.0, cases.uniform(ROWS, low=0.3, high=5)
    counts[0] = 0
    pair = {"y_true": counts, "y_pred": rates}
    from_keras(cases, "poisson", keras.losses.Poisson(), **{k: v[:, None] for k, v in pair.items()})
    from_torch(cases, "poisson", nn.PoissonNLLLoss(log_input=False, eps=0), **pair)
    logs = {"y_true": counts, "y_pred": cases.normal(ROWS, scale=1)}
    from_torch(cases, "poisson(log_input=true)", nn.PoissonNLLLoss(), **logs)
    likelihood = stats.poisson.logpmf(counts, rates).mean()
    cases.add("poisson(full=true)", "scipy poisson.logpmf", -likelihood, **pair)

    for power, y in ((-1, counts - 1), (1, counts), (1.3, counts), (2.5, counts + 1)):
        score = partial(metrics.mean_tweedie_deviance, power=power)
        from_sklearn(cases, f"tweedie_deviance(power={power})", score, y_true=y, y_pred=rates)
    gamma = metrics.mean_gamma_deviance
    from_sklearn(cases, "tweedie_deviance(power=2)", gamma, y_true=counts + 1, y_pred=rates)
    cases.derive(
        "tweedie_deviance(power=1, log_input=true)",
        "twice torch PoissonNLLLoss, less its least value",
        lambda y, p: 2 * (nn.PoissonNLLLoss(reduction="none")(p, y) - y + y.xlogy(y)),
        **logs,
    )


def add_binary(cases: LossCases) -> None:
    hard, soft = cases.ids(2, ROWS, CLASSES) * 1.0, cases.uniform(ROWS, CLASSES)
    logits, chances = cases.normal(ROWS, CLASSES), cases.uniform(ROWS, CLASSES)
    logits[0] = 0
    huge = logits * np.array([1, 10, 100, 1e4])
    name = "binary_cross_entropy"
    from_torch(cases, name, nn.BCELoss(), y_true=soft, y_pred=chances)
    for metric, loss, y, p in (
        ("", nn.BCEWithLogitsLoss(), hard, huge),
        (f", pos_weight={LISTED}", nn.BCEWithLogitsLoss(pos_weight=CLASS_WEIGHT), soft, logits),
        (f", label_weight={LISTED}", nn.MultiLabelSoftMarginLoss(CLASS_WEIGHT), hard, logits),
    ):
        from_torch(cases, f"{name}(from_logits=true{metric})", loss, y_true=y, y_pred=p)
    y, p = np.array([0.0, 1, 0, 1, 0.5, 1]), np.array([0.0, 1, 1, 0, 1, 0.5])
    certain = functional.binary_cross_entropy(torch.tensor(p), torch.tensor(y))
    cases.add(name, "torch BCELoss", certain, y_true=y, y_pred=p)
    cases.derive(
        f"{name}(from_logits=true, ignore_index=255)",
        "torch BCEWithLogitsLoss on the kept elements",
        lambda y, p: (nn.BCEWithLogitsLoss(reduction="none")(p, y.double()), y != 255),
        y_true=np.where(soft > 0.7, 255, hard).astype(np.uint8),
        y_pred=logits,
    )
    smoothed = keras.losses.BinaryCrossentropy(label_smoothing=0.2)
    from_keras(cases, f"{name}(label_smoothing=0.2)", smoothed, y_true=hard, y_pred=chances)

    focal = keras.losses.BinaryFocalCrossentropy
    for metric, loss, p in (
        ("balanced=false", focal(), chances),
        ("alpha=0.4, gamma=0.5, from_logits=true", focal(True, 0.4, 0.5, True), logits),
        ("gamma=3, label_smoothing=0.1", focal(True, gamma=3, label_smoothing=0.1), chances),
    ):
        from_keras(cases, f"binary_focal({metric})", loss, y_true=hard, y_pred=p)
    from_torch(cases, "soft_margin", nn.SoftMarginLoss(), y_true=2 * hard - 1, y_pred=logits)


def add_categorical(cases: LossCases) -> None:
    ids, soft = cases.ids(CLASSES - 1, ROWS), cases.distributions(ROWS, CLASSES)
    logits, chances = cases.normal(ROWS, CLASSES), cases.distributions(ROWS, CLASSES)
    logits[0] = 0
    one_hot, logs = np.eye(CLASSES)[ids], np.log(chances)

    for smoothing in (0, 0.15):
        loss = nn.CrossEntropyLoss(CLASS_WEIGHT, ignore_index=-100, label_smoothing=smoothing)
        cases.derive(
            f"cross_entropy(from_logits=true, axis=1, ignore_index=-100, class_weight={LISTED}, "
            f"label_smoothing={smoothing})",
            "torch CrossEntropyLoss",
            lambda y, p, loss=loss: loss(p, y),
            coupled=True,
            y_true=np.c_[ids, np.where(ids == 0, -100, 3)],
            y_pred=cases.normal(ROWS, CLASSES, 2),
        )
    loss = nn.CrossEntropyLoss(label_smoothing=0.1)
    metric = "cross_entropy(from_logits=true, label_smoothing=0.1)"
    from_torch(cases, metric, loss, y_true=soft, y_pred=logits)
    from_torch(cases, "cross_entropy(log_input=true)", nn.NLLLoss(), y_true=ids, y_pred=logs)
    cases.derive(
        "cross_entropy",
        "torch NLLLoss of the logarithms",
        lambda y, p: functional.nll_loss(p.log(), y, reduction="none"),
        y_true=ids,
        y_pred=chances,
    )

    losses = keras.losses
    focal, shares = losses.CategoricalFocalCrossentropy, [0.5, 2, 1, 3]
    for metric, loss, y in (
        ("cross_entropy(", losses.CategoricalCrossentropy(True), one_hot),
        ("cross_entropy(", losses.SparseCategoricalCrossentropy(True), ids),
        ("categorical_focal(", focal(from_logits=True), one_hot),
        (f"categorical_focal(alpha={LISTED}, gamma=1.5, ", focal(shares, 1.5, True), soft),
        ("categorical_focal(label_smoothing=0.2, ", focal(0.25, 2, True, 0.2), one_hot),
    ):
        from_keras(cases, metric + "from_logits=true)", loss, y_true=y, y_pred=logits)
    cases.derive(
        f"categorical_focal(alpha={LISTED}, from_logits=true)",
        "keras.losses CategoricalFocalCrossentropy on one-hot rows",
        lambda y, p: focal(shares, 2, True).call(functional.one_hot(y, CLASSES), p),
        tolerance=KERAS_TOLERANCE,
        y_true=ids,
        y_pred=logits,
    )
    loss = losses.CategoricalGeneralizedCrossEntropy(0.7)
    from_keras(cases, "generalized_cross_entropy(q=0.7)", loss, y_true=ids, y_pred=chances)

    from_keras(cases, "kl_divergence", losses.KLDivergence(), y_true=soft, y_pred=chances)
    sparse = (one_hot + np.roll(one_hot, 1, axis=1)) / 2
    divergence = stats.entropy(sparse, chances, axis=1).mean()
    cases.add("kl_divergence", "scipy entropy", divergence, y_true=sparse, y_pred=chances)
    for options, y, p, to_logs in (
        ("log_input=true", sparse, logs, lambda p: p),
        ("from_logits=true, log_target=true", np.log(soft), logits, lambda p: p.log_softmax(1)),
    ):
        loss = nn.KLDivLoss(reduction="none", log_target="log_target" in options)
        cases.derive(
            f"kl_divergence({options})",
            "torch KLDivLoss",
            lambda y, p, loss=loss, to_logs=to_logs: loss(to_logs(p), y).sum(1),
            y_true=y,
            y_pred=p,
        )


def add_margins(cases: LossCases) -> None:
    # Libraries differ on the slope at a kink, so no score is at one.
    scores = cases.normal(ROWS, CLASSES) + np.arange(1, CLASSES + 1) / 10000
    bits, ids = cases.ids(2, ROWS, CLASSES), cases.ids(CLASSES - 1, ROWS)
    signs, one_hot = 2.0 * bits - 1, np.eye(CLASSES)[ids]
    scores = scores.round(4)
    from_keras(cases, "hinge", keras.losses.Hinge(), y_true=signs, y_pred=scores)
    from_keras(cases, "squared_hinge", keras.losses.SquaredHinge(), y_true=bits, y_pred=scores)
    loss = keras.losses.CategoricalHinge()
    from_keras(cases, "categorical_hinge", loss, y_true=one_hot, y_pred=scores)
    score = partial(metrics.hinge_loss, labels=range(CLASSES))
    from_sklearn(cases, "hinge", score, y_true=ids, y_pred=scores.round())

    loss = nn.MultiMarginLoss(2, 0.5, CLASS_WEIGHT)
    metric = f"multi_margin(power=2, margin=0.5, class_weight={LISTED})"
    from_torch(cases, metric, loss, hessian=False, y_true=ids, y_pred=scores)
    from_torch(cases, "multi_margin", nn.MultiMarginLoss(), False, y_true=ids, y_pred=scores)

    bits[0], bits[1] = 0, 1
    lists = -np.sort(-np.where(bits, np.arange(CLASSES), -1))
    lists[0, 2] = 1  # after the padding has begun
    loss = nn.MultiLabelMarginLoss(reduction="none")
    from_torch(cases, "multilabel_margin(pad=-1)", loss, False, y_true=lists, y_pred=scores)
    tied = scores.round()
    expect = loss(torch.tensor(tied), torch.tensor(lists)).mean()
    cases.add("multilabel_margin", "torch MultiLabelMarginLoss", expect, y_true=bits, y_pred=tied)

    pairs = {"y_true": signs[:, 0], "y_pred": scores[:, 0]}
    loss = nn.MarginRankingLoss(0.25)
    from_torch(cases, "margin_ranking(margin=0.25)", loss, **pairs, other=cases.normal(ROWS))
    from_torch(cases, "hinge_embedding(margin=0.5)", nn.HingeEmbeddingLoss(0.5), **pairs)


def cosine_distance(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return 1 - functional.cosine_similarity(a, b)


def add_embeddings(cases: LossCases) -> None:
    y, p, other = (cases.normal(ROWS, 3) for _ in range(3))
    pair = {"y_true": y, "y_pred": p}
    cases.derive(
        "cosine_loss(axis=1)",
        "1 + keras.losses CosineSimilarity",
        lambda y, p: 1 + keras.losses.CosineSimilarity(axis=1).call(y, p),
        tolerance=KERAS_TOLERANCE,
        y_true=cases.normal(ROWS, 3, 2),
        y_pred=cases.normal(ROWS, 3, 2),
    )
    signs = 2.0 * cases.ids(2, ROWS) - 1
    loss = nn.CosineEmbeddingLoss(-0.2)
    from_torch(cases, "cosine_embedding(margin=-0.2)", loss, y_true=signs, y_pred=p, other=other)

    by_cosine = nn.TripletMarginWithDistanceLoss(distance_function=cosine_distance, swap=True)
    for options, loss in (
        ("margin=0.5", nn.TripletMarginLoss(0.5, eps=0)),
        ("p=3, swap=true", nn.TripletMarginLoss(p=3, eps=0, swap=True)),
        ("distance=cosine, swap=true", by_cosine),
    ):
        loss.reduction = "none"
        cases.derive(
            f"triplet_margin({options})",
            f"torch {type(loss).__name__}",
            lambda y, p, negative, loss=loss: loss(p, y, negative),
            **pair,
            negative=other,
        )

    def clip_loss(y: torch.Tensor, p: torch.Tensor) -> torch.Tensor:
        logits = functional.normalize(p) @ functional.normalize(y).T / 0.5
        labels = torch.arange(len(y))
        return sum(functional.cross_entropy(each, labels) for each in (logits, logits.T)) / 2

    source = "torch cross_entropy over the cosines, both ways"
    metric = "info_nce(temperature=0.5, symmetric=true)"
    cases.derive(metric, source, clip_loss, coupled=True, one_batch=True, **pair)
    for remove in (True, False):
        circle = keras.losses.Circle(gamma=4, margin=0.25, remove_diagonal=remove)
        cases.derive(
            f"circle(gamma=4, margin=0.25, remove_diagonal={str(remove).lower()})",
            "keras.losses Circle on unit vectors",
            lambda y, p, circle=circle: circle(y, functional.normalize(p)),
            hessian=False,
            coupled=True,
            one_batch=True,
            tolerance=KERAS_TOLERANCE,
            y_true=np.arange(ROWS) % 3,
            y_pred=p,
        )


def breslow(times: torch.Tensor, risks: torch.Tensor, events: torch.Tensor) -> torch.Tensor:
    terms = [risks[times >= times[i]].logsumexp(0) - risks[i] for i in events.nonzero()[:, 0]]
    return torch.stack(terms).mean()


def add_sequences(cases: LossCases) -> None:
    cases.derive(
        "cox",
        "Breslow's likelihood, event by event",
        breslow,
        coupled=True,
        one_batch=True,
        y_true=cases.ids(5, 12),
        y_pred=cases.normal(12),
        event=np.arange(12) % 3 > 0,
    )

    labels = np.array([[1, 2, 1], [2, 2, -1], [-1, -1, -1], [1, -1, -1], [1, 1, 1], [2, 1, -1]])
    logits = cases.normal(6, 5, 3)

    def ctc(y: torch.Tensor, p: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        loss = nn.CTCLoss(blank=2, zero_infinity=True)
        return loss(p.log_softmax(2).transpose(0, 1), y.clamp(0), lengths, (y >= 0).sum(1))

    cases.derive(
        "ctc(blank=2, per_label=true, zero_infinity=true)",
        "torch CTCLoss",
        ctc,
        hessian=False,
        coupled=True,
        y_true=np.where(labels == 2, 0, labels),
        y_pred=logits,
        lengths=np.array([5, 3, 2, 1, 4, 4]),
    )
    from_keras(cases, "ctc(pad=0)", keras.losses.CTC(), y_true=labels.clip(0), y_pred=logits)


def add_overlaps(cases: LossCases) -> None:
    masks, chances = cases.ids(2, 6, 3, 2) * 1.0, cases.uniform(6, 3, 2)
    masks[:, 0] = 1
    pair = {"y_true": masks, "y_pred": chances}
    dice, tversky = keras.losses.Dice, keras.losses.Tversky
    for metric, loss in (
        ("dice_loss(smooth=0, pooled=true)", dice()),
        ("dice_loss(smooth=0)", dice(axis=(1, 2))),
        ("dice_loss(smooth=0, per_class=true, axis=1)", dice(axis=2)),
        ("dice_loss(smooth=0, per_class=true, pooled=true)", dice(axis=(0, 1))),
        ("tversky_loss(smooth=0, pooled=true, alpha=0.2, beta=0.9)", tversky(0.9, 0.2)),
    ):
        source = f"keras.losses {type(loss).__name__}"
        cases.derive(metric, source, loss, coupled=True, tolerance=KERAS_TOLERANCE, **pair)

    def dice_of_ids(y: torch.Tensor, p: torch.Tensor) -> torch.Tensor:
        kept = (y >= 0)[..., None]
        one_hot = functional.one_hot(y.clamp(0), 3)
        return dice(axis=1).call(one_hot * kept, p.softmax(1).movedim(1, 2) * kept)

    cases.derive(
        "dice_loss(smooth=0, per_class=true, from_logits=true, axis=1, ignore_index=-1)",
        "keras.losses Dice of the softmax, on the kept pixels",
        dice_of_ids,
        tolerance=KERAS_TOLERANCE,
        y_true=np.c_[cases.ids(3, 6, 2), cases.ids(3, 6, 2) - 1],
        y_pred=cases.normal(6, 3, 4),
    )


def add_multilabel(cases: LossCases) -> None:
    pair = {"y_true": cases.ids(2, ROWS, CLASSES) * 1.0, "y_pred": cases.normal(ROWS, CLASSES)}
    from_torch(cases, "multilabel_soft_margin", nn.MultiLabelSoftMarginLoss(), **pair)
    weighted = nn.MultiLabelSoftMarginLoss(CLASS_WEIGHT)
    from_torch(cases, f"multilabel_soft_margin(label_weight={LISTED})", weighted, **pair)


def generate(seed: int) -> LossCases:
    cases = LossCases("loss", seed)
    for add in (
        add_errors,
        add_counts,
        add_binary,
        add_categorical,
        add_margins,
        add_embeddings,
        add_sequences,
        add_overlaps,
        add_multilabel,
    ):
        add(cases)
    return cases


if __name__ == "__main__":
    generate(1).write()
