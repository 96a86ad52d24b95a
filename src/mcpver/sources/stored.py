"""Sources that are already JSON: a file, a recorded release, or a file in git."""

import re
import subprocess
from pathlib import Path

from mcpver.protocol.contract import Contract
from mcpver.sources import snapshots
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.storage.files import find_nearest_file, read_bounded
from mcpver.support.errors import McpverError
from mcpver.support.json_value import MAX_BYTES, TOO_LARGE
from mcpver.support.phrasing import show_value


def read_stored(source: Source, settings: SourceSettings) -> Contract:
    """Reads the contract of a file, `release:` or `git:` source. `settings.config` says where releases are."""
    if source.kind == "git":
        return _load(_read_from_git(source.target), source.label, source, settings)
    path = _find_release(source.target, settings.config) if source.kind == "release" else Path(source.target)
    if source.kind == "file" and not path.exists():
        _refuse_mistyped_server(source.target)
    if path.suffix in (".py", ".js", ".mjs", ".ts"):
        runner = "python" if path.suffix == ".py" else "node"
        raise McpverError(f"{path} is a program, not a contract; to run it, write 'cmd:{runner} {path}'")
    return _load(read_bounded(path), str(path), source, settings)


def _load(data: bytes, origin: str, source: Source, settings: SourceSettings) -> Contract:
    """A source is one configuration of a server, so of a release with profiles this gives one by default."""
    default, document = snapshots.load_with_document(data, origin)
    if not source.profile and not ("profiles" in document and "toolVersions" in document):
        return default
    from mcpver.sources.stored_profiles import decode_profiles, select_profile

    release = decode_profiles(default, document, label=origin, remedy="restore it from git")
    return release if settings.reads_all_profiles and not source.profile else select_profile(release, source)


def _refuse_mistyped_server(missing_file: str) -> None:
    """Raises McpverError if the name of a missing file may be a command or a URL without its prefix."""
    if Path(missing_file).suffix == ".json" and not re.search(r" -|://|[?=]", missing_file):
        return
    # The rest may hold a secret, so only the program or the host is repeated.
    start = re.split(r"[ ?=]|(?<=\w\w):|(?<=\w\.\w\w)/|(?<=\.\w{3})/", missing_file)[0]
    shown = show_value(start if start == missing_file else f"{start}…")
    raise McpverError(
        f"there is no file {shown}; a server is written as http(s)://…, or with cmd:, npm: or pypi:"
    )


def _find_release(version: str, config: Path | None) -> Path:
    if config and not config.exists():
        raise McpverError(f"there is no file {config}; check --config")
    from mcpver.sources.release_files import find_release_file

    config = config or find_nearest_file("mcpver.toml") or Path()
    return find_release_file(config if config.is_dir() else config.parent, version)


def _read_from_git(target: str) -> bytes:
    revision, _, path = target.partition(":")
    if not revision or not path or revision.startswith("-"):
        raise McpverError(
            f"git:{target} is incomplete; write it as git:REF:PATH, such as git:main:tools.json"
        )
    if int(_run_cat_file("-s", target)) > MAX_BYTES:
        raise McpverError(f"cannot use git:{target}: it holds {TOO_LARGE}")
    return _run_cat_file("blob", target)


def _run_cat_file(option: str, target: str) -> bytes:
    try:
        result = subprocess.run(
            ["git", "cat-file", option, target], capture_output=True, stdin=subprocess.DEVNULL
        )
    except OSError as error:
        raise McpverError(f"cannot run git: {error.strerror}; install it to read git: sources") from None
    if result.returncode:
        remedy = "PATH starts at the top of the repository, or here with ./"
        raise McpverError(f"git cannot read {target}; {remedy}", result.stderr.decode(errors="replace"))
    return result.stdout
