"""mcpver proxy"""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from mcpver.app.runtime import ServingOptions, build_runtime
from mcpver.config.manifest_file import read_manifest
from mcpver.config.tables import FILE_NAME
from mcpver.migrations.manifest import Manifest
from mcpver.protocol.meta_keys import is_bare
from mcpver.serve.runtime.runtime import Runtime
from mcpver.sources.access import prepare_authentication, prepare_command, timeout_for
from mcpver.sources.secrets import ServerSecrets
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.storage.files import find_nearest_file
from mcpver.support.errors import McpverError
from mcpver.usage.location import default_database


class HttpListener(Struct, frozen=True):
    """How clients reach an HTTP proxy."""

    address: tuple[str, int]
    allowed_origins: Sequence[str] = ()
    passed_paths: Sequence[str] = ()


class ProxyRequest(Struct, frozen=True, kw_only=True):
    # Default: the configured server.
    source: Source | None
    settings: SourceSettings
    manifest: Path | None
    serving: ServingOptions
    front: HttpListener | None
    is_counting: bool


def run_proxy(job: ProxyRequest, tell: Callable[[str], None]) -> None:
    """Serves until the client hangs up, or a signal comes."""

    def warn(text: str) -> None:
        tell(f"mcpver: warning: {text}")

    job, manifest = _with_migrations(job, tell, warn)
    source, settings, serving = job.source, job.settings, job.serving
    if source is None:
        raise McpverError("a SOURCE is missing; give a URL, npm:PACKAGE, pypi:PACKAGE or -- COMMAND ARGS")
    _check(job, source)
    if job.is_counting and manifest and not serving.usage_db:
        serving = replace(serving, usage_db=default_database())
    secrets = ServerSecrets(source, settings, {**os.environ, **settings.env}).values if serving.record else []
    runtime, mounts = build_runtime(manifest, serving, secrets, warn)
    if job.front is None:
        _over_stdio(runtime, source, settings, tell)
        return
    from mcpver.serve.proxy.http import ListenerSettings, listen
    from mcpver.serve.proxy.http_upstream import HttpUpstream

    prepare_authentication(source.target, settings)
    listening = ListenerSettings(
        host=job.front.address[0],
        port=job.front.address[1],
        mounts=mounts,
        allowed_origins=job.front.allowed_origins,
        passed_paths=job.front.passed_paths,
    )
    listen(
        runtime,
        partial(HttpUpstream, source.target, settings.headers, timeout_for(source, settings)),
        listening,
        tell,
    )


def _with_migrations(
    job: ProxyRequest, tell: Callable[[str], None], warn: Callable[[str], None]
) -> tuple[ProxyRequest, Manifest | None]:
    if job.manifest and job.settings.config:
        raise McpverError("--manifest and --config each give the migrations; pass only one")
    # The gate may be given a command that starts the proxy.
    if is_bare(os.environ):
        return replace(job, serving=ServingOptions()), None
    if job.manifest:
        return job, read_manifest(job.manifest)
    if not job.settings.config and not find_nearest_file(FILE_NAME):
        if job.source:
            warn(
                f"there is no {FILE_NAME} here or above, and no --manifest, so nothing is changed or counted"
            )
        return job, None
    from mcpver.app.project import Project, ProjectOptions
    from mcpver.app.publishing.served_manifest import served_manifest
    from mcpver.sources.configured import configured_settings, configured_source

    project = Project(ProjectOptions(job.settings, source=job.source))
    if not job.settings.config:
        tell(f"mcpver: serving the migrations of {project.file.path.absolute()}")
    server, usage, serving = project.config.server, project.config.usage, job.serving
    is_pinned = (
        serving.pin or serving.client_pins or set(serving.mounts.values()) - project.config.surface.keys()
    )
    # Callers of an HTTP proxy bring their own credentials. Those of the gate would open the server to all.
    with_credentials = not job.source and not job.front
    if job.is_counting:
        serving = replace(serving, usage_db=serving.usage_db or project.usage_db)
    # Over stdio there are no headers, so the key need not be set.
    if job.front:
        header, key = (
            serving.caller_header or usage.caller_header,
            serving.caller_key_env or usage.caller_key_env,
        )
        serving = replace(serving, caller_header=header, caller_key_env=key)
    source = job.source or configured_source(server, project.folder)
    settings = configured_settings(server, project.file.path, job.settings, with_credentials=with_credentials)
    job = replace(job, source=source, settings=settings, serving=serving)
    return job, served_manifest(project, for_pins=bool(is_pinned))


def _check(job: ProxyRequest, source: Source) -> None:
    if not source.is_live:
        raise McpverError(f"{source.label} is no running server; give a URL, a package or -- COMMAND ARGS")
    if job.front is None and job.serving.mounts:
        raise McpverError("--mount gives a URL path, so it needs --listen; over stdio use --pin or --surface")
    if job.front and source.kind != "url":
        raise McpverError(
            "--listen needs a server at a URL; start it on HTTP, or leave --listen out for stdio"
        )
    if job.front and job.settings.oauth:
        raise McpverError("with --listen each caller signs in for itself; leave --oauth out")
    record = job.serving.record
    if record and record.exists() and os.path.samestat(record.stat(), os.fstat(1)) and job.front is None:
        raise McpverError("stdout carries only the protocol; give --record a file")
    if source.kind == "url":
        _ = source.origin


def _over_stdio(
    runtime: Runtime, source: Source, settings: SourceSettings, tell: Callable[[str], None]
) -> None:
    from mcpver.serve.proxy.stdio import StdioProxy
    from mcpver.serve.proxy.upstream import ChildUpstream, Upstream

    timeout = timeout_for(source, settings)
    with ExitStack() as stack:
        upstream: Upstream
        if source.kind == "url":
            from mcpver.serve.proxy.remote import RemoteUpstream

            auth = prepare_authentication(source.target, settings)
            upstream = RemoteUpstream(source.target, settings.headers, auth, timeout, runtime.main)
        else:
            upstream = ChildUpstream(
                *stack.enter_context(prepare_command(source, settings, timeout)), settings.folder
            )
        # Streams of our own: the interpreter's would be flushed at exit, while a thread may be blocked in them.
        streams = (os.fdopen(0, "rb", closefd=False), os.fdopen(1, "wb", closefd=False))
        try:
            StdioProxy(runtime, upstream, streams, timeout, tell).run()
        except McpverError as error:
            raise McpverError(f"{source.label}: {error.message}") from None
