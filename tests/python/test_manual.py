"""Runs the manual's Python examples, each page as one program."""

import re
import shutil

import pytest
from common import EXAMPLES, ROOT, scripts_in

PAGES = {
    page: blocks
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if (blocks := re.findall(r"\n```python\n(.*?)```", page.read_text(), re.S))
}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    for path in [*EXAMPLES.glob("*.lua"), *EXAMPLES.glob("data/*")]:
        shutil.copy(path, tmp_path)
    for name, source in scripts_in(page).items():
        (tmp_path / name).write_text(source)
    monkeypatch.chdir(tmp_path)
    exec("\n".join(PAGES[page]), {})
