"""A file that may hold a client's rules or servers."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from mcpver.clients.documents.code import read_code
from mcpver.clients.documents.words import span_inside_quotes
from mcpver.clients.documents.yaml import read_frontmatter, read_yaml
from mcpver.storage.files import read_bounded
from mcpver.support.documents.jsonc import JsonReader
from mcpver.support.documents.node import NOTHING, Node, UnreadableDocumentError
from mcpver.support.documents.toml import read_toml
from mcpver.support.merge_conflicts import find_conflict_marker

FileLevel: TypeAlias = Literal["user", "project", "managed"]

_SYNTAX_BY_SUFFIX = {
    **dict.fromkeys(("json", "jsonc", "code-workspace"), "json"),
    **dict.fromkeys(("yaml", "yml"), "yaml"),
    **dict.fromkeys(("ts", "tsx", "mts", "cts", "js", "mjs", "cjs", "jsx"), "script"),
    **dict.fromkeys(("sh", "bash", "zsh", "ps1", "makefile", "justfile"), "shell"),
    "toml": "toml",
    "md": "markdown",
    "py": "python",
}
# A command goes on after a backslash. In a folded YAML block, it also goes on at a line that starts with a flag.
_COMMAND = re.compile(r"(?:[^\n]*+(?:(?<=\\)\n|(?<=\\\r)\n|\n(?=[ \t]*+--)))*+[^\n]*+")
_ESCAPED_JSON_START = re.compile(r'\{\s*\\"')
_TEMPLATE_SUFFIXES = (".template", ".example", ".sample", ".dist", ".tmpl", ".tpl")


def strip_template_suffix(path: str) -> str:
    """Turn `settings.json.example` into `settings.json`."""
    return path.rpartition(".")[0] if path.endswith(_TEMPLATE_SUFFIXES) else path


def detect_syntax(name: str) -> str:
    """Give the syntax that a file's name implies, or an empty string."""
    return _SYNTAX_BY_SUFFIX.get(strip_template_suffix(name).rpartition(".")[2].lower(), "")


class FileLocation:
    """Where a file is, and which clients read it there."""

    def __init__(self, path: Path, label: str, level: FileLevel = "project") -> None:
        self.path = path
        # The path as reports show it.
        self.label = label
        self.level = level
        self.posix = strip_template_suffix(path.as_posix())
        # The ids of the clients that read a file at this path. With none, the file's content decides.
        self.owners: set[str] = set()
        # The project's folder, with a final slash. A file that belongs to no project has its own label here.
        self.project = label
        # The globs among its clients' `user_files` and `managed_files` that found it.
        self.found_by: set[str] = set()
        # Whether the user gave this very file as a PATH.
        self.is_named = False

    @property
    def stands_alone(self) -> bool:
        """Whether no client merges the file with others, as for a template or a file at an unknown path."""
        return self.project == self.label and self.level == "project"


