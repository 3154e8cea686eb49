import re

import pytest

from tools import update_docs

PAGES = {path.name: path.read_text("utf-8") for path in update_docs.DOCS.glob("*.md")}


def test_the_generated_tables_are_current():
    stale = [name for name, text in PAGES.items() if update_docs.updated(text) != text]
    assert not stale, "run: python tools/update_docs.py"


def test_every_table_is_in_the_manual():
    used = {table[2] for text in PAGES.values() for table in update_docs.MARKED.finditer(text)}
    assert used == update_docs.TABLES.keys()


@pytest.mark.parametrize("name", ["blending.md", "shaderlab.md", "unreal.md"])
def test_the_examples_run(name):
    examples = re.findall(r"```python\n(.*?)```", PAGES[name], re.DOTALL)
    assert examples
    exec("\n".join(examples), {})
