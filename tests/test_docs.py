"""The Python in the README and the docs runs, and their links lead somewhere."""

import ast
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=name)
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks(page):
        exec(compile(block, str(page), "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)[^)\s]*\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_is_current():
    printed = runpy.run_path(str(ROOT / "scripts" / "reference.py"))["page"]()
    stored = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert stored == printed + "\n", "run: python scripts/reference.py > docs/reference.md"


def test_the_benches_and_examples_import_only_names_that_exist():
    scripts = [*ROOT.glob("benches/**/*.py"), *ROOT.glob("examples/*.py")]
    nodes = (node for path in scripts for node in ast.walk(ast.parse(path.read_bytes())))
    ours = [n for n in nodes if isinstance(n, ast.ImportFrom) and n.module.startswith("lineament")]
    assert ours
    for node in ours:
        exec(ast.unparse(node), {})
