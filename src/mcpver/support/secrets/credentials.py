"""Judges whether a name, or the look of a word, marks a credential.

This is the base of mcpver's one detector. `credential_search` applies it to text and to the members of JSON,
and `launch_credentials` to command lines, variables and headers.
"""

import re
from enum import Enum, auto
from functools import lru_cache

from mcpver.support.lazy_pattern import LazyPattern
from mcpver.support.words import split_ascii_words

REDACTED = "[redacted]"


class NameKind(Enum):
    """What a name says about its value."""

    # Any text at all can be a password.
    PASSWORD = auto()
    # A token or key. In a setting, it may also be the path of the file that has one.
    TOKEN = auto()
    # `auth` and the like: a credential, or the choice of a way to sign in.
    LOGIN = auto()
    # A connection string or session, which may or may not hold a credential.
    CONNECTION = auto()
    # `key` and the like: a credential only if the value looks like one.
    VAGUE = auto()
    # A commit, path, version or the like, whose value may look random and still open nothing.
    IDENTIFIER = auto()
    ORDINARY = auto()


CREDENTIAL_KINDS = (NameKind.PASSWORD, NameKind.TOKEN, NameKind.LOGIN)


def word_set(words: str) -> frozenset[str]:
    """Make a set of the words of a text, so that a vocabulary need not take a line for each."""
    return frozenset(words.split())


_MAX_NAME_LENGTH = 100
_PASSWORD_ENDINGS = ("password", "passwords", "passwd", "passphrase", "passcode")
_PASSWORD_WORDS = word_set("pass pw pwd pswd dbpass pgpass sshpass requirepass")
_TOKEN_WORDS = word_set("pat jwt bearer otp totp cvv cvc mnemonic psk cookie cookies authorization")
_LOGIN_ENDINGS = ("auth", "authentication", "credential", "credentials", "creds")
_CONNECTION_ENDINGS = ("dsn", "connectionstring", "sessionid")
# Before "key" or "token", these leave no doubt.
_CREDENTIAL_PREFIXES = word_set(
    "api access auth secret private priv signing encryption master license app account refresh bearer"
)
# Before "key" or "token", these make it something that opens nothing, and that a replay needs.
_OTHER_KINDS = word_set(
    "page next continuation cursor progress sync idempotency cache foreign group issue partition primary "
    "project public sort space team object row routing hot shortcut modifier config parent unique lookup "
    "eos bos pad stop"
)
# After a credential's name, these say how it is written, as in `private_key_pem`.
_FORM_WORDS = word_set(
    "value val string str text data json pem base b hex raw plain plaintext binary content contents hash "
    "confirm confirmation again field input header prod production dev staging live old new"
)
# After a credential's name, these make it a fact about the credential, as in `token_file`.
_IDENTIFIER_WORDS = word_set(
    "file files filename path dir directory folder home name names env var variable type kind mode method "
    "scheme provider backend store storage source format algorithm alg url uri endpoint host hostname domain port "
    "sock socket address username email issuer audience scope scopes count limit length size budget "
    "usage ttl timeout expiry expires expiration lifetime at days seconds policy required enabled disabled "
    "stdin prompt command cmd helper manager scanning prefix suffix symbol arn region version id ids uuid guid "
    "sha hash digest checksum commit rev revision ref branch tag fingerprint"
)
# Alone these are identifiers too. After a credential's name they only say whose it is, as in `TOKEN_ORG`.
_OWNER_WORDS = word_set(
    "root user image model tenant project workspace subscription org organization account database bucket "
    "profile build"
)
# A name that starts with one of these is a switch or a number, as in `--no-auth`.
_SWITCH_WORDS = word_set("no use enable disable require skip allow is has show hide ask max min num")

_SCHEME = LazyPattern(r"^(?:basic|bearer|dpop|token) +", re.IGNORECASE)
_RANDOM_RUN = LazyPattern(r"[A-Za-z\d]{16,}|[\da-f]{8}-[\da-f-]{27}")
_ALPHANUMERIC_RUN = LazyPattern(r"[A-Za-z\d]{16,}")
# Random letters of both cases make syllables of about two characters. The words of a name are longer.
_MAX_RANDOM_SYLLABLE = 2.8


def split_name(name: str) -> list[str]:
    """Split a name in any spelling into its lower-case words, without digits."""
    return [word.lower() for word in split_ascii_words(name) if not word.isdigit()]


def is_secret_name(name: str) -> bool:
    """Tell whether a header or variable of this name holds a credential, whatever its value looks like."""
    return classify_name(name) in CREDENTIAL_KINDS or name.lower() == "key"


def classify_name(name: str) -> NameKind:
    """Tell what the name of a variable, flag, header or member says about its value."""
    return _classify_short_name(name[-_MAX_NAME_LENGTH:])


