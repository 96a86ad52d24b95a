"""Splits a description into tokens, each marked with the part that it plays in the meaning."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from mcpver.diff.wording.lexicon import NEGATIONS, NUMBER_WORDS, SHORT_UNITS, UNIT_SYMBOLS, UNITS
from mcpver.support.words import is_unspaced_script

TokenRole: TypeAlias = Literal["word", "number", "unit", "negation", "identifier", "stop"]

_DATE_PART = "(?:YYYY|YY|MM|DD|HH|SS|yyyy|yy|mm|dd|hh|ss)"
# A match takes the space before its token too, which saves trying every kind of token at that space.
_TOKEN = re.compile(
    r"""[ ]?(?:(?P<url>https?://[^\s<>"'`)\]]*[^\s<>"'`)\].,;:])
    |(?<!\w)["'`\u2018\u201c](?P<quoted>[^\s"'`\u2019\u201d]{1,80})["'`\u2019\u201d](?!\w)
    |(?P<layout>"""
    + rf"{_DATE_PART}(?:[-/.:T]?{_DATE_PART}){{1,6}}Z?\b"
    + r""")
    |(?P<date>\d{1,4}[-/]\d\d[-/]\d{2,4}\b)
    |(?<![^\s(])(?P<literal>(?:\.\.?|~)?(?:/[\w.{}-]*[\w}])+|[\#@][A-Za-z][\w-]*)
    |(?P<number>(?:(?<![\w)])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)*)
    |(?P<word>(?:(?<![\w-])--?(?=[A-Za-z]))?[A-Za-z_]\w{0,200}(?:\.[A-Za-z_]\w+|['\u2019][a-z]{1,2}\b)*|[^\W\d]+)
    |(?P<stop>[.!?;](?!\S)|\n)
    |(?<=\w[ ])(?P<sign>[<>=!]=|[<>*\#@^~|+])(?=[ .,]|$)
    |(?P<other>[<>!]=|\S))""",
    re.VERBOSE,
)
_CODE_LIKE = re.compile(r"\w_|_\w|^[a-z]{2,}[A-Z]|\w\w\.\w|[A-Za-z]\d|^-")
_DATE_PARTS = ("YYYY", "YY", "MM", "DD", "HH", "SS")
# Values that stand without quotes: a default, or a list of single words after a colon.
_UNQUOTED_VALUES = re.compile(
    r"[Dd]efaults?(?::| is| to) (\w++)(?=[.,;)\n]|$)|: (\w++(?:, (?:or |and )?\w++){2,50})(?=[.)\n]|$)"
)
_OMISSIONS = ("omitted", "absent", "unset", "unspecified")
_GIVEN = ("provided", "specified", "given", "supplied", "passed", "set", "present")
_OPERATORS = {"<": "<", ">": ">", "<=": "<=", ">=": ">=", "≤": "<=", "≥": ">=", "!=": "!=", "==": "=="}
_CONTRACTIONS = {
    "cannot": "can",
    "can't": "can",
    "won't": "will",
    "dont": "do",
    "doesnt": "does",
    "cant": "can",
}
_BEFORE_UNIT = ("in", "per", "°")
_NOT_A_UNIT_AFTER = {"second": ("the", "a", "its"), "token": ("access", "api", "auth", "bearer", "page")}


class Token(Struct, frozen=True):
    """One word, number or sign of a description."""

    role: TokenRole
    # Equal for two spellings of one thing, such as "ms" and "milliseconds".
    key: str
    text: str


@lru_cache(maxsize=64)  # Several comparisons read the same text.
def tokenise(text: str) -> tuple[Token, ...]:
    """Split a text into tokens. Punctuation is left out, except where it ends a sentence or compares."""
    tokens: list[Token] = []
    text = unicodedata.normalize("NFC", text)
    value_positions = _find_value_positions(text)
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup or ""
        piece = match[kind]
        if kind == "word":
            token = _read_independent_word(piece)
            if token and not (tokens and tokens[-1].key == token.key):
                tokens.append(token)
            else:
                _add_word(piece, tokens)
            is_value = value_positions and match.start(kind) in value_positions and piece not in ("and", "or")
            if is_value and tokens[-1].role == "word":
                tokens[-1] = replace(tokens[-1], role="identifier")
        elif kind == "layout":
            # Case means nothing in a date. In a time, HH and hh are two clocks.
            key = "".join(char if char == "h" else char.upper() for char in piece)
            tokens.append(Token("identifier", key, piece))
        elif kind == "sign":
            tokens.append(Token("number" if piece in _OPERATORS else "identifier", piece, piece))
        elif kind == "number" or (kind == "quoted" and piece.isdigit()):
            # "1." at the start of a line numbers a list.
            is_bullet = (not tokens or tokens[-1].text == "\n") and text.startswith((". ", ") "), match.end())
            tokens.append(Token("word" if is_bullet else "number", _normalise_number(piece), piece))
        elif kind == "stop":
            tokens.append(Token("stop", ".", piece))
        elif kind == "other":
            tokens += _read_symbol(piece, text[match.end() : match.end() + 2])
        else:
            tokens.append(Token("identifier", piece, piece))
    return tuple(tokens)


def list_words(text: str) -> list[Token]:
    """Split a text into tokens, without those that end its sentences."""
    return [token for token in tokenise(text) if token.role != "stop"]


def list_keys(tokens: list[Token]) -> list[str]:
    """List the keys of tokens."""
    return [token.key for token in tokens]


def _find_value_positions(text: str) -> set[int]:
    """Find the characters that belong to a value without quotes, as in "Defaults to asc"."""
    positions: set[int] = set()
    for match in _UNQUOTED_VALUES.finditer(text):
        positions.update(range(*match.span(match.lastindex or 0)))
    return positions


@lru_cache(maxsize=8_192)
def _read_independent_word(piece: str) -> Token | None:
    """Give the token of a word that reads the same after any other word, as most do. None for the rest."""
    lower = piece.lower()
    if lower in _GIVEN or lower == "not" or lower in _NOT_A_UNIT_AFTER or piece in SHORT_UNITS:
        return None
    first, *others = _read_word(piece)
    return first if first.key == lower and not others else None


def _add_word(piece: str, tokens: list[Token]) -> None:
    """Add a word, merging it with the one before where the two say one thing, as "not given" does."""
    lower, previous = piece.lower(), tokens[-1] if tokens else None
    if lower in _GIVEN and previous and previous.text.lower() == "not":
        tokens[-1] = Token("word", _OMISSIONS[0], f"{previous.text} {piece}")
    elif lower == "not" and [token.key for token in tokens[-2:]] == ["whether", "or"]:
        tokens.pop()
    elif not _is_doubled_word(lower, previous):
        follows_amount = previous is not None and (previous.role == "number" or previous.key in _BEFORE_UNIT)
        may_be_unit = previous is None or previous.key not in _NOT_A_UNIT_AFTER.get(lower, ())
        tokens += _read_word(piece, follows_amount=follows_amount, may_be_unit=may_be_unit)


def _is_doubled_word(word: str, previous: Token | None) -> bool:
    return previous is not None and previous.role == "word" and previous.key == word and word.isascii()


def _normalise_number(piece: str) -> str:
    digits = piece.replace(",", "")
    return digits.removesuffix(".0") if digits.count(".") == 1 else digits


def _read_symbol(piece: str, following: str) -> list[Token]:
    if piece in UNIT_SYMBOLS:
        return [Token("unit", UNIT_SYMBOLS[piece], piece)]
    if piece in _OPERATORS and (following.strip()[:1].isdigit() or piece not in "<>"):
        return [Token("number", _OPERATORS[piece], piece)]
    # An invisible character or a pictograph is content: it must never pass as punctuation.
    is_punctuation = (piece.isascii() and piece.isprintable()) or unicodedata.category(piece).startswith("P")
    return [] if is_punctuation else [Token("word", piece, piece)]


@lru_cache(maxsize=8_192)
def _read_word(piece: str, *, follows_amount: bool = False, may_be_unit: bool = True) -> tuple[Token, ...]:
    lower = piece.lower().replace("\u2019", "'")
    if len(piece) > 1 and is_unspaced_script(piece):
        return tuple(token for char in piece for token in _read_word(char))
    if lower in _CONTRACTIONS or lower.endswith("n't"):
        verb = _CONTRACTIONS.get(lower, lower[:-3])
        return Token("word", verb, verb), Token("negation", "not", piece)
    if lower in _OMISSIONS:
        return (Token("word", _OMISSIONS[0], piece),)
    if piece in UNIT_SYMBOLS or (follows_amount and piece in SHORT_UNITS):
        return (Token("unit", UNIT_SYMBOLS.get(piece) or SHORT_UNITS[piece], piece),)
    unit = UNITS.get(lower) or UNITS.get(lower.removesuffix("s"))
    if unit and may_be_unit and piece != "MM":
        return (Token("unit", unit, piece),)
    return (_read_plain_word(piece, lower),)


def _read_plain_word(piece: str, lower: str) -> Token:
    is_ordinary_word = piece.isalpha() and piece[1:].islower()
    if not is_ordinary_word and (piece in _DATE_PARTS or _CODE_LIKE.search(piece)):
        return Token("identifier", piece, piece)
    if lower in NEGATIONS or lower == "non":
        return Token("negation", "not", piece)
    if lower in NUMBER_WORDS:
        # "One" is a pronoun too often to raise an alarm by leaving.
        return Token("word" if lower == "one" else "number", NUMBER_WORDS[lower], piece)
    return Token("word", lower.replace("'", ""), piece)
