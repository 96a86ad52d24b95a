"""Runs every lint rule on one contract."""

from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from mcpver.clients.limits import DEFAULT_CLIENTS, LIMIT_PROFILES
from mcpver.clients.tool_names import spell_allow_rules
from mcpver.config.tables import LintConfig
from mcpver.diff.acceptance.check import check_acceptance
from mcpver.diff.contract.definitions import check_definition
from mcpver.diff.contract.hints import is_marked_read_only
from mcpver.diff.contract.merging import merge_profile_findings
from mcpver.diff.contract.pairing_by_name import pair_by_name
from mcpver.diff.contract.token_size import estimate_tokens
from mcpver.findings.finding import Comparison, Finding, Size
from mcpver.findings.rules import RULES
from mcpver.findings.subject import FindingSubject
from mcpver.lint.client_limits import check_client_limits
from mcpver.lint.lifecycle import find_vague_deprecations, find_versioned_twins
from mcpver.lint.permission_boundary import find_boundary
from mcpver.lint.schema_design import find_rigid_outputs, find_unstated_defaults, find_untyped_parameters
from mcpver.lint.stale_references import find_stale_references
from mcpver.migrations.declarations import Migrations
from mcpver.protocol.client_views import apply_view
from mcpver.protocol.contract import PROMPTS, RESOURCES, TEMPLATES, TOOLS, Contract
from mcpver.protocol.profiles import split_profiles
from mcpver.schema.reading.parameters import Parameters
from mcpver.support.errors import McpverError, did_you_mean
from mcpver.support.json_value import JsonObject, as_object
from mcpver.support.phrasing import join_names, show_value
from mcpver.support.progress import track

# About a tenth of a large context window.
DEFAULT_TOKEN_BUDGET = 25_000


class LintResult(Struct, frozen=True):
    """What `lint` found in one contract."""

    comparison: Comparison
    # By client, the smallest allow rules that select exactly the read-only tools.
    allow_rules: dict[str, list[str]]


def lint_contract(
    contract: Contract,
    server: str,
    settings: LintConfig,
    open_enums: Sequence[str] = (),
    migrations: Migrations | None = None,
    old_names: Collection[str] = (),
) -> LintResult:
    """Run the lint rules that `settings` leaves on, in each of the contract's profiles.

    `server` is the name that users give the server in their clients. `old_names` has the names that its
    tools had in earlier releases.
    """
    _require_known(settings.disable, RULES, "rule", "; mcpver explain lists them")
    _require_known(settings.clients, LIMIT_PROFILES, "client", f"; choose among {', '.join(LIMIT_PROFILES)}")
    migrations = migrations or Migrations()
    all_old_names = {*old_names, *(entry.old for entry in migrations.rename)}
    by_profile = {
        name: _check_profile(profile, server, settings, open_enums, migrations, all_old_names)
        for name, profile in split_profiles(contract).items()
    }
    tools = _list_least_safe_tools(contract)
    boundary = find_boundary(tools)
    findings = [*merge_profile_findings(by_profile), *_report_proposed_names(boundary.proposed_names, server)]
    unique = {
        finding.fingerprint: replace(finding, bump="none")
        for finding in findings
        if finding.rule not in settings.disable
    }
    notes: tuple[str, ...] = ()
    allow_rules = {}
    if "permission-boundary" not in settings.disable:
        notes = tuple(_note_missing_hints(tools))
        allow_rules = spell_allow_rules(server, boundary.globs)
    tokens = estimate_tokens(contract.default_profile.tools)
    size = Size(tokens, tokens, {})
    return LintResult(
        Comparison(findings=tuple(unique.values()), renames=(), size=size, notes=notes), allow_rules
    )


def _check_profile(
    contract: Contract,
    server: str,
    settings: LintConfig,
    open_enums: Sequence[str],
    migrations: Migrations,
    old_names: Collection[str],
) -> list[Finding]:
    tools = contract.callables("tool")
    deprecations = {entry.tool: entry for entry in migrations.deprecate}
    return [
        *pair_by_name(TOOLS, (), contract.tools).findings,
        *_check_tools(contract, open_enums),
        *_check_other_lists(contract),
        *_check_legacy_view(contract),
        *check_client_limits(contract, server, settings.clients or DEFAULT_CLIENTS),
        *find_stale_references(contract, old_names),
        *find_vague_deprecations(tools, deprecations),
        *find_versioned_twins(tools, deprecations),
        *_check_token_budget(tools, server, settings.token_budget or DEFAULT_TOKEN_BUDGET),
    ]


def _list_least_safe_tools(contract: Contract) -> dict[str, JsonObject]:
    """An allow rule stays when its user changes profile, so a tool is read-only only if it is so in all."""
    tools = dict(contract.callables("tool"))
    for profile in contract.profiles.values():
        tools |= {
            name: tool for name, tool in profile.callables("tool").items() if not is_marked_read_only(tool)
        }
    return tools


def _require_known(names: Sequence[str], known: Collection[str], noun: str, advice: str) -> None:
    for name in names:
        if name not in known:
            raise McpverError(f"there is no {noun} {show_value(name)}{did_you_mean(name, known) or advice}")


def _check_tools(contract: Contract, open_enums: Sequence[str]) -> Iterator[Finding]:
    for name, tool in track(contract.callables("tool").items(), "Linting the tools"):
        yield from check_definition(FindingSubject("tool", name), tool, contract.protocol_version)
        parameters = Parameters(tool.get("inputSchema"))
        yield from find_untyped_parameters(name, parameters)
        yield from find_unstated_defaults(name, parameters)
        yield from find_rigid_outputs(name, tool, open_enums)


def _check_other_lists(contract: Contract) -> Iterator[Finding]:
    for section in (PROMPTS, RESOURCES, TEMPLATES):
        for entry in contract.definitions(section) or ():
            if name := section.name_of(entry):
                yield from check_acceptance(FindingSubject(section.kind, name), None, entry)


def _check_legacy_view(contract: Contract) -> Iterator[Finding]:
    """Check the tools as legacy clients get them, where the contract itself is what modern ones get."""
    view = next((view for view in contract.views if view.era == "legacy" and not view.refused), None)
    if view and view.protocol_version:
        for name, tool in apply_view(contract, view).callables("tool").items():
            yield from check_definition(FindingSubject("tool", name), tool, view.protocol_version)


def _report_proposed_names(proposals: dict[str, str], server: str) -> Iterator[Finding]:
    if proposals:
        names = ", ".join(f"{name} → {proposal}" for name, proposal in proposals.items())
        message = f"no prefixes select exactly the read-only tools; these names would: {names}"
        yield FindingSubject("server", server).finding("permission-boundary", message, new=sorted(proposals))


def _note_missing_hints(tools: dict[str, JsonObject]) -> Iterator[str]:
    if tools and not any("readOnlyHint" in as_object(tool.get("annotations")) for tool in tools.values()):
        yield "No tool is marked read-only, so users cannot allow the reads alone; set readOnlyHint."


def _check_token_budget(tools: dict[str, JsonObject], server: str, budget: int) -> Iterator[Finding]:
    total = estimate_tokens(tools.values())
    if total > budget:
        sizes = sorted(((estimate_tokens([tool]), name) for name, tool in tools.items()), reverse=True)
        largest = join_names([f"{name} ({size:,})" for size, name in sizes[:3]])
        message = (
            f"the tool list is about {total:,} tokens, over the budget of {budget:,}; "
            f"the largest are {largest}"
        )
        yield FindingSubject("server", server).finding("token-budget", message, new=budget)
