"""Cuts the hand-written JavaScript down to what one shim needs, and writes it with or without its types.

Each top-level declaration, with the comment above it, is a part. Types stand in comments: `/*: T */` is an
annotation, and `/*:: text */` is any other text that only TypeScript gets. A line that ends in `// only with NAME`
belongs to one of the features of `features.py`, and so do the comment lines above it.
"""

import re
from collections.abc import Mapping
from importlib.resources import files

_BETWEEN_PARTS = re.compile(r"\n\n+(?=\S)")
_DECLARATION = re.compile(
    r"^(?:/\*::\s+)?(?:export )?(?:async )?(?:function|class|const|let|type|interface) (\w+)", re.MULTILINE
)
_PROSE = re.compile(r"^\s*//.*$|/\*\*(?s:.*?)\*/", re.MULTILINE)
# A word after one dot names a property, and no declaration.
_NAME = re.compile(r"(?:\.\.\.|(?<![.\w]))(\w+)")
_OPTIONAL_LINE = re.compile(r"^((?: *//.*\n)*.*) // only with (\w+)\n", re.MULTILINE)
_ANNOTATION = re.compile(r" ?/\*: (.*?) \*/", re.DOTALL)
_TYPE_TEXT = re.compile(r"( ?)/\*::\s(.*?)\s\*/", re.DOTALL)


def read_script(name: str) -> str:
    """Reads one of the JavaScript files of this package."""
    return files("mcpver.serve.shim").joinpath(name).read_text(encoding="utf-8")


def select_lines(code: str, features: Mapping[str, bool]) -> str:
    """Gives the code without the lines of the features that are off, and without the markers of the others."""
    return _OPTIONAL_LINE.sub(lambda line: f"{line[1]}\n" if features[line[2]] else "", code)


def select_parts(code: str, user: str) -> str:
    """Gives the parts of `code` that `user` names, and those that they name in turn, in their own order."""
    parts = {}
    for part in _BETWEEN_PARTS.split(code.strip()):
        if declaration := _DECLARATION.search(part):
            parts[declaration[1]] = part
    needed: set[str] = set()
    unread = [user]
    while unread:
        names = set(_NAME.findall(_PROSE.sub("", unread.pop()))) & parts.keys() - needed
        needed |= names
        unread += [parts[name] for name in names]
    return "\n\n".join(part for name, part in parts.items() if name in needed) + "\n"


def keep_types(code: str) -> str:
    """Writes the code as TypeScript."""
    return _TYPE_TEXT.sub(r"\1\2", _ANNOTATION.sub(r": \1", code))


def drop_types(code: str) -> str:
    """Writes the code as JavaScript. A part that only declares a type goes, with its comment."""
    parts = _BETWEEN_PARTS.split(_TYPE_TEXT.sub("", _ANNOTATION.sub("", code)))
    return "\n\n".join(part.strip() for part in parts if _PROSE.sub("", part).strip()) + "\n"
