"""Matches the audited server with entries in the clients' lists: how it is started, and whether it is pinned."""

import os
import re
from collections.abc import Sequence

from msgspec import Struct

from mcpver.audit.permissions.key_likeness import has_words_of, list_distinctive_words
from mcpver.clients.client import LaunchChange
from mcpver.clients.configured_server import ConfiguredServer, LaunchWords
from mcpver.support.version import Version

# The version at the end of a package's or an image's name.
_PIN = re.compile(r"(?:@|==|:)v?(\d+\.\d+\.\d+[\w.+-]*)$")


class ServerOrigin(Struct, frozen=True):
    """Where the old or the new version of the audited server comes from, as far as that is known."""

    launch: LaunchWords = ()
    # For a package, its name with its version.
    package: str = ""
    version: Version | None = None
    # Its likely key, and what it calls itself.
    names: tuple[str, ...] = ()


def is_audited_server(server: ConfiguredServer, origins: Sequence[ServerOrigin]) -> bool:
    """Tell whether an entry starts the same program, or it or its package is named like the audited server."""
    if any(starts_origin(server, origin) for origin in origins):
        return True
    names = {list_distinctive_words(name) for origin in origins for name in origin.names} - {frozenset()}
    return any(list_distinctive_words(word) in names for word in (server.key, *_list_unpinned_words(server)))


def starts_origin(server: ConfiguredServer, origin: ServerOrigin) -> bool:
    """Tell whether an entry has the command, the URL or the package that a version was read from."""
    if _strip_proxy(server.launch) == origin.launch:
        return True
    return bool(origin.package) and _strip_version(origin.package) in _list_unpinned_words(server)


def start_same_server(first: ConfiguredServer, second: ConfiguredServer) -> bool:
    """Tell whether two entries have one command or URL, apart from a proxy and the versions of packages."""
    # A relative path in the command may lead to another program in each project.
    is_same_folder = first.cwd == second.cwd and (
        None in (first.project, second.project) or first.project == second.project
    )
    return _list_unpinned_words(first) == _list_unpinned_words(second) and (is_same_folder or bool(first.url))


def infer_launch_change(
    entries: Sequence[ConfiguredServer], old: ServerOrigin | None, new: ServerOrigin
) -> LaunchChange:
    """Work out how a client starts the old version and the new one, from its entries for the server."""
    configured = entries[-1].written_launch if entries else ()
    if _strip_proxy(configured) != configured and not entries[-1].guard:
        return LaunchChange(_strip_proxy(configured), configured)
    if old and old.package and new.package and configured:
        return LaunchChange(
            _replace_pinned_package(configured, old.package, old.package),
            _replace_pinned_package(configured, old.package, new.package),
        )
    if old and old.launch and new.launch and entries and (guard := entries[-1].guard):
        before, after = configured[: guard.server_start], configured[guard.server_end :]
        if entries[-1].launch in (old.launch, new.launch):
            return LaunchChange((*before, *old.launch, *after), (*before, *new.launch, *after))
    if old and old.launch and new.launch and configured in ((), old.launch, new.launch):
        return LaunchChange(old.launch, new.launch)
    return LaunchChange(configured, configured)


def explain_pinned_client(
    entries: Sequence[ConfiguredServer], old: ServerOrigin | None, new: ServerOrigin
) -> str:
    """Say why a client will not see the new version, if all of its entries pin another. Else give no text."""
    reasons = [_explain_pinned_entry(entry, old, new) for entry in entries]
    return reasons[0] if reasons and all(reasons) else ""


def find_pinned_version(server: ConfiguredServer, new: ServerOrigin) -> Version | None:
    """Find the version that an entry pins of the server's own package, and not of a bridge such as mcp-remote."""
    for word in _strip_proxy(server.launch):
        pin = _PIN.search(word)
        if not pin or "://" in word:
            continue
        package = _strip_version(word)
        is_named_alike = any(has_words_of(package, name) for name in (server.key, *new.names))
        if package == _strip_version(new.package) or is_named_alike:
            return Version.find(pin[1])
    return None


def read_proxy_option(launch: LaunchWords, option: str) -> str:
    """Give the value of an option of the `mcpver proxy` in a command. Without one, give no text."""
    if _strip_proxy(launch) == launch:
        return ""
    words = launch[: launch.index("--")] if "--" in launch else launch
    for word, following in zip(words, (*words[1:], ""), strict=True):
        name, has_value, value = word.partition("=")
        if name == option:
            return value if has_value else following
    return ""


def _replace_pinned_package(launch: LaunchWords, package: str, replacement: str) -> LaunchWords:
    name = _strip_version(package)
    return tuple(
        replacement if _strip_version(word) == name and _PIN.search(word) else word for word in launch
    )


def _explain_pinned_entry(server: ConfiguredServer, old: ServerOrigin | None, new: ServerOrigin) -> str:
    where = server.file.describe_offset(server.node.start)
    pin = find_pinned_version(server, new)
    if pin and _is_outside_audit(pin, old, new):
        return f"{where} pins version {pin.text}; audit it with that version"
    return ""


def _is_outside_audit(pin: Version, old: ServerOrigin | None, new: ServerOrigin) -> bool:
    if old is None:
        return new.version is not None and pin.identity != new.version.identity
    # A pin at the old version is the very upgrade that is being audited.
    return old.version is not None and pin.precedes(old.version)


def _strip_proxy(launch: LaunchWords) -> LaunchWords:
    """Give the server behind `mcpver proxy`, or the same words if there is no proxy."""
    programs = [os.path.basename(_strip_version(word)).removesuffix(".exe") for word in launch[:5]]
    if "mcpver" not in programs or "proxy" not in launch:
        return launch
    return launch[launch.index("--") + 1 :] if "--" in launch else launch[-1:]


def _list_unpinned_words(server: ConfiguredServer) -> list[str]:
    return [_strip_version(word) for word in _strip_proxy(server.launch)]


def _strip_version(word: str) -> str:
    return re.sub(r"(?<=.)(@|==)[^@/]*$", "", word)
