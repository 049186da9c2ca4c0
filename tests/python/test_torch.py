"""lumet.torch's loss and metric, beside those of torch and torchmetrics."""

import copy
import io
import math
import re

import lumet
import lumet.torch
import numpy as np
import pytest
import torch
import torchmetrics
from common import ROOT, exact_auc, scored
from pytest import approx
from torch import nn
from torch.autograd import forward_ad
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, TensorDataset
from torchmetrics import classification, regression, retrieval, wrappers

STATES = ROOT / "tests" / "states"
WARMING = STATES / "warming.lua"
ONE, ZERO = torch.ones(1), torch.zeros(1)
REDUCTIONS = ["mean", "sum", "none"]
GPU = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))
LABELS, SCORES = scored(101)
ROWS = TensorDataset(torch.tensor(SCORES), torch.tensor(LABELS))


@pytest.mark.parametrize("device", ["cpu", GPU])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32, torch.float64])
def test_tensors_of_any_kind(dtype, device):
    y_pred = torch.tensor([[1, 3], [2, 4]], dtype=dtype, device=device, requires_grad=True)
    loss = lumet.torch.Loss("mse")(y_pred.T, torch.zeros(1, device=device).expand(2, 2))
    loss.backward()
    assert (loss.item(), y_pred.grad.tolist()) == (7.5, [[0.5, 1.5], [1, 2]])


def test_a_lazy_minus_sign_is_kept():
    metric = lumet.Metric(source="return function(y) return y end")
    metric.update(torch.tensor([2j]).conj().imag)
    assert metric.result() == -2


def trained(loss, targets):
    torch.manual_seed(0)
    inputs, model = torch.randn(64, 5), torch.nn.Linear(5, 3)
    optimiser = torch.optim.SGD(model.parameters(), 0.05)
    for _ in range(40):
        optimiser.zero_grad()
        values = loss(model(inputs), targets(inputs))
        (values * torch.linspace(0, 1, values.numel() + 1)[1:].view(values.shape)).sum().backward()
        optimiser.step()
        model.weight.data.clamp_(-2, 2)
    return model.weight.detach().numpy()


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize(
    ("name", "theirs", "settings", "targets"),
    [
        ("huber(delta=0.5)", torch.nn.HuberLoss, {"delta": 0.5}, lambda x: x[:, :3].sin()),
        (
            "cross_entropy(from_logits=true, class_weight={1, 2, 0.5}, ignore_index=-100)",
            torch.nn.CrossEntropyLoss,
            {"weight": torch.tensor([1, 2, 0.5])},
            lambda x: torch.where(x[:, 4] > 1, -100, x[:, :3].argmax(1)),
        ),
    ],
)
def test_training_gives_the_weights_that_torchs_loss_does(
    name, theirs, settings, targets, reduction
):
    scale = 1 if reduction == "mean" else 1 / 64
    ours, theirs = (
        lumet.torch.Loss(name, reduction=reduction),
        theirs(reduction=reduction, **settings),
    )
    weights = [trained(lambda *a, f=f: scale * f(*a), targets) for f in (ours, theirs)]
    np.testing.assert_allclose(*weights, atol=1e-5)


def test_extra_inputs_get_gradients():
    source = "return require('lumet').loss(function(y, p, _, x) return (p * x.gain - y) ^ 2 end)"
    loss, y_true = lumet.torch.Loss(source=source), torch.ones(3)
    inputs = [torch.rand(3, dtype=torch.float64, requires_grad=True) for _ in range(2)]
    assert torch.autograd.gradcheck(lambda p, gain: loss(p, y_true, gain=gain), inputs)


def test_unreduced_values_take_a_column_of_weights_and_a_factors_slope():
    source = 'return require("lumet").loss(function(_, p) return p:sum(1), p:sum(1) ^ 2 end)'
    y_pred = torch.tensor([[1.0], [2.0]], requires_grad=True)
    values = lumet.torch.Loss(source=source, reduction="none")(
        y_pred, sample_weight=torch.tensor([[1.0], [10.0]])
    )
    values.sum().backward()
    assert values.tolist() == [1, 80]
    assert y_pred.grad.tolist() == [[3], [120]]


