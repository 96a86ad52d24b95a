"""Joins what Gemini CLI loads in one project: settings, the usual folders of policies, and extensions."""

from collections.abc import Sequence

from mcpver.clients.client import RuleContext
from mcpver.clients.files import ClientFile
from mcpver.clients.known.gemini.grammar import make_exclusion_rule
from mcpver.clients.known.gemini.policy_files import Tier, read_policy_files
from mcpver.clients.known.gemini.rule_group import RuleGroup
from mcpver.clients.known.gemini.settings import Setting, order_settings, read_server_filters, read_settings

EXTENSION_MANIFEST = r"gemini-extension\.json"
_EXTENSION_FILES = r"extensions/[^/]+/(policies|hooks)/[^/]+"


def read_project(context: RuleContext, files: Sequence[ClientFile]) -> dict[str, RuleGroup]:
    """Read the rules of files that the client loads together, by the name of the setting that they belong to."""
    manifests = [file for file in files if file.is_at(EXTENSION_MANIFEST)]
    extension_files = [file for file in files if file.is_at(_EXTENSION_FILES)]
    own_files = [file for file in files if file not in manifests and file not in extension_files]
    groups = read_settings(context, order_settings([file for file in own_files if file.syntax == "json"]))

    policy_files = [file for file in own_files if file.syntax == "toml"]
    user_files = [file for file in policy_files if file.location.level == "user"]
    managed_files = [file for file in policy_files if file.location.level == "managed"]
    # `policyPaths` replaces the user's folder, but the system's folder replaces `adminPolicyPaths`.
    groups.setdefault("policyPaths", read_policy_files(context, user_files, Tier.USER))
    if managed_files:
        groups["adminPolicyPaths"] = read_policy_files(context, managed_files, Tier.ADMIN)

    extension_policies = [file for file in extension_files if file.syntax == "toml"]
    groups["extensions"] = read_policy_files(context, extension_policies, Tier.EXTENSION)
    has_own_block = any(context.find_blocks(file.root["mcpServers"]) for file in own_files)
    for manifest in manifests:
        _add_extension(context, manifest, groups["extensions"], has_own_block)
    return groups


def _add_extension(context: RuleContext, manifest: ClientFile, group: RuleGroup, has_own_block: bool) -> None:
    for node in manifest.root["excludeTools"].strings():
        group.rules.append(make_exclusion_rule(context, manifest, node))
    # A server in the settings is started beside the extension's, and offers the tools that this block hides.
    if not has_own_block:
        filters = read_server_filters(context, Setting(manifest, manifest.root["mcpServers"]))
        group.rules += filters.rules
        group.allowlists += filters.allowlists
