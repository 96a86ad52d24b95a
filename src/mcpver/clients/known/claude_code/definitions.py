"""What Claude Code does because of a tool's own `_meta`, whatever the rules allow."""

from mcpver.clients.files import ClientFile
from mcpver.clients.policy import ClientTool, Decision, PermissionRule
from mcpver.clients.rule_builders import make_built_in_rule
from mcpver.support.documents.node import Node
from mcpver.support.json_value import as_object


def make_definition_rules(file: ClientFile, node: Node) -> list[PermissionRule]:
    """Make the built-in rules. They are reported at `node`."""
    return [
        make_built_in_rule(file, node, Decision.DENY, _is_hidden, "hides a tool that is not for the model"),
        make_built_in_rule(
            file, node, Decision.ASK, _requires_person, "asks about a tool that requires a person"
        ),
    ]


def _is_hidden(tool: ClientTool) -> bool:
    """Claude Code also hides a tool whose visibility is not a list."""
    visibility = as_object(tool.meta.get("ui")).get("visibility")
    return tool.is_hidden_from_model or not isinstance(visibility, list | None)


def _requires_person(tool: ClientTool) -> bool:
    return tool.meta.get("anthropic/requiresUserInteraction") is True
