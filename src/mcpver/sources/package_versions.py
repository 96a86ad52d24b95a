"""Asks the user's own package manager which release a tag or a range stands for."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import semver

from mcpver.sources.packages import package_environment
from mcpver.sources.secret_masking import ServerSecrets
from mcpver.sources.settings import PATIENT_TIMEOUT, SourceSettings
from mcpver.sources.spec import Source
from mcpver.support.errors import McpverError
from mcpver.support.progress import working_on

LATEST = "latest"
# The options of a runner that decide which releases there are.
_NPM_OPTIONS = re.compile(r"--(registry|userconfig|@[\w.-]+:registry)")
_PIP_OPTIONS = re.compile(r"-[if]|--((extra-)?index-url|find-links)")
_UV_OPTIONS = re.compile(
    r"-[ifp]|--((default-)?index|(extra-)?index-url|index-strategy|find-links|python|exclude-newer|prerelease)"
)
_INDEX_SWITCHES = ("--no-index", "--offline")
_LOG_LINES = 10


class VersionQuery(NamedTuple):
    """A package, and which of its releases is wanted."""

    registry: str
    name: str
    # A tag or a range.
    wanted: str
    # The words of its command before the package, such as `uvx --index URL`. Empty for a package SOURCE.
    runner: Sequence[str]


@working_on("Asking the package manager for the version")
def resolve_version(query: VersionQuery, source: Source, settings: SourceSettings) -> str:
    """Give the exact version that `source` would get for a tag or a range. Raises McpverError if there is none."""
    is_command = source.kind == "cmd"
    environment = {**os.environ, **settings.env} if is_command else package_environment(source, settings.env)
    manager = _PackageManager(query, environment, settings)
    try:
        if query.registry == "npm":
            return manager.ask_npm()
        uses_pipx = any(Path(word).stem == "pipx" for word in query.runner)
        return manager.ask_uv() if manager.find_program("uv") and not uses_pipx else manager.ask_pip()
    except McpverError as error:
        # A package manager may repeat a registry's URL with its password.
        log = ServerSecrets(source, settings, environment, ()).mask_log(error.log)
        raise McpverError(
            f"cannot find {query.wanted} of {query.name}: {error.message}; check the name, or give an exact "
            "version as KEY@VERSION",
            "\n".join(log.strip().splitlines()[-_LOG_LINES:]),
        ) from None


class _PackageManager:
    def __init__(self, query: VersionQuery, environment: Mapping[str, str], settings: SourceSettings) -> None:
        self._query, self._environment, self._settings = query, environment, settings

    def ask_npm(self) -> str:
        query = self._query
        options = _select_options(query.runner, _NPM_OPTIONS)
        words = ["view", "--json", "--prefer-online", "--no-update-notifier", *options]
        output = self._run("npm", [*words, "--", f"{query.name}@{query.wanted}", "version"])
        found = json.loads(output or "[]")
        versions = [found] if isinstance(found, str) else found
        if not versions:
            raise McpverError("no release matches")
        return str(max(map(semver.Version.parse, versions)))

    def ask_uv(self) -> str:
        options = _select_options(self._query.runner, _UV_OPTIONS)
        words = ["pip", "compile", "-", "--no-deps", "--refresh", "--quiet", "--color=never", *options]
        pin = re.search(r"^[\w.-]+==([\w.+!-]+)", self._run("uv", words, self._requirement), re.MULTILINE)
        if pin is None:
            raise McpverError("uv takes it from somewhere other than an index")
        return pin[1]

    def ask_pip(self) -> str:
        options = _select_options(self._query.runner, _PIP_OPTIONS)
        words = ["-P", "-m", "pip", "install", "--dry-run", "--no-deps", "--ignore-installed", "--quiet"]
        output = self._run(sys.executable, [*words, "--report=-", *options, "--", self._requirement])
        return str(json.loads(output)["install"][0]["metadata"]["version"])

    def find_program(self, name: str) -> str | None:
        """Find a program beside the runner, which may be given by its full path, or else on the PATH."""
        beside = os.path.dirname(self._query.runner[0]) if self._query.runner else ""
        folders = filter(None, (beside, self._environment.get("PATH")))
        return shutil.which(name, path=os.pathsep.join(folders))

    @property
    def _requirement(self) -> str:
        name, wanted = self._query.name, self._query.wanted
        if wanted == LATEST:
            return name
        return f"{name}{wanted}" if wanted[0] in "<>~!=" else f"{name}=={wanted}"

    def _run(self, name: str, words: Sequence[str], given: str = "") -> str:
        label = "pip" if name == sys.executable else name
        timeout = self._settings.timeout or PATIENT_TIMEOUT
        try:
            result = subprocess.run(
                [self.find_program(name) or name, *words],
                input=given,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                env=self._environment,
                cwd=self._settings.folder,
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            raise McpverError(f"{label} did not answer within {timeout:g} s") from None
        except OSError as error:
            raise McpverError(f"cannot run {label} ({error.strerror})") from None
        if result.returncode:
            raise McpverError(f"{label} failed", result.stderr)
        return result.stdout.strip()


def _select_options(runner: Sequence[str], wanted: re.Pattern[str]) -> Iterator[str]:
    """Yield those of a runner's options that say where packages come from, with their values."""
    words = iter(runner)
    for word in words:
        flag, has_value, value = word.partition("=")
        if flag == "--pip-args":
            yield from _select_options(shlex.split(value if has_value else next(words, "")), wanted)
        elif wanted.fullmatch(flag):
            yield from [word] if has_value else [word, next(words, "")]
        elif word in _INDEX_SWITCHES:
            yield word
