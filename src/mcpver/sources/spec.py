"""Reads a SOURCE as the user wrote it."""

import os
import re
import shlex
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias
from urllib.parse import urlsplit

from msgspec import Struct

from mcpver.support.errors import McpverError

if TYPE_CHECKING:
    from mcpver.support.version import Version

SourceLike: TypeAlias = str | os.PathLike[str] | Sequence[str]
SourceKind: TypeAlias = Literal["file", "url", "cmd", "npm", "pypi", "release", "git"]

_DEFAULT_PORTS = {"http": 80, "https": 443}


class Source(Struct, frozen=True):
    """Where a contract comes from."""

    kind: SourceKind
    # A path, URL, program, package, version or REF:PATH.
    target: str
    arguments: tuple[str, ...] = ()
    # Of a release: the one profile to read.
    profile: str = ""

    @property
    def is_live(self) -> bool:
        """Whether it is a server to connect to, rather than stored JSON."""
        return self.kind in ("url", "cmd", "npm", "pypi")

    @property
    def origin(self) -> str:
        """Scheme, host and port of a URL."""
        try:
            parts = urlsplit(self.target)
            host, port = parts.hostname, parts.port
        except ValueError:
            host = None
        if not host:
            raise McpverError("the URL has no valid host and port; write it as https://HOST[:PORT]/PATH")
        if ":" in host:
            host = f"[{host}]"
        if port in (None, _DEFAULT_PORTS[parts.scheme]):
            return f"{parts.scheme}://{host}"
        return f"{parts.scheme}://{host}:{port}"

    @property
    def version(self) -> "Version | None":
        """The version in the name of a package or a file, if there is one."""
        from mcpver.support.version import Version

        if self.kind not in ("file", "npm", "pypi"):
            return None
        return Version.find(re.split(r"@|==|[/\\]", self.target.removesuffix(".json"))[-1])

    @property
    def label(self) -> str:
        """A name that is safe in a report. Arguments, and the path and query of a URL, may hold secrets."""
        if self.kind == "url":
            return self.origin
        if self.kind == "cmd":
            scripts = [
                word
                for word in self.arguments[:3]
                if re.fullmatch(r"[\w./\\-]+\.(py|[cm]?[jt]s|jar|sh)", word)
            ]
            words = [os.path.basename(self.target), *scripts[:1]]
            return f"cmd:{' '.join(map(_redact_word, words))}"
        if self.is_live:
            return f"{self.kind}:{_redact_word(self.target)}"
        if self.profile:
            return f"{self.kind}:{self.target}/{self.profile}"
        return self.target if self.kind == "file" else f"{self.kind}:{self.target}"


def _redact_word(word: str) -> str:
    """Take the credentials out of a program or package, which may be a URL with a token in it."""
    from mcpver.support.secrets.launch_credentials import find_in_command
    from mcpver.support.secrets.redaction import find_echoes, redact_occurrences

    return redact_occurrences(word, find_echoes(word, find_in_command([word])))


def refuse_shared_headers(
    sources: Sequence[Source], headers: Collection[str], remedy: str = "take snapshots first"
) -> None:
    """Raises McpverError if headers, which may be credentials, would go to more than one origin."""
    if len({source.origin for source in sources if source.kind == "url"}) > 1 and headers:
        raise McpverError(f"the URLs have different origins, and a header may go to only one; {remedy}")


def parse_source(source: SourceLike) -> Source:
    """Reads a SOURCE. A path object is always a file, and a list of words is always a command."""
    if isinstance(source, os.PathLike):
        return Source("file", os.fspath(source))
    if not isinstance(source, str):
        return _make_program_source("cmd", list(source))
    if re.match(r"https?://", source, re.IGNORECASE):
        return Source("url", source)
    prefix, colon, rest = source.partition(":")
    match prefix if colon else None:
        case "cmd" | "npm" | "pypi" as kind:
            return _make_program_source(kind, _split_words(rest))
        case "release":
            version, _, profile = rest.partition("/")
            return Source("release", version, profile=profile)
        case "git":
            return Source("git", rest)
    if source.endswith(".tgz"):
        return Source("npm", source)
    if source.endswith(".whl"):
        return Source("pypi", source)
    return Source("file", source)


def parse_server(written: str) -> Source:
    """Reads a SOURCE that names a server, where a program or a command line needs no `cmd:`."""
    import shutil

    source = parse_source(written)
    if source.kind != "file" or written.lower().endswith(".json"):
        return source
    if os.path.isfile(written):
        # Windows calls every file executable, so there the suffix decides.
        is_a_program = os.name != "nt" or written.lower().endswith((".exe", ".com", ".cmd", ".bat"))
        if is_a_program and os.access(written, os.X_OK):
            return Source("cmd", os.path.join(os.curdir, written))
        if re.search(r"\.(py|[cm]?[jt]s|sh)$|(^|[/\\])[^./\\]+$", written):
            raise McpverError(
                f"{written} is not executable; make it so, or write its command, as in 'cmd:python server.py'"
            )
        return source
    words = _split_words(written)
    return _make_program_source("cmd", words) if words and shutil.which(words[0]) else source


def _make_program_source(kind: SourceKind, words: list[str]) -> Source:
    if not words or not words[0] or words[0].startswith("-"):
        example = {"npm": "npm:PACKAGE@VERSION", "pypi": "pypi:PACKAGE==VERSION"}.get(
            kind, "cmd:python server.py"
        )
        raise McpverError(f"the {kind}: source names nothing to run; write it as {example}")
    # Neither slip is repeated in the error, because either may hold a secret.
    if kind == "cmd" and re.match(r"\w+=", words[0]):
        raise McpverError("the command starts with NAME=VALUE, but no shell runs it; pass that with --env")
    if kind == "cmd" and " " in words[0] and not os.path.exists(words[0]):
        raise McpverError("no program has that name with spaces; give the command as separate words")
    return Source(kind, words[0], tuple(words[1:]))


def _split_words(line: str) -> list[str]:
    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if os.name == "nt":
        # There a backslash separates folders.
        words.escape = ""
    try:
        return list(words)
    except ValueError as error:
        raise McpverError(
            f"the command line cannot be split into words ({error}); check its quotes"
        ) from None
