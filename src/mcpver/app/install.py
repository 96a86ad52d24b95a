"""`mcpver.install`: serves migrations from inside a Python server."""

import atexit
import logging
import os
import sys
from collections.abc import Mapping
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Literal, TypeAlias, TypeVar

from mcpver.app.runtime import ServingOptions, build_runtime
from mcpver.app.serving import parse_address
from mcpver.config.manifest_file import decode_manifest, read_manifest
from mcpver.migrations.manifest import Manifest
from mcpver.protocol.meta_keys import is_bare
from mcpver.render.escaping import printable
from mcpver.serve.middleware.attach import attach_runtime, find_low_level_server
from mcpver.support.errors import McpverError
from mcpver.usage.location import default_database

ServerT = TypeVar("ServerT")
_PathLike: TypeAlias = str | os.PathLike[str]


def install(
    server: ServerT,
    manifest_path: _PathLike | Traversable,
    *,
    pin: str | None = None,
    surface: str | None = None,
    pin_clients: Mapping[str, str] | None = None,
    partial: bool = False,
    server_info: bool = False,
    usage_db: _PathLike | Literal[False] | None = None,
    metrics: str | None = None,
    caller_header: str | None = None,
    caller_key_env: str | None = None,
    record: _PathLike | None = None,
) -> ServerT:
    """Serves a manifest's migrations in a server of `mcp` 2, `mcp` 1 or FastMCP, and gives the server back.

    A relative `manifest_path` is looked for beside the calling file, and then in the working folder. The
    options are the proxy's flags of the same names. `usage_db=False` turns the counting off.
    """
    low_level = find_low_level_server(server)
    # Before the manifest is read: `mcpver manifest` starts the server in order to write the first one.
    if is_bare(os.environ):
        return server
    # Only the stack can tell which file is calling. `inspect.stack` would read the source of every frame.
    calling_file = sys._getframe(1).f_globals.get("__file__")
    manifest = _load_manifest(manifest_path, calling_file)
    serving = ServingOptions(
        pin=pin,
        surface=surface,
        client_pins=pin_clients or {},
        is_partial=partial,
        has_info_tool=server_info,
        usage_db=None if usage_db is False else Path(usage_db or default_database()),
        metrics=parse_address(metrics) if metrics else None,
        caller_header=caller_header,
        caller_key_env=caller_key_env,
        record=Path(record) if record else None,
    )
    runtime, _ = build_runtime(manifest, serving, _list_own_secrets() if record else [], _warn)
    attach_runtime(low_level, runtime)
    atexit.register(runtime.close)
    return server


def _load_manifest(given: _PathLike | Traversable, calling_file: str | None) -> Manifest:
    if not isinstance(given, str | os.PathLike):
        # Package data in a zip file has no path.
        try:
            return decode_manifest(given.read_bytes(), given.name)
        except OSError:
            raise McpverError(f"the package has no {given.name}; include it as package data") from None
    # A client starts a server in any folder, so the file beside the server comes first.
    places = [Path(calling_file).parent / given, Path(given)] if calling_file else [Path(given)]
    if found := next((path for path in places if path.exists()), None):
        return read_manifest(found)
    raise McpverError(f"there is no manifest {places[0]}; write it with mcpver manifest -o, and ship it")


def _list_own_secrets() -> list[str]:
    """Lists the secrets in this process's arguments and environment, to keep them out of a recording."""
    from mcpver.sources.secret_masking import ServerSecrets
    from mcpver.sources.settings import SourceSettings
    from mcpver.sources.spec import Source

    return ServerSecrets(Source("cmd", "", tuple(sys.argv[1:])), SourceSettings(), os.environ).values


def _warn(text: str) -> None:
    logging.getLogger("mcpver").warning("mcpver: %s", printable(text))
