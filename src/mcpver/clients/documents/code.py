"""The literals in Python, TypeScript and JavaScript. Keyword arguments read as an object, and nothing is run."""

import re
from typing import TypeAlias

from mcpver.clients.documents.node import Node, check_depth

_STRINGS = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
# An escaped quote opens no string. Each would otherwise be read to the end of the line, or of the file.
_REST = r"""(?P<word>[\w$.]++)|(?P<mark>[=!<>]=|=>|\\["'`]|[^\s])"""
_PYTHON = re.compile(
    rf"""#[^\n]*+|[rbfu]{{0,2}}(?P<text>"{{3}}.*?"{{3}}|'{{3}}.*?'{{3}}|{_STRINGS})|{_REST}""", re.DOTALL
)
_SCRIPT = re.compile(
    rf"//[^\n]*+|/\*.*?(?:\*/|\Z)|(?P<text>`(?:[^`\\]|\\.)*+`|{_STRINGS})|{_REST}", re.DOTALL
)
_CONSTANTS = {"true": True, "True": True, "false": False, "False": False, "None": None, "null": None}
# A value that only running the code would give.
COMPUTED = object()

_Atom: TypeAlias = Node | re.Match[str]


def read_code(text: str, *, is_python: bool) -> Node:
    """A list of every bracketed group."""
    groups: list[Node] = []
    stack: list[tuple[re.Match[str] | None, list[_Atom]]] = [(None, [])]
    names: dict[str, Node] = {}
    for token in (_PYTHON if is_python else _SCRIPT).finditer(text):
        atoms = stack[-1][1]
        if token["mark"] in ("(", "[", "{"):
            check_depth(len(stack), token.start())
            stack.append((token, []))
        elif token["mark"] in (")", "]", "}") and (opener := stack[-1][0]):
            groups.append(group := _group(opener, stack.pop()[1], token.end(), names))
            _append(stack[-1][1], group, names, is_python and len(stack) > 1)
        elif token["text"]:
            _append(
                atoms,
                Node(token["text"].strip(token["text"][0]), *token.span("text")),
                names,
                is_python and len(stack) > 1,
            )
        elif token.lastgroup:
            atoms.append(token)
    return Node(groups, 0, len(text), "code")


def _append(atoms: list[_Atom], value: Node, names: dict[str, Node], is_an_argument: bool) -> None:
    """A literal that is assigned to a name stands in wherever that name is used later."""
    before = [_word(atom) for atom in atoms[-6:]]
    if before and before[-1] and before[-1][-1].isalnum() and value.layout == "code":
        value.callee = before[-1].rpartition(".")[2]
    if before[-1:] == ["="] and len(before) > 1 and not is_an_argument:
        # Past a type, as in `NAMES: list[str] =`.
        typed = before[-2] in ("", "Final") and ":" in before[1:]
        names[before[len(before) - before[::-1].index(":") - 2] if typed else before[-2]] = value
    atoms.append(value)


def _group(opener: re.Match[str], atoms: list[_Atom], end: int, names: dict[str, Node]) -> Node:
    elements: list[list[_Atom]] = [[]]
    for atom in atoms:
        elements.append([]) if _word(atom) == "," else elements[-1].append(atom)
    joiner = {"(": "=", "{": ":"}.get(opener[0])
    pairs = [element for element in elements if len(element) > 2 and _word(element[1]) == joiner]
    # JavaScript's `{ allowedTools }`.
    pairs += [
        [e[0], opener, e[0]] for e in elements if opener[0] == "{" and len(e) == 1 and _word(e[0]) in names
    ]
    group = Node({} if pairs or (joiner == ":" and not atoms) else [], opener.start(), end, "code")
    for first, _, *rest in pairs:
        _adopt(
            group, _value(rest, names), first if isinstance(first, Node) else Node(first[0], *first.span())
        )
    for element in filter(None, elements if not pairs else ()):
        _adopt(group, _value(element, names), None)
    return group


def _adopt(group: Node, value: Node, key: Node | None) -> None:
    if value.parent is not None:
        # A named literal that is used twice.
        value = Node(value.value, value.start, value.end, value.layout)
    group.add(value, key)


def _value(atoms: list[_Atom], names: dict[str, Node]) -> Node:
    first, last = atoms[0], atoms[-1]
    if isinstance(first, Node):
        return first
    if isinstance(last, Node) and last.callee:
        # A call that only wraps a literal, as `set([...])` and `filter({...})` do.
        inner = last.items()[0] if len(last.items()) == 1 else last
        return inner if inner.layout == "code" else last
    if len(atoms) == 1 and first[0] in names:
        return names[first[0]]
    return Node(_CONSTANTS.get(first[0], COMPUTED) if len(atoms) == 1 else COMPUTED, *first.span())


def _word(atom: _Atom) -> str:
    return "" if isinstance(atom, Node) else atom[0]
