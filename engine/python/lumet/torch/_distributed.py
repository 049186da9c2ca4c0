"""Evaluating on several processes."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, TypeVar

import torch.distributed as dist
from torch.utils.data import DistributedSampler

from lumet._errors import InputError
from lumet._metric import Running
from lumet._ranks import merge_gathered

_Running = TypeVar("_Running", bound=Running)


def merge_ranks(metric: _Running, group: Any = None) -> _Running:
    """A metric with all that every rank has counted. Every rank must call it, even with no data.

    The metric given is not changed. With no process group, it is given back.
    """
    if not (dist.is_available() and dist.is_initialized()):
        return metric
    if dist.get_rank(group) < 0:
        raise InputError("this rank is not in the process group; merge on the group's ranks alone")

    def gather(own: bytes) -> list[bytes]:
        gathered = [b""] * dist.get_world_size(group)
        dist.all_gather_object(gathered, own, group)
        return gathered

    return merge_gathered(metric, gather)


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
