"""Reads the literals in Python, TypeScript and JavaScript. Keyword arguments read as a map. Nothing is run."""

import re
from typing import NamedTuple, TypeAlias

from mcpver.support.documents.node import Node, check_depth

_STRINGS = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
# An escaped quote opens no string. Each would otherwise be read to the end of the line, or of the file.
_WORD_OR_MARK = r"""(?P<word>[\w$.]++)|(?P<mark>[=!<>]=|=>|\\["'`]|[^\s])"""
_PYTHON_TOKEN = re.compile(
    rf"""#[^\n]*+|[rbfu]{{0,2}}(?P<text>"{{3}}.*?"{{3}}|'{{3}}.*?'{{3}}|{_STRINGS})|{_WORD_OR_MARK}""",
    re.DOTALL,
)
_SCRIPT_TOKEN = re.compile(
    rf"//[^\n]*+|/\*.*?(?:\*/|\Z)|(?P<text>`(?:[^`\\]|\\.)*+`|{_STRINGS})|{_WORD_OR_MARK}", re.DOTALL
)
_CONSTANTS = {"true": True, "True": True, "false": False, "False": False, "None": None, "null": None}
# What stands between a key and its value, by the opening bracket.
_KEY_SEPARATORS = {"(": "=", "{": ":"}
# How many tokens before a literal may belong to its assignment, as in `NAMES: Final[list[str]] =`.
_ASSIGNMENT_TOKENS = 6
# A value that only running the code would give.
_COMPUTED = object()

# A string or bracketed group that has been read, or any other token.
_Atom: TypeAlias = Node | re.Match[str]


class _OpenGroup(NamedTuple):
    # None for the top level of the file.
    opener: re.Match[str] | None
    atoms: list[_Atom]


def read_code(text: str, *, is_python: bool) -> Node:
    """Read a program as a list of all its bracketed groups."""
    return _CodeReader(is_python).read(text)


class _CodeReader:
    def __init__(self, is_python: bool) -> None:
        self._is_python = is_python
        self._open_groups = [_OpenGroup(None, [])]
        # A literal that is assigned to a name stands in wherever that name is used later.
        self._named_literals: dict[str, Node] = {}

    def read(self, text: str) -> Node:
        groups: list[Node] = []
        tokens = _PYTHON_TOKEN if self._is_python else _SCRIPT_TOKEN
        for token in tokens.finditer(text):
            opener, atoms = self._open_groups[-1]
            if token["mark"] in ("(", "[", "{"):
                check_depth(len(self._open_groups), token.start())
                self._open_groups.append(_OpenGroup(token, []))
            elif token["mark"] in (")", "]", "}") and opener:
                self._open_groups.pop()
                groups.append(self._build_group(opener, atoms, token.end()))
                self._append_literal(groups[-1])
            elif quoted := token["text"]:
                self._append_literal(Node(quoted.strip(quoted[0]), *token.span("text")))
            elif token.lastgroup:
                atoms.append(token)
        return Node(groups, 0, len(text), "code")

    def _append_literal(self, literal: Node) -> None:
        atoms = self._open_groups[-1].atoms
        before = [_token_text(atom) for atom in atoms[-_ASSIGNMENT_TOKENS:]]
        previous = before[-1] if before else ""
        if previous[-1:].isalnum() and literal.layout == "code":
            literal.callee = previous.rpartition(".")[2]
        is_keyword_argument = self._is_python and len(self._open_groups) > 1
        if previous == "=" and len(before) > 1 and not is_keyword_argument:
            self._named_literals[_find_assigned_name(before)] = literal
        atoms.append(literal)

    def _build_group(self, opener: re.Match[str], atoms: list[_Atom], end: int) -> Node:
        elements = _split_at_commas(atoms)
        members = self._find_members(opener[0], elements)
        is_map = bool(members) or (opener[0] == "{" and not atoms)
        group = Node({} if is_map else [], opener.start(), end, "code")
        if is_map:
            for key, value in members:
                key_node = key if isinstance(key, Node) else Node(key[0], *key.span())
                _add_child(group, self._read_value(value), key_node)
        else:
            for element in elements:
                _add_child(group, self._read_value(element), None)
        return group

    def _find_members(self, bracket: str, elements: list[list[_Atom]]) -> list[tuple[_Atom, list[_Atom]]]:
        """Find the elements that have a key, and give each key with the atoms of its value."""
        members = []
        for element in elements:
            if len(element) > 2 and _token_text(element[1]) == _KEY_SEPARATORS.get(bracket):
                members.append((element[0], element[2:]))
        if bracket == "{":
            # JavaScript's shorthand, as in `{ allowedTools }`.
            for element in elements:
                if len(element) == 1 and _token_text(element[0]) in self._named_literals:
                    members.append((element[0], element))
        return members

    def _read_value(self, atoms: list[_Atom]) -> Node:
        first, last = atoms[0], atoms[-1]
        if isinstance(first, Node):
            return first
        if isinstance(last, Node) and last.callee:
            # A call that only wraps a literal, as `set([...])` and `filter({...})` do, stands for that literal.
            inner = last.items()[0] if len(last.items()) == 1 else last
            return inner if inner.layout == "code" else last
        if len(atoms) > 1:
            return Node(_COMPUTED, *first.span())
        if first[0] in self._named_literals:
            return self._named_literals[first[0]]
        return Node(_CONSTANTS.get(first[0], _COMPUTED), *first.span())


def _find_assigned_name(tokens: list[str]) -> str:
    """Find the name in tokens that end with `=`. A type may stand between, as in `NAMES: list[str] =`."""
    if tokens[-2] in ("", "Final"):
        for position in range(len(tokens) - 1, 0, -1):
            if tokens[position] == ":":
                return tokens[position - 1]
    return tokens[-2]


def _split_at_commas(atoms: list[_Atom]) -> list[list[_Atom]]:
    elements: list[list[_Atom]] = [[]]
    for atom in atoms:
        if _token_text(atom) == ",":
            elements.append([])
        else:
            elements[-1].append(atom)
    return [element for element in elements if element]


def _add_child(group: Node, value: Node, key: Node | None) -> None:
    if value.parent is not None:
        # A named literal that is used twice needs a node for each use.
        value = Node(value.value, value.start, value.end, value.layout)
    group.add(value, key)


def _token_text(atom: _Atom) -> str:
    return "" if isinstance(atom, Node) else atom[0]
