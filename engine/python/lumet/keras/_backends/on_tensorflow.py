"""TensorFlow: numpy_function, custom gradients, and the replicas of tf.distribute."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.ops.gradients_util import PossibleTapeGradientTypes

from lumet._lowering import on_tensorflow
from lumet.keras._backends import base


class TensorFlow(base.Backend):
    ticket_dtype = "int64"  # a GPU cannot hold a variable of int32
    lowering = on_tensorflow

    def wants_lowering(self, y_pred: Any, is_loss: bool) -> bool:
        if not tf.is_tensor(y_pred):
            return False
        is_derived_twice = is_loss and PossibleTapeGradientTypes([y_pred]) > 1
        return is_derived_twice or not (self.has_host() and self.is_on_cpu(y_pred))

    def is_on_cpu(self, tensor: Any) -> bool:
        """In a graph, a tensor has no device until it runs."""
        return "CPU" in tensor.device if tensor.device else not tf.config.get_visible_devices("GPU")

    def has_host(self) -> bool:
        return tf.executing_eagerly() or tf.__internal__.get_enclosing_xla_context() is None

    def is_read(self, tensor: Any) -> bool:
        return bool(tensor.consumers())

    def shape(self, tensor: Any) -> base.Shape | None:
        return None if tensor.shape.rank is None else tuple(tensor.shape)

    def trace_of(self, tensors: Any) -> Any:
        return tf.compat.v1.get_default_graph()

    def uncompiled(self, function: base.Function) -> base.Function:
        unconverted: base.Function = tf.autograph.experimental.do_not_convert(function)
        return unconverted

    def is_traced(self, *tensors: Any) -> bool:
        return not tf.executing_eagerly()

    def expect_one_process(self, name: str) -> None:
        strategy = tf.distribute.get_strategy()
        if 1 < strategy.num_replicas_in_sync != len(strategy.extended.worker_devices):
            base.refuse_several_processes(name)

    def strategy(self, model: Any = None) -> Hashable:
        found = tf.distribute.get_strategy() if model is None else model.distribute_strategy
        return found if found.num_replicas_in_sync > 1 else None

    def tensor(self, value: Any) -> Any:
        return tf.convert_to_tensor(super().tensor(value))  # Keras leaves a variable as it is

    def promised(self, shape: base.Shape) -> base.Shape:
        return (None,) * len(shape)

    def call_host(
        self, function: Callable[..., Sequence[Any]], layouts: Sequence[base.Layout], *tensors: Any
    ) -> Sequence[Any]:
        return self._call(function, layouts, tensors, stateful=True)

    def call_host_if_used(
        self, function: Callable[..., Sequence[Any]], layouts: Sequence[base.Layout], *tensors: Any
    ) -> Sequence[Any]:
        return self._call(function, layouts, tensors, stateful=False)

    def _call(
        self, function: Any, layouts: Sequence[base.Layout], tensors: Any, stateful: bool
    ) -> Sequence[Any]:
        if tf.executing_eagerly():
            return super().call_host(function, layouts, *tensors)
        if not self.has_host():
            raise RuntimeError(f"this needs lumet's engine, and {base.NO_HOST}")
        converting, dtypes = base.on_arrays(function, layouts), [dtype for _, dtype in layouts]
        results = tf.numpy_function(
            lambda *given: converting(*map(np.asarray, given)), tensors, dtypes, stateful=stateful
        )
        return _shaped(tf.nest.flatten(results), layouts)

    def call_host_together(
        self,
        function: Callable[[list[base.Arrays]], Sequence[Sequence[Any]]],
        layouts: Sequence[base.Layout],
        tensors: base.Tensors,
        *,
        state: base.State,
    ) -> Sequence[Any]:
        replica = tf.distribute.get_replica_context()
        # Replicas cannot meet inside a function or a branch of their own.
        graph = tf.compat.v1.get_default_graph()
        can_meet = getattr(threading.current_thread(), "graph", graph) is graph
        if replica is None or replica.num_replicas_in_sync == 1 or not (can_meet or state):
            return super().call_host_together(function, layouts, tensors, state=state)
        names, width = list(tensors), len(layouts)

        def on_host(*arrays: Any) -> list[Any]:
            starts = range(0, len(arrays), len(names))
            found = function([dict(zip(names, arrays[at:], strict=False)) for at in starts])
            return [result for results in found for result in results]

        def merged(strategy: Any, given: list[Any]) -> Any:
            count = len(strategy.extended.worker_devices)
            columns = [strategy.experimental_local_results(each) for each in given]
            flat = [column[i % len(column)] for i in range(count) for column in columns]
            found = self.call_host(on_host, [(None, dtype) for _, dtype in layouts] * count, *flat)
            return strategy.experimental_distribute_values_from_function(
                lambda each: found[each.replica_id_in_sync_group % count * width :][:width]
            )

        given = [tf.convert_to_tensor(each) for each in tensors.values()]
        return _shaped(replica.merge_call(self.uncompiled(merged), (given,)), layouts)

    def differentiate(self, rule: base.Rule, tensors: base.Tensors) -> Any:
        floats = {name: x for name, x in tensors.items() if base.is_float(x) and name != "y_true"}
        # A graph may be differentiated after it is made, by a tape that cannot be seen from here.
        is_graph = not tf.executing_eagerly()
        wanted = tuple(
            n for n, x in floats.items() if _is_watched(x) or (is_graph and n == "y_pred")
        )
        late = tuple(name for name in floats if is_graph and name not in wanted)
        fixed = {n: tf.stop_gradient(x) if base.is_float(x) else x for n, x in tensors.items()}
        value, *residuals = rule.forward(fixed, wanted)
        if not wanted:
            return value

        def backward(upstream: Any) -> list[Any]:
            gradients = [*rule.backward(residuals, upstream, wanted)]
            gradients += [rule.late(fixed, upstream, name) for name in late]
            # One number's gradients are products with `upstream`, which TensorFlow can follow.
            sources = [
                *filter(base.is_float, tensors.values()),
                *([upstream] if value.shape.rank else []),
            ]
            if tf.executing_eagerly() and not any(map(_is_watched, sources)):
                return [None, *gradients]
            return [None, *map(_refusing(sources, base.NO_SECOND_DERIVATIVE), gradients)]

        attached = tf.custom_gradient(lambda value, *_: (tf.identity(value), backward))
        return attached(value, *(floats[name] for name in wanted + late))

    def refusing_gradient(self, value: Any, sources: Sequence[Any], message: str) -> Any:
        floats = [*filter(base.is_float, sources)]
        if any(map(_is_watched, floats)):
            return _refusing(floats, message)(value)
        if tf.executing_eagerly() or not floats:
            return value

        # A tape around a tf.function finds the gradients of all its inputs, and then drops those
        # that it does not want. An error would stop it even so.
        def backward(upstream: Any) -> list[Any]:
            return [upstream, *(tf.fill(tf.shape(x), tf.cast(np.nan, x.dtype)) for x in floats)]

        return tf.custom_gradient(lambda value, *_: (tf.identity(value), backward))(value, *floats)

    def train_function(
        self, make: Callable[[], Any], model: Any, step: str, wrap: Callable[[Any], Any]
    ) -> Any:
        if isinstance(getattr(model, step), tf.types.experimental.PolymorphicFunction):
            return make()  # strategy.run must see that it is a tf.function
        return super().train_function(make, model, step, wrap)


def _shaped(tensors: Sequence[Any], layouts: Sequence[base.Layout]) -> list[Any]:
    pairs = zip(tensors, layouts, strict=True)
    return [x if shape is None else tf.ensure_shape(x, shape) for x, (shape, _) in pairs]


def _is_watched(tensor: Any) -> bool:
    """By a tape, or by a forward accumulator."""
    return bool(PossibleTapeGradientTypes([tensor]))


def _refusing(sources: Sequence[Any], message: str) -> Callable[[Any], Any]:
    """The error is an operation, since TensorFlow builds derivatives that it never runs."""

    def backward(upstream: Any) -> list[Any]:
        given = tf.stop_gradient(upstream)
        (zero,) = BACKEND.call_host_if_used(base.refusal(message), [((), "float32")], given)
        return [upstream, *(tf.fill(tf.shape(x), tf.cast(zero, x.dtype)) for x in sources)]

    attached = tf.custom_gradient(lambda value, *_: (tf.identity(value), backward))
    return lambda value: attached(value, *sources)


BACKEND = TensorFlow()
