"""The frame of a page that needs no other file, and in which only its own style and script can run."""

import html
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from itertools import groupby

from mcpver.render.escaping import printable, spell_out_blanks

_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; form-action 'none'; \
style-src '{style_hash}'; script-src '{script_hash}'">
<title>{title}</title><style>{style}</style></head>
<body>{body}
<script>{script}</script></body></html>
"""


def render_page(*, title: str, body: str, style: str, script: str) -> str:
    """Puts markup into a page. `title` is plain text, and `style` comes after the style that all pages have."""
    style = read_asset("frame.css") + style
    return _PAGE.format(
        title=escape(title),
        body=body,
        style=style,
        script=script,
        style_hash=_hash_for_csp(style),
        script_hash=_hash_for_csp(script),
    )


def read_asset(name: str) -> str:
    """Reads a style sheet or a script of this package."""
    return files("mcpver.render.html").joinpath(name).read_text(encoding="utf-8")


def escape(text: str) -> str:
    """Escapes a text for an attribute or an element, with its invisible characters spelled out."""
    return html.escape(printable(spell_out_blanks(text)))


def show_text(text: str) -> str:
    """Escapes a text for an element. It keeps its lines, and each invisible character stands out."""
    return "<br>".join(map(_show_line, text.split("\n")))


def _show_line(line: str) -> str:
    if _is_visible(line):
        return escape(line)
    runs = [(is_visible, escape("".join(run))) for is_visible, run in groupby(line, _is_visible)]
    return "".join(run if is_visible else f"<mark>{run}</mark>" for is_visible, run in runs)


def _is_visible(text: str) -> bool:
    return text.isprintable() and spell_out_blanks(text) == text


def _hash_for_csp(text: str) -> str:
    return f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}"
