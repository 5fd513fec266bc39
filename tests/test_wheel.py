"""The built wheel, unpacked outside the checkout, with the clone's own copy out of reach."""

import os
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def test_the_wheel_has_all_that_it_needs(shannon):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "-o", "dist", Path(__file__).parents[1]], check=True)
    (wheel,) = Path("dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall("site")
    paths = os.pathsep.join([str(Path("site").resolve()), sysconfig.get_path("purelib")])

    def python(*arguments):
        # -S skips the .pth file through which an editable install would be found.
        command = [sys.executable, "-S", *arguments]
        return subprocess.run(
            command, env=os.environ | {"PYTHONPATH": paths}, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    script = "import reasonlab as rl; rl.Explorer(runs := rl.example()); rl.save(runs, 'r.csv'); print(rl.__file__)"
    assert Path(python("-c", script).strip()).is_relative_to(Path("site").resolve())
    assert "high" in python("-m", "reasonlab", "run", "q", "-m", "shannon/Kimi-K3-3BIT-REAP")
    python("-m", "reasonlab", "report", "r.csv")
    python("-m", "reasonlab", "notebooks", "mine")
    assert "Recommendation" in Path("report.html").read_text("utf-8")
    assert sorted(file.suffix for file in Path("mine").iterdir()) == [
        ".csv",
        ".db",
        ".db",
        *[".ipynb"] * 8,
        ".json",
        ".jsonl",
    ]
    assert Path("site/reasonlab/local/thinking.jinja").exists()
    assert "reasonlab.cli:main" in next(Path("site").glob("*.dist-info/entry_points.txt")).read_text()
