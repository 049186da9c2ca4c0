import io

import lightning
import lumet
import lumet.torch
import numpy as np
import pytest
import torch
import torch.distributed as dist
import torchmetrics
from common import EXAMPLES, exact_auc, scored
from pytest import approx
from torch.utils.data import DataLoader, TensorDataset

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


def test_a_metric_collection_updates_each_member():
    names = ["mae", "mse", "max_error"]
    members = torchmetrics.MetricCollection({name: lumet.torch.Metric(name) for name in names})
    members.update(torch.tensor([1.0]), torch.tensor([0.0]))
    assert members(torch.tensor([3.0]), torch.tensor([0.0]))["mse"] == 9
    members.update(torch.tensor([2.0]), torch.tensor([0.0]))
    assert members.clone().compute() == approx({"mae": 2, "mse": 14 / 3, "max_error": 3})


def test_a_checkpoint_keeps_the_state():
    first, second = (torch.nn.ModuleDict({"auc": lumet.torch.Metric("roc_auc")}) for _ in range(2))
    first.auc.update(*ROWS[:50])
    torch.save(first.state_dict(), file := io.BytesIO())
    second.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    second.auc.update(*ROWS[50:])
    assert second.auc.compute() == approx(exact_auc(LABELS, SCORES))
    second.load_state_dict({})


def test_the_first_batches_are_recorded(tmp_path):
    metric = lumet.torch.Metric("roc_auc", record=tmp_path / "first.npz")
    for batch in DataLoader(ROWS, 10):
        metric.update(*batch)
    assert np.load(tmp_path / "first.npz")["y_pred"].tolist() == SCORES[:40].tolist()


class Scoring(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.bias = torch.nn.Parameter(torch.zeros(1))
        self.loss, self.auc = lumet.torch.Loss("mse"), lumet.torch.Metric("roc_auc")
        self.zeros = lumet.torch.Metric(EXAMPLES / "zero_count.lua")

    def training_step(self, batch):
        self.zeros(*batch)
        self.log("zeros", self.zeros, on_step=True, on_epoch=True)
        return self.loss(batch[0] + self.bias, batch[1])

    def validation_step(self, batch):
        self.auc.update(*batch)
        self.log("auc", self.auc)

    def val_dataloader(self):
        sampler = lumet.torch.UnpaddedSampler(ROWS) if dist.is_initialized() else None
        return DataLoader(ROWS, 16, sampler=sampler)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def fitted(folder, **settings):
    trainer = lightning.Trainer(
        max_epochs=3,
        accelerator="cpu",
        logger=False,
        enable_progress_bar=False,
        default_root_dir=folder,
        **settings,
    )
    trainer.fit(Scoring(), DataLoader(ROWS, 16))
    return trainer.callback_metrics


def test_lightning_logs_each_epoch_apart(tmp_path):
    logged = fitted(tmp_path)
    assert logged["zeros_epoch"] == (LABELS == 0).sum()
    assert logged["zeros_step"] == (LABELS[96:] == 0).sum()
    assert logged["auc"] == approx(exact_auc(LABELS, SCORES))


def test_lightning_on_two_processes(tmp_path):
    logged = fitted(tmp_path, devices=2, strategy="ddp_spawn")
    assert logged["auc"] == approx(exact_auc(LABELS, SCORES))


def on_rank(rank, meeting):
    dist.init_process_group("gloo", f"file://{meeting}", rank=rank, world_size=2)
    shares = [list(lumet.torch.UnpaddedSampler(ROWS, shuffle=True)), range(rank * 101)]
    for share in shares:
        metric = lumet.torch.Metric("roc_auc")
        for row in share:
            metric.update(*ROWS[row : row + 1])
        assert metric.compute() == approx(exact_auc(LABELS, SCORES), rel=1e-14)
        assert metric.metric.rows == len(share)
    dist.destroy_process_group()


def test_uneven_and_empty_ranks_give_the_exact_auc(tmp_path):
    torch.multiprocessing.spawn(on_rank, (tmp_path / "meeting",), nprocs=2)


def test_unreduced_values_take_a_column_of_weights_and_a_factors_slope():
    source = 'return require("lumet").loss(function(_, p) return p:sum(1), p:sum(1) ^ 2 end)'
    y_pred = torch.tensor([[1.0], [2.0]], requires_grad=True)
    values = lumet.torch.Loss(source=source, reduction="none")(
        y_pred, sample_weight=torch.tensor([[1.0], [10.0]])
    )
    values.sum().backward()
    assert values.tolist() == [1, 80]
    assert y_pred.grad.tolist() == [[3], [120]]
