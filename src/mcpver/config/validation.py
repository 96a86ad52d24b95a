"""Checks the rules of mcpver.toml that the types of its tables cannot express."""

import re
from collections.abc import Sequence

from mcpver.config.migration_rules import validate_migration_tables
from mcpver.config.mistakes import ConfigMistakeError
from mcpver.config.tables import Config, ProfileConfig, ServerConfig, WebhookConfig
from mcpver.protocol.contract import DEFAULT_PROFILE
from mcpver.support.toml_lines import TomlKeyPath
from mcpver.support.toml_text import PATH_REMEDY

# In double quotes, `.venv\bin` and `C:\tools` are valid TOML, and hold a backspace and a tab.
_ESCAPED_PATH = re.compile(r"(?:[A-Za-z]:|\.)[\t\n\r]|[^\n]*[\b\f]")


def validate_config(config: Config) -> None:
    """Raises ConfigMistakeError for the first rule that the configuration breaks."""
    _validate_server(config.server)
    for name, profile in config.profile.items():
        _validate_profile(name, profile)
    if config.policy.require_bump and not config.server.version_from:
        raise ConfigMistakeError(
            ("policy", "require_bump"), "it needs a version to look at; set server.version_from"
        )
    if config.policy.rules or config.policy.ignore:
        # This imports every rule, which a running server otherwise never needs.
        from mcpver.config.policy_rules import validate_policy

        validate_policy(config.policy.for_findings)
    _validate_variable_name(("usage", "caller_key_env"), config.usage.caller_key_env)
    validate_migration_tables(config)
    _validate_webhooks(config.webhook)


def _validate_server(server: ServerConfig) -> None:
    ways_to_reach = [way for way in (server.command, server.url, server.source) if way]
    if len(ways_to_reach) > 1:
        raise ConfigMistakeError(("server",), "give only one of command, url and source")
    if any(_ESCAPED_PATH.match(word) for word in server.command):
        raise ConfigMistakeError(("server", "command"), PATH_REMEDY)
    if server.url and not re.match(r"https?://|\$\{", server.url):
        raise ConfigMistakeError(("server", "url"), "it must start with http:// or https://")
    if server.shim and not re.search(r"\.[cm]?[jt]s$", server.shim):
        raise ConfigMistakeError(("server", "shim"), "it must end in .ts, .mts, .cts, .js, .mjs or .cjs")
    if server.shim and server.behind_proxy:
        raise ConfigMistakeError(("server", "behind_proxy"), "give only one of shim and behind_proxy")


def _validate_profile(name: str, profile: ProfileConfig) -> None:
    if name == DEFAULT_PROFILE:
        raise ConfigMistakeError(("profile", name), "[server] is the default profile; choose another name")
    if not re.fullmatch(r"\w[\w.+-]{0,63}", name):
        raise ConfigMistakeError(("profile", name), "name it with at most 64 letters, digits and hyphens")
    if any(_ESCAPED_PATH.match(word) for word in profile.args):
        raise ConfigMistakeError(("profile", name, "args"), PATH_REMEDY)


def _validate_webhooks(webhooks: Sequence[WebhookConfig]) -> None:
    seen = set()
    for index, webhook in enumerate(webhooks):
        place = ("webhook", index)
        if webhook.name in seen:
            raise ConfigMistakeError((*place, "name"), "another webhook has this name; give each its own")
        seen.add(webhook.name)
        if bool(webhook.url) == bool(webhook.url_env):
            raise ConfigMistakeError(place, "give one of url and url_env")
        if webhook.format == "json" and not webhook.secret_env:
            raise ConfigMistakeError(
                place, "secret_env is missing; name the variable that holds the signing secret"
            )
        _validate_variable_name((*place, "url_env"), webhook.url_env)
        _validate_variable_name((*place, "secret_env"), webhook.secret_env)


def _validate_variable_name(place: TomlKeyPath, name: str | None) -> None:
    if name and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ConfigMistakeError(place, "write the NAME of an environment variable, not its value")
