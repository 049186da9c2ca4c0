"""Text and detection, beside each metric's reference and the fastest specialised libraries.

All start from the same Python objects, so converting them is part of the time.
"""

import contextlib
import io
import sys
import time
from functools import cache
from importlib import import_module
from statistics import fmean, geometric_mean

import jiwer
import lumet
import numpy as np
import sacrebleu
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from rouge_score.rouge_scorer import RougeScorer

PAIRS, IMAGES, CLASSES, DETECTIONS = 20_000, 1_000, 80, 100
ROUGE = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
TARGET, ROUNDS = 15, 7


def by_rank(rng, size, count):
    """Draws with Zipf's law."""
    return (
        (1 / np.arange(1, size + 1))
        .cumsum()
        .searchsorted(rng.random(count) * (1 / np.arange(1, size + 1)).sum())
    )


@cache
def sentences():
    """About 22 words each, with marks, numbers and accents. A quarter of the words are edited."""
    rng, letters = np.random.default_rng(0), np.array(list("etaoinshrdlcumwfgypbvkjxqzéü"))
    vocabulary = [
        str(rank) if rank % 50 == 49 else "".join(letters[by_rank(rng, len(letters), length)])
        for rank, length in enumerate(2 + rng.poisson(1.3 * np.log10(np.arange(1, 20_001))))
    ]
    marks = rng.choice(["", ",", ".", "'s"], 40 * PAIRS, p=[0.9, 0.06, 0.03, 0.01])
    ranks = by_rank(rng, len(vocabulary), len(marks))
    words = (vocabulary[rank] + mark for rank, mark in zip(ranks, marks, strict=True))
    truth = [[next(words) for _ in range(3 + n)] for n in rng.poisson(rng.gamma(4, 4.75, PAIRS))]

    def heard(word):
        kind = np.searchsorted([0.05, 0.1, 0.25], rng.random())
        return [word] * int(kind % 2) + [next(words) for _ in range(kind in (1, 2))]

    guess = [[each for word in row for each in heard(word)] for row in truth]
    return [[" ".join(row).capitalize() + "." for row in side] for side in (truth, guess)]


def scenes():
    """About seven objects in an image, each detected up to four times; the rest are strays."""
    rng = np.random.default_rng(0)

    def boxes(count):
        sides = np.exp(rng.uniform(2, 5.7, (count, 1))) * rng.uniform(0.6, 1.6, (count, 2))
        return np.hstack([rng.uniform(0, 500, (count, 2)), sides])

    for count in rng.geometric(0.12, IMAGES) - 1:
        classes, real = by_rank(rng, CLASSES, 8), boxes(count)
        labels, seen = (
            rng.choice(classes[:3], count),
            np.repeat(np.arange(count), rng.integers(0, 5, count)),
        )
        seen = seen[:DETECTIONS]
        strays, noise = DETECTIONS - len(seen), rng.uniform(-0.2, 0.2, (len(seen), 4))
        found = {
            "boxes": np.vstack([real[seen] + np.tile(real[seen, 2:], 2) * noise, boxes(strays)]),
            "labels": np.r_[labels[seen], rng.choice(classes, strays)],
            "scores": np.r_[rng.random(len(seen)), 0.7 * rng.random(strays) ** 6],
        }
        yield {"boxes": real, "labels": labels, "iscrowd": 1 * (rng.random(count) < 0.01)}, found


def word_error_rate():
    truth, guess = sentences()
    return {
        "jiwer": lambda: jiwer.wer(truth, guess),
        "werx": lambda: import_module("werx").wer(truth, guess),
        "lumet": lambda: lumet.evaluate("word_error_rate", truth, guess),
    }


def bleu():
    truth, guess = sentences()

    def bleuscore():
        listed = [[each] for each in truth]
        return (
            100
            * import_module("bleuscore").compute(listed, guess, ref_len_method="closest")["bleu"]
        )

    return {
        "sacrebleu": lambda: sacrebleu.corpus_bleu(guess, [truth]).score,
        "bleuscore": bleuscore,
        "lumet": lambda: lumet.evaluate("bleu", truth, guess),
    }


