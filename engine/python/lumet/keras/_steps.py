"""What Keras does not tell a metric or a loss: whether it trains, and who will read its result.

A step asks for each metric's result, and if the step is a user's, Keras may log the last step's
values for the whole epoch. So `result` is always exact. To spare a metric that keeps its rows from
going over them in every step, a result that goes into the step's logs untouched is replaced there
by the progress bar's value and the ticket of its state. The exact value is found from the ticket
when anything but the bar is to read it.
"""

import contextlib
import contextvars
import functools
import threading
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple, Protocol

from lumet._errors import InputError
from lumet.keras._backends import BACKEND
from lumet.keras._backends.base import NO_HOST

_PUT_OFF = "lumet result "
_FAULTS = "lumet faults "


class Source(Protocol):
    def _found(self, state: Any, strict: bool) -> dict[str, Any]: ...
    def _forget_faults(self) -> None: ...
    def _bar_value(self, shown: Any, state: Any, key: str) -> Any: ...


class Checked(Protocol):
    """A lowered loss."""

    def note(self, faults: Any) -> None: ...
    def check(self, waits: bool = True) -> None: ...


class Offer(NamedTuple):
    """A value that `result` gave in a step, and what may stand in for it."""

    value: Any
    shown: Any
    ticket: Any
    """Or a tuple of that and the totals of a lowered metric."""
    metric: Source
    key: str
    is_blank: bool
    """Whether only the host could have found the value, so that it is good for nothing but logs."""


class Run:
    """What the steps of one model are doing. Traced steps look here each time that they run."""

    def __init__(self) -> None:
        self.training = True
        self.is_asked = False
        self.readers: str | None = None
        """Who gets the next step's logs: the "bar" alone, "callbacks", or else the caller."""
        self.sources: list[tuple[Source, str]] = []
        self.losses: list[Checked] = []
        self.logs_every_step = True
        """If not, as with several replicas or steps_per_execution, logs cannot carry faults."""
        self.compiled_keys: dict[str, bool] = {}
        """What the compiled metrics log, and whether each is lumet's."""

    def watch(self, loss: Checked) -> int:
        if loss not in self.losses:
            self.losses.append(loss)
        return self.losses.index(loss)

    def check_losses(self, waits: bool) -> None:
        for loss in self.losses:
            loss.check(waits)


class Step(NamedTuple):
    run: Run
    trace: Any
    faults: list[tuple[Checked, Any]]
    offers: list[Offer]
    only_logged: Callable[[Any], bool]
    """Whether none but Keras's own code asks that metric for its result."""


class ShownLogs(dict[str, Any]):
    """Logs with the progress bar's values."""

    exact: Callable[[], dict[str, Any]]


_runs: dict[Hashable, Run] = {}  # by thread, and by strategy for the threads of its replicas
step = contextvars.ContextVar[Step | None]("step", default=None)
is_evaluating = contextvars.ContextVar("is_evaluating", default=False)


def current_run() -> Run | None:
    return _runs.get(threading.get_ident()) or _runs.get(BACKEND.strategy())


def with_offers_taken(
    function: Any, run: Run, only_logged: Callable[[Any], bool], check: Callable[[Any], None]
) -> Any:
    """Wraps a step, inside whatever traces it."""

    def taking(*arguments: Any) -> Any:
        offers: list[Offer] = []
        faults: list[tuple[Checked, Any]] = []
        token = step.set(Step(run, BACKEND.trace_of(arguments), faults, offers, only_logged))
        try:
            outputs = function(*arguments)
        finally:
            step.reset(token)
        logs = _logs_of(outputs)
        for offer in offers:
            if offer.is_blank and BACKEND.is_read(offer.value):
                raise RuntimeError(
                    f"the step computes with {offer.key}, which is not a mean, so that only the "
                    f"engine can find it; {NO_HOST}"
                )
        if offers:
            check(logs)
            logs = _put_off(logs, offers, run)
        for i, (loss, found) in enumerate(faults if isinstance(logs, dict) else ()):
            logs = {**logs, f"{_FAULTS}{run.watch(loss)} {i}": found}
        return _with_logs(outputs, logs)

    return taking


