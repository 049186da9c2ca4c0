"""A metric's states, each known by the ticket that Keras's variable holds.

Keras takes a metric's variables for its whole state: it zeroes them to reset it, and a stateless
call may start from any that it has been given. So each update makes a new version with a new
ticket, and ticket 0 is the state after a reset. The engine holds the version last asked for.
"""

import copy
import math
from typing import Any, NamedTuple

from lumet._errors import Error, InputError
from lumet._metric import Metric
from lumet.keras._recent import MOST_BYTES, Recent, new_ticket

SMALL = 16 << 10  # a state of so few bytes is saved after every update

Inputs = dict[str, Any]


class _Version(NamedTuple):
    """A saved state, or else another version and the batch that came after it.

    A large state is saved only when the batches since it last was are as large, so that one that
    grows with the rows does not cost their square.
    """

    source: "bytes | _Version"
    batch: Inputs | None
    training: bool
    saved_bytes: int
    batch_bytes: int

    @property
    def size(self) -> int:
        return self.saved_bytes + self.batch_bytes


class Versions:
    def __init__(self, metric: Metric) -> None:
        self.metric = metric
        self._ticket = 0
        self._latest = Recent[_Version](2, 1024)  # those that nothing has been added to
        self._earlier = Recent[_Version](2, 256)

    def check_out(self, ticket: int) -> None:
        """Gives the engine that version."""
        if ticket == self._ticket:
            return
        version = self._latest.get(ticket) or self._earlier.get(ticket)
        if ticket and not version:
            raise InputError(
                f"{self.metric.name} no longer has the state that these variables stand for, or "
                "never had; in stateless calls, give it the variables that it returned last, and "
                "for separate runs of updates make separate metrics"
            )
        self._ticket = -1  # should this fail half way
        if version:
            self._restore(version)
        else:
            self.metric.reset()
        self._ticket = ticket

    def update(self, ticket: int, batch: Inputs, training: bool) -> int:
        """The ticket of that version with the batch added."""
        self.check_out(ticket)
        self.metric.training = training
        self.metric.update(**batch)
        self._ticket = new_ticket()
        before = self._latest.pop(ticket) or self._earlier.get(ticket)
        if before:
            self._earlier.add(ticket, before, before.size)
        if (before or not ticket) and (version := self._version(before, batch, training)):
            self._latest.add(self._ticket, version, version.size)
        return self._ticket

    def size(self) -> float:
        """The bytes of the engine's version when last saved; infinite if it has no other copy."""
        version = self._latest.get(self._ticket)
        return version.saved_bytes if version else math.inf

    def _version(self, before: _Version | None, batch: Inputs, training: bool) -> _Version | None:
        """None if the state cannot be saved, or is too large to keep twice."""
        if before and before.saved_bytes > SMALL:
            sizes = (each.nbytes for each in batch.values() if each is not None)
            waiting = before.batch_bytes + sum(sizes)
            if waiting < before.saved_bytes:
                kept = {name: copy.copy(each) for name, each in batch.items()}
                return _Version(before, kept, training, before.saved_bytes, waiting)
        try:
            state = self.metric.save_bytes()
        except Error:
            return None
        return _Version(state, None, training, len(state), 0) if len(state) < MOST_BYTES else None

    def _restore(self, version: _Version) -> None:
        steps = [version]
        while isinstance(steps[-1].source, _Version):
            steps.append(steps[-1].source)
        for step in reversed(steps):
            self.metric.training = step.training
            if isinstance(step.source, bytes):
                self.metric.load_bytes(step.source)
            else:
                self.metric.update(**(step.batch or {}))
