"""Sets everything up, then runs lint, types, import layers and tests. Arguments go to pytest."""

import sys

from environments import EXTRA, MAIN, main_environment, node_environment, program, python_environment, run

main_environment("dev")
# The two major versions of the SDK cannot share an environment.
python_environment(EXTRA / "mcp1", "mcp==1.30.0", "--editable", ".")
node_environment()

# The tests start mcpver thousands of times. Where Python is told to write no bytecode, each would compile it.
run(program(MAIN, "python"), "-m", "compileall", "-q", "src")
run(program(MAIN, "ruff"), "check", ".")
run(program(MAIN, "ruff"), "format", "--check", ".")
run(program(MAIN, "mypy"))
run(program(MAIN, "mypy"), "--platform", "win32", "--cache-dir", ".mypy_cache/win32")
run(program(MAIN, "lint-imports"))
run(program(MAIN, "pytest"), "--quiet", "--numprocesses", "auto", *sys.argv[1:])
