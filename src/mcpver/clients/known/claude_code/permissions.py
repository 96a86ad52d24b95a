"""Claude Code's permission rules in settings, and the policies that they form with the rules added to them."""

from collections.abc import Iterator

from msgspec.structs import replace

from mcpver.clients.files import ClientFile, group_merged_files, select_shared_files
from mcpver.clients.known.claude_code.added_rules import AddedRuleReader
from mcpver.clients.known.claude_code.definitions import make_definition_rules
from mcpver.clients.known.claude_code.grammar import ClaudeGrammar
from mcpver.clients.known.claude_code.server_names import find_entries
from mcpver.clients.known.claude_code.setting_rules import MODES, read_permissions
from mcpver.clients.known.claude_code.settings import find_passed_files
from mcpver.clients.policy import Decision, PermissionRule, Policy


def read_permission_policies(grammar: ClaudeGrammar, settings_files: list[ClientFile]) -> Iterator[Policy]:
    """Read a policy for each project's settings, and one for everything that adds rules to those."""
    context = grammar.context
    is_locked = _is_locked(settings_files)
    dropped = find_passed_files(context.files) if is_locked else set()
    by_project: dict[str, Policy] = {}
    for files in group_merged_files([file for file in settings_files if file not in dropped]):
        projects = [file.location.project for file in files if file.location.level == "project"]
        by_project[projects[0] if projects else ""] = _read_settings(grammar, files)
    for policy in by_project.values():
        yield from split_by_arguments(policy)
    shared = by_project.get("") or _read_settings(grammar, select_shared_files(settings_files))
    for file in context.files:
        if file.location.stands_alone:
            settings = Policy([], Decision.UNRULED)
        else:
            settings = by_project.get(file.location.project, shared)
        for policy in AddedRuleReader(grammar, file, settings, is_locked=is_locked).read_policies():
            yield from split_by_arguments(_add_definition_rules(policy, []))


def split_by_arguments(policy: Policy) -> Iterator[Policy]:
    """Give a policy for calls in general, and one for the calls that meet each condition on arguments.

    In a single policy, a deny on some calls of a tool would pass for a deny on all of them.
    """
    by_condition: dict[str, list[PermissionRule]] = {"": []}
    for rule in policy.rules:
        by_condition.setdefault(rule.argument_condition, []).append(rule)
    for condition, rules in by_condition.items():
        inherited = [rule for rule in policy.inherited if rule.argument_condition in ("", condition)]
        if condition:
            inherited += by_condition[""]
        yield replace(policy, rules=rules, inherited=inherited)


def _is_locked(files: list[ClientFile]) -> bool:
    managed = [file for file in files if file.location.level == "managed"]
    return any(file.root["allowManagedPermissionRulesOnly"].value is True for file in managed)


def _read_settings(grammar: ClaudeGrammar, files: list[ClientFile]) -> Policy:
    is_locked = _is_locked(files)
    rules = []
    fallback = Decision.UNRULED
    for file in files:
        level = file.location.level
        if level == "managed" or not is_locked:
            rules += read_permissions(grammar, file, file.root)
        mode = file.root["permissions"]["defaultMode"].text
        # A project cannot switch the prompts off.
        is_refused = mode == "bypassPermissions" and level == "project" and not file.location.stands_alone
        if mode and not is_refused:
            fallback = MODES.get(mode, Decision.UNRULED)
    entries = [(file, entry) for file, entry in find_entries(grammar.context) if file in files]
    built_in = make_definition_rules(*entries[-1]) if entries else []
    return _add_definition_rules(Policy(rules, fallback), built_in)


def _add_definition_rules(policy: Policy, built_in: list[PermissionRule]) -> Policy:
    """Add the built-in rules. Without an entry of the server, they are reported at the first rule on it."""
    if any(rule.is_built_in for rule in policy.inherited):
        return policy
    if not built_in and (first := next((rule for rule in policy.rules if rule.names_audited_server), None)):
        built_in = make_definition_rules(first.file, first.node)
    return replace(policy, rules=[*policy.rules, *built_in])
