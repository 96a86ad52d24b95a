"""A file that may hold rules."""

import re
from bisect import bisect_right
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeAlias

from mcpver.clients.documents.code import read_code
from mcpver.clients.documents.jsonc import JsonReader
from mcpver.clients.documents.node import NOTHING, Node, UnreadableDocumentError
from mcpver.clients.documents.toml import read_toml
from mcpver.clients.documents.words import span_inside_quotes
from mcpver.clients.documents.yaml import read_frontmatter, read_yaml
from mcpver.support.merge_conflicts import find_conflict_marker

FileLevel: TypeAlias = Literal["user", "project", "managed"]

SYNTAXES = {
    **dict.fromkeys(("json", "jsonc", "code-workspace"), "json"),
    **dict.fromkeys(("yaml", "yml"), "yaml"),
    **dict.fromkeys(("ts", "tsx", "mts", "cts", "js", "mjs", "cjs", "jsx"), "script"),
    **dict.fromkeys(("sh", "bash", "zsh", "ps1", "makefile", "justfile"), "shell"),
    "toml": "toml",
    "md": "markdown",
    "py": "python",
}
# In a folded block, a line that starts with a flag goes on from the one before.
_COMMAND = re.compile(r"(?:[^\n]*+(?:(?<=\\)\n|(?<=\\\r)\n|\n(?=[ \t]*+--)))*+[^\n]*+")
_TEMPLATE_SUFFIXES = (".template", ".example", ".sample", ".dist", ".tmpl", ".tpl")


def strip_template_suffix(path: str) -> str:
    """Without the suffix of a template."""
    return path.rpartition(".")[0] if path.endswith(_TEMPLATE_SUFFIXES) else path


def detect_syntax(name: str) -> str:
    return SYNTAXES.get(strip_template_suffix(name).rpartition(".")[2].lower(), "")


class FileLocation:
    """Where a file is, and what that says of it."""

    def __init__(self, path: Path, label: str, level: FileLevel = "project") -> None:
        self.path, self.label, self.level = path, label, level
        self.posix = strip_template_suffix(path.as_posix())
        # The clients that read a file at this path. With none, its shape decides.
        self.owners: set[str] = set()
        # Files of one project are merged. A template, or a file that no client would find, is merged with nothing.
        self.project = label
        # It was given as a PATH.
        self.is_named = False

    @property
    def stands_alone(self) -> bool:
        return self.project == self.label and self.level == "project"


class ClientFile:
    def __init__(self, place: FileLocation, text: str, encoding: str) -> None:
        self.place, self.text, self.encoding = place, text, encoding
        self.syntax = detect_syntax(place.path.name) or "shell" * text.startswith("#!")
        self.problem: UnreadableDocumentError | None = None
        # The place of a comment or trailing comma in JSON.
        self.extension: int | None = None

    @cached_property
    def root(self) -> Node:
        try:
            return self._parsed()
        except UnreadableDocumentError as error:
            self.problem = error
            if (marker := find_conflict_marker(self.text)) is not None:
                self.problem = UnreadableDocumentError(marker, "it has an unresolved merge conflict")
            return NOTHING

    @property
    def is_code(self) -> bool:
        return self.syntax in ("python", "script", "shell")

    def is_at(self, pattern: str) -> bool:
        return bool(re.search(f"(?:^|/)(?:{pattern})$", self.place.posix))

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset) + 1

    @property
    def data(self) -> bytes:
        return self.text.encode(self.encoding, "surrogateescape")

    def names(self, node: Node) -> list[Node]:
        """Of a setting that must be a list."""
        if node and not node.is_list and not self.is_code and node.text != "*":
            self.problem = UnreadableDocumentError(node.start, "a list of names is needed here")
        return [node] if node.text == "*" else node.strings()

    def commands(self) -> list[tuple[int, int]]:
        """The spans of a script's lines, of those that a workflow or a package runs, and of lists of words in code."""
        if self.syntax in ("python", "script"):
            lists = (
                node for node in self.root.items() if any(word.text.startswith("--") for word in node.items())
            )
            return [(node.start, node.end) for node in lists]
        strings = [script for _, script in self.root["scripts"].members()]
        for step in self.root.walk() if self.syntax == "yaml" else ():
            strings += [step["run"], step["script"], *step["script"].items()]
        spans = (
            [(0, len(self.text))]
            if self.syntax == "shell"
            else [span_inside_quotes(self.text, s) for s in strings if s.text]
        )
        return [
            line.span() for span in spans for line in _COMMAND.finditer(self.text, *span) if "--" in line[0]
        ]

    def embedded(self, start: int, end: int) -> Node:
        """The JSON object in a string."""
        opening, text = self.text.find("{", start, end), self.text[:end]
        if opening < 0 or text.startswith("${{", opening - 1):
            return NOTHING
        if re.compile(r'\{\s*\\"').match(text, opening):
            # Its quotes are escaped. A space takes the place of each backslash, so that no offset moves.
            text = text[:opening] + re.sub(r'\\"(.*?)\\"', r' "\1" ', text[opening:])
        try:
            return JsonReader(text, opening).value()
        except UnreadableDocumentError as error:
            self.problem = error
            return NOTHING

    @cached_property
    def _line_starts(self) -> list[int]:
        return [found.end() for found in re.finditer(r"\r\n?|\n", self.text)]

    def _parsed(self) -> Node:
        if self.syntax == "json":
            reader = JsonReader(self.text)
            root, self.extension = reader.document(), reader.extension
            return root
        if self.syntax in ("python", "script"):
            return read_code(self.text, is_python=self.syntax == "python")
        if self.syntax == "toml":
            return read_toml(self.text)
        if self.syntax == "yaml":
            return read_yaml(self.text)
        return read_frontmatter(self.text) if self.syntax == "markdown" else NOTHING
