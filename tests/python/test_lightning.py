"""lumet.torch under Lightning, and on two ranks."""

import datetime
import os

import lightning
import lumet
import lumet.torch
import pytest
import torch
import torch.distributed as dist
from common import EXAMPLES, ROOT, exact_auc, scored
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from pytest import approx
from torch.utils.data import DataLoader, TensorDataset
from torchmetrics import classification, regression, wrappers

LABELS, SCORES = scored(101)
ROWS = TensorDataset(torch.tensor(SCORES), torch.tensor(LABELS))


class Warming(torch.nn.Module):
    """tests/states/warming.lua, as one would write it in torch."""

    def __init__(self):
        super().__init__()
        self.register_buffer("steps", torch.zeros(()))

    def forward(self, y_pred, y_true):
        steps = self.steps + 1
        if self.training:
            self.steps.copy_(steps)
        return steps * (y_pred - y_true).square().mean()


class Model(lightning.LightningModule):
    def __init__(self, is_lumet):
        super().__init__()
        self.save_hyperparameters()
        torch.manual_seed(0)
        self.net = torch.nn.Linear(3, 1)
        if is_lumet:
            self.loss = lumet.torch.Loss("binary_cross_entropy", from_logits=True)
            self.warming = lumet.torch.Loss(ROOT / "tests/states/warming.lua")
            self.error, self.auc = lumet.torch.Metric("mae"), lumet.torch.Metric("roc_auc")
        else:
            self.loss, self.warming = torch.nn.BCEWithLogitsLoss(), Warming()
            self.error, self.auc = regression.MeanAbsoluteError(), classification.BinaryAUROC()
        self.held_out_error = self.error.clone()
        self.recent_error = wrappers.Running(self.error.clone(), 3)

    def step(self, batch):
        logits, labels = self.net(batch[0])[:, 0], batch[1]
        chances = logits.sigmoid()
        return self.loss(logits, labels) + 0.01 * self.warming(chances, labels), chances, labels

    def training_step(self, batch):
        loss, chances, labels = self.step(batch)
        self.error(chances, labels)
        self.recent_error.update(chances, labels)
        self.log("error", self.error, on_step=True, on_epoch=True)
        self.log("recent_error", self.recent_error, on_step=False, on_epoch=True)
        self.log("loss", loss)
        return loss

    def validation_step(self, batch):
        loss, chances, labels = self.step(batch)
        self.auc.update(preds=chances, target=labels.long())
        self.held_out_error.update(chances, labels)
        self.log_dict({"auc": self.auc, "held_out_error": self.held_out_error})
        self.log("held_out_loss", loss, sync_dist=True)

    def test_step(self, batch):
        self.validation_step(batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.2)


class History(lightning.Callback):
    def __init__(self):
        self.logs = []

    def note(self, trainer, *_):
        self.logs.append({name: float(x) for name, x in trainer.callback_metrics.items()})

    on_train_batch_end = on_validation_end = on_train_epoch_end = on_test_end = note


def loader(rows, seed):
    torch.manual_seed(seed)
    x = torch.randn(rows, 3)
    return DataLoader(TensorDataset(x, (x[:, 0] + torch.randn(rows) > 0).float()), 8)


def trainer(folder, callbacks, **settings):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    return lightning.Trainer(
        accelerator="cpu", default_root_dir=folder, callbacks=callbacks, **quiet, **settings
    )


def life(folder, is_lumet, **settings):
    """Every value logged in training, resuming until it stops early, reloading and testing."""
    folder, history = folder / str(is_lumet), History()
    data = loader(62, 1), loader(44, 2)

    def fit(epochs, **resuming):
        best = ModelCheckpoint(folder, "best", monitor="auc", mode="max")
        last = ModelCheckpoint(folder, "last", save_on_train_epoch_end=True)
        stop = EarlyStopping("auc", 0.004, patience=3, mode="max")
        callbacks = [history, best, last, stop]
        run = trainer(folder, callbacks, max_epochs=epochs, val_check_interval=0.5, **settings)
        run.fit(Model(is_lumet), *data, **resuming)
        return run, best.best_model_path, last.best_model_path

    run, best, _ = fit(40, ckpt_path=fit(1)[2])
    assert 1 < run.current_epoch < 40
    model = Model.load_from_checkpoint(best)
    trainer(folder, [history], **settings).test(model, loader(30, 3), verbose=False)
    return history.logs


