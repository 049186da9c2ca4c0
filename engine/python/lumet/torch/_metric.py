"""A Lua metric as one of torchmetrics'."""

import contextlib
import functools
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import torch
import torchmetrics
from torchmetrics.utilities.distributed import gather_all_tensors

from lumet import _metric
from lumet._errors import FileError, InputError
from lumet._lowering.programs import absorb, chosen
from lumet._ranks import merge_gathered
from lumet._recording import Recorder
from lumet._results import one_number, quiet_result, title
from lumet._script import Name
from lumet.torch import _checkpoints
from lumet.torch._autograd import Undifferentiable, is_transforming, refuse_tangents
from lumet.torch._checkpoints import packed, unpacked
from lumet.torch._distributed import merge_ranks
from lumet.torch._inputs import as_batch, is_one_sample, renamed
from lumet.torch._plots import plot
from lumet.torch._resident import ON_HOST, Resident

_TORCHMETRICS_NAMES = {"preds": "y_pred", "target": "y_true", "indexes": "query"}
# A MetricCollection never keeps these from the script. If weight= is not its input, it is refused.
_ALWAYS_PASSED = {"y_pred", "y_true", "sample_weight", "preds", "target", "weight", "weights"}
_SETTINGS = (
    "compute_on_cpu",
    "compute_with_cache",
    "dist_sync_fn",
    "dist_sync_on_step",
    "distributed_available_fn",
)
_SET_FOR_EACH_BATCH = {"_computed", "_update_count", "_forward_cache", "_one_batch"}
_REGISTERED = "lumet_state_"
_NO_GRADIENT = (
    "a lumet.torch.Metric has no gradient; to train on it, use lumet.torch.Loss, "
    "and to add it to a loss as a constant, detach it"
)