def listed_for(torch_name):
    """The stock loss, with its options, that a script's header gives for one of torch's."""
    for path in ROOT.glob("scripts/*/*.lua"):
        if found := re.search(rf"(?m)^---  torch {torch_name}(?:: (.*))?$", path.read_text()):
            return found[1] or path.stem
    raise LookupError(torch_name)


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_what_is_listed_for_a_torch_loss_reduces_as_it_does(reduction):
    torch.manual_seed(0)
    scores, ids, bits = torch.randn(5, 3), torch.randint(3, (5,)), torch.randn(5, 3).gt(0).float()
    cases = {
        "MSELoss L1Loss HuberLoss SmoothL1Loss PoissonNLLLoss": (scores, bits),
        "BCEWithLogitsLoss MultiLabelSoftMarginLoss": (scores, bits),
        "BCELoss": (scores.sigmoid(), bits),
        "SoftMarginLoss HingeEmbeddingLoss": (scores, 2 * bits - 1),
        "CrossEntropyLoss NLLLoss MultiMarginLoss": (scores.log_softmax(1), ids),
        "MultiLabelMarginLoss": (scores, torch.stack([ids, ids * 0 - 1, ids], 1)),
    }
    for names, batch in cases.items():
        for name in names.split():
            ours = lumet.torch.Loss(listed_for(name), reduction=reduction)(*batch)
            torch.testing.assert_close(
                ours, getattr(nn, name)(reduction=reduction)(*batch), msg=name
            )


def test_a_loss_takes_torchs_keywords():
    assert lumet.torch.Loss("mse")(input=torch.tensor([3.0]), target=torch.ones(1)) == 4


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_one_sample_needs_no_batch_axis(reduction):
    for name, batch in {
        "MSELoss": (torch.tensor(3.0), torch.tensor(1.0)),
        "CrossEntropyLoss": (torch.tensor([1.0, 2, 4]), torch.tensor(1)),
    }.items():
        ours = lumet.torch.Loss(listed_for(name), reduction=reduction)
        torch.testing.assert_close(ours(*batch), getattr(nn, name)(reduction=reduction)(*batch))
    assert lumet.torch.Metric("mse")(torch.tensor(3.0), torch.tensor(1.0)) == 4


def test_compiling_is_right_and_tracing_is_refused():
    loss, y_pred = lumet.torch.Loss("mse"), torch.tensor([3.0], requires_grad=True)
    torch.compile(lambda p: loss(2 * p, ZERO), backend="eager")(y_pred).backward()
    assert y_pred.grad == 24
    with pytest.raises(RuntimeError, match="as a constant"):
        torch.jit.trace(loss, (ONE, ZERO))


# Derivatives


@pytest.mark.parametrize("predicting", [True, False])
@pytest.mark.parametrize(
    ("reduction", "expected"),
    [("sum", [1, 9, 4]), ("none", [1, 9, 4]), ("mean", [-2, 2, -0.5])],  # (value - 5) / 2
)
def test_weights_get_their_gradient_even_where_they_are_0(reduction, expected, predicting):
    y_pred = torch.tensor([1.0, 3, 2], requires_grad=predicting)
    weight = torch.tensor([1.0, 1, 0], requires_grad=True)
    lumet.torch.Loss("mse", reduction=reduction)(y_pred, torch.zeros(3), weight).sum().backward()
    assert weight.grad.tolist() == approx(expected)


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_weights_that_the_script_reads_get_that_gradient_too(reduction):
    source = "return require('lumet').loss(function(y, p, w) return (p * w - y) ^ 2 end)"
    loss = lumet.torch.Loss(source=source, reduction=reduction)
    inputs = [(1 + torch.rand(3, dtype=torch.float64)).requires_grad_() for _ in range(2)]
    assert torch.autograd.gradcheck(lambda p, weight: loss(p, torch.ones(3), weight), inputs)


