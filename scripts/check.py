"""Sets everything up, then runs lint, types, import layers and the quick tests.

--slow adds the tests that start real SDKs and clients, install packages or load a model.
--coverage reports the branch coverage of the quick tests. Other arguments go to pytest.
"""

import argparse
import os

from environments import (
    EXTRA,
    MAIN,
    clients_environment,
    main_environment,
    program,
    python_environment,
    releases_environment,
    run,
    servers_environment,
)

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("--slow", action="store_true")
parser.add_argument("--coverage", action="store_true")
options, for_pytest = parser.parse_known_args()

main_environment("dev")
# The two major versions of the SDK cannot share an environment.
python_environment(EXTRA / "mcp1", "mcp==1.30.0", "--editable", ".")
servers_environment()
if options.slow:
    clients_environment()
    releases_environment()

# The tests start mcpver thousands of times. Where Python is told to write no bytecode, each would compile it.
run(program(MAIN, "python"), "-m", "compileall", "-q", "src")
run(program(MAIN, "ruff"), "check", ".")
run(program(MAIN, "ruff"), "format", "--check", ".")
run(program(MAIN, "mypy"))
run(program(MAIN, "mypy"), "--platform", "win32", "--cache-dir", ".mypy_cache/win32")
run(program(MAIN, "lint-imports"))

# The tests spend part of their time waiting for servers, so one more worker than cores is faster.
pytest = ["-m", "pytest", "--quiet", "--numprocesses", str((os.cpu_count() or 1) + 1), *for_pytest]
python, coverage = program(MAIN, "python"), program(MAIN, "coverage")
if options.coverage:
    run(coverage, "erase")
    run(coverage, "run", *pytest)
    run(coverage, "combine", "--quiet")
    run(coverage, "report")
    if options.slow:
        run(python, *pytest, "--slow", "-m", "slow")
elif options.slow:
    run(python, *pytest, "--slow")
else:
    run(python, *pytest)
