"""YAML, and the YAML at the top of a Markdown file."""

import re

import yaml

from mcpver.clients.documents.node import NOTHING, Node, UnreadableDocumentError, check_depth

_FRONTMATTER = re.compile(r"\s*---[ \t]*\r?\n(.*?)^(?:---|\.\.\.)[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_TOP_KEY = re.compile(r"^(?=[\w-]+:)", re.MULTILINE)
_WORDS: dict[str, object] = {"true": True, "false": False, "null": None, "~": None, "": None}


def read_yaml(text: str, start: int = 0, end: int | None = None) -> Node:
    """Several documents read as a list."""
    try:
        documents = list(yaml.compose_all(text[start:end], Loader=yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise UnreadableDocumentError(start + (mark.index if mark else 0), "it is not valid YAML") from None
    roots = [root for document in documents if (root := _converted(document, start, {}, 0))]
    return Node(roots, start, roots[-1].end, "lines") if roots[1:] else [*roots, NOTHING][0]


def read_frontmatter(text: str) -> Node:
    found = _FRONTMATTER.match(text)
    if not found:
        return NOTHING
    try:
        return read_yaml(text, *found.span(1))
    except UnreadableDocumentError:
        # Clients forgive a description with a colon in it, so only a key that holds rules must be right.
        root, starts = (
            Node({}, *found.span(1), "lines"),
            [k.start() for k in _TOP_KEY.finditer(text, *found.span(1))],
        )
    for start, end in zip(starts, [*starts[1:], found.end(1)], strict=False):
        if re.match(r"(?i)[\w-]*(tools|hooks|servers|permissions?):", text[start:end]):
            for key, value in read_yaml(text, start, end).members():
                root.add(value, key)
    return root


def _converted(source: yaml.Node, offset: int, done: dict[int, Node], depth: int) -> Node:
    start, end = offset + source.start_mark.index, offset + source.end_mark.index
    check_depth(depth, start)
    if isinstance(source, yaml.ScalarNode):
        value = _WORDS.get(source.value.lower(), source.value) if source.style is None else source.value
        return Node(value, start, end)
    # An alias shares the members of its anchor. Written out, aliases can multiply without end.
    if id(source) in done:
        return Node(done[id(source)].value, start, end, done[id(source)].layout)
    is_list, is_flow = isinstance(source, yaml.SequenceNode), getattr(source, "flow_style", False)
    node = done[id(source)] = Node([] if is_list else {}, start, end, "commas" if is_flow else "lines")
    for entry in source.value:
        key, item = (None, entry) if is_list else entry
        name = key and Node(
            str(key.value) if isinstance(key, yaml.ScalarNode) else "",
            offset + key.start_mark.index,
            offset + key.end_mark.index,
        )
        child = _converted(item, offset, done, depth + 1)
        if name is not None and name.text == "<<" and isinstance(node.value, dict):
            for merged in child.items() or [child]:
                node.value |= {k.text: v for k, v in merged.members() if k.text not in node.value}
        else:
            node.add(child, name)
        # A block is said to end where the next thing starts.
        node.end = end if is_flow else child.end
    return node
