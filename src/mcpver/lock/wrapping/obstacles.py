"""The reasons for which an entry would stop working, or give a secret away, if it were wrapped."""

import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias
from urllib.parse import urlsplit

from mcpver.clients.configured_server import ConfiguredServer
from mcpver.clients.files import ClientFile
from mcpver.clients.guard_command import name_header_variable
from mcpver.clients.servers import list_clients_of, list_entries, select_client_files
from mcpver.serve.proxy.origins import is_loopback
from mcpver.support.secrets.credentials import CREDENTIAL_KINDS, classify_name
from mcpver.support.secrets.launch_credentials import find_in_command, find_in_setting

_SIGN_IN_KEY = re.compile("auth|scope|audience|account", re.IGNORECASE)
# Settings that a client uses only for a URL, or that a wrapped entry needs for itself.
_CONFLICTING_KEY = re.compile(
    "header|transport|^(env|envs|environment|env_vars|args|command|cmd)$", re.IGNORECASE
)
_PLUGIN_FOLDER = re.compile("PLUGIN_ROOT|extensionPath")

# Tells whether the server at a URL has an OAuth sign-in. Gives None if that is not known.
HasSignIn: TypeAlias = Callable[[str], bool | None]


def find_obstacle(entry: ConfiguredServer, files: Sequence[ClientFile], has_sign_in: HasSignIn) -> str:
    """Say why an entry must not be wrapped for its client. Gives no text if it may be."""
    [client] = list_clients_of([entry])
    own_files = select_client_files(client, files)
    entries = list_entries(client, own_files)
    if entry.file.location.level == "managed":
        return "an administrator manages its file"
    if _is_read_only(entry.file.location.path):
        return "its file is read-only"
    is_listed = any(other.node is entry.node for other in entries)
    if not is_listed or any(map(_PLUGIN_FOLDER.search, entry.launch)):
        return "it belongs to a plugin, whose files an update replaces"
    reasons = [*_check_server_lists(entry, own_files), *_check_merged_entries(entry, entries)]
    if entry.url:
        reasons += _check_url_entry(entry, entry.url)
    if reasons:
        return reasons[0]
    return _check_sign_in(entry.url, has_sign_in) if entry.url and not _has_credential(entry) else ""


def _is_read_only(path: Path) -> bool:
    """A file is replaced to be written, so its mode alone would not protect it, and its folder counts too."""
    real_path = path.resolve()
    is_protected = real_path.exists() and not real_path.stat().st_mode & stat.S_IWUSR
    return is_protected or not os.access(real_path.parent, os.W_OK)


def _check_server_lists(entry: ConfiguredServer, files: Sequence[ClientFile]) -> Iterator[str]:
    """Find the lists that allow or deny servers by their command or URL, which wrapping would change."""
    kinds = ("serverCommand", "serverUrl") if entry.url else ("serverCommand",)
    for file in files:
        label = file.location.label
        is_required = file.root["mcp_servers"][entry.key]["identity"]
        if is_required or any(item.either(*kinds) for item in file.root["allowedMcpServers"].items()):
            yield f"{label} allows servers by their command or URL, and would block the guard"
        for item in file.root["deniedMcpServers"].items():
            command = tuple(word.text for word in item["serverCommand"].items())
            if command == entry.launch or (entry.url and item["serverUrl"]):
                yield f"{label} denies servers by their command or URL, and would not see through the guard"


def _check_merged_entries(entry: ConfiguredServer, entries: Sequence[ConfiguredServer]) -> Iterator[str]:
    """Find the entries that a client merges with this one, if their launch words would then be mixed."""
    if not entry.spelling.merges_entries:
        return
    for other in entries:
        is_for_other_project = entry.project and other.project and entry.project != other.project
        if other.key != entry.key or other.node is entry.node or is_for_other_project:
            continue
        if other.is_partial:
            mixes = bool(other.arguments or (entry.url and other.headers))
        else:
            mixes = not (_has_all_words(entry) and _has_all_words(other))
        if mixes:
            yield f"its client merges it with the entry at {other.place}"


def _has_all_words(entry: ConfiguredServer) -> bool:
    return not entry.url and (entry.node["args"].is_list or entry.node["command"].is_list)


def _check_url_entry(entry: ConfiguredServer, url: str) -> Iterator[str]:
    others = [key.text for key, value in entry.node.members() if value is not entry.headers_node]
    if any(map(_SIGN_IN_KEY.search, others)):
        yield "it has settings for its client's own sign-in, which the guard cannot use"
    if not re.fullmatch(r"https?://[^\s${}@\[\]]*|https?://\[[\da-f:]+\][^\s${}@]*", url):
        yield "its URL has a variable or a user's name, which may be secret and would stand on a command line"
        return
    if any(find_in_command([url])):
        yield "its URL has a credential, which would stand on a command line"
    for key in filter(_CONFLICTING_KEY.search, others):
        yield f"its setting {key} would not work with a command"
    names = [name.text for name, _ in entry.headers_node.members()]
    is_distinct = len(set(map(name_header_variable, names))) == len(names)
    is_plain = all(re.fullmatch(r"[A-Za-z][\w-]*", name) and entry.headers_node[name].text for name in names)
    if not (is_distinct and is_plain):
        yield "one of its headers cannot be kept in a variable"
    bearer = entry.node.either(*entry.spelling.bearer_variable)
    if bearer and not re.fullmatch("[A-Z_][A-Z0-9_]*", bearer.text):
        yield "its bearer token's variable has an unusual name, which may be the token itself"


def _check_sign_in(url: str, has_sign_in: HasSignIn) -> str:
    """A server may list its tools to anyone, and still need its client's sign-in for a call."""
    answer = has_sign_in(url)
    if answer:
        return "its server has an OAuth sign-in, and the guard cannot use its client's"
    if answer is None and not is_loopback(urlsplit(url).hostname or ""):
        return "it has no credential of its own, so it may rely on its client's OAuth"
    return ""


def _has_credential(entry: ConfiguredServer) -> bool:
    return bool(entry.node.either(*entry.spelling.bearer_variable)) or any(
        classify_name(name) in CREDENTIAL_KINDS or any(find_in_setting(name, value))
        for name, value in entry.headers.items()
    )
