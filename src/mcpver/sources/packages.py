"""Turns an npm or PyPI package into a command. That is other people's code, so it sees few variables."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mcpver.sources.npm import find_installed_program, isolated_npm_prefix, npx_command
from mcpver.sources.spec import Source
from mcpver.support.errors import McpverError
from mcpver.support.secrets.credentials import is_secret_name
from mcpver.transport.process import ChildProcess

_SYSTEM = re.compile(
    "PATH|HOME|USER|LOGNAME|LANG|LC_ALL|LC_CTYPE|TMPDIR|TEMP|TMP|XDG_(CACHE|CONFIG|DATA)_HOME"
    "|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|REQUESTS_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
    "|(LOCAL)?APPDATA|COMSPEC|PATHEXT|PROGRAMFILES|SYSTEM(DRIVE|ROOT)|USERPROFILE|WINDIR"
)
_MANAGER_PREFIXES = {"npm": ("NPM_CONFIG_",), "pypi": ("PIP_", "UV_")}
_NO_TELEMETRY = {"DO_NOT_TRACK": "1", "FASTMCP_CHECK_FOR_UPDATES": "off"}

# Runs in the package's environment. A package's command need not have the package's name.
_LAUNCHER = """\
import os, sys
from importlib.metadata import distribution
sys.path += filter(None, os.environ.pop("MCPVER_PYTHONPATH", "").split(os.pathsep))
name = sys.argv.pop(1)
scripts = [e for e in distribution(name).entry_points if e.group == "console_scripts"]
chosen = [e for e in scripts if e.name.replace("_", "-") == name.lower().replace("_", "-")]
chosen = chosen or [e for e in scripts if "mcp" in e.name or len(scripts) == 1]
if len(chosen) != 1:
    sys.exit("%s has the commands %s: run the right one with cmd:" % (name, [e.name for e in scripts]))
sys.argv[0] = chosen[0].name
sys.exit(chosen[0].load()())
"""


def package_environment(source: Source, given: Mapping[str, str]) -> dict[str, str]:
    """Gives the variables that a package may see: what its package manager needs, and those `given`."""
    needed = {
        name: value
        for name, value in os.environ.items()
        if _SYSTEM.fullmatch(name.upper())
        or (name.upper().startswith(_MANAGER_PREFIXES[source.kind]) and not is_secret_name(name))
    }
    environment = {**needed, **_NO_TELEMETRY, **given}
    if source.kind == "pypi" and "PYTHONPATH" in environment:
        # It may lead to the working copy, so the launcher puts it behind the installed package.
        environment["MCPVER_PYTHONPATH"] = environment.pop("PYTHONPATH")
    return environment


@contextmanager
def package_command(
    source: Source,
    environment: Mapping[str, str],
    timeout: float,
    requirements: Sequence[str],
    folder: Path | None,
) -> Iterator[list[str]]:
    """Gives the command that runs the published package from `folder`, never a local copy of it."""
    if source.kind == "npm":
        is_tarball = source.target.endswith((".tgz", ".tar.gz")) and "://" not in source.target
        prepare = _tarball_command if is_tarball else npx_command
        with prepare(source, environment, timeout, folder) as command:
            yield command
        return
    package_name, target = _identify_python_package(source.target, folder)
    # With -P, a file in the working folder cannot stand in for the package.
    launch = ["-P", "-c", _LAUNCHER, package_name, *source.arguments]
    if shutil.which("uvx", path=environment.get("PATH")):
        # Without --isolated, uvx prefers an installed tool of that version, which may be editable.
        uvx = ["uvx", "--quiet", "--isolated", "--no-sources", "--python", ">=3.11"]
        uvx += [f"--with={requirement}" for requirement in requirements]
        yield [*uvx, "--from", target, "python", *launch]
        return
    with TemporaryDirectory(prefix="mcpver-", ignore_cleanup_errors=True) as venv:
        python = str(Path(venv, "Scripts" if os.name == "nt" else "bin", "python"))
        pip_install = [python, "-P", "-m", "pip", "install", "--quiet", "--no-compile"]
        _install([sys.executable, "-P", "-m", "venv", venv], environment, timeout)
        _install([*pip_install, "--", target, *requirements], environment, timeout)
        yield [python, *launch]


def _identify_python_package(target: str, folder: Path | None) -> tuple[str, str]:
    """Gives a package's name, and what to install. The name of a packed file starts with the package's."""
    if not re.fullmatch(r"[^@]+\.(whl|tar\.gz)", target) or "://" in target:
        return re.split(r"[^\w.-]", target)[0], target
    path = _find_packed_file(target, folder)
    return re.split(r"-\d", path.name)[0], str(path)


def _find_packed_file(target: str, folder: Path | None) -> Path:
    path = ((folder or Path()) / Path(target).expanduser()).absolute()
    if not path.is_file():
        raise McpverError(f"there is no file {target}; pack the server first")
    return path


@contextmanager
def _tarball_command(
    source: Source, environment: Mapping[str, str], timeout: float, folder: Path | None
) -> Iterator[list[str]]:
    """Installs the file from `npm pack` afresh. npx would run its cached copy of an earlier file of that name."""
    tarball = _find_packed_file(source.target.removeprefix("file:"), folder)
    with isolated_npm_prefix(environment, timeout, folder) as (prefix, isolation):
        flags = ["--no-audit", "--no-fund", "--no-update-notifier", "--save"]
        _install(["npm", "install", *isolation, *flags, "--", str(tarball)], environment, timeout)
        yield [find_installed_program(prefix), *source.arguments]


def _install(command: list[str], environment: Mapping[str, str], timeout: float) -> None:
    child = ChildProcess(command, environment)
    with closing(child.stdin), closing(child.stdout):
        try:
            finished = child.exited.wait(timeout)
        finally:
            child.end(gently=False)
    if not finished:
        raise McpverError(f"the package did not install within {timeout:g} s; raise --timeout", child.log())
    if child.exit_code:
        raise McpverError("the package did not install; check its name and version", child.log())