class ClientFile:
    """The text of a file, which is parsed when it is first needed."""

    def __init__(self, location: FileLocation, text: str, encoding: str) -> None:
        self.location = location
        self.text = text
        self.encoding = encoding
        self.syntax = detect_syntax(location.path.name)
        if not self.syntax and text.startswith("#!"):
            self.syntax = "shell"
        # Set when reading the file runs into a mistake.
        self.problem: UnreadableDocumentError | None = None
        # The offset of the first comment or trailing comma in JSON.
        self.nonstandard_json_at: int | None = None
        self._found_markers: dict[tuple[str, ...], bool] = {}

    @cached_property
    def root(self) -> Node:
        """The parsed file. If it cannot be parsed, this is NOTHING and `problem` says why."""
        try:
            return self._parse()
        except UnreadableDocumentError as error:
            self.problem = error
            if (marker := find_conflict_marker(self.text)) is not None:
                self.problem = UnreadableDocumentError(marker, "it has an unresolved merge conflict")
            return NOTHING

    @property
    def is_code(self) -> bool:
        """Whether it is a program or a shell script. Those are never edited."""
        return self.syntax in ("python", "script", "shell")

    def has_any_marker(self, markers: tuple[str, ...]) -> bool:
        """Tell whether its text has one of a client's markers. An audit asks this many times, so it is cached."""
        if markers not in self._found_markers:
            self._found_markers[markers] = any(marker in self.text for marker in markers)
        return self._found_markers[markers]

    def encode(self) -> bytes:
        """Give the file's bytes, in the encoding that it was read in."""
        return self.text.encode(self.encoding, "surrogateescape")

    def differs_from_disk(self) -> bool:
        """Tell whether the file has changed since it was read, or would not be written back byte for byte."""
        return read_bounded(self.location.path) != self.encode()

    def is_at(self, pattern: str) -> bool:
        """Tell whether the end of the file's path matches a regular expression."""
        return bool(re.search(f"(?:^|/)(?:{pattern})$", self.location.posix))

    def line_at(self, offset: int) -> int:
        """Give the number of the line that an offset is on."""
        return bisect_right(self._line_starts, offset) + 1

    def describe_offset(self, offset: int) -> str:
        """Give an offset as `file:line`."""
        return f"{self.location.label}:{self.line_at(offset)}"

    def source_of(self, node: Node) -> str:
        """Give a value as it is written in the file."""
        return self.text[node.start : node.end]

    def read_names(self, node: Node) -> list[Node]:
        """Read a setting that must be a list of names, or `*`. Anything else sets `problem`."""
        if node.text == "*":
            return [node]
        if node and not node.is_list and not self.is_code:
            self.problem = UnreadableDocumentError(node.start, "a list of names is needed here")
        return node.strings()

    def find_commands(self) -> list[tuple[int, int]]:
        """Find the start and end of each command that has a flag. In a program, a command is a list of words."""
        commands = []
        if self.syntax in ("python", "script"):
            for group in self.root.items():
                if any(word.text.startswith("--") for word in group.items()):
                    commands.append((group.start, group.end))
            return commands
        for script in self.find_shell_code():
            commands += [span for span in self._split_script(script) if "--" in self.text[slice(*span)]]
        return commands

    def read_embedded_json(self, start: int, end: int) -> Node:
        """Read the JSON object that is written inside a string."""
        opening, text = self.text.find("{", start, end), self.text[:end]
        if opening < 0 or text.startswith("${{", opening - 1):
            return NOTHING
        if _ESCAPED_JSON_START.match(text, opening):
            # A space takes the place of the backslash before each quote, so that no offset moves.
            text = text[:opening] + re.sub(r'\\"(.*?)\\"', r' "\1" ', text[opening:])
        try:
            return JsonReader(text, opening).read_value()
        except UnreadableDocumentError as error:
            self.problem = error
            return NOTHING

    def find_shell_code(self) -> list[Node]:
        """Find the shell code: a whole script, the scripts of a package, or the steps of a workflow."""
        if self.syntax == "shell":
            return [Node(self.text, 0, len(self.text))]
        scripts = [script for _, script in self.root["scripts"].members()]
        if self.syntax == "yaml":
            for step in self.root.walk():
                scripts += [step["run"], step["script"], *step["script"].items()]
        return [script for script in scripts if script.text]

    def _split_script(self, script: Node) -> list[tuple[int, int]]:
        if self.syntax == "shell":
            return [line.span() for line in _COMMAND.finditer(self.text)]
        start, end = span_inside_quotes(self.text, script)
        # YAML may fold several lines of the file into one line of the script.
        if "\n" not in script.text.strip():
            return [(start, end)]
        return [line.span() for line in _COMMAND.finditer(self.text, start, end)]

    @cached_property
    def _line_starts(self) -> list[int]:
        return [found.end() for found in re.finditer(r"\r\n?|\n", self.text)]

    def _parse(self) -> Node:
        if self.syntax == "json":
            reader = JsonReader(self.text)
            root = reader.read_document()
            self.nonstandard_json_at = reader.nonstandard_at
            return root
        if self.syntax in ("python", "script"):
            return read_code(self.text, is_python=self.syntax == "python")
        if self.syntax == "toml":
            return read_toml(self.text)
        if self.syntax == "yaml":
            return read_yaml(self.text)
        if self.syntax == "markdown":
            return read_frontmatter(self.text)
        return NOTHING


class FileProblem(NamedTuple):
    """A reason why a file cannot be audited."""

    file: ClientFile
    offset: int
    cause: str


def select_shared_files(files: Sequence[ClientFile]) -> list[ClientFile]:
    """Select the user's and the administrator's files, which apply in every project."""
    return [file for file in files if file.location.level != "project"]


def group_merged_files(files: Sequence[ClientFile]) -> list[list[ClientFile]]:
    """Group the files that a client reads together: the shared ones with those of each project."""
    shared = select_shared_files(files)
    by_project: dict[str, list[ClientFile]] = {}
    for file in files:
        if file.location.level == "project" and not file.location.stands_alone:
            by_project.setdefault(file.location.project, []).append(file)
    groups = []
    for project_files in by_project.values():
        members = {*shared, *project_files}
        groups.append([file for file in files if file in members])
    if shared and not groups:
        groups.append(shared)
    return groups + [[file] for file in files if file.location.stands_alone]
