"""Shows a repair as a diff. A line can hold a secret beside a rule, so everything except rules is left out."""

import re
from collections.abc import Callable, Iterator

from mcpver.audit.repair.rounds import RepairRound
from mcpver.clients.documents.words import WordNode
from mcpver.clients.files import ClientFile
from mcpver.clients.known import CLIENTS
from mcpver.clients.rule_builders import DECISION_WORDS
from mcpver.support.unified_diff import format_hunk_header, list_line_edits

_WORD = re.compile(r"""[^\s"'`,\[\]{}=|&?;]+""")
_STRING = re.compile(r"""(?<!\\)(?:"(?:[^"\\]|\\.)*+"|'[^'"]*+')""")
_TOOL_FLAG = re.compile(r"--[a-z-]+[tT]ools?")
_SETTING_WORDS = {word for client in CLIENTS for word in client.setting_words}
_NEVER_SECRET = {"-", ":", "true", "false", *DECISION_WORDS, *_SETTING_WORDS}
# Several omissions in a row, with the punctuation between them.
_OMISSIONS = re.compile(r"""["']?…(?:[\s"'`,:\[\]{}=|]*…)*["']?""")


def render_patch(repair: RepairRound) -> Iterator[str]:
    """Yield the lines of a unified diff of the edited files."""
    for before, after in zip(repair.before, repair.after, strict=True):
        if before is not after:
            yield from diff_file(before, after, _LineMask(repair, after).apply)


class _LineMask:
    """Hides the parts of a file's lines that are not known to be safe to show."""

    def __init__(self, repair: RepairRound, file: ClientFile) -> None:
        nodes = [rule.node for rule in repair.survey.rules if rule.file is file]
        # The rules that share a string with other words.
        self._embedded_rules = {node.text for node in nodes if isinstance(node, WordNode)}
        self._safe_words = _NEVER_SECRET | {node.text for node in nodes}
        # The parts of a regular expression.
        self._safe_words.update(part for rule in self._embedded_rules for part in _WORD.findall(rule))
        # The keys on the way to a repaired rule are safe too.
        for stale in repair.fixed:
            if stale.rule.file.location is file.location:
                node = stale.rule.node
                self._safe_words.update(node.enclosing_keys())
                if node.key is not None:
                    self._safe_words.add(node.key.text)

    def apply(self, line: str) -> str:
        line = _STRING.sub(self._mask_string, line)
        line = _WORD.sub(self._mask_word, line)
        return _OMISSIONS.sub("…", line).expandtabs(4)

    def _mask_string(self, found: re.Match[str]) -> str:
        quoted = found[0]
        is_about_rules = quoted[1:-1] in self._safe_words or any(
            rule in quoted for rule in self._embedded_rules
        )
        return quoted if is_about_rules else "…"

    def _mask_word(self, found: re.Match[str]) -> str:
        word = found[0]
        is_safe = word in self._safe_words or word.strip(":\\") in self._safe_words
        is_safe_dotted_key = all(part in self._safe_words for part in word.split(".") if part)
        return word if is_safe or is_safe_dotted_key or _TOOL_FLAG.fullmatch(word) else "…"


def diff_file(before: ClientFile, after: ClientFile, mask: Callable[[str], str]) -> Iterator[str]:
    """Yield the lines of a unified diff of one file, without context, and each as `mask` shows it."""
    old = re.split(r"\r\n?|\n", before.text)
    new = re.split(r"\r\n?|\n", after.text)
    yield f"--- {before.location.label}"
    yield f"+++ {before.location.label}"
    for edit in list_line_edits(old, new):
        yield format_hunk_header(edit)
        yield from (f"-{mask(line)}" for line in old[edit.old_start : edit.old_end])
        yield from (f"+{mask(line)}" for line in new[edit.new_start : edit.new_end])
