"""What the tests of lowering share: the reference cases, and random expressions."""

import json
import os
import random
import warnings

import lumet
import numpy as np
from common import ROOT
from lumet._lowering.programs import Lowering, Placeholder, Program, Request

LOSSES = sorted(path.stem for path in (ROOT / "scripts" / "loss").glob("*.lua"))
EVERY_CASE = "LUMET_EVERY_CASE" in os.environ
USUAL = ("y_true", "y_pred", "sample_weight")


def engines_operations():
    return set(json.loads(lumet.Metric("mse")._lower((), None, 0, (), (), False))["operations"])


def _array(given):
    """In 32 bits, as a device would have it."""
    values = np.array(given["values"], float if "float" in given["dtype"] else given["dtype"])
    with np.errstate(over="ignore"):
        return values.astype("float32") if values.dtype.kind == "f" else values


def _is_moderate(x):
    """Whether float32 has room for its squares, and int32 for it."""
    sizes = np.abs(x[np.isfinite(x) & (x != 0)].astype(float))
    return x.size and np.all((sizes > 1e-15) & (sizes < (1e15 if x.dtype.kind == "f" else 2**24)))


def cases():
    """Each stock case with numbers that suit float32: its id, its metric, and its inputs."""
    for path in sorted((ROOT / "tests" / "cases").rglob("*.jsonl")):
        for case in map(json.loads, path.read_text().splitlines()):
            kinds = [each.get("dtype", "") for each in case.get("inputs", {}).values()]
            is_numeric = all(kind.startswith(("float", "int", "uint", "bool")) for kind in kinds)
            if "metric" in case and "error" not in case and kinds and is_numeric:
                inputs = {name: _array(each) for name, each in case["inputs"].items()}
                if all(map(_is_moderate, inputs.values())):
                    yield case["id"], case["metric"], inputs


def stem(name):
    return name.partition("(")[0]


def request_for(inputs):
    placeholders = tuple(Placeholder(n, x.dtype.name, x.shape) for n, x in inputs.items())
    return Request(placeholders, None, False, True)


def lowers(name, inputs):
    return isinstance(Lowering(lumet.Metric(name), None).find(request_for(inputs)), Program)


def is_loss(name, inputs):
    """`permute` pairs the sources by their values, which takes the host."""
    return stem(name) in LOSSES and is_float(inputs["y_pred"]) and "permute" not in name


def largest_cases(losses):
    """Where compiling takes time: the fullest case of each loss, or of each metric that lowers."""
    found = {}
    for label, name, inputs in sorted(cases(), key=lambda case: (-len(case[2]), -len(case[1]))):
        key = label if EVERY_CASE else stem(name)
        if (
            key not in found
            and is_loss(name, inputs) == losses
            and (losses or lowers(name, inputs))
        ):
            found[key] = label, name, inputs
    assert {stem(case[1]) for case in found.values()} == set(LOSSES) if losses else len(found) >= 45
    return found


def quietly(function, *arguments):
    with warnings.catch_warnings(action="ignore", category=lumet.ScriptWarning):
        return function(*arguments)


def engines_result(name, inputs):
    metric = lumet.Metric(name)
    quietly(lambda: metric.update(**inputs))
    return quietly(metric.result)


def engines_derivatives(loss, inputs):
    """The mean, and its gradients for y_pred and any weights."""
    extra = {name: x for name, x in inputs.items() if name not in USUAL}
    others = ["sample_weight"] if is_float(inputs.get("sample_weight")) else []
    found = quietly(lambda: loss.derive(*map(inputs.get, USUAL), extra, inputs=others))
    return found.loss, {"y_pred": found.gradient, **found.gradients}


def is_float(x):
    return x is not None and x.dtype.kind == "f"


def assert_close(found, expected, label, tolerance=2e-4):
    """To float32 rounding, by the size of the largest element."""
    if isinstance(expected, dict):
        assert found.keys() == expected.keys(), label
        for key in expected:
            assert_close(found[key], expected[key], f"{label} {key}", tolerance)
        return
    expected = np.asarray(expected, float)
    size = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(
        np.asarray(found, float), expected, tolerance, 2e-6 + tolerance * size / 10, err_msg=label
    )


# Each keeps the shape (rows, 4), and is smooth or has its kinks away from random data.
_FORMS = """
(A + B); (A - B); (A * B); (A / (B:abs() + 1)); (A:abs() + 0.5) ^ B:tanh(); (A % 0.7); (-A); A ^ 2
A:abs(); (A:square() + 1):sqrt(); A:tanh():exp(); A:tanh():expm1(); (A:abs() + 0.1):log()
A:abs():log1p(); (A:abs() + 1):log2(); (A:abs() + 1):log10(); A:sin(); A:cos(); A:atan2(B + 3)
A:erf(); A:erfc(); (A:abs() + 1):lgamma(); A:sigmoid(); A:logaddexp(B); A:softplus(); A:relu()
(A:tanh() * 0.9):acos()
A:xlogy(B:abs() + 1); A:floor() * B; A:ceil() + B:round(); A:sign() * B; A:clip(-0.6, 0.6)
A:maximum(B * 0.9); A:minimum(0.3); lumet.where(A:gt(0):logical_and(B:lt(1)), A, B)
A:softmax(1); A:log_softmax(0); A:cumsum(1); A:logcumsumexp(0); A:linear_scan(B:tanh(), 1)
A:sort(1); A:flip(0); (A - A:mean(0, true)); (A * B:max(1, true)); (A + B:min(0, true))
(A * B:tanh():prod(1, true)); A:take({ 3, 0, -1, 1 }, 1); A:take_along_axis(y:argsort(1), 1)
(A + B:pick(y:argmax(1)):expand_dims(1)); lumet.concat({ A:slice(1, 1), B:slice(1, 0, 1) }, 1)
A:matmul(B:transpose():matmul(y)):tanh(); A:pad({ { 0, 0 }, { 1, 1 } }):correlate({ 1, 2, -1 })
A:transpose():flip(0):transpose(); (A + B:topk(2, 1):sum(1, true)); (A * B:norm(1, true))
A:segment_sum(y:argmin(1), 4):take(y:argmax(1), 0)
A:reshape(-1, 2, 2):transpose(0, 2, 1):reshape(-1, 4)
"""
FORMS = [form.strip() for line in _FORMS.splitlines() for form in line.split(";") if form]


def random_losses(count, seed=0):
    """Sources and inputs. Between them, every `len(FORMS) / 4` have each form."""
    choices, rng = random.Random(seed), np.random.default_rng(seed)
    forms = []
    for _ in range(count):
        lines = ["local v = { p, p * 0.5 + y }"]
        for i in range(4):
            forms = forms or choices.sample(FORMS, len(FORMS))
            form = forms.pop().replace("A", f"v[{i + 2}]")
            lines.append(
                f"v[{i + 3}] = p * 0.25 + " + form.replace("B", f"v[{choices.randint(1, i + 1)}]")
            )
        body = "\n".join(lines)
        source = f"return lumet.loss(function(y, p)\n{body}\nreturn v[6] end)"
        y_true, y_pred = rng.normal(size=(2, 5, 4)).astype("float32")
        yield 'local lumet = require("lumet")\n' + source, {"y_true": y_true, "y_pred": y_pred}
