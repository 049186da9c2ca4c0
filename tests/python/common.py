import re
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "scripts" / "examples"


def scripts_in(page):
    """The scripts on a page of the manual, by the file name in their first line."""
    blocks = re.findall(r"\n```lua\n(-- (\S+\.lua)\n.*?)```", page.read_text(), re.S)
    return {name: source for source, name in blocks}


def scored(rows, seed=0):
    """Labels, and scores with many ties."""
    rng = np.random.default_rng(seed)
    scores = rng.integers(1, 50, rows) / 50
    return (rng.random(rows) < scores).astype(np.int64), scores


def exact_auc(labels, scores):
    gaps = scores[labels == 1][:, None] - scores[labels == 0]
    return (1 + np.sign(gaps).mean(dtype=float)) / 2
