"""Every Python block in the manual runs, its links lead somewhere, and the API reference is current."""

import re
import runpy
import shutil
import sys
import types
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from conformance import Conformance

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    namespace = {"__name__": "__main__"}
    for block in blocks(page):
        exec(compile(block, str(page), "exec"), namespace)
    plt.close("all")
    assert "tsf" in namespace


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_api_reference_is_current():
    reference = runpy.run_path(str(ROOT / "docs" / "api.py"))
    assert reference["PAGE"].read_text(encoding="utf-8") == reference["page"](), "run: python docs/api.py"


def documented_models():
    module = sys.modules["documented"] = types.ModuleType("documented")  # pickle needs to find the classes
    for block in blocks(ROOT / "docs" / "architecture.md"):
        exec(re.split(r"^(gdp =|print)", block, flags=re.MULTILINE)[0], vars(module))
    return module


DOCUMENTED = documented_models()


class TestTheDocumentedModel(Conformance):
    model = DOCUMENTED.DampedDrift()


class TestTheDocumentedWrapper(Conformance):
    model = DOCUMENTED.SquareRoot()
