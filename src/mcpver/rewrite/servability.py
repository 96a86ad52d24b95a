"""Says what of a manifest the runtime cannot serve, by building the very views that it would serve."""

from collections.abc import Callable
from functools import partial

from mcpver.migrations.manifest import Manifest
from mcpver.rewrite.aliases import build_current_view, build_surface_view
from mcpver.rewrite.pins.builder import PinGap, build_pinned_view
from mcpver.rewrite.view import NameView
from mcpver.support.errors import McpverError


def list_pin_gaps(manifest: Manifest, release: str) -> list[PinGap]:
    """Lists what a pin of a release lacks. It starts without --partial unless a gap has `needs_partial`.

    Raises McpverError if the manifest does not have that release.
    """
    return build_pinned_view(manifest, release).gaps


def list_serving_problems(manifest: Manifest) -> list[str]:
    """Says why the runtime would refuse to start with the manifest, or with one of its surfaces.

    Each reason is the runtime's own message, as "cause; fix". The list is empty if all can be served.
    """
    builders: list[Callable[[], NameView]] = [partial(build_current_view, manifest)]
    builders += [partial(build_surface_view, manifest, customer) for customer in manifest.surfaces]
    problems = []
    for build in builders:
        try:
            build()
        except McpverError as error:
            problems.append(error.message)
    return list(dict.fromkeys(problems))