def test_a_row_of_weight_0_may_hold_nan():
    y_pred = torch.tensor([2.0, math.nan], requires_grad=True)
    values = lumet.torch.Loss("mse", reduction="none")(y_pred, torch.zeros(2), torch.eye(2)[0])
    values.sum().backward()
    assert (values.tolist(), y_pred.grad.tolist()) == ([4, 0], [4, 0])


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize(
    "differentiate",
    [
        lambda value, slope, w: (value + slope.square().sum()).backward(),
        lambda value, slope, w: torch.autograd.grad(slope.sum(), w, allow_unused=True),
    ],
    ids=["gradient penalty", "grad of grad"],
)
def test_a_second_derivative_on_the_host_raises(differentiate, reduction):
    w = torch.tensor([2.0, 3], requires_grad=True)
    value = lumet.torch.Loss("mse", reduction=reduction, lower=False)(w * w, torch.zeros(2)).sum()
    (slope,) = torch.autograd.grad(value, w, create_graph=True)
    assert slope.tolist() == ([16, 54] if reduction == "mean" else [32, 108])
    with pytest.raises(RuntimeError, match="second derivative"):
        differentiate(value, slope, w)


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_a_hessian_on_the_host_raises_and_is_not_zero(reduction):
    loss = lumet.torch.Loss("mse", reduction=reduction, lower=False)
    with pytest.raises(RuntimeError, match="second derivative"):
        torch.autograd.functional.hessian(lambda p: loss(p, torch.zeros(2)).sum(), torch.ones(2))


def test_a_penalty_that_needs_only_first_derivatives_of_the_loss_is_right():
    def gradient(loss):
        w = torch.tensor([1.0, 2], requires_grad=True)
        (slope,) = torch.autograd.grad((w**3).sum(), w, create_graph=True)
        return torch.autograd.grad(loss(slope, torch.ones(2)), w)

    torch.testing.assert_close(gradient(lumet.torch.Loss("mse")), gradient(nn.MSELoss()))


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_a_loss_may_be_changed_in_place_and_differentiated_twice_over(reduction):
    y_pred = torch.tensor([3.0], requires_grad=True)
    value = lumet.torch.Loss("mse", reduction=reduction)(y_pred, torch.zeros(1))
    value /= 2
    value.backward(retain_graph=True)
    value.backward()
    assert y_pred.grad == 6


@pytest.mark.parametrize("tracking", [True, False])
@pytest.mark.parametrize("position", range(3))
@pytest.mark.parametrize("kind", [lumet.torch.Loss, lumet.torch.Metric])
def test_a_tangent_on_any_input_raises(kind, position, tracking):
    inputs = [torch.ones(2) for _ in range(3)]
    with forward_ad.dual_level(), torch.set_grad_enabled(tracking):
        inputs[position] = forward_ad.make_dual(inputs[position], torch.ones(2))
        with pytest.raises(RuntimeError, match="forward-mode"):
            kind("mse")(*inputs)


@pytest.mark.parametrize("reduction", ["mean", "sum"])
@pytest.mark.parametrize(
    "transform",
    [
        torch.func.grad,
        torch.func.jacrev,
        torch.func.vmap,
        lambda f: torch.func.vmap(torch.func.grad(f), 1),
        lambda f: torch.func.vmap(torch.func.vmap(torch.func.grad(f))),
        lambda f: torch.func.grad(lambda *batch: torch.func.vmap(f)(*batch).square().sum()),
    ],
    ids=["grad", "jacrev", "vmap", "vmap of grad", "each element", "grad of vmap"],
)
@pytest.mark.parametrize("lower", [None, False])
def test_torch_func_gives_what_it_does_for_torchs_loss(transform, reduction, lower):
    batch = torch.arange(6.0).view(2, 3), torch.eye(3)[:2]
    losses = lumet.torch.Loss("huber", reduction=reduction, lower=lower), nn.HuberLoss(reduction)
    torch.testing.assert_close(*(transform(loss)(*batch) for loss in losses))


