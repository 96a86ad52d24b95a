"""A repair as a diff that is safe to show. A line can hold a secret beside a rule, so all but rules is left out."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from mcpver.audit.repair.rounds import RepairRound
from mcpver.clients.documents.words import WordNode
from mcpver.clients.files import ClientFile

_WORD = re.compile(r"""[^\s"'`,\[\]{}=|]+""")
_STRING = re.compile(r"""(?<!\\)(?:"(?:[^"\\]|\\.)*+"|'[^'"]*+')""")
_PLAIN_WORDS = {
    "-",
    ":",
    "true",
    "false",
    "allow",
    "ask",
    "deny",
    "confirm",
    "prompt",
    "approve",
    "auto",
    "writes",
}
_SETTINGS = {"default", "approval_mode", "enabled", "permission_policy", "type", "always_ask", "always_allow"}
_LEFT_OUT = re.compile(r"""["']?…(?:[\s"'`,:\[\]{}=|]*…)*["']?""")


def render_patch(done: RepairRound) -> Iterator[str]:
    for before, after in zip(done.before, done.after, strict=True):
        if before is not after:
            words = {
                r.node.text for r in done.result.rules if r.file is after and isinstance(r.node, WordNode)
            }
            yield from _diff(before, after, _vocabulary(done, after), words)


def _vocabulary(done: RepairRound, file: ClientFile) -> set[str]:
    """The rules of the file, and the keys on the way to those that were repaired."""
    words = {rule.node.text for rule in done.result.rules if rule.file is file}
    for rule in (stale.rule for stale in done.fixed if stale.rule.file.place is file.place):
        words |= {node.key.text for node in (rule.node, *rule.node.ancestors()) if node.key is not None}
    return words | _PLAIN_WORDS | _SETTINGS


def _diff(before: ClientFile, after: ClientFile, known: set[str], in_strings: set[str]) -> Iterator[str]:
    old, new = (re.split(r"\r\n?|\n", file.text) for file in (before, after))
    yield f"--- {before.place.label}"
    yield f"+++ {before.place.label}"
    for action, first, last, start, end in SequenceMatcher(None, old, new).get_opcodes():
        if action != "equal":
            yield f"@@ -{first + (last > first)},{last - first} +{start + (end > start)},{end - start} @@"
            yield from (f"-{_shown(line, known, in_strings)}" for line in old[first:last])
            yield from (f"+{_shown(line, known, in_strings)}" for line in new[start:end])


def _shown(line: str, known: set[str], in_strings: set[str]) -> str:
    """`in_strings` are the rules that share a string with other words."""

    def string(found: re.Match[str]) -> str:
        is_about_rules = found[0][1:-1] in known or any(rule in found[0] for rule in in_strings)
        return found[0] if is_about_rules else "…"

    def word(found: re.Match[str]) -> str:
        text = found[0]
        is_path = all(part in known or not part for part in text.split("."))
        is_flag = re.fullmatch(r"--[a-z-]+[tT]ools?", text)
        return text if is_path or is_flag or text in known or text.strip(":\\") in known else "…"

    return _LEFT_OUT.sub("…", _WORD.sub(word, _STRING.sub(string, line))).expandtabs(4)
