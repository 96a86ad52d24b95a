"""Finds credentials in text and in the members of JSON, in time that is linear in the input.

The token shapes are listed here because no library was both well kept and light enough. Measured on one
machine, where all of `diff` takes under 0.2 s:

- detect-secrets 1.5.0 has had no release since May 2024. It and its fork bc-detect-secrets take 0.12 to 0.14 s to
  import and bring in `requests`. The fork's JWT pattern is quadratic, and it lacks shapes such as `github_pat_`.
- kingfisher-secret-scanner is 44 MB and takes 3.4 s to compile its rules. betterleaks-py is 54 MB.
- credsweeper and whispers each bring in about 50 packages.
- secretscreen is small, but is an alpha, and takes 0.11 s to import.

A token whose shape is not listed is still found by its name, or by its random look.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from mcpver.support.json_value import Json, JsonObject, as_text
from mcpver.support.lazy_pattern import LazyPattern
from mcpver.support.secrets.credentials import (
    CREDENTIAL_KINDS,
    NameKind,
    classify_name,
    looks_generated,
    looks_random,
    split_name,
)

_MAX_VAGUE_LENGTH = 200
_MAX_LABEL_LENGTH = 200
_MAX_LABELLED_MEMBERS = 10

_TOKEN = LazyPattern(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{0,60}-----|\Z)"
    r"|(?<![\w-])(?:eyJ[\w-]{5,}+\.[\w-]{2,}+\.[\w-]*+"
    r"|(?:gh[pousr]|github_pat|[rs]k_(?:live|test)|whsec|shp(?:at|ss|ca|pa)|lin_api|do[opr]_v1)_\w{16,}+"
    # These prefixes also start ordinary names, such as npm_config_registry, so a long run must follow.
    r"|(?:npm|hf|sbp|ntn|gsk|r8|glsa|sntry[su]|figd|napi|sb_secret|pul)_(?=[A-Za-z\d]{16})[\w-]++"
    r"|(?:sk|glpat|glrt|xox[a-z]|xapp|pypi|xai|tvly|pplx|PMAK|NRAK|xkeysib|AGE-SECRET-KEY)-"
    r"(?=[\w-]{0,200}?(?:[A-Z]|\d[a-z]{0,9}\d|\d{4}))[\w-]{16,}+"
    r"|(?:AKIA|ASIA)[A-Z\d]{16}|(?:AIza|GOCSPX-|ATATT3|dckr_pat_|sq0(?:csp|atp)-)[\w=-]{20,}+|dapi[\da-f]{32}"
    r"|(?:ya29|hvs)\.[\w.-]{20,}+|SG\.[\w.-]{30,}+|\d{8,10}:AA[\w-]{33})"
    r"|(?<=[Bb]earer )(?![a-z]{1,15}\b(?![.~+/=-]\w))[\w.~+/=-]{8,}+"
    r"|(?<=Basic )(?![A-Z]?[a-z]+\b)[A-Za-z\d+/]{8,}+=*"
    r"|(?<=hooks\.slack\.com/services/)[\w/]++|(?<=discord\.com/api/webhooks/)[\w/-]++",
    re.ASCII,
)
# In each alternative, the one group is a password.
_PASSWORD = LazyPattern(
    # As curl takes it. Docker's USER:GROUP, a URL and a Windows path are written alike.
    r"""\s(?:-u|--user)[ =]["']?[^\s:]{1,200}+:(?![/\\]|\$\(|(?:\d{1,5}|root|node|users|staff|nogroup)(?!\S))"""
    r"""([^\s"']++)"""
    r"|\b(?:PASSWORD|IDENTIFIED BY) '([^'\n]{1,500}+)"
    r"|<(?:\w{1,20}:)?\w{0,30}?(?:password|secret|token|apikey)>([^<]{1,4000}+)(?=<)"
    # Connection strings that are no URLs: Oracle's, Go's, and USER:PASSWORD@HOST:PORT.
    r"|jdbc:oracle:\w{1,10}:\w{1,100}+/([^\s@]{1,200}+)@"
    r"""|(?<![^\s"'=])(?!npm:|jsr:|mailto:)[\w.-]{1,100}+:(?!//)([^\s:=]{1,200}?)"""
    r"@(?:tcp\(|unix\(|(?!sha\d)[a-z][\w.-]{0,100}+(?::\d|/\w))",
    re.IGNORECASE,
)
# What follows "://", up to the next URL.
_URL_REST = LazyPattern(r"""://((?:(?!://)[^\s"<>])++)""")
_URL_USER = LazyPattern(r"[^/:?#\[]*+")
_URL_PORT = LazyPattern(r"\d{1,5}[/?#',;)]")
_URL_TAIL = LazyPattern(r"\?[\w.-]++=|/@|',")
# The start of a setting, as in a header, a query, a command line, YAML or code.
_SETTING = LazyPattern(
    r"""(?<![\w-])(?:(?P<name>[\w-]{2,100}+)\\?["']?[ \t]{0,4}+(?::(?!//|:)|=>|=(?!=))[ \t]{0,4}+"""
    r"|(?P<flag>--[\w-]{2,100}+) ++(?!-))"
)
# A name and its value on two lines of YAML, as Kubernetes has them.
_YAML_VALUE_LINE = LazyPattern(r"""["']?([\w.-]{2,100}+)["']?[ \t\r]*+\n[ \t]*+value:[ \t]*+""")
_YAML_BLOCK_START = LazyPattern(r"(?:[|>][+\d-]{0,2})?[ \t\r]*+(?=\n)")
_LINE = LazyPattern(r"\n([ \t]*+)([^\n]*+)")
_QUOTED = LazyPattern(
    r"""\\"([^\n]{0,8192}?)\\"|"{3}([^"]++)|"((?:[^"\\\n]|\\.)*+)"|'([^'\n]*+)'|\{([^{}\s:]++)\}"""
)
_WORD = LazyPattern(r"""["']?((?:(?i:Bearer|Basic|Token|ApiKey|Bot) )?(?:\$\{\w++\}|[^\s"',;&}])++)""")
_REST_OF_LINE = LazyPattern(r"""([^\r\n"']++)""")
_REST_OF_YAML_LINE = LazyPattern(r"([^\r\n]++)")
_UP_TO_SEMICOLON = LazyPattern(r"""([^\r\n;"]++)""")
_NEXT_IN_LIST = LazyPattern(r"[^\r\n;]{0,200}+; ?[A-Z][\w ]{0,40}+=")
_CODE = LazyPattern(
    r"(?:[Ss]tr(?:ing)?|bytes|int|bool|None|null|[Tt]rue|[Ff]alse)\b(?!-)|[a-z_][a-z_.]*+[(\[]"
)

