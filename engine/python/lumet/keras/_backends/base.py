"""What the adapter asks of a back end."""

import contextlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, Literal, NoReturn, Protocol, TypeVar

import numpy as np
from keras import ops
from keras.src.backend import in_symbolic_scope
from numpy.typing import NDArray

from lumet._arrays import to_numpy
from lumet._errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])
Shape = tuple[int | None, ...]
Layout = tuple[Shape | None, str]
"""A shape, or None if not even its rank is known before the call, and a dtype."""
Tensors = dict[str, Any]
Arrays = dict[str, NDArray[Any]]
Names = tuple[str, ...]
State = Literal["by ticket", "on the host", None]
"""What a call changes: a state that its tensors name, one that they do not, or none."""

NO_SECOND_DERIVATIVE = (
    "a lumet loss on the host can be differentiated only once, and this asks for a second "
    "derivative, as a gradient penalty does; set lower=True, or write that term with keras.ops"
)
NO_HOST = (
    "TensorFlow's XLA cannot call the host; use model.compile(jit_compile=False), or on a loaded "
    "model set model.jit_compile = False"
)
NO_LABEL_GRADIENT = (
    "a lumet loss gives y_true no gradient, but y_true depends on what is being trained; pass "
    "keras.ops.stop_gradient(y_true), or for its gradient pass it as an extra input"
)


class Rule(Protocol):
    """A loss's value, and its gradients for the inputs that are `wanted`."""

    def forward(self, tensors: Tensors, wanted: Names) -> Sequence[Any]:
        """The value, and then what `backward` needs."""

    def backward(self, residuals: Sequence[Any], upstream: Any, wanted: Names) -> Sequence[Any]:
        """A gradient for each name."""

    def lowered(self, changed: Tensors) -> Any:
        """The value from the script's program, with some inputs replaced; None if it has none."""

    def late(self, tensors: Tensors, upstream: Any, name: str) -> Any:
        """The gradient of an input that `forward` could not know was wanted."""


class Backend:
    """What a back end does that runs each operation at once."""

    ticket_dtype = "int32"
    lowering: Any
    """The back end's module of lumet._lowering."""

    def wants_lowering(self, y_pred: Any, is_loss: bool) -> bool:
        """Whether a script should run in the back end's own operations, if it can."""
        return ops.is_tensor(y_pred) and not self.is_on_cpu(y_pred)

    def lowers_any_metric(self) -> bool:
        """Whether that goes for a metric whose result is not a mean."""
        return True

    def is_on_cpu(self, tensor: Any) -> bool:
        raise NotImplementedError

    def has_host(self) -> bool:
        """Whether the step that is being traced can call the host."""
        return True

    def is_read(self, tensor: Any) -> bool:
        """Where there is no host: whether the step so far computes with this tensor."""
        raise NotImplementedError

    def can_make_variables(self) -> bool:
        return True

    def makes_variables_early(self, is_forced: bool) -> bool:
        """Whether a metric must make any for its totals while Keras builds the model."""
        return False

    def shape(self, tensor: Any) -> Shape | None:
        return tuple(tensor.shape)

    def to_numpy(self, tensor: Any) -> NDArray[Any]:
        return np.asarray(tensor)

    def outside_gradient(self, tensor: Any) -> Any:
        """A tensor that carries no gradient, as the code around the gradient's would have it."""
        return tensor

    def trace_of(self, tensors: Any) -> Any:
        """What is tracing these, or the code that has them. Only that can return them."""
        return None

    def uncompiled(self, function: Function) -> Function:
        """Keeps the back end from rewriting the function's code."""
        return function

    def is_compiling(self) -> bool:
        """Whether the back end is rewriting the calling code."""
        return False

    def is_traced(self, *tensors: Any) -> bool:
        return False

    def wait(self) -> None:
        """Returns when the steps that have been started are done."""

    def expect_one_process(self, name: str) -> None:
        """A script's state is in one process, and cannot see the rows of another."""

    def strategy(self, model: Any = None) -> Hashable:
        """What the threads of the model's replicas, or this thread's, have in common."""
        return None

    def tensor(self, value: Any) -> Any:
        return ops.convert_to_tensor(value, sparse=False)

    def snapshot(self, variable: Any) -> Any:
        """The variable's value, which later assignments leave as it is."""
        return self.tensor(variable)

    def promised(self, shape: Shape) -> Shape:
        """What a traced step must be told of a result that will probably have this shape."""
        return tuple(size or 1 for size in shape)  # a call that gives nothing would not be made

    def wide(self, array: NDArray[np.float64]) -> Any:
        """What Keras's logs take, with all its digits."""
        return ops.convert_to_tensor(array, "float64")

    def call_host(
        self, function: Callable[..., Sequence[Any]], layouts: Sequence[Layout], *tensors: Any
    ) -> Sequence[Any]:
        """Runs `function` on NumPy arrays when the step runs. It gives an array for each layout."""
        results = on_arrays(function, layouts)(*tensors)
        return [ops.convert_to_tensor(each, each.dtype.name) for each in results]

    def call_host_if_used(
        self, function: Callable[..., Sequence[Any]], layouts: Sequence[Layout], *tensors: Any
    ) -> Sequence[Any]:
        """Like `call_host`, but where the back end can, a call that nothing reads is not made."""
        return self.call_host(function, layouts, *tensors)

    def call_host_in_order(
        self, function: Callable[..., Sequence[Any]], layouts: Sequence[Layout], *tensors: Any
    ) -> Sequence[Any]:
        """Like `call_host`, but made exactly once, and after the calls that were written before."""
        return self.call_host(function, layouts, *tensors)

    def call_host_together(
        self,
        function: Callable[[list[Arrays]], Sequence[Sequence[Any]]],
        layouts: Sequence[Layout],
        tensors: Tensors,
        *,
        state: State,
    ) -> Sequence[Any]:
        """One call for all replicas. It takes each one's arrays, and gives each its results."""

        def alone(*arrays: NDArray[Any]) -> Sequence[Any]:
            return function([dict(zip(tensors, arrays, strict=True))])[0]

        call = self.call_host_in_order if state == "on the host" else self.call_host
        return call(alone, layouts, *tensors.values())

    def differentiate(self, rule: Rule, tensors: Tensors) -> Any:
        """The rule's value, with its gradient for every input but y_true."""
        raise NotImplementedError

    def refusing_gradient(self, value: Any, sources: Sequence[Any], message: str) -> Any:
        """`value`, whose derivative by any of `sources` is an error."""
        raise NotImplementedError

    def metric_value(self, value: Any, sources: Sequence[Any]) -> Any:
        """`value`, marked as having no derivative where one of Keras's metrics would have one."""
        return value

    def train_function(
        self, make: Callable[[], Any], model: Any, step: str, wrap: Callable[[Any], Any]
    ) -> Any:
        """What `make` builds from the model's method `step`, with `wrap` around that method."""
        with _replaced(model, step, wrap(getattr(model, step))):
            return make()

    def note_labels(self, labels: Any) -> None:
        """A script will read these, so the back end must not have damaged them."""

    def run_steps(
        self, model: Any, function: Any, arguments: Sequence[Any], finish: Any, waits: bool
    ) -> Any:
        """`finish` of what a train function gives. Unless it `waits`, an error may come later."""
        return finish(function(*arguments))

    def settle_steps(self, model: Any) -> None:
        """Raises any error that is still to come."""


