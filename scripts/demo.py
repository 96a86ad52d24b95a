"""Installs mcpver into .venv, and compares the two versions of the example server."""

import shlex

from environments import MAIN, ROOT, main_environment, program, run

# The oauth extra brings the official SDK, which the example is built on.
main_environment("oauth")
python = shlex.quote(program(MAIN, "python"))
sources = [f"cmd:{python} {version}.py" for version in ("v1", "v2")]
run(program(MAIN, "mcpver"), "diff", *sources, "--fail-on", "never", cwd=ROOT / "examples/parcels")
