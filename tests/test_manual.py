"""The manual's examples run, its links lead somewhere, and its generated parts are current."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.scene.models import Gltf
from tools import api_reference, update_docs

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
SCRIPTS = {
    path.name: "\n".join(examples)
    for path, text in PAGES.items()
    if (examples := re.findall(r"```python\n(.*?)```", text, re.DOTALL))
}


def write_models(folder):
    """The files that the examples load."""
    model = Gltf()
    model.add("nodes", mesh=model.mesh())
    model.add(
        "animations",
        name="Run",
        samplers=[{"input": model.accessor([0, 0.1]), "output": model.accessor([[0, 0, 0]] * 2)}],
        channels=[{"sampler": 0, "target": {"node": 0, "path": "translation"}}],
    )
    for name in ("model.glb", "fox.glb"):
        model.save(folder / name)


@pytest.mark.parametrize("page", sorted(SCRIPTS))
def test_the_examples_run(page, tmp_path):
    """A page's examples are one script, or else one file of tests."""
    script = SCRIPTS[page]
    (tmp_path / "example.py").write_text(script, "utf-8")
    write_models(tmp_path)
    runner = ["-m", "pytest", "--softrhi-update"] if "\ndef test_" in script else []
    command = [sys.executable, *runner, "example.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def prose(text):
    return re.sub(r"```.*?```", "", text, flags=re.DOTALL)


def anchors(text):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_its_file_and_heading():
    broken = []
    for page, text in PAGES.items():
        links = re.findall(r"\]\(([^):#]*)#?([^):]*)\)", re.sub(r"`[^`]*`", "", prose(text)))
        for file, anchor in links:
            path = (page.parent / file).resolve() if file else page
            if not path.exists() or (anchor and anchor not in anchors(path.read_text("utf-8"))):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken


def test_the_generated_tables_are_current():
    stale = [path.name for path, text in PAGES.items() if update_docs.updated(text) != text]
    assert not stale, "run: python tools/update_docs.py"


def test_every_table_is_in_the_manual():
    used = {table[2] for text in PAGES.values() for table in update_docs.MARKED.finditer(text)}
    assert used == update_docs.TABLES.keys()


def test_the_api_reference_is_current():
    assert PAGES[ROOT / "docs/api.md"] == api_reference.page(), "run: python tools/update_docs.py"
