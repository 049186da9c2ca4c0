"""Seeded inputs. Each gives y_true, then y_pred."""

import numpy as np

MEGA = 1 << 20


def noisy_copies(*shape):
    rng = np.random.default_rng(1)
    clean = rng.random(shape, np.float32)
    return clean, np.clip(clean + rng.standard_normal(shape, np.float32) / 10, 0, 1)


def labels_and_logits(rows, classes):
    rng = np.random.default_rng(2)
    labels, logits = (
        rng.integers(0, classes, rows),
        rng.standard_normal((rows, classes), np.float32),
    )
    logits[np.arange(rows), labels] += 2
    return labels, logits


def outcomes_and_chances(rows, dtype):
    rng = np.random.default_rng(3)
    chances = np.clip(1 / (1 + np.exp(-2 * rng.standard_normal(rows, np.float32))), 1e-6, 1 - 1e-6)
    return (rng.random(rows) < chances).astype(dtype), chances
