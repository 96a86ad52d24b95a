"""OpenCode: the permissions of all the files and variables that it merges, and of each agent."""

import re
from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.configured_server import ServerSpelling
from mcpver.clients.known.opencode.permissions import read_setup_policies
from mcpver.clients.known.opencode.setups import MANAGED_FILES, USER_FILES, VARIABLES, list_setups
from mcpver.clients.policy import Policy


def _read_policies(context: RuleContext) -> Iterator[Policy]:
    for setup in list_setups(context):
        yield from read_setup_policies(context, setup)


CLIENT = Client(
    id="opencode",
    paths=r"(\.opencode/)?opencode\.jsonc?|\.opencode/(agents?|modes?)/.+\.md|\.github/workflows/[^/]+\.ya?ml",
    user_files=USER_FILES,
    managed_files=MANAGED_FILES,
    managed_paths=r"etc/opencode/opencode\.jsonc?",
    markers=['"permission"', "opencode", *VARIABLES],
    server_lists=lambda root: [root["mcp"], root["mcp"]["servers"]],
    server_spelling=ServerSpelling(
        env=("environment",),
        cwd=("cwd",),
        reference=re.compile(r"\{(?:env:(?P<name>\w+)|file:(?P<file>[^{}]+))\}"),
        unset_variable_is_empty=True,
        merges_entries=True,
        command_type="local",
        has_command_list=True,
    ),
    policies=_read_policies,
    whole_server="{}_*",
)