def assert_same_lives(folder, **settings):
    ours, theirs = (life(folder, is_lumet, **settings) for is_lumet in (True, False))
    assert {"error_step", "error_epoch", "recent_error", "auc"} <= set().union(*ours)
    assert ours == [approx(logs, abs=1e-5) for logs in theirs]


def test_a_whole_life_is_as_with_torchs_loss_and_torchmetrics(tmp_path):
    assert_same_lives(tmp_path)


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
    run = trainer(folder, [], max_epochs=3, **settings)
    run.fit(Scoring(), DataLoader(ROWS, 16))
    return run.callback_metrics


def test_lightning_logs_each_epoch_apart(tmp_path):
    logged = fitted(tmp_path)
    assert logged["zeros_epoch"] == (LABELS == 0).sum()
    assert logged["zeros_step"] == (LABELS[96:] == 0).sum()
    assert logged["auc"] == approx(exact_auc(LABELS, SCORES))


def test_lightning_spawns_two_processes(tmp_path):
    logged = fitted(tmp_path, devices=2, strategy="ddp_spawn")
    assert logged["auc"] == approx(exact_auc(LABELS, SCORES))


# Starting two ranks is slow, so these checks share them.


def missing_by(value):
    return torch.tensor([float(value)]), torch.zeros(1)


def check_uneven_and_empty_ranks(rank):
    for share in [list(lumet.torch.UnpaddedSampler(ROWS, shuffle=True)), range(rank * 101)]:
        metric = lumet.torch.Metric("roc_auc")
        for row in share:
            metric.update(*ROWS[row : row + 1])
        assert metric.compute() == approx(exact_auc(LABELS, SCORES), rel=1e-14)
        assert metric.metric.rows == len(share)


def check_every_rank_joins_every_merge(rank):
    metric = lumet.torch.Metric("mae")
    metric.update(*missing_by(1 + rank))
    assert metric.compute() == 1.5
    if rank == 0:
        metric.update(*missing_by(9))
    assert metric.compute() == 4
    if rank == 0:
        metric.reset()
    assert metric.compute() == 2


def check_syncing_by_hand_and_on_each_step(rank):
    for make in (lambda **k: lumet.torch.Metric("mae", **k), regression.MeanAbsoluteError):
        assert make(dist_sync_on_step=True)(*missing_by(1 + rank)) == 1.5
        metric = make(sync_on_compute=False, compute_with_cache=False)
        assert metric(*missing_by(1 + rank)) == 1 + rank
        metric.persistent(True)
        with metric.sync_context():
            saved = metric.state_dict()
        assert metric.compute() == 1 + rank
        metric.load_state_dict(saved)
        assert metric.compute() == 1.5


def check_a_fault_on_one_rank_reaches_both(rank):
    source = """
      local Odd = {}
      function Odd:update(_, y_pred) self.kept = y_pred:sum() > 0 and print or nil end
      function Odd:result() return 1 end
      return Odd
    """
    metric = lumet.torch.Metric(source=source)
    metric.update(*missing_by(rank))
    with pytest.raises(lumet.ScriptError, match="on rank 1"):
        metric.compute()


def check_a_failed_result_leaves_each_rank_its_own_rows(rank):
    metric = lumet.torch.Metric("mae", key="absent")
    metric.update(*missing_by(rank))
    with pytest.raises(lumet.InputError, match="absent"):
        metric.compute()
    assert metric.metric.rows == 1


def on_rank(rank, folder):
    os.environ.update(LOCAL_RANK=str(rank), GLOO_SOCKET_IFNAME="lo")  # Lightning starts no more
    patience = datetime.timedelta(seconds=120)
    dist.init_process_group("gloo", (folder / "meeting").as_uri(), patience, 2, rank)
    check_uneven_and_empty_ranks(rank)
    check_every_rank_joins_every_merge(rank)
    check_syncing_by_hand_and_on_each_step(rank)
    check_a_fault_on_one_rank_reaches_both(rank)
    check_a_failed_result_leaves_each_rank_its_own_rows(rank)
    assert_same_lives(folder, devices=2, strategy="ddp")
    dist.destroy_process_group()


def test_two_ranks(tmp_path):
    torch.multiprocessing.spawn(on_rank, (tmp_path,), nprocs=2)