class Metric(torchmetrics.Metric):
    """Updated as `metric.update(y_pred, y_true, sample_weight=None, **extra)`.

    `compute` merges all ranks, unless `sync_on_compute` is false. `key` picks one of several named
    results, as Lightning's `self.log` needs. `lower` is as for lumet.torch.Loss. Other keywords are
    torchmetrics' own settings, or as for lumet.Metric.
    """

    # The engine holds the state. Wrappers such as Running move states about by name, so one is
    # registered, which is packed when it is read and loaded when it is set. That takes time, so the
    # inherited methods that would touch it for nothing are overridden.

    is_differentiable = False
    full_state_update = False
    _result_dtype: Any = None

    def __init__(
        self,
        metric: _metric.Named | None = None,
        /,
        *,
        key: str | None = None,
        record: Name | None = None,
        lower: bool | None = None,
        sync_on_compute: bool = True,
        process_group: Any = None,
        **options: Any,
    ) -> None:
        settings = {name: options.pop(name) for name in _SETTINGS if name in options}
        super().__init__(sync_on_compute=sync_on_compute, process_group=process_group, **settings)
        self.metric = running = _metric.running(metric, options)
        self._resident = Resident(running, chosen(lower, record), _TORCHMETRICS_NAMES)
        self.key = key
        better = getattr(self.metric, "better", None)
        object.__setattr__(self, "higher_is_better", better and better == "higher")  # or it refuses
        self._record = Recorder(record)
        self._one_batch: _metric.Running | None = None
        self._register()

    @property
    def metric(self) -> Any:
        """The engine's metric. Reading this waits for whatever a device has counted."""
        self._resident.drain(self._running)
        return self._running

    @metric.setter
    def metric(self, metric: _metric.Running) -> None:
        self.__dict__.update(metric=metric)

    @property
    def _running(self) -> Any:
        return vars(self)["metric"]

    def _register(self) -> None:
        self._judges_classes = self.metric.inputs.get("y_pred") == "labels"
        # Of metrics whose states have equal names and values, a MetricCollection updates only one.
        name = f"{_REGISTERED}{zlib.crc32(repr((self.metric._scripts, self.key)).encode()):08x}"
        self._defaults[name] = torch.empty(0, dtype=torch.uint8)
        self._persistent[name], self._reductions[name] = False, None
        # A rank that answered from its cache would leave the others waiting.
        self.compute_with_cache, self._computed = False, None

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "metric": self.metric}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_resident" not in state:
            self._resident = Resident(self._running, None, _TORCHMETRICS_NAMES)
        if not self._defaults:  # as in a pickle of version 1
            self._register()

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("_defaults", ()):
            return packed(self.metric.save_bytes())
        return super().__getattr__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _SET_FOR_EACH_BATCH:  # Module's way is slower than the update itself
            object.__setattr__(self, name, value)
        elif name.startswith(_REGISTERED):
            self._take_state(value)
        else:
            if type(self) is Metric and name not in ("training", "key"):
                _metric.refuse_option(vars(self).get("metric"), name, value)
            super().__setattr__(name, value)

    def _take_state(self, state: Any) -> None:
        try:
            self.metric.load_bytes(unpacked(state))
        except FileError as error:
            advice = "only metrics of one script and options can share a list in compute_groups"
            raise InputError(f"{error}; {advice}") from None

    def __hash__(self) -> int:
        return id(self)

    def extra_repr(self) -> str:
        return repr(self._running) + ("" if self.key is None else f", key={self.key!r}")

    # Batches

    def _wrap_update(self, update: Callable[..., None]) -> Callable[..., None]:
        """A count of updates would make a compiler start again for each."""
        counting: Callable[..., None] = super()._wrap_update(update)

        @functools.wraps(update)
        def wrapped(*args: Any, **kwargs: Any) -> None:
            if not torch.compiler.is_compiling():
                return counting(*args, **kwargs)
            self._update_count = 1
            return update(*args, **kwargs)

        return wrapped

    def _on_device(self, inputs: dict[str, Any], alone: bool) -> tuple[Any, ...] | None:
        lead = inputs.get("preds") if inputs["y_pred"] is None else inputs["y_pred"]
        if not self._resident.is_wanted(inputs["y_true"] if lead is None else lead):
            return None
        if not torch.compiler.is_compiling() and is_transforming():
            return None
        return self._resident.run(inputs, None, self.training, alone)

    def update(
        self, y_pred: Any = None, y_true: Any = None, sample_weight: Any = None, **extra: Any
    ) -> None:
        inputs = {"y_true": y_true, "y_pred": y_pred, "sample_weight": sample_weight, **extra}
        if self._on_device(inputs, False) is None:
            self._update_on_host(inputs)

    @torch.compiler.disable(reason=ON_HOST)
    def _update_on_host(self, inputs: dict[str, Any]) -> None:
        if is_transforming():
            raise InputError("update a metric outside torch.func, on what has_aux=True gives back")
        metric, inputs = self._running, self._named(inputs)
        self._record.add(inputs, metric)
        metric.training = self.training
        metric.update(**inputs)

    def forward(
        self, y_pred: Any = None, y_true: Any = None, sample_weight: Any = None, **extra: Any
    ) -> Any:
        """Updates, and gives the value of this batch alone."""
        inputs = {"y_true": y_true, "y_pred": y_pred, "sample_weight": sample_weight, **extra}
        if self._is_synced:
            raise InputError("the metric holds every rank's rows; call unsync() before a batch")
        given = [] if self._judges_classes else list(inputs.values())  # or its slopes are zero
        refuse_tangents(given)
        is_overridden = type(self).update is not Metric.update
        found = None if is_overridden else self._on_device(inputs, True)
        if found is None:
            self.update(y_pred, y_true, sample_weight, **extra)
        else:
            self._update_count = 1 if torch.compiler.is_compiling() else self._update_count + 1
        if found is not None and len(found) > 2 and not (self.dist_sync_on_step or self.key):
            value = found[2].to(self._dtype_on(found[2].device))
        else:
            value = self._batch_value(inputs, found)
        self._forward_cache = value
        sources = [each for each in given if getattr(each, "requires_grad", False)]
        return _refusing(value, sources) if sources and torch.is_grad_enabled() else value

    def _named(self, inputs: dict[str, Any]) -> dict[str, Any]:
        metric = self._running
        inputs = renamed(inputs, _TORCHMETRICS_NAMES, metric) if len(inputs) > 3 else inputs
        return as_batch(inputs) if is_one_sample(inputs, metric) else inputs

    @torch.compiler.disable(
        reason="a lumet result that is not a mean is found on the host; call update"
    )
    def _batch_value(self, inputs: dict[str, Any], on_device: tuple[Any, ...] | None) -> Any:
        alone = self._one_batch = self._one_batch or self._running.blank()
        alone.reset()
        alone.training = self.training
        if on_device is None:
            alone.update(**self._named(inputs))
        else:
            absorb(alone, self._resident.layout(on_device[0]), on_device[1].tolist())
        if self.dist_sync_on_step and self.distributed_available_fn():
            alone = self._merged(alone, self.dist_sync_fn, self.process_group)
        return self._tensors(quiet_result(alone))

    def _filter_kwargs(self, **kwargs: Any) -> dict[str, Any]:
        """What this metric takes of the keywords that a MetricCollection got for all."""
        return {
            name: value
            for name, value in kwargs.items()
            if name in _ALWAYS_PASSED
            or self._running.reads(name)
            or self._running.reads(_TORCHMETRICS_NAMES.get(name, name))
        }

    # Results

    def compute(self) -> Any:
        self.metric.training = self.training
        self._resident.raise_fault()
        return self._tensors(self._running.result())

    def _tensors(self, result: Any) -> Any:
        if self.key is not None:
            result = one_number(result, title(self._running), self.key)
        dtype = self._dtype_on(self.device)
        return _mapped(lambda each: torch.as_tensor(each, dtype=dtype, device=self.device), result)

    def _dtype_on(self, device: Any) -> Any:
        return self._result_dtype or (torch.float32 if device.type == "mps" else torch.float64)

    def set_dtype(self, dst_type: Any) -> Self:
        """Sets the dtype of results. The state stays as precise as it was."""
        self._result_dtype = torch.empty(0).type(dst_type).dtype
        super().set_dtype(dst_type)
        return self

    def plot(self, val: Any = None, ax: Any = None) -> tuple[Any, Any]:
        """Draws the result, or `val`: one result or a list of them. It needs matplotlib."""
        name = title(self._running) if self.key is None else self.key
        return plot(self.compute() if val is None else val, ax, name, self.higher_is_better)

    # State

    def reset(self) -> None:
        self.unsync(self._is_synced)
        self._update_count, self._forward_cache, self._computed = 0, None, None
        self._resident.clear()
        self._running.reset()

    def merge_state(self, incoming_state: "Metric | Mapping[str, Any]") -> None:
        """Adds the rows of another such metric, or of its `metric_state`."""
        if isinstance(incoming_state, Metric):
            self.metric.merge(incoming_state.metric)
        elif isinstance(incoming_state, Mapping) and incoming_state.keys() == self._defaults.keys():
            self._reduce_states(incoming_state)
        else:
            raise InputError("merge_state takes a metric of the same script, or its metric_state")
        self._count_as_updated()

    def _reduce_states(self, incoming_state: Mapping[str, Any]) -> None:
        for state in incoming_state.values():
            if len(state):
                self.metric.load_bytes(unpacked(state), merge=True)

    def _count_as_updated(self) -> None:
        self._update_count = max(self._update_count, int(self.metric.rows > 0))

    def _apply(self, fn: Callable[..., Any], *_: Any, **__: Any) -> Any:
        return super()._apply(fn, exclude_state=tuple(self._defaults))

    # Ranks. The inherited sync() and unsync() swap a merged copy in and out, by these methods.

    def _copy_state_dict(self) -> dict[str, Any]:
        return {"metric": self.metric}

    def _sync_dist(self, dist_sync_fn: Any = None, process_group: Any = None) -> None:
        self.metric = self._merged(self.metric, dist_sync_fn, process_group or self.process_group)

    def _merged(self, metric: _metric.Running, gather: Any, group: Any) -> Any:
        if gather in (None, gather_all_tensors):
            return merge_ranks(metric, group)
        return merge_gathered(
            metric, lambda own: map(unpacked, gather(packed(own).to(self.device), group=group))
        )

    @contextlib.contextmanager
    def sync_context(
        self,
        dist_sync_fn: Any = None,
        process_group: Any = None,
        should_sync: bool = True,
        should_unsync: bool = True,
        distributed_available: Any = None,
    ) -> Iterator[None]:
        """As in torchmetrics, but it may be nested, and an error inside it still unsyncs."""
        syncing = should_sync and not self._is_synced
        self.sync(dist_sync_fn or self.dist_sync_fn, process_group, syncing, distributed_available)
        try:
            yield
        finally:
            self.unsync(syncing and should_unsync and self._is_synced)

    # Checkpoints

    state_dict = torch.nn.Module.state_dict  # torchmetrics' would use the registered name

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, *rest: Any) -> None:
        super()._save_to_state_dict(destination, prefix, *rest)
        if any(self._persistent.values()):
            destination[prefix + _checkpoints.PERSISTENT_STATE] = packed(self.metric.save_bytes())

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        wanted = {
            prefix + _checkpoints.STATE: any(self._persistent.values()),
            prefix + _checkpoints.PERSISTENT_STATE: True,
        }
        for key in wanted.keys() & state_dict.keys():
            stored = state_dict.pop(key)
            try:
                if wanted[key]:
                    self.metric.load_bytes(unpacked(stored))
            except FileError as error:
                rest[-1].append(_checkpoints.unfit(key, error))
        self._count_as_updated()
        super()._load_from_state_dict(state_dict, prefix, *rest)


@torch.compiler.disable(reason="a lumet metric has no gradient; detach its inputs, or call update")
def _refusing(value: Any, sources: list[Any]) -> Any:
    return _mapped(lambda each: Undifferentiable.apply(_NO_GRADIENT, each, *sources), value)


def _mapped(function: Callable[[Any], Any], result: Any) -> Any:
    if isinstance(result, dict):
        return {name: _mapped(function, each) for name, each in result.items()}
    return function(result)
