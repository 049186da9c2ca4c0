"""Formulas that several workloads use. `library` is NumPy, PyTorch or jax.numpy."""

import jax
import numpy as np
import torch


def cross_entropy(library, y, p):
    if library is torch:
        return torch.nn.functional.cross_entropy(p, y)
    highest = p.max(1)
    if library is not np:
        highest = jax.lax.stop_gradient(highest)
    total = library.exp(p - highest[:, None]).sum(1)
    return (highest + library.log(total) - p[library.arange(len(y)), y]).mean()
