"""Builds the npx command that runs a package as the registry has it."""

import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mcpver.sources.spec import Source
from mcpver.support.errors import McpverError

_LOCAL_PACKAGE = re.compile(r"^(\.|~|/|\\|file:|[a-z]:[/\\])|\.(tgz|tar|tar\.gz)$", re.IGNORECASE)


@contextmanager
def npx_command(
    source: Source, environment: Mapping[str, str], timeout: float, folder: Path | None
) -> Iterator[list[str]]:
    """Gives a command that is to be run in `folder`, so that relative arguments keep their meaning.

    npx prefers a project, workspace member, link or global install that has the name and version.
    An empty prefix hides them all. It also hides two settings files, so those are handed over.
    """
    npm = shutil.which("npm", path=environment.get("PATH"))
    if not npm or not shutil.which("npx", path=environment.get("PATH")):
        raise McpverError("npm: sources need npm and npx; install Node.js")
    if _LOCAL_PACKAGE.search(source.target):
        yield ["npx", "--yes", source.target, *source.arguments]
        return
    project = _ask_npm([npm, "prefix"], environment, timeout, folder)
    global_settings = _ask_npm(
        [npm, "config", "get", "globalconfig", "--global"], environment, timeout, folder
    )
    with TemporaryDirectory(prefix="mcpver-", ignore_cleanup_errors=True) as prefix:
        _link_settings(Path(project, ".npmrc"), Path(prefix, ".npmrc"))
        isolation = [f"--prefix={prefix}", f"--globalconfig={global_settings}"]
        yield ["npx", "--yes", *isolation, source.target, *source.arguments]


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
