"""Scripts replayed in PyTorch's own operations. The tests on a GPU are last."""

import copy
import math
import pickle

import lowering_common as shared
import lumet
import lumet.torch
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from common import EXAMPLES
from lowering_common import assert_close
from lumet._lowering import on_torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.utils._python_dispatch import TorchDispatchMode

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


@pytest.fixture(autouse=True)
def afresh():
    torch.manual_seed(0)
    torch.compiler.reset()


def assert_loss_agrees(label, name, inputs, device, **source):
    loss = lumet.torch.Loss(name, lower=True, **source)
    value, gradients = shared.engines_derivatives(loss.loss, inputs)
    given = {
        n: torch.tensor(x, device=device, requires_grad=n in gradients) for n, x in inputs.items()
    }
    found = loss(**given)
    found.backward()
    loss.check()
    assert_close(found.item(), value, label)
    assert_close({name: given[name].grad.cpu() for name in gradients}, gradients, label)


def on_host(result):
    return {n: on_host(x) for n, x in result.items()} if isinstance(result, dict) else result.cpu()


def tokens(rows, length, classes, device="cpu"):
    labels = torch.randint(classes, (rows, length), device=device)
    labels[:, 0] = -100
    return torch.randn(rows, length, classes, device=device, requires_grad=True), labels


def token_loss_and_accuracy():
    return (
        lumet.torch.Loss("cross_entropy", from_logits=True, ignore_index=-100),
        lumet.torch.Metric("accuracy", ignore_index=-100),
    )


def test_the_table_has_every_operation_that_is_not_host_only():
    assert {"add", "steer", "matmul", "broadcast_to"} <= shared.engines_operations()
    assert shared.engines_operations() <= on_torch.OPERATIONS.keys()


@pytest.mark.parametrize("device", DEVICES)
def test_every_reference_case_that_lowers_agrees_with_the_engine(device):
    losses, metrics = set(), set()
    for label, name, inputs in shared.cases():
        if shared.is_loss(name, inputs):
            assert_loss_agrees(label, name, inputs, device)
            losses.add(shared.stem(name))
        elif shared.lowers(name, inputs):
            metric = lumet.torch.Metric(name, lower=True)
            metric.update(**{n: torch.tensor(x, device=device) for n, x in inputs.items()})
            assert_close(
                on_host(shared.quietly(metric.compute)), shared.engines_result(name, inputs), label
            )
            metrics.add(shared.stem(name))
    assert losses == set(shared.LOSSES)
    assert {"accuracy", "f1", "confusion_matrix", "max_error", "r2", "pearson", "psnr"} <= metrics
    assert len(metrics) >= 45


@pytest.mark.parametrize("device", DEVICES)
def test_random_expressions_agree_with_the_engine(device):
    for source, inputs in shared.random_losses(30, seed=1):
        assert_loss_agrees(source, None, inputs, device, source=source)


@pytest.mark.parametrize("lower", [None, True])
@pytest.mark.parametrize("reduction", ["mean", "none"])
def test_gradgradcheck_passes(lower, reduction):
    logits, weight = torch.randn(4, 3).double(), torch.rand(4).double() + 0.5
    labels = torch.tensor([0, 2, -100, 1])
    loss = lumet.torch.Loss(
        "cross_entropy", from_logits=True, ignore_index=-100, reduction=reduction, lower=lower
    )
    given = logits.requires_grad_(), weight.requires_grad_()
    assert torch.autograd.gradgradcheck(lambda p, w: loss(p, labels, w), given)


def test_squared_error_has_its_curvature_where_it_is_zero():
    loss, p = lumet.torch.Loss("mse"), torch.tensor([0.0, 1.0])
    hessian = torch.func.jacrev(torch.func.grad(lambda x: loss(x, torch.zeros(2))))(p)
    assert hessian.tolist() == [[1, 0], [0, 1]]
    with pytest.raises(lumet.ScriptError, match="forward-mode"):
        torch.func.hessian(lambda x: loss(x, torch.zeros(2)))(p)


def test_torch_func_on_a_cpu_still_raises_for_a_bad_label():
    loss = lumet.torch.Loss("cross_entropy", from_logits=True)
    each = torch.func.vmap(torch.func.grad(loss))
    with pytest.raises(lumet.InputError, match="y_true is 5"):
        each(torch.randn(3, 4), torch.tensor([0, 5, 1]))


