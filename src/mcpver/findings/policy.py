"""What a project decided about findings: the level and bump of a rule, and which findings to ignore."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from mcpver.findings.finding import Finding, Level
from mcpver.protocol.contract import EntryKind
from mcpver.support.bump import Bump
from mcpver.support.field_path import parse_path, path_as_pointer

# These say that the migrations would not work for users, so no policy changes or ignores them.
RUNTIME_RULES = (
    "migration-misfit",
    "name-reused",
    "manifest-stale",
    "shim-stale",
    "runtime-missing",
    "runtime-stale",
)
_GLOB_CHARACTERS = frozenset("*?[")


class RuleOverride(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """The level and the bump that a project gives a rule. One that is left out stays as it is."""

    level: Level | None = None
    bump: Bump | None = None


class Ignore(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Findings that the gate leaves out. A finding must match every selector that is given."""

    rule: str | tuple[str, ...] | None = None
    # What `tool` names. Default: a tool.
    kind: EntryKind | None = None
    # A glob.
    tool: str | None = None
    # A JSON Pointer or a field path, with all that is below it. "" is the definition's own fields.
    path: str | None = None
    reason: str

    @property
    def rules(self) -> tuple[str, ...]:
        """The rules that it names."""
        return (self.rule,) if isinstance(self.rule, str) else self.rule or ()

    def matches(self, finding: Finding) -> bool:
        """Tells whether it selects this finding."""
        return self._matches_rule(finding) and self._matches_name(finding) and self._matches_path(finding)

    def _matches_rule(self, finding: Finding) -> bool:
        if not self.rules:
            # Ignoring the changes to a tool must not lift the gate's own rules for it.
            return not finding.is_problem
        if finding.rule == "default-edited" and "default-changed" in self.rules:
            return True  # It is a milder case of the same change.
        return finding.rule in self.rules

    def _matches_name(self, finding: Finding) -> bool:
        if self.tool is None:
            return self.kind in (None, finding.kind)
        is_named = finding.name == self.tool or fnmatchcase(finding.name, self.tool)
        return is_named and finding.kind == (self.kind or "tool")

    def _matches_path(self, finding: Finding) -> bool:
        if self.path is None:
            return True
        if not self.path:
            return not finding.path
        wanted, steps = read_ignored_path(self.path).split("/"), finding.path.split("/")
        return len(wanted) <= len(steps) and all(
            pattern in ("*", step) for pattern, step in zip(wanted, steps, strict=False)
        )


class IgnoreIndex:
    """Finds the ignores that select a finding, without trying those that name another tool."""

    def __init__(self, ignores: Sequence[Ignore]) -> None:
        self._ignores = ignores
        self._positions_by_name: dict[str, list[int]] = {}
        self._positions_for_any_name: list[int] = []
        for position, ignore in enumerate(ignores):
            if ignore.tool is None or not _GLOB_CHARACTERS.isdisjoint(ignore.tool):
                self._positions_for_any_name.append(position)
            else:
                self._positions_by_name.setdefault(ignore.tool, []).append(position)

    def find_matching(self, finding: Finding) -> list[Ignore]:
        """Lists them in the order of the policy."""
        positions = sorted(self._positions_for_any_name + self._positions_by_name.get(finding.name, []))
        return [self._ignores[position] for position in positions if self._ignores[position].matches(finding)]


class FindingPolicy(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The part of a policy that applies to findings. A release records the one that it was made under."""

    rules: dict[str, RuleOverride] = {}
    ignore: tuple[Ignore, ...] = ()


def read_ignored_path(text: str) -> str:
    """Gives an ignore's path as a JSON Pointer. Raises McpverError if it is neither that nor a field path."""
    return text if text.startswith("/") else path_as_pointer(parse_path(text))
