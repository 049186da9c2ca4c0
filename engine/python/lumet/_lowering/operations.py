"""The operations that every framework makes of its other ones in the same way."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from lumet._lowering.programs import Operations

_LONGEST_SCAN = (1 << 30) - 1  # for an axis whose length is not known yet


def numbers_in(text: str, shape: list[int], dtype: str) -> Any:
    """The values of an `array` step."""
    return np.array(text.split(), np.float64 if "float" in dtype else np.int64).reshape(shape)


def completed(own: dict[str, Callable[..., Any]]) -> Operations:
    """A framework's table, given those of its operations that are its own."""
    select, exp, zero = own["select"], own["exp"], own["zero"]

    def unless(mask: Any, x: Any) -> Any:
        return select(zero(x), x, mask)

    def times(a: Any, b: Any) -> Any:
        return unless((a == 0) | (b == 0), a * b)

    def steer(g: Any, a: Any, b: Any) -> Any:
        tied = select(g * 0.5, g * np.nan, a == b)
        return select(g, unless((a < b) | (g == 0), tied), a > b)

    def logaddexp(a: Any, b: Any) -> Any:
        return own["maximum"](a, b) + own["log1p"](exp(-unless(a == b, abs(a - b))))

    def correlate(x: Any, taps: Any, axis: int, count: int, length: Any) -> Any:
        terms = (taps[i] * own["slice"](x, axis, i, length) for i in range(count))
        return sum(terms, zero(x))

    def doubling(x: Any, axis: int, backwards: bool) -> Any:
        """For each round of a parallel scan: a shift along the axis, and where it is inside."""
        length = own["length"](x, axis)
        at, others = own["arange"](x, length), (None,) * (len(x.shape) - axis - 1)
        for bits in range((length if isinstance(length, int) else _LONGEST_SCAN).bit_length()):
            source = at + 2**bits if backwards else at - 2**bits
            exists = own["flip"](at, [0]) >= 2**bits if backwards else source >= 0
            safe = select(source, at, exists)
            yield (lambda y, safe=safe: own["take"](y, safe, axis)), exists[(..., *others)]

    def recurrence(factors: Any, terms: Any, axis: int, backwards: bool) -> Any:
        for i, (shifted, exists) in enumerate(doubling(terms, axis, backwards)):
            factors = shifted(factors) if backwards and i == 0 else factors
            terms = terms + unless(~exists, times(factors, shifted(terms)))
            factors = times(factors, shifted(factors))
        return terms

    def logcumsumexp(x: Any, axis: int) -> Any:
        for shifted, exists in doubling(x, axis, False):
            x = select(logaddexp(x, shifted(x)), x, exists)
        return x

    return {
        "add": operator.add,
        "subtract": operator.sub,
        "multiply": operator.mul,
        "divide": operator.truediv,
        "negative": operator.neg,
        "abs": operator.abs,
        "eq": operator.eq,
        "ne": operator.ne,
        "lt": operator.lt,
        "le": operator.le,
        "gt": operator.gt,
        "ge": operator.ge,
        "logical_and": operator.and_,
        "logical_or": operator.or_,
        "logical_not": operator.invert,
        "square": lambda a: a * a,
        "sign": lambda a: select(a, own["raw sign"](a), own["isnan"](a)),
        "relu": lambda a: own["maximum"](a, zero(a)),
        "softplus": lambda a: logaddexp(a, zero(a)),
        "logaddexp": logaddexp,
        "exp_shifted": lambda a, b: exp(a - b),
        "share": lambda a, b: unless(a == -np.inf, exp(a - b)),
        "xlogy": lambda a, b: unless((a == 0) & ~own["isnan"](b), a * own["log"](b)),
        "times": times,
        "over": lambda a, b: unless(a == 0, a / b),
        "steer": steer,
        "confine": lambda a, b: own["minimum"](b, own["maximum"](-b, a)),
        "steer_within": lambda g, a, b: steer(g, b, abs(a)),
        "correlate": correlate,
        "recurrence": recurrence,
        "logcumsumexp": logcumsumexp,
        **own,
    }