def with_results_found(function: Any, run: Run, model: Any, training: bool) -> Any:
    """Wraps a train or test function, outside whatever traces it."""
    strategy = BACKEND.strategy(model)

    def finding(*arguments: Any) -> Any:
        readers, run.readers = run.readers, None
        if readers == "bar" and finding not in (model.train_function, model.test_function):
            readers = "callbacks"  # a user's wrapper around this function may read the logs
        finish = functools.partial(_finished, run=run, readers=readers)
        with running(run, strategy, training):
            try:
                return BACKEND.run_steps(model, function, arguments, finish, readers != "bar")
            except InputError:
                for metric, _ in run.sources:  # the batch has been reported, whoever refused it
                    metric._forget_faults()
                raise

    return finding


@contextlib.contextmanager
def running(run: Run, strategy: Hashable, training: bool) -> Iterator[None]:
    if run.training != training and run.is_asked:
        BACKEND.wait()
    run.training = training
    before = {key: _runs.get(key) for key in (threading.get_ident(), strategy) if key is not None}
    _runs.update(dict.fromkeys(before, run))
    try:
        yield
    finally:
        for key, outer in before.items():
            if outer is None:
                _runs.pop(key, None)
            else:
                _runs[key] = outer


def _finished(outputs: Any, run: Run, readers: str | None) -> Any:
    logs = _logs_of(outputs)
    if run.losses and isinstance(logs, dict):
        for key in [key for key in logs if str(key).startswith(_FAULTS)]:
            run.losses[int(key.split()[-2])].note(logs.pop(key))
        run.check_losses(waits=readers is None)
    if not (run.sources and isinstance(logs, dict)):
        return outputs
    if readers != "bar":
        return _with_logs(outputs, _filled(logs, run, strict=readers is None))
    shown = ShownLogs(_filled(logs, run, strict=None))
    shown.exact = lambda: _filled(logs, run, strict=True)
    return _with_logs(outputs, shown)


def _logs_of(outputs: Any) -> Any:
    """On JAX a step gives its logs and its state."""
    return outputs[0] if type(outputs) is tuple and outputs else outputs


def _with_logs(outputs: Any, logs: Any) -> Any:
    return (logs, *outputs[1:]) if type(outputs) is tuple and outputs else logs


def _put_off(logs: Any, offers: list[Offer], run: Run) -> Any:
    if isinstance(logs, dict):
        return {key: _put_off_one(value, offers, run) for key, value in logs.items()}
    return logs


def _put_off_one(value: Any, offers: list[Offer], run: Run) -> Any:
    for offer in offers:
        if offer.value is value:
            if (source := (offer.metric, offer.key)) not in run.sources:
                run.sources.append(source)
            return {f"{_PUT_OFF}{run.sources.index(source)}": (offer.shown, offer.ticket)}
    return _put_off(value, offers, run)


def _filled(logs: Any, run: Run, strict: bool | None) -> Any:
    """With the bar's values if `strict` is None, and otherwise with the exact ones."""
    if not isinstance(logs, dict):
        return logs
    first = next(iter(logs), None)
    if not (isinstance(first, str) and first.startswith(_PUT_OFF)):
        return {key: _filled(value, run, strict) for key, value in logs.items()}
    (shown, ticket), (metric, key) = logs[first], run.sources[int(first.removeprefix(_PUT_OFF))]
    return (
        metric._bar_value(shown, ticket, key)
        if strict is None
        else metric._found(ticket, strict)[key]
    )


class Mode:
    """Gives a metric or a loss what its script sees as `self.training`."""

    _training = True

    @property
    def training(self) -> bool:
        """Set it to False while a loop of your own evaluates. Keras's loops need no setting."""
        return self._training

    @training.setter
    def training(self, training: bool) -> None:
        BACKEND.wait()
        self._training = bool(training)

    def _mode(self) -> Callable[[], bool]:
        """Made when a step is traced, and asked when it runs."""
        run, may_train = current_run(), not is_evaluating.get()
        if run:
            run.is_asked = True
        return lambda: may_train and self._training and (run is None or run.training)
