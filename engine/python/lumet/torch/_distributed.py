"""Evaluating on several processes."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, TypeVar

import torch.distributed as dist
from torch.utils.data import DistributedSampler

from lumet._errors import Error, ScriptError
from lumet._metric import Running

_Running = TypeVar("_Running", bound=Running)


def merge_ranks(metric: _Running, group: Any = None) -> _Running:
    """A metric with all that every rank has counted. Every rank must call it, even with no data.

    The metric given is not changed. With no process group, it is given back.
    """
    if not (dist.is_available() and dist.is_initialized()):
        return metric
    own: bytes | str
    try:
        own = metric.save_bytes()
    except Error as error:  # raising now would leave the other ranks waiting
        own = str(error)
    states: list[Any] = [None] * dist.get_world_size(group)
    dist.all_gather_object(states, own, group)
    whole = metric.blank()
    for rank, state in enumerate(states):
        if isinstance(state, str):
            raise ScriptError(f"on rank {rank}: {state}")
        whole.load_bytes(state, merge=True)
    return whole


class UnpaddedSampler(DistributedSampler):
    """A DistributedSampler that gives each row to one rank, and repeats none.

    Ranks may differ by a row, so it is for evaluation, where no step waits for the others.
    """

    def __init__(self, dataset: Any, *, shuffle: bool = False, **settings: Any) -> None:
        super().__init__(dataset, shuffle=shuffle, **settings)

    def __len__(self) -> int:
        return min(
            int(self.num_samples), len(range(self.rank, len(self.dataset), self.num_replicas))
        )

    def __iter__(self) -> Iterator[int]:
        return islice(super().__iter__(), len(self))  # the padding comes last
