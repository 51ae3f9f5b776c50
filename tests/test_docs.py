"""The manual is checked against the product, and its examples run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import yaml
from in_process import analyse
from pydantic_core import PydanticUndefined

from mvpipe.config import Analysis, Config, Section

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def with_blocks(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def defaults(model, prefix=""):
    for name, field in model.model_fields.items():
        default = field.get_default(call_default_factory=True)
        if isinstance(default, Section):
            yield from defaults(type(default), f"{name}.")
        else:
            yield prefix + name, "required" if default is PydanticUndefined else default


def test_the_config_reference_has_every_key_with_its_default():
    rows = re.findall(r"^\| `(\S+)` \| `?(.*?)`? \|", (ROOT / "docs/config.md").read_text(), re.M)
    assert {key: yaml.safe_load(default) for key, default in rows} == dict(defaults(Analysis))


@with_blocks("yaml")
def test_settings_in_the_docs_are_valid(page):
    for values in map(yaml.safe_load, blocks(page, "yaml")):
        whole = values if "analyses" in values else {"analyses": {"a": {"catalog": "a"} | values}}
        assert Config.parse(whole).analyses


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A folder like the checkout after `make run`."""
    folder = tmp_path_factory.mktemp("project")
    (folder / "data").symlink_to(ROOT / "data")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name, analysis in Config.load(ROOT / "config/config.yaml").analyses.items():
            analyse(folder / "results" / name, **analysis.model_dump())
    return folder


@pytest.mark.slow
@pytest.mark.xdist_group("docs")
@with_blocks("python")
def test_python_examples_run(page, project):
    script = "\n".join(blocks(page, "python"))
    done = subprocess.run([sys.executable, "-c", script], cwd=project, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.slow
def test_the_tutorial_runs(tmp_path):
    page = ROOT / "docs/tutorial.md"
    first, *rest = blocks(page, "sh")
    script = "".join([first, f"cat > strict.yaml <<'END'\n{blocks(page, 'yaml')[0]}END\n", *rest])
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    assert "The halo holds 67 rows" in done.stdout.decode()
    predictions = pl.read_csv(tmp_path / "hyades-project" / "predictions.csv")
    assert (predictions["qda_class"] == "Hyades").sum() == 108 + 59
