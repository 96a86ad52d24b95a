"""Reads YAML, and the YAML at the top of a Markdown file."""

import re
from itertools import pairwise

import yaml

from mcpver.support.documents.node import NOTHING, Node, UnreadableDocumentError, check_depth

_FRONTMATTER = re.compile(r"\s*---[ \t]*\r?\n(.*?)^(?:---|\.\.\.)[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_TOP_KEY = re.compile(r"^(?=[\w-]+:)", re.MULTILINE)
_KEY_WITH_RULES = re.compile(r"(?i)[\w-]*(tools|hooks|servers|permissions?):")
_CONSTANTS: dict[str, object] = {"true": True, "false": False, "null": None, "~": None, "": None}


def read_yaml(text: str, start: int = 0, end: int | None = None) -> Node:
    """Read YAML into nodes. Several documents are read as a list."""
    try:
        documents = list(yaml.compose_all(text[start:end], Loader=yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise UnreadableDocumentError(start + (mark.index if mark else 0), "it is not valid YAML") from None
    converted = [_YamlConverter(start).convert(document, 0) for document in documents]
    roots = [root for root in converted if root]
    if len(roots) > 1:
        return Node(roots, start, roots[-1].end, "lines")
    return roots[0] if roots else NOTHING


def read_frontmatter(text: str) -> Node:
    """Read the YAML between the `---` lines at the top of a Markdown file."""
    found = _FRONTMATTER.match(text)
    if not found:
        return NOTHING
    try:
        return read_yaml(text, *found.span(1))
    except UnreadableDocumentError:
        # Clients forgive a description with a colon in it, so only the keys that hold rules must be valid.
        return _read_keys_with_rules(text, *found.span(1))


def _read_keys_with_rules(text: str, start: int, end: int) -> Node:
    root = Node({}, start, end, "lines")
    key_starts = [key.start() for key in _TOP_KEY.finditer(text, start, end)]
    for entry_start, entry_end in pairwise([*key_starts, end]):
        if _KEY_WITH_RULES.match(text, entry_start, entry_end):
            for key, value in read_yaml(text, entry_start, entry_end).members():
                root.add(value, key)
    return root


class _YamlConverter:
    """Turns PyYAML's nodes for one document into mcpver's."""

    def __init__(self, offset: int) -> None:
        self._offset = offset
        self._converted: dict[yaml.Node, Node] = {}

    def convert(self, source: yaml.Node, depth: int) -> Node:
        start, end = self._span_of(source)
        check_depth(depth, start)
        if isinstance(source, yaml.ScalarNode):
            if source.style is None:
                return Node(_CONSTANTS.get(source.value.lower(), source.value), start, end)
            return Node(source.value, start, end)
        if anchor := self._converted.get(source):
            # An alias shares the members of its anchor. Written out, aliases can multiply without end.
            return Node(anchor.value, start, end, anchor.layout)
        is_list = isinstance(source, yaml.SequenceNode)
        is_flow = getattr(source, "flow_style", False)
        node = Node([] if is_list else {}, start, end, "commas" if is_flow else "lines")
        self._converted[source] = node
        for entry in source.value:
            if is_list:
                child = self.convert(entry, depth + 1)
                node.add(child)
            else:
                key, value = entry
                child = self.convert(value, depth + 1)
                self._add_member(node, key, child)
            if not is_flow:
                # PyYAML ends a block where the next thing starts, which is past any comments.
                node.end = child.end
        return node

    def _add_member(self, node: Node, key: yaml.Node, child: Node) -> None:
        name = str(key.value) if isinstance(key, yaml.ScalarNode) else ""
        if name != "<<":
            node.add(child, Node(name, *self._span_of(key)))
            return
        assert isinstance(node.value, dict)
        for merged in child.items() or [child]:
            for merged_key, value in merged.members():
                node.value.setdefault(merged_key.text, value)

    def _span_of(self, source: yaml.Node) -> tuple[int, int]:
        return self._offset + source.start_mark.index, self._offset + source.end_mark.index
