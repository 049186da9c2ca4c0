"""tests/surface/python.txt has the names and arguments that the manual shows."""

import importlib
import inspect
import re

from common import ROOT

MODULES = [
    "lumet",
    *(
        f"lumet.{name}"
        for name in ["dask", "keras", "lightgbm", "sklearn", "torch", "transformers", "xgboost"]
    ),
]


def with_arguments(name, function):
    yield name
    for position, argument in enumerate(inspect.signature(function).parameters.values()):
        place = f" at {position}" if argument.kind <= argument.POSITIONAL_OR_KEYWORD else ""
        if argument.name != "self" and not argument.name.startswith("_"):
            yield f"{name}({argument.name}{place})"


def members(name, kind):
    yield name
    for base in kind.__mro__:
        for key, member in vars(base).items() if base.__module__.startswith("lumet") else ():
            if key.startswith("_") and key not in ("__init__", "__call__"):
                continue
            member = getattr(kind, key)
            yield from (
                with_arguments(f"{name}.{key}", member) if callable(member) else [f"{name}.{key}"]
            )


def exported():
    for module in map(importlib.import_module, MODULES):
        for key in module.__all__:
            name, value = f"{module.__name__}.{key}", getattr(module, key)
            if inspect.isclass(value):
                yield from members(name, value)
            else:
                yield from with_arguments(name, value) if callable(value) else [name]


def surface():
    manual = "".join(page.read_text() for page in sorted(ROOT.glob("docs/*.md")))
    code = " ".join(manual.replace("```", "`").split("`")[1::2])
    shown = {*re.findall(r"\w+", code), "__init__", "__call__", "at"}
    return [name for name in exported() if set(re.findall(r"[A-Za-z_]\w*", name)) <= shown]


def test_the_surface_is_as_listed():
    assert set(surface()) == set((ROOT / "tests/surface/python.txt").read_text().splitlines())
