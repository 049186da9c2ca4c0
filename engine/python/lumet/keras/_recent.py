"""What the host keeps for a step, whose tensors can hold only a number that stands for it."""

import collections
import itertools
import secrets
from typing import Generic, TypeVar

MOST_BYTES = 64 << 20

_Item = TypeVar("_Item")
# They start anywhere, so that a ticket from another process is not taken for one of this.
_numbers = itertools.count(secrets.randbits(31))


def new_ticket() -> int:
    """A positive int32."""
    return next(_numbers) % (2**31 - 1) + 1


class Recent(Generic[_Item]):
    """Items by ticket. Nothing says when one is no longer wanted, so the oldest make room."""

    def __init__(self, fewest: int, most: int) -> None:
        self._fewest, self._most, self._bytes = fewest, most, 0
        self._items: collections.OrderedDict[int, tuple[_Item, int]] = collections.OrderedDict()

    def add(self, ticket: int, item: _Item, size: int) -> None:
        self.pop(ticket)
        self._items[ticket] = item, size
        self._bytes += size
        while len(self._items) > (self._fewest if self._bytes > MOST_BYTES else self._most):
            self.pop(next(iter(self._items)))

    def get(self, ticket: int) -> _Item | None:
        return self._items.get(ticket, (None, 0))[0]

    def pop(self, ticket: int) -> _Item | None:
        item, size = self._items.pop(ticket, (None, 0))
        self._bytes -= size
        return item
