"""A script's state in a module's state_dict, as a tensor of bytes."""

from typing import Any

import torch

from lumet._errors import FileError

STATE = "lumet_state"
"""A loss's entry. Version 1 gave every metric one too, so only a persistent metric takes it."""

PERSISTENT_STATE = "lumet_persistent_state"
"""A persistent metric's entry. As in torchmetrics, any metric takes it."""


def packed(state: bytes) -> Any:
    return torch.frombuffer(bytearray(state), dtype=torch.uint8)


def unpacked(tensor: Any) -> bytes:
    # Converting a checkpoint to half precision converts this too, and keeps every byte's value.
    return bytes(tensor.to("cpu", torch.uint8).numpy().tobytes())


def unfit(key: str, error: FileError) -> str:
    """For load_state_dict's list of errors."""
    return f'While loading "{key}": {error}. To start that state afresh, delete the key.'
