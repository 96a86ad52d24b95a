"""Puts a runtime together from a manifest, for the proxy and the middleware alike."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from mcpver.migrations.manifest import Manifest
from mcpver.rewrite.aliases import build_current_view, build_surface_view
from mcpver.rewrite.pins import build_pinned_view
from mcpver.rewrite.rewriter import Rewriter
from mcpver.rewrite.view import NameView
from mcpver.serve.runtime.callers import CallerLabeller
from mcpver.serve.runtime.runtime import Runtime, UsageCounter
from mcpver.storage.clock import now
from mcpver.support.errors import McpverError
from mcpver.usage.counter import DailyCounter

_MAX_REASONS = 30


class ServingOptions(Struct, frozen=True, kw_only=True):
    pin: str | None = None
    surface: str | None = None
    # A glob over a client's name, or name/version, with the release that it gets.
    client_pins: Mapping[str, str] = {}
    # A URL path, with the release or surface that it serves.
    mounts: Mapping[str, str] = {}
    # Serve a pin although some of its names cannot be.
    is_partial: bool = False
    has_info_tool: bool = False
    usage_db: Path | None = None
    metrics: tuple[str, int] | None = None
    caller_header: str | None = None
    caller_key_env: str | None = None
    record: Path | None = None
    record_bytes: int = 100 * 2**20


def parse_address(text: str) -> tuple[str, int]:
    """HOST:PORT, or a port alone, which is on loopback."""
    host, _, port = text.rpartition(":")
    if not port.isdecimal() or len(port) > 5 or int(port) > 65_535 or "/" in host:
        raise McpverError(f"{text} is no address; write it as 127.0.0.1:8000, or as a port alone")
    return host.strip("[]") or "127.0.0.1", int(port)


def build_labeller(header: str | None, key_env: str | None) -> CallerLabeller:
    key = os.environ.get(key_env or "", "").strip()
    if key_env and not key:
        # Not repeated: it may be the key itself, given by mistake.
        raise McpverError("the variable for the key that hashes callers is not set; export it first")
    return CallerLabeller(header, key.encode() or None)


def build_runtime(
    manifest: Manifest | None, serving: ServingOptions, secrets: list[str], warn: Callable[[str], None]
) -> tuple[Runtime, dict[str, Rewriter]]:
    """Also gives the rewriter of each mount. Whatever cannot be served is refused here, before any request."""
    if serving.pin and serving.surface:
        raise McpverError("a pin and a surface each decide every name; give only one of them")

    def rewriter_of(view: NameView) -> Rewriter:
        return Rewriter(manifest, view, has_info_tool=serving.has_info_tool, warn=warn)

    def known() -> Manifest:
        if manifest is None:
            raise McpverError("pins and surfaces need the migrations; pass --manifest or --config")
        return manifest

    pins: dict[str, Rewriter] = {}

    def pinned(version: str) -> Rewriter:
        if version not in pins:
            pins[version] = rewriter_of(_pin(known(), version, serving.is_partial, warn))
        return pins[version]

    if serving.surface:
        main = rewriter_of(build_surface_view(known(), serving.surface))
    else:
        main = (
            pinned(serving.pin)
            if serving.pin
            else rewriter_of(build_current_view(manifest) if manifest else NameView([]))
        )
    mounts = {
        path: rewriter_of(build_surface_view(known(), name)) if name in known().surfaces else pinned(name)
        for path, name in serving.mounts.items()
    }
    client_pins = [(pattern, pinned(version)) for pattern, version in serving.client_pins.items()]
    labeller = build_labeller(serving.caller_header, serving.caller_key_env)
    now()
    recorder = None
    if serving.record:
        from mcpver.serve.runtime.recording import Recorder

        recorder = Recorder(serving.record, serving.record_bytes, secrets, warn)
    runtime = Runtime(
        main,
        server=manifest.name if manifest else "",
        tools=[tool.name for tool in manifest.tools] if manifest else [],
        client_pins=client_pins,
        tallies=_tallies(manifest, serving, main.view, warn) if manifest else [],
        recorder=recorder,
        labeller=labeller,
        now=now,
        warn=warn,
    )
    return runtime, mounts


def _pin(manifest: Manifest, version: str, is_partial: bool, warn: Callable[[str], None]) -> NameView:
    view, gaps = build_pinned_view(manifest, version)
    reasons = gaps[:_MAX_REASONS] + [f"and {len(gaps) - _MAX_REASONS} more"] * (len(gaps) > _MAX_REASONS)
    if gaps and not is_partial:
        raise McpverError(
            f"{view.pin} cannot be pinned, for the reasons below; declare the missing renames, "
            "or serve the rest with --partial",
            "\n".join(reasons),
        )
    for reason in reasons:
        warn(f"not served of {view.pin}: {reason}")
    return view


def _tallies(
    manifest: Manifest, serving: ServingOptions, view: NameView, warn: Callable[[str], None]
) -> list[UsageCounter]:
    watched = view.watched()
    tallies: list[UsageCounter] = []
    if serving.usage_db:
        tallies.append(
            DailyCounter(serving.usage_db.absolute(), manifest.name, watched, lambda: now().date(), warn)
        )
    if serving.metrics:
        from mcpver.usage.metrics import Metrics

        tallies.append(Metrics(serving.metrics, manifest.name, watched))
    return tallies