def chrf():
    truth, guess = sentences()
    return {
        "sacrebleu": lambda: sacrebleu.corpus_chrf(guess, [truth]).score,
        "sacrebleu-mojo": lambda: import_module("sacrebleu_mojo").corpus_chrf(guess, [truth]).score,
        "lumet": lambda: lumet.evaluate("chrf", truth, guess),
    }


def rouge():
    truth, guess = ([text.replace(". ", ".\n") for text in side] for side in sentences())

    def means(rows):
        return [fmean(row[key].fmeasure for row in rows) for key in ROUGE]

    def in_rust():
        return means(import_module("rouge_score_rs").RougeScorer(ROUGE).score_batch(truth, guess))

    return {
        "rouge-score": lambda: means([*map(RougeScorer(ROUGE).score, truth, guess)]),
        "rouge-score-rs": in_rust,
        "lumet": lambda: [*map(lumet.evaluate("rouge", truth, guess).get, ROUGE)],
    }


def coco_map():
    truth, found = zip(*scenes(), strict=True)
    lists = {"images": [{"id": i} for i in range(IMAGES)]}
    lists["categories"] = [{"id": i, "name": str(i)} for i in range(CLASSES)]

    def joined(side, *fields):
        rows = np.repeat(np.arange(IMAGES), [len(image["labels"]) for image in side])
        return [rows, *(np.concatenate([image[name] for image in side]) for name in fields)]

    def dataset():
        keys = ["image_id", "category_id", "bbox", "iscrowd"]
        columns = [each.tolist() for each in joined(truth, "labels", "boxes", "iscrowd")]
        objects = [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]
        for number, each in enumerate(objects, 1):
            each.update(id=number, area=each["bbox"][2] * each["bbox"][3])
        return lists | {"annotations": objects}

    def judge(evaluator, known):
        results = known.loadRes(np.column_stack(joined(found, "boxes", "scores", "labels")))
        run = evaluator(known, results, "bbox")
        run.evaluate(), run.accumulate(), run.summarize()
        return [run.stats[0], run.stats[8]]

    def reference():
        known = COCO()
        known.dataset = dataset()
        known.createIndex()
        return judge(COCOeval, known)

    def hotcoco():
        peer, (*columns, crowds) = (
            import_module("hotcoco"),
            joined(truth, "labels", "boxes", "iscrowd"),
        )
        return judge(
            peer.COCOeval, peer.COCO.from_arrays(*lists.values(), *columns, iscrowd=crowds)
        )

    def ultrafast():
        peer = import_module("ultrafast_pycocotools")
        return judge(peer.COCOeval, peer.COCO(dataset()))

    return {
        "pycocotools": reference,
        "hotcoco": hotcoco,
        "ultrafast-pycocotools": ultrafast,
        "lumet": lambda: [*map(lumet.evaluate("coco_map", truth, found).get, ["map", "mar_100"])],
    }


def timed(call):
    with contextlib.redirect_stdout(io.StringIO()):
        start, answer = time.perf_counter(), call()
        return time.perf_counter() - start, answer


def race(calls):
    """Each one's least time. The slow reference runs once; the others must give its digits."""
    (reference, call), *others = calls.items()
    seconds, expected = timed(call)
    least = {reference: seconds}
    for name, call in others * ROUNDS:
        with contextlib.suppress(ModuleNotFoundError):
            seconds, answer = timed(call)
            np.testing.assert_allclose(answer, expected, rtol=1e-9, err_msg=name)
            least[name] = min(seconds, least.get(name, seconds))
    return least


if __name__ == "__main__":
    ratios = []
    for job in (word_error_rate, bleu, chrf, rouge, coco_map):
        times = race(job())
        print(f"{job.__name__}: " + ", ".join(f"{k} {v * 1e3:.1f} ms" for k, v in times.items()))
        own = times.pop("lumet")
        ratios.append((next(iter(times.values())) / own, min(times.values()) / own))
    over_references, over_peers = map(geometric_mean, zip(*ratios, strict=True))
    print(f"geometric mean: {over_references:.1f} times as fast as the references; target {TARGET}")
    print(f"geometric mean: {over_peers:.2f} times as fast as the fastest peers")
    sys.exit(over_references < TARGET)
