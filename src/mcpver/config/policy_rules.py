"""Checks `[policy.rules]` and `[[policy.ignore]]` against the rules that exist."""

from mcpver.config.mistakes import ConfigMistakeError
from mcpver.findings.policy import RUNTIME_RULES, FindingPolicy, Ignore, RuleOverride, read_ignored_path
from mcpver.findings.rules import RULES, RuleRecord
from mcpver.support.errors import McpverError, did_you_mean
from mcpver.support.phrasing import show_value
from mcpver.support.toml_lines import TomlKeyPath

_GATE_COMMANDS = ("diff", "check", "replay", "smoke")


def validate_policy(policy: FindingPolicy) -> None:
    """Raises ConfigMistakeError for the first entry that could not work as it is written."""
    for name, override in policy.rules.items():
        place = ("policy", "rules", name)
        _validate_override(place, _find_adjustable_rule(place, name), override)
    for index, ignore in enumerate(policy.ignore):
        _validate_ignore(("policy", "ignore", index), ignore)


def _find_adjustable_rule(place: TomlKeyPath, name: str) -> RuleRecord:
    rule = RULES.get(name)
    if rule is None:
        known = [other.id for other in RULES.values() if other.command in _GATE_COMMANDS]
        hint = did_you_mean(name, known) or "; mcpver explain lists them"
        raise ConfigMistakeError(place, f"there is no rule {show_value(name)}{hint}")
    if rule.command not in _GATE_COMMANDS:
        hint = "list it in lint.disable" if rule.command == "lint" else "take it out"
        raise ConfigMistakeError(
            place, f"{name} is a rule of mcpver {rule.command}, which the policy does not apply to; {hint}"
        )
    if name in RUNTIME_RULES:
        raise ConfigMistakeError(
            place,
            f"a policy cannot change or ignore {name}, because it says that the migrations would not work "
            f"for users; take it out, and see mcpver explain {name}",
        )
    if name == "version-too-small":
        raise ConfigMistakeError(place, f'{name} has a key of its own; set policy.version_check = "warn"')
    return rule


def _validate_override(place: TomlKeyPath, rule: RuleRecord, override: RuleOverride) -> None:
    if override.level is None and override.bump is None:
        raise ConfigMistakeError(place, 'it changes nothing; give a level or a bump, as { bump = "minor" }')
    if rule.bump == "none":
        if override.bump not in (None, "none"):
            raise ConfigMistakeError(
                (*place, "bump"), f"{rule.id} is not a change, so it has no bump; give only a level"
            )
    elif override.bump == "none" and (override.level or rule.level) == "breaking":
        raise ConfigMistakeError(
            (*place, "bump"), 'a breaking change needs a bump; add level = "review", or ignore the rule'
        )


def _validate_ignore(place: TomlKeyPath, ignore: Ignore) -> None:
    if not any(character.isalnum() for character in ignore.reason):
        raise ConfigMistakeError(
            (*place, "reason"), "it says nothing; write why these findings do not matter"
        )
    for key, value in (("rule", ignore.rule), ("tool", ignore.tool)):
        if value is not None and not value:
            raise ConfigMistakeError((*place, key), "it is empty; give it a value, or leave it out")
    if not (ignore.rules or ignore.kind or ignore.tool or ignore.path):
        raise ConfigMistakeError(place, "it would ignore every finding; give a rule, a tool or a path")
    for name in ignore.rules:
        _find_adjustable_rule((*place, "rule"), name)
    if ignore.path:
        try:
            read_ignored_path(ignore.path)
        except McpverError as error:
            raise ConfigMistakeError((*place, "path"), error.message) from None
