"""A loss and its gradient, which each contestant gives in a new array."""

from functools import partial

import jax
import lumet
import numba
import numpy as np
import torch
from contest import Contest, in_float64
from formulas import cross_entropy
from samples import MEGA, labels_and_logits, noisy_copies

DELTA, HALF = np.float32(0.1), np.float32(0.5)


def of_loss(inputs, by_hand, in_torch, in_jax, loss, target):
    def by_autograd(function, y, p):
        value = function(y, p := p.detach().requires_grad_())
        return value.detach(), torch.autograd.grad(value, p)[0]

    contest = Contest(inputs, by_hand(*in_float64(inputs)), target)
    contest.add("NumPy", by_hand)
    contest.add_torch("PyTorch", partial(by_autograd, in_torch))
    contest.add_torch("torch.compile", partial(by_autograd, torch.compile(in_torch, dynamic=False)))
    contest.add_jax(jax.value_and_grad(in_jax, 1))
    contest.add("lumet", loss.value_and_grad)
    return contest


def huber():
    def by_hand(y, p):
        slope = np.minimum(np.maximum(p - y, -DELTA), DELTA)
        return (slope * (p - y - HALF * slope)).mean(), slope / np.float32(len(y))

    def in_jax(y, p):
        miss = abs(p - y)
        return jax.numpy.where(
            miss < DELTA, HALF * miss * miss, DELTA * (miss - HALF * DELTA)
        ).mean()

    def in_torch(y, p):
        return torch.nn.functional.huber_loss(p, y, delta=0.1)

    contest = of_loss(
        noisy_copies(8 * MEGA), by_hand, in_torch, in_jax, lumet.Loss("huber", delta=0.1), 2
    )
    contest.add("numba", numba.njit(by_hand, parallel=True, fastmath=True))
    return contest


def categorical_cross_entropy():
    def by_hand(y, p):
        slopes = np.exp(p - p.max(1, keepdims=True))
        slopes /= len(y) * slopes.sum(1, keepdims=True)
        value = -np.log(len(y) * slopes[np.arange(len(y)), y]).mean()
        slopes[np.arange(len(y)), y] -= 1 / len(y)
        return value, slopes

    return of_loss(
        labels_and_logits(8192, 1000),
        by_hand,
        lambda y, p: cross_entropy(torch, y, p),
        partial(cross_entropy, jax.numpy),
        lumet.Loss("cross_entropy", from_logits=True),
        1.5,
    )


WORKLOADS = {
    "Huber with gradient 8M": huber,
    "cross-entropy with gradient 8192x1000": categorical_cross_entropy,
}
