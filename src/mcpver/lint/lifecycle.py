"""Finds the tools that are being phased out without telling users what to do."""

import re
from collections.abc import Collection, Iterator

from mcpver.diff.wording.deprecation import has_banner, read_marker
from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.lint.stale_references import MAX_TEXT, TOOL_NAME
from mcpver.migrations.declarations import Deprecation
from mcpver.support.json_value import JsonObject, as_object, as_text
from mcpver.support.words import split_words

# A date after "since" is when the deprecation started, and not when the tool is removed.
_END_DATE_OR_VERSION = re.compile(
    r"(?<!since )(?<!as of )(?<![\w.-])(?:20\d\d\b|v?\d+\.\d+|(?:v|version )\d)", re.IGNORECASE
)
_VERSIONED = re.compile(
    r"(?:[vV](?P<front>\d{1,4})[_-])?(?P<base_name>.+?)(?:(?:[_-][vV]|V)(?P<back>\d{1,4}))?", re.DOTALL
)
# A number after one of these, as in `ip_v6`, is not the version of the tool.
_PROTOCOLS = frozenset({"http", "ip", "oauth", "snmp", "tls", "uuid"})


def find_vague_deprecations(
    tools: dict[str, JsonObject], declared: dict[str, Deprecation]
) -> Iterator[Finding]:
    """Find the deprecated tools that name no replacement, or no date."""
    for name, tool in tools.items():
        deprecation = declared.get(name)
        if not deprecation and not _says_deprecated(tool):
            continue
        text = as_text(tool.get("description"))[:MAX_TEXT]
        names_another_tool = any(word != name and word in tools for word in re.findall(TOOL_NAME, text))
        missing = []
        if not (deprecation and deprecation.replacement) and not names_another_tool:
            missing.append("replacement")
        if not (deprecation and deprecation.sunset) and not _END_DATE_OR_VERSION.search(text):
            missing.append("date")
        if missing:
            message = f"is deprecated with no {' and no '.join(missing)}"
            yield FindingSubject("tool", name).finding("deprecation-vague", message)


def _says_deprecated(tool: JsonObject) -> bool:
    if read_marker(tool, ()):
        return True
    texts = (tool.get("description"), tool.get("title"), as_object(tool.get("annotations")).get("title"))
    return any(has_banner(as_text(text)[:MAX_TEXT]) for text in texts)


def find_versioned_twins(tools: dict[str, JsonObject], declared: Collection[str]) -> Iterator[Finding]:
    """Find a tool such as `search` that is not deprecated although `search_v2` exists."""
    versions_by_name: dict[str, list[tuple[int, str]]] = {}
    for name in tools:
        match = _VERSIONED.fullmatch(name)
        if match and _PROTOCOLS.isdisjoint(split_words(match["base_name"])[-1:]):
            # A name without a version is the oldest.
            version = int(match["back"] or match["front"] or -1)
            versions_by_name.setdefault(match["base_name"], []).append((version, name))
    for versions in versions_by_name.values():
        *older, newest = [name for _, name in sorted(versions)]
        for name in older:
            if name not in declared and not _says_deprecated(tools[name]):
                message = f"stands beside {newest}, and is not deprecated"
                yield FindingSubject("tool", name).finding("versioned-twin", message, new=newest)
