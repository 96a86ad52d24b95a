"""Reads a project's server in its default configuration and in every profile, all at once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mcpver.app.project import Project
from mcpver.app.source_reading import SourceRequest, start_reading
from mcpver.protocol.contract import DEFAULT_PROFILE, Contract
from mcpver.protocol.meta_keys import remove_runtime_changes
from mcpver.protocol.profiles import split_profiles, unite_profiles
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
    requests = build_profile_requests(project)
    wait_for_outcomes = start_reading(list(requests.items()))

    def read_united() -> Contract:
        contracts = {}
        for (name, request), outcome in zip(requests.items(), wait_for_outcomes(), strict=True):
            with naming_profile(name):
                contracts[name] = remove_runtime_changes(_settle_outcome(request, outcome))
        warnings = (warning for contract in contracts.values() for warning in contract.warnings)
        project.warnings = tuple(dict.fromkeys(warnings))
        return unite_profiles(contracts.pop(DEFAULT_PROFILE), contracts)

    yield read_united


def capture_profiles(project: Project) -> Contract:
    """Reads the contract of all profiles, and stops the servers."""
    with serving_profiles(project) as read:
        return read()


def build_profile_requests(project: Project) -> dict[str, SourceRequest]:
    """Gives the way to reach the server in each profile, with the default one first."""
    source, settings = project.server()
    requests = {DEFAULT_PROFILE: SourceRequest(source, settings)}
    for name, profile in project.config.profile.items():
        with naming_profile(name):
            configured = apply_profile(profile, source, settings, with_credentials=not project.options.source)
        requests[name] = SourceRequest(*configured)
    return requests


def _settle_outcome(request: SourceRequest, outcome: Contract | McpverError) -> Contract:
    """A server that holds a port or a lock cannot run twice at once, so one that failed is tried again alone."""
    is_started = request.source.kind != "url"
    if isinstance(outcome, Contract) and not (is_started and may_have_collided(outcome)):
        return outcome
    if isinstance(outcome, McpverError) and not is_started:
        raise outcome
    return read_source(request.source, request.settings)


def may_have_collided(contract: Contract) -> bool:
    """Whether a start for some kind of client failed, as it does while another start holds a port or a lock."""
    profiles = split_profiles(contract).values()
    return any(profile.warnings and any(view.refused for view in profile.views) for profile in profiles)


@contextmanager
def naming_profile(name: str) -> Iterator[None]:
    """Puts the name of a profile before the message of an error."""
    try:
        yield
    except McpverError as error:
        raise McpverError(f"profile {name}: {error.message}", error.log) from None
