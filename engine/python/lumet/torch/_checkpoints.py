"""A script's state in a module's state_dict, as a tensor of bytes."""

from typing import Any

import torch

from lumet._metric import Running

_KEY = "lumet_state"


def store(metric: Running, state_dict: dict[str, Any], prefix: str) -> None:
    state_dict[prefix + _KEY] = torch.frombuffer(bytearray(metric.save_bytes()), dtype=torch.uint8)


def restore(metric: Running, state_dict: dict[str, Any], prefix: str) -> None:
    """A checkpoint from before the module was added has no state, and that is no error."""
    stored = state_dict.pop(prefix + _KEY, None)
    if stored is not None:
        metric.load_bytes(stored.cpu().numpy().tobytes())
