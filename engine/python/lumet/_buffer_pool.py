"""Memory for large gradients. Fresh pages take longer to fault in than a gradient does to find."""

import collections
import contextlib
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_FEWEST_ELEMENTS = 1 << 18
_CACHE_LINE = 64


def _aligned(shape: tuple[int, ...], dtype: type) -> NDArray[Any]:
    """The engine can write whole cache lines without reading them first."""
    room = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, room.data, -room.ctypes.data % _CACHE_LINE)


class _Borrowed:
    """The base of an array and of all its views, so it goes when the last of them does."""

    def __init__(self, array: NDArray[Any], home: collections.deque[NDArray[Any]]) -> None:
        self.__array_interface__ = array.__array_interface__
        self._array, self._home = array, home

    def __del__(self) -> None:
        self._home.append(self._array)


class BufferPool:
    """Keeps the last two large arrays that their users have let go of."""

    def __init__(self) -> None:
        self._returned: collections.deque[NDArray[Any]] = collections.deque(maxlen=2)

    def empty(self, shape: tuple[int, ...], dtype: type) -> NDArray[Any]:
        if math.prod(shape) < _FEWEST_ELEMENTS:
            return np.empty(shape, dtype)
        spare = None
        with contextlib.suppress(IndexError):
            spare = self._returned.pop()
        if spare is None or spare.shape != shape or spare.dtype != dtype:
            spare = _aligned(shape, dtype)
        return np.asarray(_Borrowed(spare, self._returned))
