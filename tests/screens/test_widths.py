import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_page_has_the_same_character_widths_as_the_worker(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/generate-widths", tmp_path / "widths.json"], check=True)
    committed = (ROOT / "gateway/web/src/widths.json").read_text()
    assert (tmp_path / "widths.json").read_text() == committed, "run scripts/generate-widths"
