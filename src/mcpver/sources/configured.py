"""The server that mcpver.toml describes, and the description of a SOURCE for it."""

import os
import re
import shlex
from pathlib import Path

from msgspec.structs import replace

from mcpver.config.tables import ProfileConfig, ServerConfig
from mcpver.protocol.meta_keys import BARE
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source, parse_source
from mcpver.support.errors import McpverError
from mcpver.support.variables import REFERENCE, expand_variables


def configured_source(server: ServerConfig, folder: Path) -> Source:
    """Gives the source that the `[server]` table names. A file's path starts at `folder`."""
    if not (written := server.command or server.url or server.source):
        raise McpverError(
            "mcpver.toml does not say how to reach the server; set server.command or server.url"
        )
    if isinstance(written, str):
        source = parse_source(expand(written))
    else:
        source = parse_source([expand(word) for word in written])
    return replace(source, target=str(folder / source.target)) if source.kind == "file" else source


def configured_settings(
    server: ServerConfig, config: Path, given: SourceSettings, *, with_credentials: bool = True
) -> SourceSettings:
    """Adds the settings of mcpver.toml to those that were `given`, which win.

    The server runs with its migrations off, in the folder of `config`.
    """
    env, headers = {}, {}
    if with_credentials:
        env = {name: expand(value) for name, value in server.env.items() if name not in given.env}
        for name, value in server.headers.items():
            if name.lower() not in given.headers:
                headers[name.lower()] = expand(value)
    return replace(
        given,
        timeout=given.timeout or server.timeout,
        env={**env, **given.env, BARE: "1"},
        headers={**headers, **given.headers},
        oauth=given.oauth or (server.oauth and with_credentials),
        folder=config.parent if with_credentials else None,
        config=config,
    )


def apply_profile(
    profile: ProfileConfig, source: Source, settings: SourceSettings, *, with_credentials: bool
) -> tuple[Source, SourceSettings]:
    """Gives the server as a profile configures it. The profile's values win, because they are what sets it apart."""
    if not source.is_live:
        raise McpverError(f"{source.label} is only a contract, so it has no profiles; name a server to run")
    if not with_credentials and _has_credentials(profile):
        raise McpverError(
            "it has a credential or a ${NAME}, which only the configured server gets; leave --source out"
        )
    if source.kind == "url":
        if (profile.env or profile.args) and not profile.headers:
            raise McpverError("env and args do not reach a server at a URL; give the profile headers")
        headers = {name.lower(): expand(value) for name, value in profile.headers.items()}
        return source, replace(settings, headers={**settings.headers, **headers})
    if profile.headers and not (profile.env or profile.args):
        raise McpverError("headers do not reach a server that mcpver starts; give the profile env or args")
    env = {name: expand(value) for name, value in profile.env.items()}
    arguments = (*source.arguments, *map(expand, profile.args))
    return replace(source, arguments=arguments), replace(settings, env={**settings.env, **env, BARE: "1"})


def _has_credentials(profile: ProfileConfig) -> bool:
    from mcpver.support.secrets.launch_credentials import find_in_command, find_in_setting

    named = [*profile.env.items(), *profile.headers.items()]
    return (
        any(map(REFERENCE.search, [*profile.args, *(value for _, value in named)]))
        or any(find_in_command(profile.args))
        or any(any(find_in_setting(name, value)) for name, value in named)
    )


def describe_source(source: Source, name: str, folder: Path) -> ServerConfig:
    """Describe a source for mcpver.toml. Refuse a credential, because that file is to be committed."""
    from mcpver.support.secrets.launch_credentials import find_in_command

    words = (source.target, *source.arguments)
    is_existing_file = source.kind == "file" and os.path.exists(source.target)
    if not is_existing_file and any(find_in_command(words)):
        raise McpverError(
            "the source holds what looks like a credential, and mcpver.toml gets committed; "
            "put it in a variable, and write '${NAME}' in its place, in single quotes"
        )
    match source.kind:
        case "cmd":
            return ServerConfig(name=name, command=words)
        case "url":
            return ServerConfig(name=name, url=source.target)
        case "file":
            return ServerConfig(name=name, source=Path(os.path.relpath(source.target, folder)).as_posix())
    return ServerConfig(name=name, source=f"{source.kind}:{shlex.join(words)}")


def expand(text: str) -> str:
    """Replaces each ${NAME} in a value from mcpver.toml. Raises McpverError for a variable that is not set."""
    return expand_variables(text, if_unset=_refuse_unset_variable)


def _refuse_unset_variable(reference: re.Match[str]) -> str:
    raise McpverError(
        f"mcpver.toml names the variable {reference['name']}, which is not set; export it first"
    )
