"""Results as figures, in torchmetrics' style."""

from typing import Any

from torchmetrics.utilities.plot import plot_single_or_multi_val

from lumet._errors import InputError
from lumet._results import flattened


def plot(val: Any, ax: Any, name: str, higher_is_better: bool | None) -> tuple[Any, Any]:
    """A figure, or None if `ax` is given, and the axes."""
    is_series = isinstance(val, list | tuple)
    results = [_drawable(each, name) for each in (val if is_series else [val])]
    if isinstance(results[0], dict) or results[0].ndim < 2:
        figure, ax = plot_single_or_multi_val(
            results if is_series else results[0], ax, higher_is_better, name=name
        )
        return figure, ax
    if is_series or val.ndim > 2:
        raise InputError(f"plot draws one matrix at a time; pass one of {name}'s as val=")
    from matplotlib import pyplot

    figure, ax = pyplot.subplots() if ax is None else (None, ax)
    ax.figure.colorbar(ax.matshow(val.numpy(force=True)), ax=ax, label=name)
    return figure, ax


def _drawable(result: Any, name: str) -> Any:
    if not isinstance(result, dict):
        return result
    fields = {
        path: value
        for key, inner in result.items()
        for path, value in flattened(inner, key).items()
    }
    if any(value.numel() != 1 for value in fields.values()):
        raise InputError(
            f"plot cannot tell how {name}'s arrays ({', '.join(fields)}) go together; "
            "pass one of compute()'s as val=, or draw them with matplotlib"
        )
    return fields
