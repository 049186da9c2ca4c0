"""Metrics and collections of them."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeAlias

from lumet._engines import Settings, engine_for
from lumet._errors import Error, InputError
from lumet._native import Runner
from lumet._script import Name, Script, script_of

PICKLE_VERSION = 1


class Running(Runner):
    """What a metric and a collection share."""

    _scripts: tuple[Script, ...]
    _labels: tuple[str, ...] | None = None
    _training = True

    def _start(self, scripts: Iterable[Script], settings: Settings) -> list[Any]:
        scripts = tuple(scripts)
        self._settings = settings
        if self._labels is not None:  # the engine's labels must be identifiers
            scripts = tuple(each.labelled(f"m{i}") for i, each in enumerate(scripts))
        described = self._open(engine_for(scripts, settings), scripts, self._labels is not None)
        self._scripts = tuple(Script(about[1], about[2]) for about in described)
        self.batch_dependent = any(about[5] for about in described)
        return described

    @property
    def rows(self) -> int:
        """How many rows it has seen since it was reset."""
        return self._describe()[6]

    @property
    def has_state(self) -> bool:
        """Whether a script keeps anything in `self`."""
        return self._describe()[7]

    @property
    def inputs(self) -> dict[str, str]:
        """What the scripts say that each input holds, such as "labels" or "text"."""
        words = self._describe()[8]
        return dict(zip(words[::2], words[1::2], strict=True))

    @property
    def classes(self) -> list[Any] | None:
        """If the labels have names, those, in the order of results by class."""
        *_, names, are_numbers = self._describe()
        return [json.loads(name) if are_numbers else name for name in names] or None

    @property
    def training(self) -> bool:
        """What scripts see as `self.training`. It is true at first, and is not saved."""
        return self._training

    @training.setter
    def training(self, training: bool) -> None:
        if bool(training) != self._training:
            self._set_training(bool(training))
            self._training = bool(training)

    def merge(self, other: "Running") -> None:
        """Adds all that another of the same scripts and options has counted."""
        self._load_bytes(other.save_bytes(), True)

    def save(self, path: Name) -> None:
        """Writes the state. A failure or a kill leaves any old file as it was."""
        self._save(os.fsencode(path))

    def load(self, path: Name, *, merge: bool = False) -> None:
        """Replaces the state with a saved one, or adds that to it."""
        self._load(os.fsencode(path), merge)

    def load_bytes(self, state: bytes, *, merge: bool = False) -> None:
        """Like load, for what save_bytes gave."""
        self._load_bytes(state, merge)

    def copy(self) -> Self:
        """Another with the same script, options and state, which then goes its own way."""
        twin = type(self).__new__(type(self))
        twin.__setstate__(self.__getstate__())
        return twin

    def blank(self, **options: Any) -> Self:
        """Another with the same script and options, but for any given here, and no data."""
        twin, recipe = type(self).__new__(type(self)), self._recipe()
        recipe["scripts"] = [script.with_options(options) for script in self._scripts]
        twin.__setstate__(recipe)
        return twin

    def _recipe(self) -> dict[str, Any]:
        own = {key: value for key, value in vars(self).items() if not key.startswith("_")}
        return {
            "version": PICKLE_VERSION,
            "scripts": [tuple(script) for script in self._scripts],
            "labels": self._labels,
            "settings": self._settings._asdict(),
            "attributes": own,
        }

    def __getstate__(self) -> dict[str, Any]:
        return {**self._recipe(), "state": self.save_bytes() if self.rows else None}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        if saved["version"] > PICKLE_VERSION:
            raise InputError("a later lumet pickled this metric; upgrade lumet")
        vars(self).update(saved["attributes"])
        self._labels = saved["labels"]
        self._start((Script(*each) for each in saved["scripts"]), Settings(**saved["settings"]))
        if saved.get("state"):
            self.load_bytes(saved["state"])

    def __reduce__(self) -> tuple[Any, ...]:
        return Runner.__new__, (type(self),), self.__getstate__()

    def __repr__(self) -> str:
        names = ", ".join(repr(script.name) for script in self._scripts)
        return f"lumet.{type(self).__name__}({names})"


class Metric(Running):
    """A stock metric or a Lua script, at work.

    `metric` is a stock name or a path, perhaps with options, as in "f1(average=macro)". Other
    keywords are the script's options, and `classes` and `exact_text`, which say how labels are
    read. One that has the name of a setting here goes in `options`.
    The time limit is in seconds for each hook, and the memory limit in MB.
    """

    name: str
    better: str | None

    def __init__(
        self,
        metric: Name | None = None,
        /,
        *,
        source: str | None = None,
        options: Mapping[str, Any] | None = None,
        threads: int = 0,
        trusted: bool = False,
        time_limit: float = 0,
        memory_limit: float = 0,
        **more_options: Any,
    ) -> None:
        script = script_of(metric, source, {**(options or {}), **more_options})
        described = self._start([script], Settings(threads, trusted, time_limit, memory_limit))[0]
        self.name, self.better = described[0].partition("(")[0], described[3]

    @property
    def options(self) -> dict[str, Any]:
        """The options that were given, and not left to their defaults."""
        return self._scripts[0].options

    def reload(self, source: str | None = None) -> bool:
        """Swaps in the script as its file is now, or `source`. Gives whether the state was kept."""
        try:
            return self._reload(source)
        finally:  # a warning may be raised, after the swap
            _, name, bundle, self.better, _, self.batch_dependent, *_ = self._describe()
            self._scripts = (Script(name, bundle),)


Named: TypeAlias = Name | Metric


class Collection(Running):
    """Metrics that read each batch once between them. The result is a dict, by label.

    A Metric among them lends its script and options, not its state.
    """

    def __init__(
        self,
        metrics: Mapping[str, Named] | Iterable[Named],
        /,
        *,
        threads: int = 0,
        trusted: bool = False,
        time_limit: float = 0,
        memory_limit: float = 0,
        classes: Iterable[Any] | None = None,
        exact_text: bool = False,
    ) -> None:
        members = list(metrics.values() if isinstance(metrics, Mapping) else metrics)
        scripts = [
            each._scripts[0] if isinstance(each, Metric) else script_of(each, None, {})
            for each in members
        ]
        self._labels = tuple(
            metrics
            if isinstance(metrics, Mapping)
            else (each.name if isinstance(each, Metric) else _label(each) for each in members)
        )
        if len(set(self._labels)) < len(self._labels):
            raise InputError(f"two of the labels {self._labels} are the same; give a dict")
        scripts = [each.with_options(label_options(classes, exact_text)) for each in scripts]
        self._start(scripts, Settings(threads, trusted, time_limit, memory_limit))

    def result(self) -> dict[str, Any]:
        return dict(zip(self._labels or (), super().result().values(), strict=True))

    def result_so_far(self) -> dict[str, Any]:
        return dict(zip(self._labels or (), super().result_so_far().values(), strict=True))


def label_options(classes: Iterable[Any] | None, exact_text: bool) -> dict[str, Any]:
    """Those of the two that are set, as options."""
    options: dict[str, Any] = {"exact_text": True} if exact_text else {}
    return options if classes is None else options | {"classes": classes}


def _label(name: Name) -> str:
    """The metric as typed, and a path cut to its stem."""
    text = os.fspath(name)
    head, bracket, tail = text.partition("(")
    stem = Script(text, None).stem
    return stem if "=" in head else stem + bracket + tail


def running(metric: Name | Running | None, options: Mapping[str, Any]) -> Any:
    """A blank metric or collection, from a name and options or from one that is already made."""
    if not isinstance(metric, Running):
        return Metric(metric, **options)
    if options:
        raise InputError(f"give {', '.join(options)} where the metric is made")
    return metric.blank()


def refuse_option(metric: Running | None, name: str, value: Any) -> None:
    """A framework's own objects read such attributes for each batch, but a script would not."""
    is_plain = isinstance(value, int | float | str | list) or hasattr(value, "tolist")
    if metric is None or name.startswith("_") or not is_plain:
        return
    try:
        is_changed = metric.blank(**{name: value})._scripts != metric._scripts
    except Error:
        return
    if is_changed:
        raise AttributeError(
            f"{name} is an option, which is fixed when the object is made; make another, with "
            f"{name}={value!r}. For a schedule, have a script take it as an extra input"
        )


def direction(metric: Metric, better: str | None) -> str:
    """Whether higher or lower is better, for a framework that must know."""
    better = better or metric.better
    if better not in ("higher", "lower"):
        raise InputError(f'say whether {metric.name} is better="higher" or better="lower"')
    return better
