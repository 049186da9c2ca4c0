"""Metrics and losses for Keras 3, on TensorFlow, JAX and PyTorch."""

from lumet.keras._loss import Loss
from lumet.keras._metric import Metric

__all__ = ["Loss", "Metric"]
