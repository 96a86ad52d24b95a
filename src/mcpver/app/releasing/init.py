"""The use case of `mcpver init`: writes mcpver.toml, and records the first release."""

import re
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from mcpver.app.project import Project, ProjectOptions
from mcpver.app.releasing.release import stamp_release
from mcpver.app.wiring.choice import find_wiring
from mcpver.app.wiring.lines import Wiring
from mcpver.config.editing import format_first_config
from mcpver.config.reading import parse_config
from mcpver.config.tables import FILE_NAME
from mcpver.migrations.declarations import Migrations
from mcpver.protocol.meta_keys import remove_runtime_changes
from mcpver.release.gate.record import first_record
from mcpver.release.store.project_version import find_version_source
from mcpver.release.store.records import Release
from mcpver.release.store.releases import ReleaseStore
from mcpver.release.tooling.version_sources import find_release_tool, read_declared_version
from mcpver.sources.configured import configured_settings, configured_source, describe_source
from mcpver.sources.opening import read_source
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.storage.files import write_together
from mcpver.storage.locks import lock_folders_of
from mcpver.storage.prettier import ignore_in_prettier
from mcpver.support.errors import McpverError
from mcpver.support.secrets.launch_credentials import find_in_setting
from mcpver.support.variables import REFERENCE
from mcpver.support.version import Version

_FIRST_VERSION = "0.1.0"


class ServerAccess(Struct, frozen=True, kw_only=True):
    """How to reach the server, as the user gave it. Its values may be secret."""

    # A value of None passes on the variable of that name.
    env: dict[str, str | None] = {}
    headers: dict[str, str] = {}
    bearer_env: str | None = None
    oauth: bool = False
    timeout: float | None = None


class InitResult(Struct, frozen=True, kw_only=True):
    """What `init` wrote, and what the user should know about it."""

    config_path: Path
    release_path: Path
    release: Release
    # The environment variables that mcpver.toml refers to.
    variables: list[str]
    notes: list[str]
    # How to add the shim, if this is a Node project.
    shim: Wiring | None


def init(
    source: Source,
    settings: SourceSettings,
    access: ServerAccess,
    *,
    name: str | None,
    version: Version | None,
) -> InitResult:
    """Starts a project for the server at `source`. No secret is written to disk."""
    env, headers = _replace_secrets_in_env(access), _replace_secrets_in_headers(access)
    path = settings.config or Path(FILE_NAME)
    if path.is_dir():
        path /= FILE_NAME
    folder = path.parent
    _refuse_existing_project(path)
    if not folder.is_dir():
        raise McpverError(f"there is no folder {folder}; the server is run from there")
    server = describe_source(source, name or "", folder)
    server = replace(server, env=env, headers=headers, oauth=access.oauth, timeout=access.timeout)
    first = _choose_first_version(source, folder, version)
    contract = remove_runtime_changes(
        read_source(configured_source(server, folder), configured_settings(server, path, settings))
    )
    if not name:
        name = contract.name if contract.name != "server" else folder.resolve().name
    names = [*contract.callables("tool"), *contract.callables("prompt")]
    text = format_first_config(replace(server, name=name, version_from=first.version_from), names)
    parse_config(path, text)  # Refuses to write a file that could not be read back.
    release = stamp_release(
        contract, first.version, None, first_record(contract, first.version, Migrations())
    )
    store = ReleaseStore(folder)
    files = {path: text.encode(), **store.file_of(release)}
    with lock_folders_of(path):
        _refuse_existing_project(path)
        ignore_files = ignore_in_prettier(folder, store.json_globs)
        write_together(files | ignore_files, new=files)
    wiring = find_wiring(Project(ProjectOptions(settings)))
    return InitResult(
        config_path=path,
        release_path=store.path_of(first.version),
        release=release,
        variables=sorted(set(REFERENCE.findall(" ".join([*env.values(), *headers.values()])))),
        notes=[
            *first.notes,
            *(f"Added mcpver's JSON files to {file}." for file in ignore_files),
            *contract.warnings,
        ],
        shim=wiring if wiring and wiring.key == "shim" else None,
    )


def _replace_secrets_in_env(access: ServerAccess) -> dict[str, str]:
    """Keeps each harmless value, and writes `${NAME}` for one that may be secret or was not given."""
    env = {}
    for name, value in access.env.items():
        if value is not None and not _may_be_secret(name, value):
            env[name], valid_name = value, r"[\w.-]+"
        else:
            env[name], valid_name = f"${{{name}}}", r"\w+"
        # The name itself may be a secret that was pasted in the wrong place.
        if not re.fullmatch(valid_name, name) or _may_be_secret("", name):
            raise McpverError("--env has no valid name; write NAME=VALUE, with letters, digits and _ in NAME")
    return env


def _replace_secrets_in_headers(access: ServerAccess) -> dict[str, str]:
    """Keeps each harmless value. A secret one, such as that of X-Api-Key, becomes `${X_API_KEY}`."""
    headers = {}
    if access.bearer_env:
        headers["Authorization"] = f"Bearer ${{{access.bearer_env}}}"
    for name, value in access.headers.items():
        variable = re.sub(r"[^A-Z0-9]", "_", name.upper())
        headers[name] = f"${{{variable}}}" if _may_be_secret(name, value) else value
    return headers


def _may_be_secret(name: str, value: str) -> bool:
    return any(find_in_setting(name, value))


class _FirstVersion(NamedTuple):
    version: str
    # Where later versions are read from.
    version_from: str | None
    notes: tuple[str, ...] = ()


def _choose_first_version(source: Source, folder: Path, given: Version | None) -> _FirstVersion:
    version_from = tool = None
    if source.kind in ("cmd", "url", "file"):
        tool = find_release_tool(folder)
        version_from = tool.version_from if tool else find_version_source(folder)
    declared = read_declared_version(folder, version_from) if version_from else None
    if given and declared and given.identity != declared.identity:
        note = f"{version_from} says {declared.text}, so it is not followed; set server.version_from when they agree."
        return _FirstVersion(given.text, None, (note,))
    version = given or declared or source.version
    if version and tool:
        note = f"check reads the pending version from {tool.name}. Run mcpver release in its version step."
        return _FirstVersion(version.text, version_from, (note,))
    if version:
        return _FirstVersion(version.text, version_from)
    note = f"No version was found, so this is {_FIRST_VERSION}. To start elsewhere, delete both and pass --version."
    return _FirstVersion(_FIRST_VERSION, version_from, (note,))


def _refuse_existing_project(path: Path) -> None:
    store = ReleaseStore(path.parent)
    if path.exists() and not store.lineage().stamps:
        raise McpverError(f"{path} exists already; to record its first release, run mcpver release")
    if path.exists():
        raise McpverError(
            f"{path} exists already; run mcpver check, or give another server its own folder with --config"
        )
    if store.lineage().stamps:
        raise McpverError(f"{store.folder} holds releases already; give each server a folder of its own")
