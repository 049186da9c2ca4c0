"""Naming a script, with options that are Python values."""

import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from lumet._errors import InputError

Name: TypeAlias = str | os.PathLike[str]


class Script(NamedTuple):
    """What the engine loads: `label=name(options)`, and the source if no file is to be read."""

    name: str
    source: str | None

    @property
    def stem(self) -> str:
        """The label, or else the name with no folder, ending or options."""
        return re.split(r"=|\(|\.lua", self.name, maxsplit=1)[0].rpartition("/")[2].strip()

    def labelled(self, label: str) -> "Script":
        return Script(f"{label}=" + re.sub(r"^\s*\w+\s*=", "", self.name), self.source)


def _literal(value: Any) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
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
