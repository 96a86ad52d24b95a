"""Puts a runtime together from a manifest, for the proxy and the middleware alike."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from mcpver.migrations.manifest import Manifest
from mcpver.rewrite.aliases import build_current_view, build_surface_view
from mcpver.rewrite.rewriter import Rewriter
from mcpver.rewrite.view import NameView
from mcpver.serve.runtime.callers import CallerLabeller
from mcpver.serve.runtime.runtime import Runtime, UsageCounter
from mcpver.storage.clock import now
from mcpver.support.errors import McpverError
from mcpver.usage.counter import DailyCounter

_MAX_REASONS = 30


class ServingOptions(Struct, frozen=True, kw_only=True):
    """Which names to serve, and how to count and record calls. The proxy and `install` share these."""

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


def build_labeller(header: str | None, key_env: str | None) -> CallerLabeller:
    """Builds the labeller of callers, with the hashing key from the variable `key_env`."""
    key = os.environ.get(key_env or "", "").strip()
    if key_env and not key:
        # The name is not shown: it may be the key itself, given by mistake.
        raise McpverError("the variable for the key that hashes callers is not set; export it first")
    return CallerLabeller(header, key.encode() or None)


def build_runtime(
    manifest: Manifest | None, serving: ServingOptions, secrets: list[str], warn: Callable[[str], None]
) -> tuple[Runtime, dict[str, Rewriter]]:
    """Builds the runtime, and the rewriter of each mount. What cannot be served is refused here, up front."""
    if serving.pin and serving.surface:
        raise McpverError("a pin and a surface each decide every name; give only one of them")

    rewriters = _RewriterBuilder(manifest, serving, warn)
    main = rewriters.build_main()
    mounts = {path: rewriters.build_mount(name) for path, name in serving.mounts.items()}
    client_pins = [
        (pattern, rewriters.build_pinned(version)) for pattern, version in serving.client_pins.items()
    ]
    labeller = build_labeller(serving.caller_header, serving.caller_key_env)
    # An invalid override of the clock must fail now, and not in the middle of a call.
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
        counters=_build_counters(manifest, serving, main.view, warn) if manifest else [],
        recorder=recorder,
        labeller=labeller,
        now=now,
        warn=warn,
    )
    return runtime, mounts


class _RewriterBuilder:
    """Builds the rewriter for each view that is served. All callers of one pin share a rewriter."""

    def __init__(
        self, manifest: Manifest | None, serving: ServingOptions, warn: Callable[[str], None]
    ) -> None:
        self._manifest, self._serving, self._warn = manifest, serving, warn
        self._pinned: dict[str, Rewriter] = {}

    def build_main(self) -> Rewriter:
        if self._serving.surface:
            return self._build(build_surface_view(self._require_manifest(), self._serving.surface))
        if self._serving.pin:
            return self.build_pinned(self._serving.pin)
        return self._build(build_current_view(self._manifest) if self._manifest else NameView([]))

    def build_mount(self, surface_or_version: str) -> Rewriter:
        manifest = self._require_manifest()
        if surface_or_version in manifest.surfaces:
            return self._build(build_surface_view(manifest, surface_or_version))
        return self.build_pinned(surface_or_version)

    def build_pinned(self, version: str) -> Rewriter:
        if version not in self._pinned:
            view = _build_pin(self._require_manifest(), version, self._serving.is_partial, self._warn)
            self._pinned[version] = self._build(view)
        return self._pinned[version]

    def _build(self, view: NameView) -> Rewriter:
        return Rewriter(self._manifest, view, has_info_tool=self._serving.has_info_tool, warn=self._warn)

    def _require_manifest(self) -> Manifest:
        if self._manifest is None:
            raise McpverError("pins and surfaces need the migrations; pass --manifest or --config")
        return self._manifest


def _build_pin(manifest: Manifest, version: str, is_partial: bool, warn: Callable[[str], None]) -> NameView:
    from mcpver.rewrite.pins.builder import build_pinned_view

    view, gaps = build_pinned_view(manifest, version)
    missing = [gap.text for gap in gaps if gap.needs_partial]
    if missing and not is_partial:
        raise McpverError(
            f"{view.pin} cannot be pinned, for the reasons below; declare the missing renames and conversions, "
            "or serve the rest with --partial",
            "\n".join(_shorten_reasons(missing)),
        )
    for reason in _shorten_reasons([gap.text for gap in gaps]):
        warn(f"the pin of {view.pin} leaves this out: {reason}")
    return view


def _shorten_reasons(reasons: list[str]) -> list[str]:
    if len(reasons) <= _MAX_REASONS:
        return reasons
    return [*reasons[:_MAX_REASONS], f"and {len(reasons) - _MAX_REASONS} more"]


def _build_counters(
    manifest: Manifest, serving: ServingOptions, view: NameView, warn: Callable[[str], None]
) -> list[UsageCounter]:
    watched = view.watched()
    counters: list[UsageCounter] = []
    if serving.usage_db:
        counters.append(
            DailyCounter(serving.usage_db.absolute(), manifest.name, watched, lambda: now().date(), warn)
        )
    if serving.metrics:
        from mcpver.usage.metrics import Metrics

        counters.append(Metrics(serving.metrics, manifest.name, watched))
    return counters
