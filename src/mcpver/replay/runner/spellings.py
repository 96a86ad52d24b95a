"""Finds the tools that a recorded name may stand for. Clients respell a name that has a dot or a slash."""

from collections.abc import Collection

from mcpver.clients.tool_names import sanitize_name


def map_spellings(*versions: Collection[str]) -> dict[str, list[str]]:
    """Maps each spelling to the tools that have it. A tool's exact name wins, and then the last of `versions`."""
    meanings: dict[str, list[str]] = {}
    for names in versions:
        in_version: dict[str, list[str]] = {}
        for name in dict.fromkeys(names):
            in_version.setdefault(sanitize_name(name), []).append(name)
        meanings |= in_version
    for names in versions:
        meanings |= {name: [name] for name in names}
    return meanings
