"""What a release's notes tell people whose permission rules name a tool that goes away."""

import re
import shlex
from collections.abc import Sequence

from mcpver.clients.tool_names import spell_claude_glob, spell_for_claude

_AFTER_A_RENAME = (
    "Add the new name to each deny rule, ask rule and hook, and keep the old one too. A deny rule on an old "
    "name silently stops matching, even with an alias, and the tool then runs under whatever else allows it. "
    "An allow rule stops matching as well, so unattended runs stall."
)
_AFTER_A_MERGE = "A rule on a merged tool covers everything that it does, so choose its rule afresh."
_AFTER_A_REMOVAL = "A rule on a tool that goes away does not cover another tool that takes over its job."


def write_permission_warning(*, has_successors: bool, has_merges: bool) -> str:
    """Says what to do about the rules on an old name, and why."""
    if not has_successors:
        return _AFTER_A_REMOVAL
    return f"{_AFTER_A_RENAME} {_AFTER_A_MERGE}" if has_merges else _AFTER_A_RENAME


def list_rule_kinds(server: str, example: str) -> tuple[tuple[str, str, str], ...]:
    """Gives (rule, whether it survives a rename, what it costs) for one tool, in Claude Code's spelling."""
    prefix = re.split(r"(?<=[_-])", example)[0]
    return (
        (spell_for_claude(server, example), "no", "it must be kept up by hand"),
        (
            spell_claude_glob(server, f"{prefix}*"),
            "only if the prefix stays",
            "any new tool with that prefix falls under it",
        ),
        (
            spell_claude_glob(server, "*"),
            "yes",
            "as a deny it blocks every tool; as an allow it admits every future one",
        ),
    )


def write_audit_command(old: str, new: str) -> str:
    """Writes the audit of an upgrade. It has no --server, because audit finds each user's own key."""
    return shlex.join(["mcpver", "audit", "--from", old, "--to", new])


def write_grep_command(names: Sequence[str]) -> str:
    """Writes a search for the rules that spell out one of these tools."""
    # Clients replace a dot, or anything odd, and one ignores case.
    pattern = "|".join(re.sub(r"[^A-Za-z0-9_-]", ".", name) for name in names)
    skipped = ["--exclude-dir=.git", "--exclude-dir=node_modules"]
    # Not -w: in a rule the name follows an underscore.
    return shlex.join(["grep", "-rniE", *skipped, "-e", f"({pattern})([^[:alnum:]_-]|$)", "."])
