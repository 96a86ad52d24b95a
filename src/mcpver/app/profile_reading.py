"""Reads a project's server in its default configuration and in every profile, all at once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mcpver.app.project import Project
from mcpver.app.source_reading import SourceRequest, start_reading
from mcpver.protocol.contract import DEFAULT_PROFILE, Contract
from mcpver.protocol.meta_keys import remove_runtime_changes
from mcpver.protocol.profiles import unite_profiles
from mcpver.sources.configured import apply_profile
from mcpver.sources.opening import read_source
from mcpver.support.errors import McpverError


@contextmanager
def serving_profiles(project: Project) -> Iterator[Callable[[], Contract]]:
    """Starts the server once for each profile, and gives a function that reads the contract of them all."""
    if not project.config.profile:
        with project.serving() as read:
            yield read
        return
    requests = _build_requests(project)
    wait_for_outcomes = start_reading(list(requests.items()), lambda _: None)

    def read_united() -> Contract:
        contracts = {}
        for (name, request), outcome in zip(requests.items(), wait_for_outcomes(), strict=True):
            with _naming_profile(name):
                contracts[name] = remove_runtime_changes(_settle_outcome(request, outcome))
        warnings = (warning for contract in contracts.values() for warning in contract.warnings)
        project.warnings = tuple(dict.fromkeys(warnings))
        return unite_profiles(contracts.pop(DEFAULT_PROFILE), contracts)

    yield read_united


def capture_profiles(project: Project) -> Contract:
    """Reads the contract of all profiles, and stops the servers."""
    with serving_profiles(project) as read:
        return read()


def _build_requests(project: Project) -> dict[str, SourceRequest]:
    source, settings = project.server()
    requests = {DEFAULT_PROFILE: SourceRequest(source, settings)}
    for name, profile in project.config.profile.items():
        with _naming_profile(name):
            configured = apply_profile(profile, source, settings, with_credentials=not project.options.source)
        requests[name] = SourceRequest(*configured)
    return requests


def _settle_outcome(request: SourceRequest, outcome: Contract | McpverError) -> Contract:
    """A server that holds a port or a lock cannot run twice at once, so one that failed is tried again alone."""
    if isinstance(outcome, Contract):
        return outcome
    if request.source.kind == "url":
        raise outcome
    return read_source(request.source, request.settings)


@contextmanager
def _naming_profile(name: str) -> Iterator[None]:
    try:
        yield
    except McpverError as error:
        raise McpverError(f"profile {name}: {error.message}", error.log) from None