def test_torch_func_raises_for_what_the_host_does_not_supply():
    grad, ones = torch.func.grad, torch.ones(2, 2)
    loss, each = (lumet.torch.Loss("mse", reduction=x, lower=False) for x in ("sum", "none"))
    assert grad(lambda weight: loss(3 * ONE, ONE, weight))(ONE) == 4
    for cause, transformed in {
        "second derivative": grad(lambda p: grad(loss)(p, ones).sum()),
        "forward-mode": torch.func.hessian(lambda p: loss(p, ones)),
        "only y_pred": grad(lambda y: torch.func.vmap(loss)(ones, y).sum()),
        "use vmap": grad(lambda p: each(p, ones).sum()),
        "has_aux": grad(lambda p: lumet.torch.Metric("mse")(p, ones)),
    }.items():
        with pytest.raises(lumet.Error, match=cause):
            transformed(ones)


def test_labels_and_options_that_want_a_gradient_are_refused():
    learned = torch.ones(1, requires_grad=True)
    with pytest.raises(lumet.InputError, match="y_true gets no gradient"):
        lumet.torch.Loss("mse")(torch.ones(1), learned)
    with pytest.raises(lumet.InputError, match="delta is a constant"):
        lumet.torch.Loss("huber", delta=learned[0])
    with pytest.raises(lumet.InputError, match="class_weight is a constant"):
        lumet.torch.Loss("cross_entropy", class_weight=[1, learned[0]])
    with pytest.raises(lumet.InputError, match=r"torch\.stack"):
        lumet.torch.Loss("mse")(ONE, ZERO, [learned[0]])


@pytest.mark.parametrize("reentrant", [True, False])
def test_activation_checkpointing_is_right_unless_it_would_move_a_state(reentrant):
    def gradient(loss):
        y_pred = torch.tensor([3.0], requires_grad=True)
        checkpoint(loss, y_pred, ZERO, use_reentrant=reentrant).backward()
        return y_pred.grad

    assert gradient(lumet.torch.Loss("mse")) == 6
    with pytest.raises(RuntimeError, match="outside the checkpointed"):
        gradient(lumet.torch.Loss(WARMING))


def test_a_tangent_on_the_way_back_raises():
    y_pred = torch.ones(1, requires_grad=True)
    values = lumet.torch.Loss("mse", reduction="none")(y_pred, ZERO)
    with forward_ad.dual_level(), pytest.raises(RuntimeError, match="forward-mode"):
        torch.autograd.grad(values * forward_ad.make_dual(ONE, ONE), y_pred)


def test_training_on_a_metric_raises():
    y_pred, metric = torch.tensor([0.75], requires_grad=True), lumet.torch.Metric("mse")
    with pytest.raises(RuntimeError, match=r"lumet\.torch\.Loss"):
        (y_pred.sum() + metric(y_pred, torch.ones(1))).backward()
    assert metric.clone().compute() == 1 / 16
    assert not lumet.torch.Metric("accuracy")(y_pred, torch.ones(1)).requires_grad


# Train and eval mode

LAZY = """
  local Lazy = require("lumet").loss({ batch_dependent = true })
  function Lazy:update(y_true, y_pred)
    self.steps = (self.steps or 0) + 1
    return self.steps * (y_pred - y_true) ^ 2
  end
  return Lazy
"""


@pytest.mark.parametrize("kind", [lumet.torch.Loss, lumet.torch.Metric])
def test_a_script_sees_the_modules_mode(kind):
    source = """
      local Mode = require("lumet").loss({})
      function Mode:update(_, y_pred) return y_pred * (self.training and 2 or 3) end
      return Mode
    """
    model = nn.Sequential(kind(source=source))
    assert [model.train(mode)(ONE) for mode in (True, False, True)] == [2, 3, 2]
    model[0].training = False  # as Lightning restores it
    assert model(ONE) == 3


@pytest.mark.parametrize("source", [WARMING.read_text(), LAZY], ids=["from reset", "from update"])
def test_eval_mode_does_not_move_a_losss_state(source):
    loss = lumet.torch.Loss(source=source)
    modes = [False, False, True, False, False, True, True]
    assert [loss.train(mode)(ONE, ZERO) for mode in modes] == [1, 1, 1, 2, 2, 2, 3]


# Checkpoints