# The members by which a browser tool describes the field that it types into.
_FIELD_DESCRIPTIONS = ("element", "selector", "locator", "label", "field", "placeholder", "target")
_TYPED_MEMBERS = ("text", "value", "values", "input", "keys")


class Occurrence(NamedTuple):
    """Where a text has a credential."""

    start: int
    end: int
    # The name of the setting whose value it is. It is empty for a credential that is known by its form.
    name: str = ""


def find_credentials(text: str) -> Iterator[Occurrence]:
    """Find the tokens, passwords and secret settings of a text. They come in no order, and may overlap."""
    for token in _TOKEN.finditer(text):
        yield Occurrence(*token.span())
    for password in _PASSWORD.finditer(text):
        yield Occurrence(*password.span(password.lastindex or 0))
    for url in _URL_REST.finditer(text):
        if "@" in url[1]:
            yield from _find_in_user_info(url)
    yield from _find_in_settings(text)


def is_credential(kind: NameKind, value: Json) -> bool:
    """Tell whether a value is to be hidden, given the kind of its name."""
    if kind is NameKind.VAGUE:
        return isinstance(value, str) and looks_random(value)
    if kind in CREDENTIAL_KINDS or kind is NameKind.CONNECTION:
        return not isinstance(value, bool | None) and value != ""
    return False


def _find_in_user_info(url: re.Match[str]) -> Iterator[Occurrence]:
    """Find a URL's password, which people often leave unescaped, and a token in place of its user."""
    rest, start = url[1], url.start(1)
    user = _URL_USER.findall(rest)[0]
    token = user.partition("@")[0]
    has_password = rest.startswith(":", len(user)) and "@" in rest[len(user) :]
    if has_password:
        password = rest[len(user) + 1 :]
        tail = _URL_TAIL.search(password, password.index("@"))
        password, _, host = password[: tail.start() if tail else None].rpartition("@")
        if _is_host_and_port(user, password) or user.startswith("git@") or host.startswith("sha256:"):
            return
        if password:
            yield Occurrence(start + len(user) + 1, start + len(user) + 1 + len(password))
    if (has_password or "@" in user) and (looks_random(token) or looks_generated(token)):
        yield Occurrence(start, start + len(token))


def _is_host_and_port(user: str, password: str) -> bool:
    """Tell whether what reads as USER:PASSWORD is HOST:PORT, and the @ after it belongs to the path or query."""
    if not _URL_PORT.match(password):
        return False
    return "." in user or user == "localhost" or "=" in password or password.endswith("/")


