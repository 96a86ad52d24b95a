"""An entry in a client's list of servers, read into one form for all clients."""

import re
from pathlib import Path
from typing import NamedTuple, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from mcpver.clients.files import ClientFile
from mcpver.clients.guard_command import (
    GuardCommand,
    list_moved_headers,
    name_header_variable,
    read_guard_command,
)
from mcpver.support.documents.node import Node

# The words of a command, or a URL alone.
LaunchWords: TypeAlias = tuple[str, ...]

# `${NAME}`, `${env:NAME}` and `${NAME:-default}`.
CLIENT_REFERENCE = re.compile(r"\$\{(?:env:)?(?P<name>\w+)(?::-(?P<default>[^}]*))?\}")
# For editors, in which `${workspaceFolder}` and `${input:token}` are not environment variables.
EDITOR_REFERENCE = re.compile(r"\$\{env:(?P<name>\w+)\}")


class DisabledList(NamedTuple):
    """A setting that lists the keys of servers which the client does not start."""

    # The keys that lead to it, with dots between them.
    path: str
    # A regular expression for the files whose entries it applies to.
    applies_to: str = ".*"


class ServerSpelling(Struct, frozen=True, kw_only=True):
    """The keys that a client uses in a server's entry. Where there are several, the first one present counts."""

    command: tuple[str, ...] = ("command",)
    url: tuple[str, ...] = ("url",)
    env: tuple[str, ...] = ("env",)
    headers: tuple[str, ...] = ("headers",)
    cwd: tuple[str, ...] = ()
    # How a value refers to an environment variable, in the group `name`. It may have the groups `default`, and
    # `file` for the content of a file. None if values are taken literally.
    reference: re.Pattern[str] | None = CLIENT_REFERENCE
    # Keys whose value is the name of an environment variable, or a list or map of such names.
    variable_keys: tuple[str, ...] = ()
    # Otherwise a reference to a variable that is not set stays as it is written.
    unset_variable_is_empty: bool = False
    # The key of a file of NAME=VALUE lines.
    env_file: tuple[str, ...] = ()
    # The keys of the name of a variable that holds a bearer token, and of a map from headers to such names.
    bearer_variable: tuple[str, ...] = ()
    header_variables: tuple[str, ...] = ()
    # Whether a project's block is merged with the user's entry of that key, rather than taking its place.
    merges_entries: bool = False
    disabled_lists: tuple[DisabledList, ...] = ()
    # The `type` of an entry that has a command, and whether that command is one list with its arguments.
    command_type: str = "stdio"
    has_command_list: bool = False
    # What the client replaces with the project's folder, if it may start a server somewhere else.
    project_placeholder: str = ""


# Cursor is built on VS Code, and reads an entry in the same way.
VSCODE_SPELLING = ServerSpelling(
    cwd=("cwd",),
    reference=EDITOR_REFERENCE,
    unset_variable_is_empty=True,
    env_file=("envFile",),
    project_placeholder="${workspaceFolder}",
)


class ConfiguredServer(Struct, frozen=True, kw_only=True):
    """An entry in a client's list of servers. It has either a command or a URL, unless it is partial.

    Values are as written, with no variable expanded. They may be secrets, so redact them before showing them.
    For a wrapped entry, they are those of the server behind the guard.
    """

    client: str
    key: str
    command: str | None
    arguments: tuple[str, ...]
    url: str | None
    env: dict[str, str]
    headers: dict[str, str]
    cwd: str | None
    # The names of the environment variables that the entry refers to, sorted.
    variables: tuple[str, ...]
    file: ClientFile
    # The whole entry.
    node: Node
    # Where each word of `launch` stands in the file.
    launch_nodes: tuple[Node, ...]
    env_node: Node
    headers_node: Node
    spelling: ServerSpelling
    guard: GuardCommand | None = None

    @property
    def project(self) -> Path | None:
        """The folder of the project that it is configured for. None if it applies in every project."""
        return find_project(self.file, self.node)

    @property
    def is_partial(self) -> bool:
        """Whether it starts nothing, and only has settings for a server that is defined elsewhere."""
        return not (self.command or self.url)

    @property
    def place(self) -> str:
        """Where it stands, as `file:line`."""
        return self.file.describe_offset((self.node.key or self.node).start)

    @property
    def launch(self) -> LaunchWords:
        """The command with its arguments, or the URL alone."""
        return (self.url or self.command or "", *self.arguments)

    @property
    def written_launch(self) -> LaunchWords:
        """What the client itself starts or connects to. For a wrapped entry, that is the guard."""
        return self.guard.words if self.guard else self.launch

    def __repr__(self) -> str:
        """Leave the values out, so that no secret reaches a log or a traceback."""
        return f"<ConfiguredServer {self.key} of {self.client} in {self.file.location.label}>"


