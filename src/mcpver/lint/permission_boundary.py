"""Can prefix globs select exactly the read-only tools?"""

import re
from collections import Counter
from itertools import accumulate
from typing import NamedTuple

from mcpver.diff.acceptance.limits import sanitize_name
from mcpver.diff.renames.profile import find_action
from mcpver.diff.wording.terms import extract_name_terms, split_words
from mcpver.support.json_value import JsonObject, as_object

# A word of a name, with the separator after it.
_PIECE = re.compile(r"(?:[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+|.)[\W_]*", re.DOTALL)
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")


class PermissionBoundary(NamedTuple):
    """Either the globs, or for each tool that is in the way a name that would not be."""

    globs: list[str]
    obstacles: dict[str, str]


def spell_allow_rules(server: str, globs: list[str]) -> dict[str, list[str]]:
    """As each client that has globs spells them."""
    spelt = [sanitize_name(glob.removesuffix("*")) + "*" * glob.endswith("*") for glob in globs]
    rules = {
        "Claude Code": [f"mcp__{sanitize_name(server)}__{glob}" for glob in spelt],
        "Cursor": [f"{server}:{glob}" for glob in globs],
        "Kiro": [f"{server}/{glob}" for glob in globs],
        "OpenCode": [f"{sanitize_name(server)}_{glob}" for glob in spelt],
    }
    return rules if globs else {}


def find_boundary(tools: dict[str, JsonObject]) -> PermissionBoundary:
    readers = [
        name for name, tool in tools.items() if as_object(tool.get("annotations")).get("readOnlyHint") is True
    ]
    spoiled: dict[str, list[str]] = {}
    for name in sorted(tools.keys() - set(readers)):
        for end in range(1, min(len(name), 200) + 1):
            spoiled.setdefault(_folded(name[:end]), []).append(name)
    common = _common_prefix(list(tools))
    separator = Counter(mark for name in tools for mark in re.findall("[_-]", name)).most_common(1)
    style = separator[0][0] if separator else ""
    globs: set[str] = set()
    obstacles: dict[str, str] = {}
    for name in readers:
        prefixes = _prefixes(name)
        clean = next((prefix for prefix in prefixes if _folded(prefix) not in spoiled), None)
        # A bare verb has no family to share a prefix with.
        is_bare = not prefixes or (prefixes == [common] and _reads(_pieces(name)[-1]))
        has_a_double = _folded(name) in map(_folded, spoiled.get(_folded(name), ()))
        if not _PLAIN_NAME.fullmatch(name) or has_a_double or (clean and _writes(_pieces(clean)[-1])):
            # `delete_*` may select only a preview today, and is no rule to leave behind.
            obstacles[name] = _as_reader(name, common, style)
        elif clean or is_bare:
            globs.add(f"{clean}*" if clean else name)
        elif _reads(_pieces(prefixes[-1])[-1]):
            intruders = (writer for writer in spoiled[_folded(prefixes[-1])] if writer not in obstacles)
            obstacles |= {writer: _as_writer(writer, prefixes[-1], style) for writer in intruders}
        else:
            obstacles[name] = _as_reader(name, common, style)
    taken = set(tools)
    for name, proposal in obstacles.items():
        # A proposal must not be the name of another tool.
        obstacles[name] = (
            proposal if proposal not in taken else _joined([*split_words(proposal), "info"], style)
        )
        taken.add(obstacles[name])
    needed = [
        g
        for g in sorted(globs)
        if not any(g != o and o.endswith("*") and g.startswith(o[:-1]) for o in globs)
    ]
    return PermissionBoundary([] if obstacles else needed, obstacles)


def _pieces(name: str) -> list[str]:
    return _PIECE.findall(name[:200])


def _folded(name: str) -> str:
    """Names that some client cannot tell apart are equal in this form."""
    return sanitize_name(name).lower()


def _writes(word: str) -> bool:
    return find_action(extract_name_terms(word)) not in (None, "get")


def _reads(word: str) -> bool:
    return find_action(extract_name_terms(word)) == "get"


def _prefixes(name: str) -> list[str]:
    """Whole words from the start, up to a verb that reads. A longer one would select by subject, and by luck."""
    pieces = _pieces(name)[:-1]
    verb = next((index for index, piece in enumerate(pieces) if _reads(piece)), len(pieces))
    return list(accumulate(pieces[: verb + 1]))


def _common_prefix(names: list[str]) -> str:
    """Such as `browser_`: a word that nearly all names start with stays in front."""
    first, count = Counter(_pieces(name)[0] for name in names).most_common(1)[0] if names else ("", 0)
    return (
        first
        if count >= 0.8 * len(names) and len(names) > 3 and not find_action(extract_name_terms(first))
        else ""
    )


def _as_reader(name: str, common: str, style: str) -> str:
    front = common if name.startswith(common) else ""
    rest = split_words(name.removeprefix(front))
    verb = next((word for word in rest if _reads(word) and word != "read"), "get")
    return _joined([*split_words(front), verb, *(word for word in rest if not _reads(word))], style)


def _as_writer(name: str, prefix: str, style: str) -> str:
    *front, verb = split_words(prefix)
    rest = [word for word in split_words(name[len(prefix) :]) if word not in ("and", "or")]
    if not (rest and _writes(rest[0])):
        return _joined([*front, "run", *split_words(name)[len(front) :]], style)
    return _joined([*front, *rest, *[verb] * (len(rest) == 1)], style)


def _joined(parts: list[str], style: str) -> str:
    return style.join(parts) if style else parts[0] + "".join(part.capitalize() for part in parts[1:])