@contextlib.contextmanager
def _replaced(model: Any, name: str, method: Any) -> Iterator[None]:
    own = vars(model)
    before, own[name] = own.get(name), method
    try:
        yield
    finally:
        del own[name]
        if before is not None:
            own[name] = before


def _to_host(tensor: Any) -> NDArray[Any]:
    if dtype_of(tensor) not in ("object", "string"):
        return to_numpy(tensor, "an input")
    items = np.asarray(tensor, object)  # TensorFlow's strings are bytes
    decoded = [x.decode() if isinstance(x, bytes) else x for x in items.flat]
    return np.array(decoded, object).reshape(items.shape)


def on_arrays(
    function: Callable[..., Sequence[Any]], layouts: Sequence[Layout]
) -> Callable[..., list[NDArray[Any]]]:
    def converting(*tensors: Any) -> list[NDArray[Any]]:
        results = function(*map(_to_host, tensors))
        return [np.asarray(x, dtype) for x, (_, dtype) in zip(results, layouts, strict=True)]

    return converting


def is_building() -> bool:
    """Keras finds shapes by making the calls on made-up tensors, which on PyTorch are real."""
    return bool(in_symbolic_scope())


def is_float(tensor: Any) -> bool:
    return bool(ops.is_tensor(tensor) and "float" in dtype_of(tensor))


def dtype_of(tensor: Any) -> str:
    return str(getattr(tensor.dtype, "name", tensor.dtype)).removeprefix("torch.")


def refusal(message: str) -> Callable[[NDArray[Any]], list[Any]]:
    """For the host. A derivative that is multiplied by zero is not needed."""

    def refuse(upstream: NDArray[Any]) -> list[Any]:
        if upstream.any():
            raise InputError(message)
        return [0]

    return refuse


def refuse_several_processes(name: str) -> NoReturn:
    raise InputError(
        f"{name}'s state would hold only one worker's rows; use the devices of one process, or for "
        "a metric, leave it out of compile() and give model.predict()'s output to a lumet.Metric"
    )
