"""lumet.transformers, in the real Trainer, on tiny models with random weights."""

import copy

import lumet
import lumet.transformers as adapter
import pytest
import torch
import transformers
from torch.nn import functional

WORDS = 13
SOURCE = 'return require("lumet").loss(function(t, p) return -p:log_softmax():pick(t) end)'
SIZES = {"vocab_size": WORDS, "n_positions": 8, "n_embd": 8, "n_layer": 1, "n_head": 2}
SIZES |= {"resid_pdrop": 0, "embd_pdrop": 0, "attn_pdrop": 0, "classifier_dropout": 0}
SIZES |= {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 1, "use_cache": False}


def make(kind, **settings):
    torch.manual_seed(0)
    return kind(transformers.GPT2Config(**SIZES, **settings))


def padded_rows(classes=None):
    ids = torch.randint(1, WORDS, (11, 6), generator=torch.Generator().manual_seed(1))
    is_padding = torch.arange(6) >= 2 + torch.arange(11)[:, None] % 5
    labels = (ids % classes if classes else ids).masked_fill(is_padding, -100)
    return ids, labels


def trainer_of(model, ids, labels, folder, streams=True, **parts):
    rows = [{"input_ids": x, "labels": y} for x, y in zip(ids, labels, strict=True)]
    arguments = transformers.TrainingArguments(
        folder,
        per_device_train_batch_size=2,
        per_device_eval_batch_size=4,
        gradient_accumulation_steps=2,
        max_steps=3,
        optim="sgd",
        learning_rate=0.5,
        max_grad_norm=0,
        batch_eval_metrics=streams,
        save_strategy="no",
        report_to=[],
        use_cpu=True,
        disable_tqdm=True,
    )
    return transformers.Trainer(model, arguments, train_dataset=rows, eval_dataset=rows, **parts)


@pytest.mark.parametrize(
    "script",
    [
        {"source": SOURCE},
        {"from_logits": True},
    ],
)
def test_a_lua_loss_trains_as_the_models_own_does(script, tmp_path):
    own = make(transformers.GPT2LMHeadModel)
    ours, before = copy.deepcopy(own), own.lm_head.weight.clone()
    loss = adapter.Loss(None if "source" in script else "cross_entropy", shift=True, **script)
    trainer_of(own, *padded_rows(), tmp_path).train()
    trainer_of(ours, *padded_rows(), tmp_path, compute_loss_func=loss).train()
    assert (own.lm_head.weight - before).abs().max() > 0.01
    torch.testing.assert_close(ours.state_dict(), own.state_dict(), atol=1e-5, rtol=1e-4)


def test_metrics_stream_over_shifted_and_padded_tokens(tmp_path):
    model, (ids, labels) = make(transformers.GPT2LMHeadModel), padded_rows()
    metrics = adapter.Metrics(
        {"right": "accuracy", "ppl": "perplexity(from_logits=true)"}, shift=True
    )
    trainer = trainer_of(model, ids, labels, tmp_path, compute_metrics=metrics)
    logits, targets = model(ids).logits[:, :-1].flatten(0, 1), labels[:, 1:].flatten()
    right = (logits.argmax(-1) == targets).sum() / (targets != -100).sum()
    expected = pytest.approx([right.item(), functional.cross_entropy(logits, targets).exp().item()])

    class Interrupt(transformers.TrainerCallback):
        steps = 0

        def on_prediction_step(self, *_, **__):
            self.steps += 1
            if self.steps == 2:
                raise KeyboardInterrupt

    trainer.add_callback(Interrupt())
    with pytest.raises(KeyboardInterrupt):
        trainer.evaluate()
    for _ in range(2):
        found = trainer.evaluate()
        assert [found["eval_right"], found["eval_ppl"]] == expected


def test_tags_are_not_shifted_and_results_are_flattened(tmp_path):
    model = make(transformers.GPT2ForTokenClassification, num_labels=3)
    ids, labels = padded_rows(3)
    metrics = adapter.Metrics({"counts": "confusion_matrix"}, shift=False)
    with pytest.warns(UserWarning, match="batch_eval_metrics"):
        found = trainer_of(model, ids, labels, tmp_path, False, compute_metrics=metrics).evaluate()
    predicted = model(ids).logits.argmax(-1)
    assert found["eval_counts_1_2"] == ((labels == 1) & (predicted == 2)).sum()


def test_a_regression_head_needs_no_shift(tmp_path):
    model = make(transformers.GPT2ForSequenceClassification, num_labels=1)
    ids, labels = padded_rows()[0], torch.linspace(-1, 1, 11)
    parts = {"compute_loss_func": adapter.Loss("mse"), "compute_metrics": adapter.Metrics("mae")}
    found = trainer_of(model, ids, labels, tmp_path, **parts).evaluate()
    assert found["eval_mae"] == pytest.approx(
        (model(ids).logits[:, 0] - labels).abs().mean().item()
    )


def test_generated_ids_are_decoded_for_metrics_of_text():
    class Letters:
        def batch_decode(self, rows, skip_special_tokens):
            return [
                " ".join("_abc"[i] for i in row if i or not skip_special_tokens) for row in rows
            ]

    generated = transformers.EvalPrediction(torch.tensor([[0, 1, 3, -100]]), torch.tensor([[1, 2]]))
    found = adapter.Metrics("word_error_rate", tokenizer=Letters())(generated, compute_result=True)
    assert found == {"word_error_rate": 0.5}


def test_the_shift_is_never_guessed():
    with pytest.raises(lumet.InputError, match="shift=True"):
        adapter.Loss("cross_entropy")({"logits": torch.zeros(2, 3, 5)}, torch.zeros(2, 3).long())


def test_class_weights_never_depend_on_how_a_step_is_split():
    logits, labels = torch.randn(4, 3), torch.tensor([0, 1, 2, 2])
    weights = torch.tensor([1.0, 5, 10])
    options = {"from_logits": True, "class_weight": weights}
    loss = adapter.Loss("cross_entropy", **options)
    whole = functional.cross_entropy(logits, labels, weights)
    torch.testing.assert_close(loss({"logits": logits}, labels, 4), whole)
    with pytest.raises(lumet.InputError, match="over_labels=True"):
        loss({"logits": logits[:2]}, labels[:2], 4)
    loss = adapter.Loss("cross_entropy", over_labels=True, **options)
    parts = [loss({"logits": logits[at]}, labels[at], 4) for at in (slice(1), slice(1, 4))]
    torch.testing.assert_close(sum(parts), whole * weights[labels].mean())
    padded = adapter.Loss("cross_entropy", from_logits=True, ignore_index=-100)
    half = functional.cross_entropy(logits[:2], labels[:2]) / 2
    torch.testing.assert_close(padded({"logits": logits[:2]}, labels[:2], 4), half)


def test_the_logits_are_found_among_other_outputs():
    outputs = torch.tensor([0.3]), torch.eye(2)
    prediction = transformers.EvalPrediction(outputs, torch.tensor([0, 0]))
    assert adapter.Metrics("accuracy")(prediction, compute_result=True) == {"accuracy": 0.5}
    with pytest.raises(lumet.InputError, match="start_logits, and no logits"):
        adapter.Loss("mse")({"start_logits": outputs[1]}, outputs[1])
