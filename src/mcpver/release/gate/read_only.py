"""Holds the profiles with `only_read_only` to that promise."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from mcpver.config.tables import ProfileConfig
from mcpver.diff.contract.hints import is_marked_read_only
from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.protocol.client_views import split_views
from mcpver.protocol.contract import TOOLS, Contract
from mcpver.release.gate.migration_findings import GateRemedy, with_remedy

NOT_READ_ONLY = "tool-not-read-only"
_REMEDY = GateRemedy("keep it out of the profile, or if it changes nothing, set its readOnlyHint to true")


def find_writing_tools(contract: Contract, profiles: Mapping[str, ProfileConfig]) -> Iterator[Finding]:
    """Finds the tools that a read-only profile lists, to any kind of client, without marking them read-only."""
    profiles_by_tool: dict[str, list[str]] = {}
    for profile, own in contract.profiles.items():
        if profile in profiles and profiles[profile].only_read_only:
            for tool in _list_writing_tools(own):
                profiles_by_tool.setdefault(tool, []).append(profile)
    for tool, names in sorted(profiles_by_tool.items()):
        message = "is not marked read-only, but is listed where only_read_only is set"
        finding = FindingSubject("tool", tool).finding(NOT_READ_ONLY, message, new=names)
        yield with_remedy(replace(finding, profiles=tuple(names)), _REMEDY)


def drop_leaked_additions(findings: Sequence[Finding]) -> Iterator[Finding]:
    """A tool that blocks a read-only profile is not also told as a harmless addition to it."""
    leaks = {f.name: f.profiles for f in findings if f.rule == NOT_READ_ONLY and f.blocks}
    for finding in findings:
        if finding.rule not in ("tool-added", "tool-entered-profile") or finding.name not in leaks:
            yield finding
        elif others := tuple(name for name in finding.profiles if name not in leaks[finding.name]):
            yield replace(finding, profiles=others)


def _list_writing_tools(profile: Contract) -> set[str]:
    views = [profile, *filter(None, split_views(profile).values())]
    return {TOOLS.name_of(tool) for view in views for tool in view.tools if not is_marked_read_only(tool)}