def test_a_language_models_batch_never_leaves_its_device():
    class Watching(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            for x in torch.utils._pytree.tree_leaves((args, result)):
                assert not torch.is_tensor(x) or x.is_meta or not x.numel(), function
            seen.add(function.overloadpacket.__name__)
            return result

    (loss, accuracy), (logits, labels), seen = (
        token_loss_and_accuracy(),
        tokens(8, 2048, 50_000, "meta"),
        set(),
    )
    with Watching():  # a meta tensor has no values, so a wait for one would raise
        loss(logits, labels).backward()
        accuracy.update(logits, labels)
        assert accuracy(logits, labels).is_meta
    assert logits.grad.shape == logits.shape
    assert {"argmax", "gather"} <= seen


@pytest.mark.parametrize("device", DEVICES)
def test_one_whole_graph_serves_every_batch_size(device):
    loss, accuracy = token_loss_and_accuracy()
    counter, hits = CompileCounterWithBackend("aot_eager" if device == "cpu" else "inductor"), []

    @torch.compile(backend=counter, fullgraph=True, dynamic=True)
    def step(logits, labels):
        accuracy.update(logits, labels)
        return loss(logits, labels)

    for rows, length in [(4, 6), (9, 3), (2, 11)]:
        logits, labels = tokens(rows, length, 7, device)
        found, expected = step(logits, labels), F.cross_entropy(logits.mT, labels)
        torch.testing.assert_close(found, expected)
        torch.testing.assert_close(*(torch.autograd.grad(x, logits) for x in (found, expected)))
        hits.append((logits.argmax(-1) == labels)[:, 1:].flatten())
    assert counter.frame_count == 1
    assert accuracy.compute().item() == pytest.approx(torch.cat(hits).double().mean().item())


def test_a_compiled_script_that_singles_out_a_length_gets_a_graph_for_each():
    source = (
        'return require("lumet").loss(function(y, p) return (p - y) * (#y == 12 and 2 or 1) end)'
    )
    step = torch.compile(
        lumet.torch.Loss(source=source), backend="aot_eager", fullgraph=True, dynamic=True
    )
    assert [step(torch.ones(n), torch.zeros(n)).item() for n in (5, 12)] == [1, 2]


def test_a_script_that_reads_numbers_breaks_the_graph_with_one_note():
    loss, (p, y) = lumet.torch.Loss(EXAMPLES / "trimmed_loss.lua"), torch.randn(2, 10)
    with pytest.warns(lumet.LoweringWarning, match=r"trimmed_loss.lua:\d+: ") as notes:
        found = [torch.compile(loss, backend="eager")(p[:n], y[:n]) for n in (10, 7)]
    assert len([x for x in notes if x.category is lumet.LoweringWarning]) == 1
    assert found == [loss(p, y), loss(p[:7], y[:7])]
    torch.compiler.reset()
    with pytest.raises(torch._dynamo.exc.Unsupported, match="fullgraph=False"):
        torch.compile(loss, backend="eager", fullgraph=True)(p, y)
    with pytest.raises(lumet.ScriptError, match=r"does not lower: .*trimmed_loss.lua:\d+"):
        lumet.torch.Loss(EXAMPLES / "trimmed_loss.lua", lower=True)(p, y)


@pytest.mark.parametrize("device", DEVICES)
def test_a_bad_label_changes_no_total_and_is_told_with_its_value(device):
    f1 = lumet.torch.Metric("f1", average="macro", lower=True)
    loss = lumet.torch.Loss("cross_entropy", from_logits=True, lower=True)
    logits = torch.eye(3, device=device, requires_grad=True)
    good, bad = torch.tensor([[0, 1, 1], [0, 2, 30_000]], device=device)
    for labels in (good, bad, bad - 1):
        f1.update(logits, labels)
    with pytest.raises(lumet.InputError, match=r"(?s)y_true is 30000 in row 2.*1 more"):
        f1.compute()
    assert f1.compute().item() == pytest.approx((1 + 2 / 3 + 0) / 3)
    value = loss(logits, bad)
    value.backward()
    assert value.isnan()
    assert not logits.grad.any()
    with pytest.raises(lumet.InputError, match="y_true is 30000 in row 2"):
        loss.check()
    loss.check()


def test_half_precision_is_widened_and_autocast_is_not_followed():
    keys, queries = torch.randn(2, 6, 5).bfloat16()
    value, gradient = lumet.Loss("info_nce").value_and_grad(keys, queries)
    with torch.autocast("cpu"):
        found = lumet.torch.Loss("info_nce", lower=True)(queries.requires_grad_(), keys)
    found.backward()
    assert_close(found.item(), value, "", 1e-5)
    assert_close(queries.grad.float(), gradient, "", 1e-2)


def test_totals_keep_their_digits_in_float32():
    total = lumet.torch.Metric("sum", lower=True)
    for value in [2.0**24, *[1.0] * 9]:
        total.update(torch.tensor([value]))
    assert total.compute() == 2**24 + 9
    r2, y = lumet.torch.Metric("r2", lower=True), 1e4 + torch.randn(4, 50)
    p = y + torch.randn(4, 50)
    for batch in zip(p, y, strict=True):
        r2.update(*batch)
    expected = 1 - (p - y).double().square().mean() / y.double().var(correction=0)
    assert r2.compute().item() == pytest.approx(expected.item(), abs=1e-5)


def test_counts_are_exact_beyond_what_float32_holds():
    matrix, count = lumet.torch.Metric("confusion_matrix", task="binary", lower=True), 2**24 + 3
    matrix.update(preds=torch.ones(1).expand(count), target=torch.ones(1).bool().expand(count))
    assert matrix.compute().tolist() == [[0, 0], [0, count]]


def test_batches_on_the_device_and_on_the_host_count_together_and_are_saved():
    metric, (p, y) = lumet.torch.Metric("rmse"), torch.randn(2, 10)
    torch.compile(metric.update, backend="eager", fullgraph=True)(p[:6], y[:6])
    for each in (copy.deepcopy(metric), pickle.loads(pickle.dumps(metric)), metric):
        each.update(p[6:], y[6:])
        assert each.compute().item() == pytest.approx(math.sqrt(F.mse_loss(p, y)))
        assert each.metric.rows == 10


def test_inputs_that_stay_unclear_are_refused_as_on_the_host():
    accuracy, rows = lumet.torch.Metric("accuracy", lower=True), torch.eye(3).long()
    accuracy.update(rows, rows)
    with pytest.raises(lumet.InputError, match="only 0 and 1"):
        accuracy.compute()
    accuracy.update(rows * 5, rows * 5)
    assert accuracy.compute() == 1


@needs_gpu
def test_a_step_on_a_gpu_never_waits_for_it():
    (loss, accuracy), (logits, labels) = token_loss_and_accuracy(), tokens(4, 64, 1000, "cuda")
    torch.cuda.set_sync_debug_mode("error")
    try:
        with torch.autocast("cuda"):
            value = loss(logits, labels)
        value.backward()
        accuracy.update(logits, labels)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    torch.testing.assert_close(value, F.cross_entropy(logits.mT, labels))
    hits = (logits.argmax(-1) == labels)[:, 1:]
    assert np.isclose(accuracy.compute().item(), hits.double().mean().item())


@pytest.mark.parametrize(("ends", "kept"), [("-3", slice(-3, None)), ("0, -2", slice(-2))])
def test_a_slice_is_clipped_on_a_short_batch(ends, kept):
    formula = f"return ((p - y) ^ 2):sort():slice(0, {ends}):sum()"
    loss = lumet.torch.Loss(source=f'return require("lumet").loss(function(y, p) {formula} end)')
    compiled = torch.compile(loss, backend="aot_eager")
    for rows in (8, 6, 2, 1):
        p = torch.arange(1.0, rows + 1)
        assert compiled(p, torch.zeros(rows)).item() == (p[kept] ** 2).sum()


def test_an_option_is_not_an_attribute():
    loss, metric = lumet.torch.Loss("huber", delta=2), lumet.torch.Metric("f1")
    loss.delta, loss.note = 2, "other names are free"
    with pytest.raises(AttributeError, match="delta is an option"):
        loss.delta = 0.1
    with pytest.raises(AttributeError, match="threshold is an option"):
        metric.threshold = 0.1
