"""Finds the credentials in what a server is launched with: its command line, URL, variables and headers.

Settings are full of paths, versions, digests and switches. Taking one for a credential would stop `init` or
falsify a snapshot, so this module passes over values that a recording would hide.
"""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from mcpver.support.json_value import Json, parse_json
from mcpver.support.lazy_pattern import LazyPattern
from mcpver.support.secrets.credential_search import find_credentials, name_member
from mcpver.support.secrets.credentials import (
    CREDENTIAL_KINDS,
    NameKind,
    classify_name,
    list_credential_parts,
    looks_generated,
    looks_like_password,
    looks_random,
    split_name,
    word_set,
)
from mcpver.support.variables import REFERENCE

_MAX_DEPTH = 30
_ONLY_REFERENCES = LazyPattern(r"(?:[\w.@-]++[: ]|\w++=)?(?:\$\{\w+\}[: ]?)++")
_SWITCH_VALUES = word_set("true false yes no on off none null 0 1")
_LOGIN_METHODS = word_set(
    "auto default disabled enabled required optional anonymous empty basic bearer digest token api key apikey "
    "header oauth o auth oidc saml sso jwt pat iam adc env cli azcli azure aws gcloud google github entra "
    "interactive browser device code client credentials service account managed identity kerberos ntlm mtls "
    "password local include omit same origin latest"
)
_PATH = LazyPattern(r"(?:~|\.{1,2}|[A-Za-z]:|\$\{\w+\})?[/\\][\w .@~:/\\-]*+")
_FILE_NAME = LazyPattern(r"\.(?:json|pem|key|crt|p12|p8|pub|txt|env|ya?ml|toml|py|[cm]?[jt]s|jar|sh|db)$")
_VERSION = LazyPattern(r"v?\d+(?:\.\d+)+(?:-[a-z]+[\d.]*)?")
_URL = LazyPattern(r"(?<![\w+])([a-z][\w+]*+)://([^/?#\s]*+)([^?#\s]*+)(\S*+)", re.IGNORECASE)
_CODE_LOCATION = LazyPattern(
    r"^(?:git|file|docker|oci)|\b(?:github(?:usercontent)?\.com|gitlab\.com|bitbucket\.org)/"
    r"|\.(?:git|whl|tgz|gz|zip|jar|py|[cm]?[jt]s)(?:@|$)"
)
_DIGEST_OR_UUID = LazyPattern(r"(?:[\w.-]*-)?(?:[\da-f]{40}|[\da-f]{64}|[\da-f]{8}-[\da-f-]{27})")
_TOKEN_WORD = LazyPattern(r"[\w.+~|-]++=*")
_ASSIGNMENT = LazyPattern(r"([\w.-]++)=(?!=)(.*)", re.DOTALL)
_HEADER = LazyPattern(r"([\w-]++):(?!//) *+(.*)", re.DOTALL)
_FLAG = LazyPattern(r"--[\w.-]++|-[A-Za-z][A-Za-z_-]*+")
_SHELL_LINE_FLAG = LazyPattern(r"-[eil]{0,3}c|/c|-command", re.IGNORECASE)
_SHELL_WORD = LazyPattern(r"""(?:[^\s;&|"']|"[^"]*+"|'[^']*+')++""")


def find_in_setting(name: str, value: str) -> Iterator[str]:
    """Find the credentials in a variable or header. A `${NAME}` reference is none."""
    return _find_in_value(name, value, 0)


def find_in_command(words: Sequence[str]) -> Iterator[str]:
    """Find the credentials in a command line, or in a URL that is given as its only word."""
    return _find_in_words(words, 0)


def _find_in_words(words: Sequence[str], depth: int) -> Iterator[str]:
    has_user = False
    for before, word in zip(("", *words), words, strict=False):
        flag = before if _FLAG.fullmatch(before) and not _FLAG.fullmatch(word) else ""
        if flag in ("-u", "--user", "--username"):
            has_user = True
            yield from _find_in_text(f" -u {word}")
        # Alone, -p is more often a port or a package.
        if flag == "-p" and has_user and not re.fullmatch(r"[\d.:]+(?:/\w+)?", word):
            flag = "--password"
        if word.startswith("-p") and looks_like_password(word[2:]):
            yield word[2:]
        if _SHELL_LINE_FLAG.fullmatch(before) and " " in word and depth < _MAX_DEPTH:
            shell_words = [re.sub("[\"']", "", one) for one in _SHELL_WORD.findall(word)]
            yield from _find_in_words(shell_words, depth + 1)
        yield from _find_in_argument(flag, word, depth)


def _find_in_argument(flag: str, word: str, depth: int) -> Iterator[str]:
    if classify_name(flag) in CREDENTIAL_KINDS:
        yield from _find_in_value(flag, word, depth)
    elif setting := _ASSIGNMENT.fullmatch(word):
        yield from _find_in_assignment(setting[1], setting[2], depth)
    elif flag in ("-H", "--header", "--headers") and (header := _HEADER.fullmatch(word)):
        yield from _find_in_value(header[1], header[2], depth)
    elif classify_name(flag) is NameKind.VAGUE or not _DIGEST_OR_UUID.fullmatch(word):
        yield from _find_in_value(flag, word, depth)


