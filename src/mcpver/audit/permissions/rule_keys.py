"""Checks how each rule spells the server, against how the server is configured."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from mcpver.audit.permissions.key_likeness import (
    are_similar_keys,
    has_origin_prefix,
    has_words_of,
    is_other_spelling,
)
from mcpver.audit.permissions.spelled_names import (
    ANY_TOOL,
    SpelledName,
    is_written_as,
    read_spelled_names,
    would_match,
)
from mcpver.audit.permissions.stale_rule import StaleRule
from mcpver.audit.permissions.tool_changes import ToolChanges
from mcpver.clients.client import Client
from mcpver.clients.configured_server import ConfiguredServer
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import ClientTool, PermissionRule, Policy
from mcpver.support.words import split_words


class NearMiss(NamedTuple):
    """A rule under a key that is not configured, which may be meant for the audited server."""

    client: str
    rule: PermissionRule
    key: str


class KeyFindings(Struct):
    """What is wrong with the keys in one client's rules, from the surest to the least sure."""

    stale: list[StaleRule] = []
    near_misses: list[NearMiss] = []
    # The keys of other servers that have a restriction, and are in none of the lists that were read.
    unlisted_keys: list[str] = []


class RuleKeyCheck:
    """Finds one client's rules that are meant for the audited server, but spell its key as the client does not."""

    def __init__(
        self,
        client: Client,
        policies: Sequence[Policy],
        servers: Sequence[ConfiguredServer],
        key: str,
        changes: ToolChanges,
        *,
        is_upgrade: bool,
    ) -> None:
        self._client = client
        self._policies = policies
        self._key = key
        self._is_upgrade = is_upgrade
        self._entries = [server for server in servers if server.key == key]
        self._keys = list(dict.fromkeys(server.key for server in servers))
        self._tools = [*changes.old_tools, *changes.new_tools]
        # A name of one word, such as `search`, is no sign of which server is meant.
        self._telling_names = {tool.name for tool in self._tools if len(split_words(tool.name)) > 1}
        self._retired_names = {tool.name for tool in changes.old_tools} - {
            tool.name for tool in changes.new_tools
        }
        self._found = KeyFindings()

    def run(self) -> KeyFindings:
        """Check every written rule."""
        # A client may read one string once for each name that the server goes by. One match is enough.
        matching = {rule for policy in self._policies for rule in self._find_rules_on_server(policy)}
        matching_places = {(rule.file, rule.node.start) for rule in matching}
        for policy in self._policies:
            for rule in policy.rules:
                readings = (
                    [] if rule.is_built_in or rule.flaw else list(read_spelled_names(self._client, rule))
                )
                if not readings or self._names_configured_key(rule, readings):
                    continue
                if rule in matching:
                    self._check_matching_rule(policy, rule, readings[0])
                elif (rule.file, rule.node.start) not in matching_places:
                    self._check_unmatched_rule(policy, rule, readings)
        return self._found

    def _find_rules_on_server(self, policy: Policy) -> Iterator[PermissionRule]:
        yield from (rule for rule in policy.rules if rule.names_audited_server)
        for tool in self._tools:
            yield from policy.find_matching_rules(tool)

    def _names_configured_key(self, rule: PermissionRule, readings: list[SpelledName]) -> bool:
        return any(is_written_as(rule, key, name.key) for name in readings for key in self._keys)

    def _check_unmatched_rule(
        self, policy: Policy, rule: PermissionRule, readings: list[SpelledName]
    ) -> None:
        for name in readings:
            if self._check_other_key(policy, rule, name):
                return
        # Plugins and connectors are in no list, and without `key_in_rule` a rule may be on a built-in tool.
        is_listable = self._client.key_in_rule and not has_origin_prefix(readings[0].key)
        if rule.is_restriction and self._keys and is_listable and not self._is_upgrade:
            self._found.unlisted_keys.append(readings[0].key)

    def _check_matching_rule(self, policy: Policy, rule: PermissionRule, name: SpelledName) -> None:
        """Check a rule that is taken to be about the audited server, although its key is not in the lists."""
        key = self._key
        if not rule.is_restriction:
            return
        if self._misses_plain_server(rule, name):
            covered = [tool for tool in self._tools if rule.matches(tool)]
            if self._leaves_open(policy, rule, covered):
                cause = f"it names a plugin or connector, and the server is configured as {key}"
                self._report(rule, name, cause, key)
        elif not self._entries and not self._is_upgrade:
            # The user says that this server exists, and its list may be elsewhere. So it takes a similar key.
            meant = [listed for listed in self._keys if has_words_of(listed, key)]
            if meant and self._client.key_in_rule:
                self._report_missing_key(rule, name, meant[0])

    def _check_other_key(self, policy: Policy, rule: PermissionRule, name: SpelledName) -> bool:
        """Check a rule on a key that is not configured. Tell whether it seems to be about the audited server."""
        is_similar = are_similar_keys(name.key, self._key)
        names_own_tool = name.tool in self._telling_names or name.tool in self._retired_names
        if not is_similar and (not names_own_tool or has_origin_prefix(name.key)):
            return False
        covered = [tool for tool in self._tools if would_match(rule, name, tool)]
        if not covered:
            return False
        if self._has_twin(policy, rule, name):
            return True
        if not self._is_upgrade:
            is_dead = is_similar or bool(self._entries)
        else:
            is_dead = bool(self._entries) and is_other_spelling(name.key, self._key)
        if is_dead and rule.is_restriction:
            self._report_missing_key(rule, name, self._key)
        elif is_similar or (name.tool in self._retired_names and not self._entries):
            self._found.near_misses.append(NearMiss(self._client.id, rule, name.key))
        return True

    def _has_twin(self, policy: Policy, rule: PermissionRule, name: SpelledName) -> bool:
        """Tell whether the same rule also stands under the right key, as it does after a repair of the key."""
        ending = rule.entry.partition(name.key)[2]
        for other in (*policy.rules, *policy.inherited):
            is_alike = (
                other.names_audited_server
                and other.decision == rule.decision
                and other.entry.endswith(ending)
            )
            if is_alike and any(
                reading.tool == name.tool for reading in read_spelled_names(self._client, other)
            ):
                return True
        return False

    def _leaves_open(self, policy: Policy, rule: PermissionRule, tools: list[ClientTool]) -> bool:
        """Tell whether one of the tools has no rule under the right key that does what this one wants."""
        peers = [other for other in self._policies if other.is_hook == policy.is_hook]
        for tool in tools:
            rules = [other for peer in peers for other in peer.find_matching_rules(tool)]
            if not any(self._stands_in_for(other, rule) for other in rules):
                return True
        return False

    def _stands_in_for(self, other: PermissionRule, rule: PermissionRule) -> bool:
        if other.is_built_in or other.decision > rule.decision:
            return False
        # A rule in a subagent or a script does not hold for the whole project.
        if other.file is not rule.file and (other.file.syntax != rule.file.syntax or other.file.is_code):
            return False
        return not any(
            self._misses_plain_server(other, name) for name in read_spelled_names(self._client, other)
        )

    def _misses_plain_server(self, rule: PermissionRule, name: SpelledName) -> bool:
        """Tell whether a rule has the form for a plugin or a connector, where the server is in an ordinary list."""
        location = rule.file.location
        if not has_origin_prefix(name.key) or location.stands_alone or _may_be_in_plugin(rule.file):
            return False
        for entry in self._entries:
            is_shared = location.level != "project" or entry.file.location.level != "project"
            if (is_shared or entry.file.location.project == location.project) and not _may_be_in_plugin(
                entry.file
            ):
                return not has_origin_prefix(self._key)
        return False

    def _report_missing_key(self, rule: PermissionRule, name: SpelledName, meant: str) -> None:
        self._report(
            rule, name, f"the files that were read have no server {name.key}; did you mean {meant}?", meant
        )

    def _report(self, rule: PermissionRule, name: SpelledName, cause: str, meant: str) -> None:
        tool_name = rule.entry if name.tool in ANY_TOOL else name.tool
        advice = (
            f"if it is meant for {meant}, add the same rule under that key, spelled as the client spells it"
        )
        self._found.stale.append(
            StaleRule(self._client.id, rule, "dead", tool_name, cause=cause, advice=advice)
        )


def _may_be_in_plugin(file: ClientFile) -> bool:
    return "PLUGIN_ROOT" in file.text or file.is_at(r"plugins/.+|hooks/hooks\.json|\.claude-plugin/.+")
