"""Matches the audited server with entries in the clients' lists: how it is started, and whether it is pinned."""

import os
import re
from collections.abc import Sequence

from msgspec import Struct

from mcpver.clients.client import LaunchChange
from mcpver.clients.configured_server import ConfiguredServer, LaunchWords
from mcpver.support.version import Version

# The version at the end of a package's or an image's name.
_PIN = re.compile(r"(?:@|==|:)v?(\d+\.\d+\.\d+[\w.+-]*)$")
_GENERIC_WORDS = {"mcp", "server", "servers"}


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
    launch = _strip_proxy(server.launch)
    unpinned = [_strip_version(word) for word in launch]
    for origin in origins:
        if launch == origin.launch or (origin.package and _strip_version(origin.package) in unpinned):
            return True
    names = {_distinctive_words(name) for origin in origins for name in origin.names} - {frozenset()}
    return any(_distinctive_words(word) in names for word in (server.key, *unpinned))


def infer_launch_change(
    entries: Sequence[ConfiguredServer], old: ServerOrigin | None, new: ServerOrigin
) -> LaunchChange:
    """Work out how a client starts the old version and the new one, from its entries for the server."""
    configured = entries[-1].launch if entries else ()
    if _strip_proxy(configured) != configured:
        return LaunchChange(_strip_proxy(configured), configured)
    if old and old.package and new.package and configured:
        return LaunchChange(
            _replace_pinned_package(configured, old.package, old.package),
            _replace_pinned_package(configured, old.package, new.package),
        )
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


def has_words_of(name: str, key: str) -> bool:
    """Tell whether a name has all the distinctive words of a key, as `shop-prod` has those of `shop-mcp`."""
    key_words = _distinctive_words(key)
    return bool(key_words) and key_words <= _distinctive_words(name)


def _replace_pinned_package(launch: LaunchWords, package: str, replacement: str) -> LaunchWords:
    name = _strip_version(package)
    return tuple(
        replacement if _strip_version(word) == name and _PIN.search(word) else word for word in launch
    )


def _explain_pinned_entry(server: ConfiguredServer, old: ServerOrigin | None, new: ServerOrigin) -> str:
    where = server.file.describe_offset(server.node.start)
    proxy_words = server.launch[: len(server.launch) - len(_strip_proxy(server.launch))]
    if any(word.partition("=")[0] == "--pin" for word in proxy_words):
        return f"{where} holds its names with mcpver proxy --pin"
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


def _strip_version(word: str) -> str:
    return re.sub(r"(?<=.)(@|==)[^@/]*$", "", word)


def _distinctive_words(name: str) -> frozenset[str]:
    return frozenset(re.findall("[a-z0-9]+", name.lower())) - _GENERIC_WORDS
