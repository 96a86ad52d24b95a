"""Builds the npx command that runs a package as the registry has it."""

import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mcpver.sources.spec import Source
from mcpver.storage.files import read_bounded
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject, as_object, parse_json

_LOCAL_PACKAGE = re.compile(r"^(\.|~|/|\\|file:|[a-z]:[/\\])|\.(tgz|tar|tar\.gz)$", re.IGNORECASE)


@contextmanager
def npx_command(
    source: Source, environment: Mapping[str, str], timeout: float, folder: Path | None
) -> Iterator[list[str]]:
    """Gives a command that is to be run in `folder`, so that relative arguments keep their meaning."""
    if _LOCAL_PACKAGE.search(source.target):
        _find_npm(environment)
        yield ["npx", "--yes", source.target, *source.arguments]
        return
    with isolated_npm_prefix(environment, timeout, folder) as (_, isolation):
        yield ["npx", "--yes", *isolation, source.target, *source.arguments]


@contextmanager
def isolated_npm_prefix(
    environment: Mapping[str, str], timeout: float, folder: Path | None
) -> Iterator[tuple[Path, list[str]]]:
    """Gives an empty folder, and the flags that make npm or npx use it.

    npx prefers a project, workspace member, link or global install that has the name and version.
    An empty prefix hides them all. It also hides two settings files, so those are handed over.
    """
    npm = _find_npm(environment)
    project = _ask_npm([npm, "prefix"], environment, timeout, folder)
    global_settings = _ask_npm(
        [npm, "config", "get", "globalconfig", "--global"], environment, timeout, folder
    )
    with TemporaryDirectory(prefix="mcpver-", ignore_cleanup_errors=True) as prefix:
        _link_settings(Path(project, ".npmrc"), Path(prefix, ".npmrc"))
        yield Path(prefix), [f"--prefix={prefix}", f"--globalconfig={global_settings}"]


def find_installed_program(prefix: Path) -> str:
    """Finds the command of the one package that was installed in `prefix`, as npx would choose it."""
    [name] = _read_package_json(prefix)["dependencies"]
    short_name = name.rpartition("/")[2]
    programs = _read_package_json(prefix / "node_modules" / name).get("bin") or {}
    chosen = (
        next(iter(programs))
        if isinstance(programs, dict) and len(set(programs.values())) == 1
        else short_name
    )
    if program := shutil.which(str(chosen), path=prefix / "node_modules" / ".bin"):
        return program
    raise McpverError(f"the package has no command {chosen}; check bin and files in its package.json")


def _read_package_json(folder: Path) -> JsonObject:
    return as_object(parse_json(read_bounded(folder / "package.json")))


def _find_npm(environment: Mapping[str, str]) -> str:
    npm = shutil.which("npm", path=environment.get("PATH"))
    if not npm or not shutil.which("npx", path=environment.get("PATH")):
        raise McpverError("npm: sources need npm and npx; install Node.js")
    return npm


def _ask_npm(command: list[str], environment: Mapping[str, str], timeout: float, folder: Path | None) -> str:
    try:
        result = subprocess.run(
            [*command, "--no-update-notifier", "--no-json"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=environment,
            cwd=folder,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        raise McpverError(f"npm did not read its settings within {timeout:g} s; raise --timeout") from None
    except OSError as error:
        raise McpverError(f"cannot run npm: {error.strerror}; check PATH") from None
    if result.returncode:
        raise McpverError("npm cannot read its settings; check .npmrc", result.stderr)
    return result.stdout.strip()


def _link_settings(settings: Path, link: Path) -> None:
    """A link, where the system allows one, leaves no copy of a registry token behind."""
    if not settings.is_file():
        return
    try:
        link.symlink_to(settings)
    except OSError:
        shutil.copyfile(settings, link)
