"""Naming a script, with options that are Python values."""

import math
import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from lumet._arrays import to_numpy
from lumet._errors import InputError

Name: TypeAlias = str | os.PathLike[str]

_FEWEST_AS_BYTES = 4096  # writing and reading digits takes microseconds for each number


class Script(NamedTuple):
    """What the engine loads: `label=name(options)`, and the source if no file is to be read."""

    name: str
    source: str | None

    @property
    def stem(self) -> str:
        """The label, or else the name with no folder, ending or options."""
        return re.split(r"=|\(|\.lua", self.name, maxsplit=1)[0].rpartition("/")[2].strip()

    @property
    def is_stock(self) -> bool:
        return self.source is None and ".lua" not in self.name and "/" not in self.name

    @property
    def options(self) -> dict[str, Any]:
        """Those in a name as the engine writes it. Lists and tables stay as they are written."""
        text = self.name[len(re.split(r"\((?!.*\.lua)", self.name)[0]) + 1 : -1]
        found: dict[str, Any] = {}
        depth, start = 0, 0
        for mark in re.finditer(r'"(?:\\.|[^"\\])*"|[{},]|$', text, re.DOTALL):
            depth += {"{": 1, "}": -1}.get(mark[0], 0)
            if depth == 0 and mark[0] in (",", "") and text:
                name, _, value = text[start : mark.start()].partition("=")
                found[name.strip()], start = _parsed(value), mark.end()
        return found

    def with_options(self, options: Mapping[str, Any]) -> "Script":
        return script_of(self.name, self.source, options)

    def labelled(self, label: str) -> "Script":
        return Script(f"{label}=" + re.sub(r"^\s*\w+\s*=", "", self.name), self.source)


def _parsed(literal: str) -> Any:
    if literal.startswith('"'):
        escape = r"\\(\d{1,3}|.)"
        return re.sub(
            escape,
            lambda m: chr(int(m[1])) if m[1].isdigit() else m[1],
            literal[1:-1],
            flags=re.DOTALL,
        )
    if literal.startswith(("{", "@")):
        return literal
    if literal in ("true", "false"):
        return literal == "true"
    return int(literal) if literal.lstrip("-").isdigit() else float(literal)


def _literal(value: Any) -> str:
    if math.prod(getattr(value, "shape", ())) >= _FEWEST_AS_BYTES:
        array = to_numpy(value, "an option")
        if array.dtype.kind in "if":
            array = array.astype("<i8" if array.dtype.kind == "i" else "<f8")
            return f"@{array.dtype.name}:{'x'.join(map(str, array.shape))}:{array.tobytes().hex()}"
    if hasattr(value, "tolist"):
        value = value.tolist()
    elif hasattr(value, "to_list"):
        value = value.to_list()
    if value is None or isinstance(value, bool):
        return {None: "nil", True: "true", False: "false"}[value]
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, str):
        return '"' + re.sub(r'[\x00-\x1f"\\]', lambda found: f"\\{ord(found[0]):03}", value) + '"'
    if isinstance(value, Mapping):
        return "{" + _fields(value) + "}"
    if isinstance(value, list | tuple | range):
        return "{" + ", ".join(map(_literal, value)) + "}"
    raise InputError(f"an option cannot be a {type(value).__name__}; give numbers, text or lists")


def _fields(values: Mapping[str, Any]) -> str:
    for name in values:
        if not (isinstance(name, str) and name.isidentifier()):
            raise InputError(
                f"{name!r} cannot name an option; for a value for each class, give a list"
            )
    return ", ".join(f"{name}={_literal(value)}" for name, value in values.items())


def script_of(name: Name | None, source: str | None, options: Mapping[str, Any]) -> Script:
    if name is None and source is None:
        raise InputError('name a stock metric or a .lua file, or give source="..."')
    text = "script" if name is None else os.fspath(name)
    return Script(f"{text}({_fields(options)})" if options else text, source)
