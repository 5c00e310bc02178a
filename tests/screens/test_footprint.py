import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_many_screens_fit_in_little_memory():
    command = [sys.executable, "-m", "tests.screens.measure", "memory"]
    figures = json.loads(subprocess.check_output(command, cwd=ROOT))
    assert figures["1000 idle, MB"] < 60
    assert figures["200 full, MB"] < 120
