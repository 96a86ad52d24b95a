"""`mcpver proxy`: finds the server and its migrations, checks the options, and starts the proxy."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from mcpver.app.project_search import has_project
from mcpver.app.runtime import ServingOptions, build_runtime
from mcpver.app.serving import HttpListener, check_can_serve, serve_http, serve_stdio
from mcpver.config.manifest_file import read_manifest
from mcpver.config.tables import FILE_NAME
from mcpver.migrations.manifest import Manifest
from mcpver.protocol.meta_keys import is_bare
from mcpver.sources.secret_masking import ServerSecrets
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.support.errors import McpverError
from mcpver.usage.location import default_database


class ProxyRequest(Struct, frozen=True, kw_only=True):
    """Everything that `mcpver proxy` was asked to do."""

    # Default: the configured server.
    source: Source | None
    settings: SourceSettings
    manifest: Path | None
    serving: ServingOptions
    # None serves one client over stdio.
    listener: HttpListener | None
    is_counting: bool
    # Other URL paths of the server, which an HTTP proxy relays as they are.
    passed_paths: Sequence[str] = ()


def run_proxy(request: ProxyRequest, tell: Callable[[str], None]) -> None:
    """Serves until the client hangs up, or a signal comes."""

    def warn(text: str) -> None:
        tell(f"mcpver: warning: {text}")

    if any(not path.startswith("/") for path in (*request.serving.mounts, *request.passed_paths)):
        raise McpverError("a path starts with a slash, as in --mount /mcp/v1=1.0.0")
    request, manifest = _load_migrations(request, tell, warn)
    source, settings, serving = request.source, request.settings, request.serving
    if source is None:
        raise McpverError("a SOURCE is missing; give a URL, npm:PACKAGE, pypi:PACKAGE or -- COMMAND ARGS")
    _check_request(request, source)
    if not request.is_counting:
        serving = replace(serving, usage_db=None)
    elif manifest and not serving.usage_db:
        serving = replace(serving, usage_db=default_database())
    secrets = ServerSecrets(source, settings, {**os.environ, **settings.env}).values if serving.record else []
    runtime, mounts = build_runtime(manifest, serving, secrets, warn)
    if request.listener is None:
        serve_stdio(runtime, source, settings, tell)
    else:
        serve_http(
            runtime,
            source,
            settings,
            request.listener,
            tell,
            mounts=mounts,
            passed_paths=request.passed_paths,
        )


def _load_migrations(
    request: ProxyRequest, tell: Callable[[str], None], warn: Callable[[str], None]
) -> tuple[ProxyRequest, Manifest | None]:
    """Loads the manifest to serve, if there is one, and returns it with the completed request."""
    if request.manifest and request.settings.config:
        raise McpverError("--manifest and --config each give the migrations; pass only one")
    # The gate may be given a command that starts the proxy.
    if is_bare(os.environ):
        return replace(request, serving=ServingOptions()), None
    if request.manifest:
        return request, read_manifest(request.manifest)
    if not has_project(request.settings):
        if request.source:
            warn(
                f"there is no {FILE_NAME} here or above, and no --manifest, so nothing is changed or counted"
            )
        return request, None
    return _load_project(request, tell)


def _load_project(request: ProxyRequest, tell: Callable[[str], None]) -> tuple[ProxyRequest, Manifest | None]:
    """Builds the manifest from mcpver.toml, and fills in what the request leaves out from the same file."""
    from mcpver.app.project import Project, ProjectOptions
    from mcpver.app.publishing.served_manifest import served_manifest
    from mcpver.sources.configured import configured_settings, configured_source

    project = Project(ProjectOptions(request.settings, source=request.source))
    if not request.settings.config:
        tell(f"mcpver: serving the migrations of {project.file.path.absolute()}")
    server, usage, serving = project.config.server, project.config.usage, request.serving
    is_pinned = (
        serving.pin or serving.client_pins or set(serving.mounts.values()) - project.config.surface.keys()
    )
    # Callers of an HTTP proxy bring their own credentials. Those of the gate would open the server to all.
    with_credentials = not request.source and not request.listener
    if request.is_counting:
        serving = replace(serving, usage_db=serving.usage_db or project.usage_db)
    # Over stdio there are no headers, so the key need not be set.
    if request.listener:
        serving = replace(
            serving,
            caller_header=serving.caller_header or usage.caller_header,
            caller_key_env=serving.caller_key_env or usage.caller_key_env,
        )
    source = request.source or configured_source(server, project.folder)
    settings = configured_settings(
        server, project.file.path, request.settings, with_credentials=with_credentials
    )
    request = replace(request, source=source, settings=settings, serving=serving)
    return request, served_manifest(project, for_pins=bool(is_pinned))


def _check_request(request: ProxyRequest, source: Source) -> None:
    """Raises McpverError for options that cannot work together, or with this server."""
    check_can_serve(source, request.settings, request.listener)
    if request.listener is None and request.serving.mounts:
        raise McpverError("--mount gives a URL path, so it needs --listen; over stdio use --pin or --surface")
    record = request.serving.record
    if (
        record
        and record.exists()
        and os.path.samestat(record.stat(), os.fstat(1))
        and request.listener is None
    ):
        raise McpverError("stdout carries only the protocol; give --record a file")
