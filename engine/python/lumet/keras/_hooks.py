"""Wrappers around the methods of Keras that know what `_steps` and `_names` need.

Keras has no public way for a metric or a loss to learn any of it. They are put in when the first
lumet metric or loss is made, and change nothing for a model that has none.
"""

import functools
import weakref
from collections.abc import Callable
from typing import Any

import keras
from keras.src.trainers.compile_utils import CompileMetrics

from lumet.keras import _names, _steps
from lumet.keras._backends import BACKEND

_runs = weakref.WeakKeyDictionary[Any, _steps.Run]()


def _around(kind: type, name: str, wrapper: Callable[..., Any]) -> None:
    """Makes `wrapper(original, self, ...)` the method, in the class that defines it."""
    owner = next(base for base in kind.__mro__ if name in vars(base))
    original = vars(owner)[name]

    @functools.wraps(original)
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        return wrapper(original, self, *args, **kwargs)

    setattr(owner, name, method)


def _is_kerass(owner: Any, name: str) -> bool:
    return str(getattr(getattr(owner, name), "__module__", "")).startswith("keras.")


def _make_function(kind: str, original: Any, model: Any, *args: Any, **kwargs: Any) -> Any:
    attribute, step = f"{kind}_function", f"{kind}_step"
    before = getattr(model, attribute)
    if before is not None and not (args[0] if args else kwargs.get("force")):
        return original(model, *args, **kwargs)
    run = _runs.setdefault(model, _steps.Run())
    run.logs_every_step = model.steps_per_execution == 1 and BACKEND.strategy(model) is None
    methods = step, "compute_loss", "compute_metrics", "get_metrics_result"
    is_kerass = all(_is_kerass(model, method) for method in methods)

    def only_logged(metric: Any) -> bool:
        return is_kerass and metric in _names.compiled_metrics(model)

    def make() -> Any:
        original(model, *args, **kwargs)
        return getattr(model, attribute)

    def wrap(function: Any) -> Any:
        check = _names.checker(model, run)
        return _steps.with_offers_taken(function, run, only_logged, check)

    made = BACKEND.train_function(make, model, step, wrap)
    setattr(model, attribute, _steps.with_results_found(made, run, model, kind == "train"))
    return None


def _make_predict_function(original: Any, model: Any, *args: Any, **kwargs: Any) -> Any:
    """A layer may call a loss."""
    before = model.predict_function
    returned = original(model, *args, **kwargs)
    made, run = model.predict_function, _runs.setdefault(model, _steps.Run())
    if made is before:
        return returned

    def predict(*arguments: Any) -> Any:
        with _steps.running(run, BACKEND.strategy(model), training=False):
            return made(*arguments)

    # On TensorFlow it is a tf.function, which other models' users may want to have as it is.
    held = (each for layer in model._flatten_layers() for each in vars(layer).values())
    if any(isinstance(each, _steps.Mode) for each in held):
        model.predict_function = predict
    return returned


def _reads_batch_logs(callback: Any, hook: str) -> bool:
    if not _is_kerass(callback, hook):
        return True
    return any(getattr(callback, name, "epoch") != "epoch" for name in ("save_freq", "update_freq"))


def _on_batch_begin(
    hooks: list[str], original: Any, callbacks: Any, *args: Any, **kwargs: Any
) -> None:
    original(callbacks, *args, **kwargs)
    model = getattr(callbacks, "_model", None)
    if model is not None and (run := _runs.get(model)):
        is_read = any(
            _reads_batch_logs(each, hook) for each in callbacks.callbacks for hook in hooks
        )
        run.readers = "callbacks" if is_read else "bar"


def _epoch_logs(original: Any, model: Any, logs: Any) -> Any:
    BACKEND.settle_steps(model)
    if run := _runs.get(model):
        run.check_losses(waits=True)
    chosen = original(model, logs)
    return chosen.exact() if isinstance(chosen, _steps.ShownLogs) else chosen


def _compute_loss(original: Any, model: Any, *args: Any, **kwargs: Any) -> Any:
    training = args[4] if len(args) > 4 else kwargs.get("training", True)
    if training is not False or BACKEND.is_compiling():
        return original(model, *args, **kwargs)
    token = _steps.is_evaluating.set(True)
    try:
        return original(model, *args, **kwargs)
    finally:
        _steps.is_evaluating.reset(token)


def _compiled_results(original: Any, compiled: Any) -> Any:
    results = original(compiled)
    is_ours = any(isinstance(metric, _names.Named) for metric in compiled.metrics)
    return _names.kept_apart(results, compiled.metrics) if is_ours else results


@functools.cache
def install() -> None:
    for kind, hooks in (
        ("train", ["on_train_batch_end", "on_batch_end"]),
        ("test", ["on_test_batch_end"]),
    ):
        _around(keras.Model, f"make_{kind}_function", functools.partial(_make_function, kind))
        begin = functools.partial(_on_batch_begin, hooks)
        _around(keras.callbacks.CallbackList, f"on_{kind}_batch_begin", begin)
    _around(keras.Model, "make_predict_function", _make_predict_function)
    _around(keras.Model, "_get_metrics_result_or_logs", _epoch_logs)
    _around(keras.Model, "compute_loss", _compute_loss)
    _around(CompileMetrics, "result", _compiled_results)
