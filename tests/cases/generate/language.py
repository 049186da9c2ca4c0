"""Text and detection, on input that is awkward for tokenizers and for ties between alignments."""

import contextlib
import io
import random

import jiwer
import numpy as np
import sacrebleu
from common import Cases
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from rapidfuzz.distance import Levenshtein
from rouge_score.rouge_scorer import RougeScorer
from seqeval import metrics as seqeval
from torchmetrics.functional.text import extended_edit_distance

BITS = [*"ab Σ.,.,  -5 3'!(\"\t\n\u00a0\u3000\x1c中İß€…`_", "&amp;", "<skipped>", " the ", "-\n"]
STEMS = """skies dying innings ties tied cried agreed feed hopping hoping falling conflated happy by
radically relationally analogies generalization triplicate adoption onion cease rate controlling"""

cases, rng = Cases("language"), random.Random(0)


def jumble(most):
    return "".join(rng.choice(BITS) for _ in range(rng.randrange(most)))


def words(count, letters):
    return " ".join(rng.choice(letters) for _ in range(count))


truth = [jumble(16) for _ in range(40)]
guess = [t[: rng.randrange(len(t) + 1)] + jumble(4) + t[rng.randrange(len(t) + 1) :] for t in truth]
both = {"y_true": truth, "y_pred": guess}
for name in ("13a", "intl", "zh", "char"):
    score = sacrebleu.corpus_bleu(guess, [truth], tokenize=name, lowercase=True).score
    cases.add_rows(f'bleu(tokenize="{name}", lowercase=true)', "sacrebleu", score, **both)
score = sacrebleu.corpus_chrf(guess, [truth], word_order=2).score
cases.add_rows("chrf(word_order=2)", "sacrebleu", score, **both)
cases.add_rows("word_error_rate", "jiwer", jiwer.wer(truth, guess), **both)
cases.add_rows("word_information_preserved", "jiwer", jiwer.wip(truth, guess), **both)
cases.add_rows("word_information_lost", "jiwer", jiwer.wil(truth, guess), **both)
cases.add_rows("match_error_rate", "jiwer", jiwer.mer(truth, guess), **both)
score = np.mean([*map(Levenshtein.distance, truth, guess)])
cases.add_rows("edit_distance", "rapidfuzz", score, **both)

truth, guess = [words(2600, "abc")], [words(2300, "abcd")]  # long enough to be halved
cases.add_rows("match_error_rate", "jiwer", jiwer.mer(truth, guess), y_true=truth, y_pred=guess)

truth, guess = [words(n, "abcdefgh") for n in (70, 30)], [words(n, "abcdefgh") for n in (9, 34)]
score = sacrebleu.corpus_ter(guess, [truth]).score  # the beam and the limit of tries both matter
cases.add_rows("translation_edit_rate", "sacrebleu", score, y_true=truth, y_pred=guess)

scorer = RougeScorer(["rouge1", "rougeL", "rougeLsum"], use_stemmer=True)
truth = [words(90, "abc\n") for _ in range(3)] + [STEMS]
guess = [words(80, "abc\n") for _ in range(3)] + [" ".join(scorer._tokenizer.tokenize(STEMS))]
rows = [*map(scorer.score, truth, guess)]
means = {key: np.mean([row[key].fmeasure for row in rows]) for key in rows[0]}
cases.add_rows("rouge(stem=true)", "rouge-score", means, y_true=truth, y_pred=guess)

TAGS = ["O", "O", "B-A", "I-A", "E-A", "S-A", "B-B", "I-B"]
truth = [[rng.choice(TAGS) for _ in range(rng.randrange(9))] for _ in range(20)]
guess = [[tag if rng.random() < 0.8 else rng.choice(TAGS) for tag in row] for row in truth]
score = {"f1": seqeval.f1_score(truth, guess, average="macro")}
cases.add_rows("entity_f1(average=macro)", "seqeval", score, y_true=truth, y_pred=guess)


def scene(image):
    real = [
        [rng.randrange(20), rng.randrange(20), *rng.choices([20, 60, 120], k=2)] for _ in range(3)
    ]
    objects = [{"image_id": image, "category_id": rng.choice([1, 2]), "bbox": b} for b in real]
    return objects, [
        each | {"bbox": [x + rng.randrange(12) for x in each["bbox"]], "score": rng.random()}
        for each in objects * 2
    ]


def record(boxes):
    corners = [[x, y, x + w, y + h] for x, y, w, h in (each["bbox"] for each in boxes)]
    scores = {"scores": [each["score"] for each in boxes]} if "score" in boxes[0] else {}
    return {
        "boxes": corners,
        "labels": [["", "cat", "dog"][b["category_id"]] for b in boxes],
        **scores,
    }


objects, found = zip(*map(scene, range(6)), strict=True)
with contextlib.redirect_stdout(io.StringIO()):
    known = COCO()
    known.dataset = {
        "images": [{"id": i} for i in range(6)],
        "categories": [{"id": 1}, {"id": 2}],
        "annotations": [
            each | {"id": i + 1, "iscrowd": 0, "area": each["bbox"][2] * each["bbox"][3]}
            for i, each in enumerate(each for image in objects for each in image)
        ],
    }
    known.createIndex()
    run = COCOeval(known, known.loadRes([dict(each) for image in found for each in image]), "bbox")
    run.evaluate(), run.accumulate(), run.summarize()
precisions, recalls = run.eval["precision"][..., 0, 2].mean((0, 1)), run.eval["recall"][..., 0, 2]
expected = {
    "map": run.stats[0],
    "map_per_class": dict(zip(["cat", "dog"], precisions, strict=True)),
    "mar_100_per_class": dict(zip(["cat", "dog"], recalls.mean(0), strict=True)),
}
rows = {"y_true": [*map(record, objects)], "y_pred": [*map(record, found)]}
cases.add_rows("coco_map(box_format=xyxy, per_class=true)", "pycocotools", expected, **rows)

BITS += ["Mr", "Mrs", "e. g.", "U. S.", "1. 5", "?", "ｶ", "cat", "cat "]
truth = [["x" + jumble(24) for _ in range(rng.randrange(1, 4))] for _ in range(40)]
guess = [" ".join(rng.sample(t[0].split(" "), t[0].count(" "))) + jumble(3) for t in truth]
for options in ({}, {"language": "ja"}, {"alpha": 0.5, "rho": 0.1, "deletion": 0.7}):
    score = extended_edit_distance(guess, truth, **options).item()
    call = "extended_edit_distance({})".format(", ".join(f"{k}={v}" for k, v in options.items()))
    cases.add_rows(call, "torchmetrics", score, tolerance=1e-6, y_true=truth, y_pred=guess)
cases.write()
