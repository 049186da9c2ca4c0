"""Merging a metric across processes, by whatever means a framework has to send bytes."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from lumet._errors import Error, ScriptError
from lumet._metric import Running

_Running = TypeVar("_Running", bound=Running)
_SAVED, _FAILED = b"+", b"-"


def merge_gathered(metric: _Running, gather: Callable[[bytes], Iterable[bytes]]) -> _Running:
    """A new metric with every rank's rows. `gather` swaps one rank's bytes for all, in order."""
    try:
        own = _SAVED + metric.save_bytes()
    except Error as error:  # raising now would leave the other ranks waiting
        own = _FAILED + str(error).encode()
    gathered, whole = list(gather(own)), metric.blank()
    whole.training = metric.training
    for rank, sent in enumerate(gathered):
        if sent.startswith(_FAILED):
            raise ScriptError(f"on rank {rank}: {sent[1:].decode()}")
        whole.load_bytes(sent[1:], merge=True)
    return whole
