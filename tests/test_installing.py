import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("extra", "name", "too_old"),
    [
        ("local", "huggingface-hub", "1.0.1"),  # hf_hub_download has no tqdm_class
        ("lab", "jupyterlab", "4.3.1"),  # passes proxies=, which httpx 0.28 removed
    ],
)
def test_releases_that_do_not_work_are_ruled_out(extra, name, too_old):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    requirements = {each.name: each for each in map(Requirement, project["optional-dependencies"][extra])}
    assert too_old not in requirements[name].specifier


def test_each_command_in_the_readme_has_its_windows_form():
    readme = (ROOT / "README.md").read_text("utf-8")
    commands = {command.strip() for command in re.findall(r"\.venv/bin/([^&#\n]+)", readme)}
    assert commands
    assert commands == set(re.findall(r"\.venv\\Scripts\\(.+)", readme))


def test_the_platforms_are_those_of_the_oldest_xllamacpp_allowed():
    (floor,) = re.findall(r'"xllamacpp>=([\d.]+)"', (ROOT / "pyproject.toml").read_text("utf-8"))
    assert f"Its {floor} release has wheels" in (ROOT / "docs/local.md").read_text("utf-8")
