"""Shows the wrapping of a file as a diff. Any value may be a secret, so only words known to be safe are shown."""

import re
from collections.abc import Iterator
from functools import partial
from urllib.parse import urlsplit

from mcpver.audit.repair.patch import diff_file
from mcpver.clients.configured_server import ConfiguredServer
from mcpver.clients.launched_package import find_launched_package
from mcpver.clients.servers import list_clients_of, list_entries
from mcpver.lock.wrapping.files import EditedFile
from mcpver.lock.wrapping.text_edits import quote_word
from mcpver.support.secrets.launch_credentials import find_in_command

_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*+"|'[^']*+'|(?:[^\s"',\[\]{}=:]|:(?![\s"'\[{]|$))++""")
_SHOWN_OPTIONS = ("--lock", "--server", "--was")
_FLAG = re.compile(r"-[a-z]|--[a-z]+(-[a-z]+){0,3}")


def render_wrap_patch(edited: EditedFile) -> Iterator[str]:
    """Yield the lines of a unified diff of one file."""
    keys = {entry.key for entry in edited.edited}
    shown = {"-": "-"}
    for client in list_clients_of(edited.edited):
        for entry in list_entries(client, [edited.before, edited.after]):
            if entry.key in keys:
                shown |= {word: word for word in _list_safe_words(entry)}
                if entry.url and entry.url not in shown:
                    shown[entry.url] = _shorten_url(entry.url)
    if edited.edited:
        yield from diff_file(edited.before, edited.after, partial(_mask_line, shown=shown))


def _list_safe_words(entry: ConfiguredServer) -> Iterator[str]:
    yield from (entry.key, *entry.node.enclosing_keys(), entry.node["type"].text, "path", "args")
    for holder in (entry.node, entry.env_node, entry.headers_node):
        yield from (key.text for key, _ in holder.members())
    secrets = list(find_in_command(entry.written_launch))
    words = [word for word in entry.written_launch if _FLAG.fullmatch(word)]
    if entry.command and " " not in entry.command:
        words.append(entry.command)
    if package := find_launched_package(entry.launch):
        words.append(entry.launch[package.word_index])
    yield from (word for word in words if not any(secret in word for secret in secrets))
    if guard := entry.guard:
        yield from ("--", *guard.words[: guard.words.index("guard") + 1])
        yield from (value for option in _SHOWN_OPTIONS for value in guard.values(option))
        yield from (text for text in guard.values("--header") if re.fullmatch(r"[\w-]+: \$MCPVER_\w+", text))


def _shorten_url(url: str) -> str:
    """Keep the origin, since a hosted server may let a caller in by a word of its path."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "…"
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}/…"


def _mask_line(line: str, shown: dict[str, str]) -> str:
    quoted = {quote_word(word): quote_word(text) for word, text in shown.items()}

    def mask_token(found: re.Match[str]) -> str:
        token = found[0]
        if token.startswith('"'):
            return quoted.get(token, '"…"')
        if token.startswith("'"):
            return f"'{shown.get(token[1:-1], '…')}'"
        is_dotted_key = all(part in shown for part in token.split(".") if part)
        return shown.get(token, token if is_dotted_key else "…")

    return _TOKEN.sub(mask_token, line).expandtabs(4)
