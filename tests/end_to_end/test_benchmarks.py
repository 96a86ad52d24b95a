"""CI does not run the benchmarks, so this notices when one needs a name that the source no longer has."""

import subprocess
import sys

from helpers.running import ROOT

BENCHMARKS = ROOT / "benchmarks"


def test_every_benchmark_can_be_imported():
    # The other files are imported by these, or are servers that start as soon as they are loaded.
    scripts = [path.stem for path in BENCHMARKS.glob("*.py") if "__main__" in path.read_text()]
    assert "speed" in scripts
    command = [sys.executable, "-c", f"import {', '.join(scripts)}"]
    result = subprocess.run(command, cwd=BENCHMARKS, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