@lru_cache(4096)
def _classify_short_name(name: str) -> NameKind:
    words = split_name(name)
    if not words or "\n" in name:
        return NameKind.ORDINARY
    if "".join(words).endswith(_CONNECTION_ENDINGS):
        return NameKind.CONNECTION
    # The last word that names a credential decides, together with the words after it.
    for end in range(len(words), 0, -1):
        if kind := _classify_last_word(words[:end]):
            kind = _qualify_kind(kind, words[:end], [word for word in words[end:] if word not in _FORM_WORDS])
            return NameKind.VAGUE if kind in CREDENTIAL_KINDS and words[0] in _SWITCH_WORDS else kind
    is_identifier = words[-1] in _IDENTIFIER_WORDS or words[-1] in _OWNER_WORDS
    return NameKind.IDENTIFIER if is_identifier else NameKind.ORDINARY


def _classify_last_word(words: list[str]) -> NameKind | None:
    word = words[-1]
    if word.endswith(_PASSWORD_ENDINGS) or word in _PASSWORD_WORDS or words == ["pin"]:
        return NameKind.PASSWORD
    if word.endswith(("secret", "secrets")) or word in _TOKEN_WORDS:
        return NameKind.TOKEN
    if word.endswith(_LOGIN_ENDINGS):
        return NameKind.LOGIN
    if word in ("sig", "signature"):
        return NameKind.VAGUE if len(words) == 1 or "amz" in words else None
    if word.endswith(("key", "keys", "token", "tokens")):
        return _classify_key_or_token(words)
    return None


def _classify_key_or_token(words: list[str]) -> NameKind | None:
    word = words[-1].removesuffix("s")
    noun = "key" if word.endswith("key") else "token"
    joined_prefix = word.removesuffix(noun)
    prefix = joined_prefix or "".join(words[-2:-1])
    if prefix in _OTHER_KINDS:
        return NameKind.IDENTIFIER
    if prefix.endswith(tuple(_CREDENTIAL_PREFIXES)):
        return NameKind.TOKEN
    if words[-1].endswith("s"):
        return None
    if noun == "key" and (not prefix or word in ("monkey", "turkey", "hockey")):
        return NameKind.VAGUE
    return NameKind.TOKEN


def _qualify_kind(kind: NameKind, words: list[str], later_words: list[str]) -> NameKind:
    """Weigh the words that follow a credential's name, as in `token_file` and `API_KEY_WORK`."""
    if not later_words or kind is NameKind.IDENTIFIER:
        return kind
    if later_words == ["id"]:
        return NameKind.VAGUE
    if later_words[-1] in _IDENTIFIER_WORDS:
        return NameKind.IDENTIFIER
    leaves_no_doubt = words[-1].endswith((*_PASSWORD_ENDINGS, "secret", "apikey")) or (
        len(words) > 1 and words[-2] in _CREDENTIAL_PREFIXES
    )
    return kind if leaves_no_doubt else NameKind.VAGUE


def remove_scheme(value: str) -> str:
    """Give the token of a value such as `Bearer TOKEN`."""
    return _SCHEME.sub("", value.strip())


def list_credential_parts(name: str, value: str) -> list[str]:
    """List a credential and the parts that a server may repeat alone: its token, or its cookies."""
    parts = [value, remove_scheme(value)]
    if "cookie" in name.lower():
        parts += re.findall(r"=([^;\s]{8,})", value)
    elif classify_name(name) is not NameKind.PASSWORD:
        parts += [word for word in re.split(r"[\s,]+", value) if looks_random(word)]
    return parts


def looks_random(text: str) -> bool:
    """Tell whether a text has a UUID or a long run of letters and digits. This suits text under suspicion."""
    return any(not run.isalpha() and not run.isdigit() for run in _RANDOM_RUN.findall(text))


def looks_generated(word: str) -> bool:
    """Tell whether a word is random beyond doubt. Unlike `looks_random`, this passes `Neo4jMemoryServer`."""
    for run in _ALPHANUMERIC_RUN.findall(word):
        is_hexadecimal = re.fullmatch(r"[\da-fA-F]{20,}", run) and not run.isdigit()
        numbers = len(re.findall(r"\d+", run))
        is_long_and_one_case = len(run) >= 24 and (run.islower() or run.isupper())
        if is_hexadecimal or numbers >= 3 or (numbers >= 2 and is_long_and_one_case):
            return True
    syllables = split_ascii_words(word)
    length = sum(map(len, syllables))
    has_both_cases = min(sum(map(str.isupper, word)), sum(map(str.islower, word))) >= 4
    return length >= 16 and has_both_cases and length / len(syllables) < _MAX_RANDOM_SYLLABLE


def looks_like_password(word: str) -> bool:
    """Tell whether a word mixes both cases, digits and signs in the way that password rules ask for."""
    if not re.fullmatch(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[\w!#$%&@+-]{8,64}", word):
        return False
    return bool(re.search(r"[!#$%&]|[a-z]\d[a-z]+\d[a-z]", word, re.IGNORECASE))
