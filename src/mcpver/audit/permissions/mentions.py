"""Old names in files that hold no rule on them: docs, prompts, tests, dashboards."""

import re
from collections.abc import Collection, Iterator, Sequence

from mcpver.clients.files import ClientFile
from mcpver.clients.policy import PermissionRule
from mcpver.diff.acceptance.limits import sanitize_name

# These are meant to speak of old names.
_HISTORIES = re.compile(
    r"(?i)(^|/)((change[-_]?log|changes|history|news|release[-_]?notes)([-_.]?v?[\d.]*)?(\.(md|mdx|rst|txt|adoc))?$"
    r"|(\.changeset|changelog(\.d|s)?|release[-_]?notes)/)"
)
_OWN_FILE = re.compile(
    r"""\s*\{\s*"format":\s*\d+,\s*"(name|version|time|serverInfo|protocolVersion|capabilities|tools|fingerprint|bump)":"""
)


def find_old_name_mentions(
    file: ClientFile, names: Collection[str], keys: Sequence[str], rules: Sequence[PermissionRule]
) -> Iterator[tuple[int, str, str]]:
    """Each as a line, the token as it is written there, and the name."""
    if (
        not names
        or _HISTORIES.search(file.place.label)
        or file.is_at(r"mcpver\.toml")
        or _OWN_FILE.match(file.text)
    ):
        return
    own = "|".join(re.escape(sanitize_name(key)) for key in keys)
    fronts = f"(?:mcp__?(?:plugin_[^_]+_|claude_ai_)?)?(?i:{own})__?"
    spellings = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    # In a string, a name may follow an escaped line break.
    pattern = re.compile(rf"(?:(?<![\w-])|(?<=\\[nt]))(?:{fronts})?({spellings})(?!\w|-\w)")
    covered = {
        offset
        for rule in rules
        for offset in range(rule.node.start, min(rule.node.end, rule.node.start + 1000))
    }
    seen = set()
    for found in pattern.finditer(file.text):
        place = (file.line_at(found.start()), found[1])
        if found.start(1) not in covered and place not in seen:
            seen.add(place)
            yield place[0], found[0], found[1]