def _find_in_assignment(name: str, value: str, depth: int) -> Iterator[str]:
    if name.startswith("-") and depth < _MAX_DEPTH:
        yield from _find_in_words([name, value] if _FLAG.fullmatch(name) else [value], depth + 1)
        if _FLAG.fullmatch(name) and not _FLAG.fullmatch(value):
            return
    yield from _find_in_value(name, value, depth)


def _find_in_value(name: str, value: str, depth: int) -> Iterator[str]:
    kind = classify_name(name)
    if depth < _MAX_DEPTH and (document := _parse_container(value)) is not None:
        yield from _find_in_json(document, name, depth + 1)
        return
    yield from _find_in_text(value)
    for url in _URL.finditer(value):
        yield from _find_in_url(url)
    if _is_named_credential(name, value):
        yield from list_credential_parts(name, value)
    elif kind is not NameKind.IDENTIFIER:
        yield from _find_by_look(value, depth)


def _find_by_look(value: str, depth: int) -> Iterator[str]:
    """Find a credential that has no telling name, also as one word of a shell line, list or pair."""
    if _looks_like_credential(value):
        yield value
    elif depth < _MAX_DEPTH and looks_generated(value) and not _URL.fullmatch(value):
        words = re.findall(r"""[^\s,;"']+""", value)
        if words == [value] and "/" not in value:
            words = re.split("[:=]", value)
        if words != [value]:
            yield from _find_in_words(words, depth + 1)


def _parse_container(text: str) -> Json:
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        return parse_json(text)
    except ValueError:
        return None


def _find_in_json(value: Json, name: str, depth: int) -> Iterator[str]:
    if isinstance(value, str):
        yield from _find_in_value(name, value, depth)
    elif isinstance(value, dict):
        # In {"apiKeys": {"work": …}} the outer name casts suspicion on the inner values.
        is_suspect = classify_name(name) in CREDENTIAL_KINDS
        for key, member in value.items():
            inner_name = name_member(value, key)
            if is_suspect and classify_name(inner_name) is NameKind.ORDINARY:
                inner_name = "key"
            yield from _find_in_text(key)
            yield from _find_in_json(member, inner_name, depth + 1)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _find_in_json(item, name_member(value, index) or name, depth + 1)
    elif type(value) is int and classify_name(name) is NameKind.PASSWORD:
        yield from _find_in_value(name, str(value), depth)


def _find_in_text(text: str) -> Iterator[str]:
    for spelling in dict.fromkeys((text, unquote(text))):
        for start, end, name in find_credentials(spelling):
            value = spelling[start:end]
            if _is_named_credential(name or "password", value):
                yield from (*list_credential_parts(name, value), unquote(value))


def _find_in_url(url: re.Match[str]) -> Iterator[str]:
    """Find the random words of a path and query, by which hosted servers and webhooks let a caller in."""
    scheme, authority, path, query = url.groups()
    words = [] if _CODE_LOCATION.search(f"{scheme}://{authority}{path}") else re.split(r"[/@:;,]", path)
    for parameter in re.split(r"[?&#]", query):
        name, _, value = parameter.partition("=")
        if classify_name(name) is not NameKind.IDENTIFIER:
            words.append(value or name)
    for word in words:
        literal = REFERENCE.sub("", word)
        if looks_random(literal) or looks_generated(literal):
            yield word


def _is_named_credential(name: str, value: str) -> bool:
    """Tell whether the name marks a credential, and the value is more than a reference, switch or location."""
    kind = classify_name(name)
    if kind not in CREDENTIAL_KINDS and kind is not NameKind.VAGUE:
        return False
    if not value.strip() or value.lower() in _SWITCH_VALUES or _ONLY_REFERENCES.fullmatch(value):
        return False
    if kind is NameKind.PASSWORD:
        # The shell keeps the working folder in a variable of this name.
        return not (name.upper().endswith("PWD") and _is_location(value))
    if _is_location(value) or _VERSION.fullmatch(value):
        return False
    if kind is NameKind.VAGUE:
        return bool(re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])\S{8,}", value))
    return not _is_login_method(name, value)


def _is_login_method(name: str, value: str) -> bool:
    if not re.fullmatch(r"[A-Za-z_-]++2?", value):
        return False
    is_login_flag = name.startswith("-") and classify_name(name) is NameKind.LOGIN
    return (is_login_flag and value.isalpha() and value.islower()) or _LOGIN_METHODS.issuperset(
        split_name(value)
    )


def _is_location(value: str) -> bool:
    if _URL.fullmatch(value) or (_FILE_NAME.search(value) and " " not in value):
        return True
    return bool(_PATH.fullmatch(value)) and not _is_base64_key(value)


def _is_base64_key(value: str) -> bool:
    """Tell a key from a path, although both may have slashes."""
    return bool(re.fullmatch(r"[A-Za-z\d+/]{32,}+=*", value)) and value.count("/") <= 4 and _is_mixed(value)


def _is_mixed(value: str) -> bool:
    return sum(map(str.isupper, value)) >= len(value) / 5 and not value.isupper()


def _looks_like_credential(word: str) -> bool:
    if _FILE_NAME.search(word):
        return False
    if "/" in word:
        return _is_base64_key(word)
    return looks_like_password(word) or (bool(_TOKEN_WORD.fullmatch(word)) and looks_generated(word))
