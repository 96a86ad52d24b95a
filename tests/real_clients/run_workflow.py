"""Runs the only step of a workflow, as the file has it now. The argument is the file."""

import os
import subprocess
import sys
from pathlib import Path

import yaml

[job] = yaml.safe_load(Path(sys.argv[1]).read_text())["jobs"].values()
[step] = job["steps"]
sys.exit(subprocess.call(["sh", "-c", step["run"]], env=os.environ | step.get("env", {})))
