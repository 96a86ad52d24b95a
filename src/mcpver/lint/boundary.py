"""Can prefix globs select exactly the read-only tools?"""

import re
from collections import Counter
from itertools import accumulate
from typing import NamedTuple

from mcpver.comparison.profile import action_of
from mcpver.comparison.terms import name_terms, words
from mcpver.model.json_value import JsonObject, as_object

# A word of a name, with the separator after it.
_PIECE = re.compile(r"(?:[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+|.)[\W_]*", re.DOTALL)
# How each client that has globs spells a rule.
_RULES = {
    "Claude Code": "mcp__{server}__{glob}",
    "Cursor": "{server}:{glob}",
    "Kiro": "{server}/{glob}",
    "OpenCode": "{server}_{glob}",
}


class Boundary(NamedTuple):
    """Either the globs, or for each tool that is in the way a name that would not be."""

    globs: list[str]
    obstacles: dict[str, str]


def allow_rules(server: str, globs: list[str]) -> dict[str, list[str]]:
    return {
        client: [rule.format(server=server, glob=glob) for glob in globs]
        for client, rule in _RULES.items()
        if globs
    }


def find_boundary(tools: dict[str, JsonObject]) -> Boundary:
    readers = [
        name for name, tool in tools.items() if as_object(tool.get("annotations")).get("readOnlyHint") is True
    ]
    writers = sorted(tools.keys() - set(readers))
    spoiled: dict[str, list[str]] = {}
    for name in writers:
        for end in range(1, min(len(name), 200) + 1):
            spoiled.setdefault(name[:end], []).append(name)
    common = _common_prefix(list(tools))
    separator = Counter(mark for name in tools for mark in re.findall("[_-]", name)).most_common(1)
    style = separator[0][0] if separator else ""
    globs: set[str] = set()
    obstacles: dict[str, str] = {}
    for name in readers:
        prefixes = _prefixes(name)
        if clean := next((prefix for prefix in prefixes if prefix not in spoiled), None):
            globs.add(f"{clean}*")
        elif not prefixes or (prefixes == [common] and _reads(_pieces(name)[-1])):
            # A bare verb has no family to share a prefix with.
            globs.add(name)
        elif _reads(_pieces(prefixes[-1])[-1]):
            obstacles |= {
                writer: _as_writer(writer, prefixes[-1], style) for writer in spoiled.pop(prefixes[-1])
            }
        else:
            obstacles[name] = _as_reader(name, common, style)
    taken = set(tools)
    for name, proposal in obstacles.items():
        # A proposal must not be the name of another tool.
        obstacles[name] = proposal if proposal not in taken else _joined([*words(proposal), "info"], style)
        taken.add(obstacles[name])
    needed = [
        g
        for g in sorted(globs)
        if not any(g != o and o.endswith("*") and g.startswith(o[:-1]) for o in globs)
    ]
    return Boundary([] if obstacles else needed, obstacles)


def _pieces(name: str) -> list[str]:
    return _PIECE.findall(name[:200])


def _reads(word: str) -> bool:
    return action_of(name_terms(word)) == "get"


def _prefixes(name: str) -> list[str]:
    """Whole words from the start, up to a verb that reads. A longer one would select by subject, and by luck."""
    pieces = _pieces(name)[:-1]
    verb = next((index for index, piece in enumerate(pieces) if _reads(piece)), len(pieces))
    return list(accumulate(pieces[: verb + 1]))


def _common_prefix(names: list[str]) -> str:
    """Such as `browser_`: a word that nearly all names start with stays in front."""
    first, count = Counter(_pieces(name)[0] for name in names).most_common(1)[0] if names else ("", 0)
    return first if count >= 0.8 * len(names) and len(names) > 3 and not action_of(name_terms(first)) else ""


def _as_reader(name: str, common: str, style: str) -> str:
    front = common if name.startswith(common) else ""
    rest = words(name.removeprefix(front))
    verb = next((word for word in rest if _reads(word) and word != "read"), "get")
    return _joined([*words(front), verb, *(word for word in rest if not _reads(word))], style)


def _as_writer(name: str, prefix: str, style: str) -> str:
    front, rest = (
        words(prefix)[:-1],
        [word for word in words(name.removeprefix(prefix)) if word not in ("and", "or")],
    )
    return _joined(
        [
            *front,
            *(
                []
                if action_of(name_terms("".join(rest[:1]))) not in (None, "get")
                else ["run", words(prefix)[-1]]
            ),
            *rest,
        ],
        style,
    )


def _joined(parts: list[str], style: str) -> str:
    return style.join(parts) if style else parts[0] + "".join(part.capitalize() for part in parts[1:])
