"""Opening an engine takes milliseconds and 0.4 MB, so stock scripts share a few."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from lumet._native import Engine
from lumet._script import Script

# Metrics on one engine take turns, so none is shared until there are this many.
_MOST_SHARED = 16
_READ_ON_OPENING = ("LUMET_THREADS", "LUMET_ISA", "LUMET_REWRITES_OFF")


class Settings(NamedTuple):
    threads: int = 0
    trusted: bool = False
    time_limit: float = 0
    memory_limit: float = 0


_shared: dict[tuple[object, ...], list[Engine]] = {}
os.register_at_fork(after_in_child=_shared.clear)  # one may have been in use


def engine_for(scripts: Iterable[Script], settings: Settings) -> Engine:
    """A user's script gets its own, where it can disturb no other, and so does one with limits."""
    if any(settings[1:]) or not all(script.is_stock for script in scripts):
        return Engine(*settings)
    key = settings.threads, len(os.sched_getaffinity(0)), *map(os.environ.get, _READ_ON_OPENING)
    engines = _shared.setdefault(key, [])
    idlest = min(engines, key=Engine.users, default=None)
    if idlest is None or (idlest.users() > 0 and len(engines) < _MOST_SHARED):
        engines.append(idlest := Engine(*settings))
    return idlest