def _find_in_settings(text: str) -> Iterator[Occurrence]:
    searched = 0
    for setting in _SETTING.finditer(text):
        if setting.start() < searched:
            continue
        name, start = setting["name"] or setting["flag"], setting.end()
        if name == "name" and (pair := _YAML_VALUE_LINE.match(text, start)):
            name, start = pair[1], pair.end()
        kind = classify_name(name)
        if kind in (NameKind.ORDINARY, NameKind.IDENTIFIER) or _is_host_or_image(setting):
            continue
        span = _locate_value(setting, start, kind)
        if span and is_credential(kind, text[span[0] : span[1]]):
            yield Occurrence(*span, name)
            searched = span[1]


def _is_host_or_image(setting: re.Match[str]) -> bool:
    """Tell `http://auth:8080` and `example/mcp-auth:1.2` from a setting."""
    follows_slash = setting.string.endswith("/", 0, setting.start())
    return follows_slash and setting[0].endswith(":")


def _locate_value(setting: re.Match[str], start: int, kind: NameKind) -> tuple[int, int] | None:
    """Find the extent of a setting's value, which depends on the syntax around it."""
    text = setting.string
    if kind is NameKind.VAGUE:
        # A value that is passed over is searched again, so its length needs a bound.
        end = start + _MAX_VAGUE_LENGTH
        value = _QUOTED.match(text, start, end) or _WORD.match(text, start, end)
        return value.span(value.lastindex or 0) if value else None
    before = text[max(setting.start() - 80, 0) : setting.start()].rpartition("\n")[2]
    is_yaml = ":" in setting[0] and not before.strip(" \t-")
    if is_yaml and (block := _YAML_BLOCK_START.match(text, start)):
        return _locate_block(text, block.end(), len(before))
    if _CODE.match(text, start):
        return None
    value = _QUOTED.match(text, start) or _choose_unquoted_form(setting, before, is_yaml).match(text, start)
    return value.span(value.lastindex or 0) if value else None


def _choose_unquoted_form(setting: re.Match[str], before: str, is_yaml: bool) -> LazyPattern:
    if is_yaml:
        return _REST_OF_YAML_LINE
    if "cookie" in setting[0].lower():
        return _REST_OF_LINE
    # In a connection string such as "Server=db;Password=two words", only a semicolon ends a value.
    is_in_list = before.rstrip().endswith(";") or _NEXT_IN_LIST.match(setting.string, setting.end())
    if is_in_list and setting[0].endswith("=") and not setting[0].islower():
        return _UP_TO_SEMICOLON
    return _WORD


def _locate_block(text: str, position: int, key_indent: int) -> tuple[int, int] | None:
    """Find the lines that are indented deeper than their YAML key."""
    start = end = 0
    while line := _LINE.match(text, position):
        if content := line[2].rstrip():
            if len(line[1]) <= key_indent:
                break
            start, end = start or line.start(2), line.start(2) + len(content)
        position = line.end()
    return (start, end) if end else None


def name_member(holder: Json, key: Json) -> str:
    """Give the name of a member of an object or array. It may stand beside the value, as a flag or label."""
    if isinstance(holder, list):
        return _name_item(holder, key)
    lower_key = key.lower()
    if len(holder) > _MAX_LABELLED_MEMBERS or not lower_key.endswith(("key", *_TYPED_MEMBERS)):
        return str(key)
    members = {name.lower(): value for name, value in holder.items()}
    if lower_key in _TYPED_MEMBERS and _describes_secret_field(members):
        return "password"
    pair = re.fullmatch(r"(.*)(value|key)", lower_key)
    if pair and f"{pair[1]}value" in members and classify_name(pair[1]) not in CREDENTIAL_KINDS:
        name = as_text(members.get(f"{pair[1]}name") or members.get(f"{pair[1]}key"))
        if name:
            return name if pair[2] == "value" else "key"
    return str(key)


def _name_item(items: list[Json], index: int) -> str:
    before = as_text(items[index - 1]) if index else ""
    if not before or " " in before or "=" in before:
        return ""
    is_pair = len(items) == 2 and classify_name(as_text(items[index])) not in CREDENTIAL_KINDS
    return before if before.startswith("-") or is_pair else ""


def _describes_secret_field(members: JsonObject) -> bool:
    if members.get("type") == "password":
        return True
    for member in _FIELD_DESCRIPTIONS:
        words = split_name(as_text(members.get(member))[:_MAX_LABEL_LENGTH])
        # "key" says too little alone, so it is read with the word before it.
        names = [*words, *(f"{first}{second}" for first, second in pairwise(words) if second == "key")]
        if any(classify_name(name) in (NameKind.PASSWORD, NameKind.TOKEN) for name in names):
            return True
    return False