def read_configured_server(
    client_id: str, spelling: ServerSpelling, file: ClientFile, key: str, entry: Node
) -> ConfiguredServer:
    """Read one entry of a list of servers, which may be partial."""
    url = entry.either(*spelling.url)
    launch_nodes = [url] if url.text else _find_command_nodes(entry, spelling)
    words = [_read_scalar(file, node) for node in launch_nodes]
    # Zed once nested the path, the arguments and the environment under `command`.
    env_node = entry.either(*spelling.env) or entry["command"].either(*spelling.env)
    headers_node = entry.either(*spelling.headers)
    env, headers = _read_text_map(file, env_node), _read_text_map(file, headers_node)
    cwd = entry.either(*spelling.cwd).text
    server = ConfiguredServer(
        client=client_id,
        key=key,
        command=None if url.text else launch_nodes[0].text or None,
        arguments=tuple(words[1:]),
        url=url.text or None,
        env=env,
        headers=headers,
        cwd=cwd or None,
        variables=_find_variables(entry, spelling, [*words, *env.values(), *headers.values(), cwd]),
        file=file,
        node=entry,
        launch_nodes=tuple(launch_nodes),
        env_node=env_node,
        headers_node=headers_node,
        spelling=spelling,
    )
    guard = read_guard_command(words)
    return _look_behind_guard(server, guard) if guard else server


def _look_behind_guard(server: ConfiguredServer, guard: GuardCommand) -> ConfiguredServer:
    """Read a wrapped entry as it was before it was wrapped."""
    first, *arguments = guard.words[guard.server_start : guard.server_end]
    nodes = server.launch_nodes[guard.server_start : guard.server_end]
    server = replace(server, guard=guard, command=first, arguments=tuple(arguments), launch_nodes=nodes)
    if guard.has_command or not first.lower().startswith(("http://", "https://")):
        return server
    env, headers, header_nodes = dict(server.env), {}, {}
    for header in list_moved_headers(guard):
        variable = name_header_variable(header)
        if variable in env:
            headers[header] = env.pop(variable)
            header_nodes[header] = server.env_node[variable]
    headers_node = Node(header_nodes, server.env_node.start, server.env_node.end)
    return replace(server, command=None, url=first, env=env, headers=headers, headers_node=headers_node)


def find_project(file: ClientFile, node: Node) -> Path | None:
    """Find the project that a setting is for: that of its file, or of its section in a user's `projects`."""
    match node.enclosing_keys():
        case [*_, folder, "projects"]:
            return Path(folder)
    location = file.location
    return Path(location.project) if location.level == "project" and not location.stands_alone else None


def passes_own_server_list(text: str) -> bool:
    """Tell whether a script or workflow gives its client a list of servers, in place of the configured one."""
    return re.search("mcp[-_]config", text) is not None


def _find_command_nodes(entry: Node, spelling: ServerSpelling) -> list[Node]:
    """Find the words of a command, which is one word, a list of words, or Zed's nested object."""
    command, arguments = entry.either(*spelling.command), entry["args"]
    if command["path"]:
        command, arguments = command["path"], command["args"]
    return [*(command.items() or [command]), *arguments.items()]


def _read_text_map(file: ClientFile, node: Node) -> dict[str, str]:
    return {name.text: _read_scalar(file, value) for name, value in node.members() if value}


def _read_scalar(file: ClientFile, node: Node) -> str:
    """Give a value as the text that a server gets. People write a port or a switch without quotes."""
    return file.source_of(node) if isinstance(node.value, int | float) else node.text


def _find_variables(entry: Node, spelling: ServerSpelling, values: list[str]) -> tuple[str, ...]:
    names: set[str] = set()
    if spelling.reference is not None:
        for value in values:
            names.update(found["name"] for found in spelling.reference.finditer(value) if found["name"])
    for key in spelling.variable_keys:
        holder = entry[key]
        nodes = [holder, *holder.items(), *(value for _, value in holder.members())]
        names.update(node.text for node in nodes if node.text)
    return tuple(sorted(names))