def reloaded(state_dict):
    torch.save(state_dict, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


def parts(delta=2):
    return nn.ModuleDict(
        {
            "net": nn.Linear(1, 1),
            "auc": lumet.torch.Metric("roc_auc"),
            "huber": lumet.torch.Loss("huber", delta=delta),
            "warming": lumet.torch.Loss(WARMING),
        }
    )


def test_only_a_loss_with_state_adds_to_a_state_dict():
    model = parts()
    model.auc.update(*ROWS[:50])
    model.huber(ONE, ZERO)
    assert list(model.state_dict()) == ["net.weight", "net.bias", "warming.lumet_state"]


def test_a_stock_loss_stores_nothing_and_needs_nothing_of_earlier_batches():
    batches = [(torch.rand(3, 4), torch.rand(3, 4).round()) for _ in range(2)]
    for path in ROOT.glob("scripts/loss/*.lua"):
        assert not lumet.torch.Loss(path.stem).state_dict(), path.stem
        if lumet.Loss(path.stem).has_state:  # totals for its result
            used, fresh = (lumet.torch.Loss(path.stem, pooled=True) for _ in range(2))
            used(*batches[0])
            assert used(*batches[1]) == fresh(*batches[1])


def test_a_persistent_metric_is_stored_and_any_metric_takes_it():
    first, second = parts(), parts()
    first.auc.persistent(True)
    first.auc.update(*ROWS[:50])
    second.load_state_dict(reloaded(first.state_dict()))
    second.auc.update(*ROWS[50:])
    assert second.auc.compute() == approx(exact_auc(LABELS, SCORES))
    first.auc.persistent(False)
    assert not first.auc.state_dict()


@pytest.mark.parametrize("source", [WARMING.read_text(), LAZY], ids=["from reset", "from update"])
def test_a_checkpoint_keeps_a_losss_state(source):
    first, second = (lumet.torch.Loss(source=source) for _ in range(2))
    first(ONE, ZERO)
    second.load_state_dict({key: x.half() for key, x in reloaded(first.state_dict()).items()})
    second.load_state_dict({})
    assert second(ONE, ZERO) == 2


def test_a_state_that_does_not_fit_is_an_error_with_its_key():
    saved, model = parts().state_dict(), parts()
    model["warming"] = lumet.torch.Loss(source=WARMING.read_text().replace("= 0", "= 5"))
    with pytest.raises(RuntimeError, match=r"warming\.lumet_state.*delete the key"):
        model.load_state_dict(saved)
    assert model.warming(ONE, ZERO) == 6


@pytest.mark.parametrize("kind", [lumet.torch.Loss, lumet.torch.Metric])
def test_parameters_of_a_subclass_are_stored(kind):
    first, second = kind("mse"), kind("mse")
    first.gain, second.gain = nn.Parameter(ONE.clone()), nn.Parameter(ZERO.clone())
    second.load_state_dict(first.state_dict())
    assert second.gain == 1
    with pytest.raises(RuntimeError, match="stray"):
        second.load_state_dict({**first.state_dict(), "stray": ONE})


@pytest.mark.parametrize("persistent", [True, False])
def test_a_checkpoint_of_version_1_loads_strictly(persistent):
    model = parts(delta=1)  # it was 2
    model.auc.persistent(persistent)
    model.load_state_dict(torch.load(STATES / "checkpoint-1.pt", weights_only=True))
    model.auc.update(torch.tensor([0.0, 1]), torch.tensor([0, 1]))
    assert model.auc.compute() == approx(5 / 6 if persistent else 1)
    assert (model.net(ONE), model.warming(ONE, ZERO), model.huber(5 * ONE, ZERO)) == (7, 2, 4.5)


def test_modules_pickled_by_version_1_go_on():
    model = torch.load(STATES / "modules-1.pt", weights_only=False)
    assert model.auc.compute() == 0.5
    assert model.auc(torch.tensor([0.0, 1]), torch.tensor([0, 1])) == 1
    assert model.auc.compute() == approx(5 / 6)
    assert (model.warming(ONE, ZERO), model.huber(5 * ONE, ZERO)) == (2, 8)
    model.auc.persistent(True)
    assert model.auc.state_dict()


# torchmetrics


def test_a_metric_collection_updates_each_member():
    names = ["mae", "mse", "max_error"]
    members = torchmetrics.MetricCollection({name: lumet.torch.Metric(name) for name in names})
    members.update(torch.tensor([1.0]), torch.tensor([0.0]))
    assert members(torch.tensor([3.0]), torch.tensor([0.0]))["mse"] == 9
    members.update(torch.tensor([2.0]), torch.tensor([0.0]))
    assert members.clone().compute() == approx({"mae": 2, "mse": 14 / 3, "max_error": 3})


def test_a_collection_does_not_group_metrics_of_one_script():
    source = """
      local Ends = {}
      function Ends:reset() self.least = require("lumet").Min() end
      function Ends:update(_, y_pred) self.least:add(y_pred) end
      function Ends:result() return { low = self.least:value(), twice = 2 * self.least:value() } end
      return Ends
    """
    members = torchmetrics.MetricCollection(
        {key: lumet.torch.Metric(source=source, key=key) for key in ("low", "twice")}
    )
    for value in (5.0, 3.0):
        members.update(torch.tensor([value]))
    assert len(members.compute_groups) == 2
    assert members.compute() == {"low": 3, "twice": 6}


def test_a_compute_group_of_two_scripts_is_refused():
    members = {name: lumet.torch.Metric(name) for name in ("precision", "recall")}
    with pytest.raises(lumet.InputError, match="compute_groups"):
        torchmetrics.MetricCollection(members, compute_groups=[list(members)]).update(ONE, ONE)


def test_a_collection_gives_each_member_the_keywords_that_it_reads():
    members = torchmetrics.MetricCollection(
        {
            "ndcg": lumet.torch.Metric("ndcg"),
            "their_ndcg": retrieval.RetrievalNormalizedDCG(),
            "mae": lumet.torch.Metric("mae"),
            "their_mae": regression.MeanAbsoluteError(),
        }
    )
    torch.manual_seed(0)
    batch = {"preds": torch.rand(12), "target": torch.arange(12) % 3}
    stepped = members(**batch, indexes=torch.arange(12) // 4)
    for found in (stepped, members.compute()):
        assert found["ndcg"].item() == approx(found["their_ndcg"].item())
        assert found["mae"].item() == approx(found["their_mae"].item())
    with pytest.raises(lumet.InputError, match="sample_weight"):
        members.update(**batch, indexes=torch.arange(12) // 4, weight=torch.ones(12))


def test_a_script_still_gets_an_input_that_it_calls_target():
    metric = lumet.torch.Metric(source="return function(_, p, _, x) return p - x.target end")
    assert metric(5 * ONE, target=ONE) == 4


WRAPPERS = {
    "Running": lambda make: wrappers.Running(make(), 2),
    "MinMax": lambda make: wrappers.MinMaxMetric(make()),
    "BootStrapper": lambda make: wrappers.BootStrapper(make(), 4, quantile=0.9, raw=True),
    "Multioutput": lambda make: wrappers.MultioutputWrapper(make(), 2),
    "Lambda": lambda make: wrappers.LambdaInputTransformer(make(), transform_pred=torch.abs),
    "BinaryTarget": lambda make: wrappers.BinaryTargetTransformer(make()),
    "arithmetic": lambda make: (make() + 1) / make() ** 0.5,
    "Running collection": lambda make: torchmetrics.MetricCollection(
        {"all": make(), "two": wrappers.Running(make(), 2), "three": wrappers.Running(make(), 3)},
        compute_groups=False,
    ),
}


def life_of(metric, batches):
    """All that a metric gives as it is called, updated, moved, copied and reset."""
    torch.manual_seed(1)
    found = [metric(*batch) for batch in batches[:3]]
    found.append(metric.compute())
    metric = copy.deepcopy(metric.to("cpu").float())
    metric.update(*batches[3])
    found.append(metric.compute())
    metric.reset()
    metric.update(*batches[0])
    return [*found, metric.compute()]


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_wrapper_gives_what_it_does_around_torchmetrics_own(wrap):
    torch.manual_seed(0)
    batches = [torch.randn(2, rows, 2) for rows in (9, 14, 11, 12)]
    ours, theirs = wrap(lambda: lumet.torch.Metric("mae")), wrap(regression.MeanAbsoluteError)
    found = life_of(ours, batches), life_of(theirs, batches)
    torch.testing.assert_close(*found, check_dtype=False, atol=1e-5, rtol=0)


def test_classwise_and_its_checkpoint():
    torch.manual_seed(0)
    batches = [(torch.randn(20, 3), torch.arange(20) % 3) for _ in range(4)]
    ours, theirs = (
        wrappers.ClasswiseWrapper(metric, ["a", "b", "c"], prefix="f1_")
        for metric in (
            lumet.torch.Metric("f1", average="none"),
            classification.MulticlassF1Score(3, average=None),
        )
    )
    found = life_of(ours, batches), life_of(theirs, batches)
    torch.testing.assert_close(*found, check_dtype=False, atol=1e-6, rtol=0)
    fresh = ours.clone()
    fresh.reset()
    assert not ours.state_dict()
    ours.persistent(True)
    fresh.load_state_dict(reloaded(ours.state_dict()))
    assert fresh.compute() == ours.compute()


def test_a_tracker_and_several_tasks():
    tracker = wrappers.MetricTracker(lumet.torch.Metric("mae"))
    for miss in (3, 1, 2):
        tracker.increment()
        tracker.update(miss * ONE, ZERO)
    assert tracker.best_metric(return_step=True) == (1, 1)
    tasks = wrappers.MultitaskWrapper({name: lumet.torch.Metric(name) for name in ("mae", "mse")})
    tasks.update({"mae": 3 * ONE, "mse": 4 * ONE}, {"mae": ONE, "mse": ONE})
    assert tasks.compute() == {"mae": 2, "mse": 9}


def test_states_merge_from_a_metric_or_its_metric_state():
    whole, part = lumet.torch.Metric("mae"), lumet.torch.Metric("mae")
    whole.update(4 * ONE, ZERO)
    part.update(ONE, ZERO)
    assert whole.compute() == 4
    whole.merge_state(part)
    whole.merge_state(part.metric_state)
    assert whole.compute() == 2


def test_torchmetrics_settings_and_dtype():
    metric = lumet.torch.Metric(
        "mae",
        compute_on_cpu=True,
        compute_with_cache=False,
        distributed_available_fn=lambda: True,
        dist_sync_fn=lambda state, group: [state, state],
    )
    metric.update(ONE, ZERO)
    with metric.sync_context():
        assert metric.metric.rows == 2
    assert metric.half().compute().dtype == torch.float64
    assert metric.set_dtype(torch.float32).compute().dtype == torch.float32
    assert metric.metric.rows == 1


def test_plot_draws_a_value_a_series_and_a_matrix():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    metric, matrix = lumet.torch.Metric("mae"), lumet.torch.Metric("confusion_matrix")
    steps = [metric(miss * ONE, ZERO) for miss in (1, 3)]
    _, ax = metric.plot()
    assert (ax.get_ylabel(), np.ravel(ax.lines[0].get_ydata()).tolist()) == ("mae", [2])
    assert metric.plot(steps)[1].lines[0].get_ydata().tolist() == [1, 3]
    matrix.update(torch.tensor([0, 1, 1]), torch.tensor([0, 0, 1]))
    assert matrix.plot()[1].images[0].get_array().tolist() == [[1, 1], [0, 1]]
    curve = lumet.torch.Metric("roc_curve")
    curve.update(*ROWS[:])
    with pytest.raises(lumet.InputError, match="matplotlib"):
        curve.plot()
    pyplot.close("all")


def test_the_first_batches_are_recorded(tmp_path):
    metric = lumet.torch.Metric("roc_auc", record=tmp_path / "first.npz")
    for batch in DataLoader(ROWS, 10):
        metric.update(*batch)
    assert np.load(tmp_path / "first.npz")["y_pred"].tolist() == SCORES[:40].tolist()


@pytest.mark.parametrize("scale", [1, 3])
def test_a_large_gradient_is_right_however_often_it_is_taken(scale):
    y_pred = torch.ones(1 << 16, requires_grad=True)
    value = scale * lumet.torch.Loss("mse", reduction="sum")(y_pred, torch.zeros(1 << 16))
    for count, retained in enumerate([True, True, False], 1):
        value.backward(retain_graph=retained)
        assert (y_pred.grad == 2 * scale * count).all()
