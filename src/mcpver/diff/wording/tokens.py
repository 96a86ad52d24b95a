"""Splits a description into tokens, each marked with the part that it plays in the meaning."""

import re
import unicodedata
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from mcpver.diff.wording.lexicon import NEGATIONS, NUMBER_WORDS, SHORT_UNITS, UNIT_SYMBOLS, UNITS

Role: TypeAlias = Literal["word", "number", "unit", "negation", "identifier", "stop"]

_DATE_PART = "(?:YYYY|YY|MM|DD|HH|SS|yyyy|yy|mm|dd|hh|ss)"
_TOKEN = re.compile(
    r"""(?P<url>https?://[^\s<>"'`)\]]*[^\s<>"'`)\].,;:])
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
    |(?P<other>[<>!]=|\S)""",
    re.VERBOSE,
)
_CODE_LIKE = re.compile(r"\w_|_\w|^[a-z]{2,}[A-Z]|\w\w\.\w|[A-Za-z]\d|^-")
_DATE_PARTS = ("YYYY", "YY", "MM", "DD", "HH", "SS")
# What follows "e.g." up to the end of its bracket or sentence.
_EXAMPLE = re.compile(
    r"\b(?:e\.g\.?|for example|examples?:|such as)(?:[^.)\n]|\.(?=\S)){0,400}", re.IGNORECASE
)
# Values that stand without quotes: a default, or a list of single words after a colon.
_VALUES = re.compile(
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
_NOT_A_UNIT_AFTER = {"second": ("the", "a", "its"), "token": ("access", "api", "auth", "bearer", "page")}


class Token(Struct, frozen=True):
    role: Role
    # Equal for two spellings of one thing, such as "ms" and "milliseconds".
    key: str
    text: str
    in_example: bool = False

    @property
    def is_code(self) -> bool:
        return bool(_CODE_LIKE.search(self.text))


def tokenise(text: str) -> list[Token]:
    """Punctuation is left out, except where it ends a sentence or compares."""
    tokens: list[Token] = []
    text = unicodedata.normalize("NFC", text)
    position = 0
    for example in _EXAMPLE.finditer(text):
        _scan(text[position : example.start()], tokens)
        first = len(tokens)
        _scan(example[0], tokens)
        tokens[first:] = [replace(token, in_example=True) for token in tokens[first:]]
        position = example.end()
    _scan(text[position:], tokens)
    return tokens


def _scan(text: str, tokens: list[Token]) -> None:
    values = {i for match in _VALUES.finditer(text) for i in range(*match.span(match.lastindex or 0))}
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup or ""
        piece = match[kind]
        if kind == "word":
            _add_word(piece, tokens)
            if match.start() in values and tokens[-1].role == "word" and piece not in ("and", "or"):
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
            tokens.append(Token("word" if is_bullet else "number", _number(piece), piece))
        elif kind == "stop":
            tokens.append(Token("stop", ".", piece))
        elif kind == "other":
            tokens += _symbol(piece, text[match.end() : match.end() + 2])
        else:
            tokens.append(Token("identifier", piece, piece))


def _add_word(piece: str, tokens: list[Token]) -> None:
    """Some pairs of words say one thing."""
    lower, previous = piece.lower(), tokens[-1] if tokens else None
    if previous and previous.text.lower() == "not" and lower in _GIVEN:
        tokens[-1] = Token("word", _OMISSIONS[0], f"{previous.text} {piece}")
    elif lower == "not" and [token.key for token in tokens[-2:]] == ["whether", "or"]:
        tokens.pop()
    elif not (previous and previous.role == "word" and previous.key == lower and lower.isascii()):
        tokens += _word(piece, previous)


def _number(piece: str) -> str:
    digits = piece.replace(",", "")
    return (
        digits.rstrip("0").removesuffix(".") if digits.count(".") == 1 and digits.endswith(".0") else digits
    )


def _symbol(piece: str, following: str) -> list[Token]:
    if piece in UNIT_SYMBOLS:
        return [Token("unit", UNIT_SYMBOLS[piece], piece)]
    if piece in _OPERATORS and (following.strip()[:1].isdigit() or piece not in "<>"):
        return [Token("number", _OPERATORS[piece], piece)]
    # An invisible character or a pictograph is content: it must never pass as punctuation.
    is_punctuation = (piece.isascii() and piece.isprintable()) or unicodedata.category(piece).startswith("P")
    return [] if is_punctuation else [Token("word", piece, piece)]


def _word(piece: str, previous: Token | None) -> list[Token]:
    lower = piece.lower().replace("\u2019", "'")
    if len(piece) > 1 and piece[0] >= "\u3040":
        return [token for char in piece for token in _word(char, None)]
    if lower in _CONTRACTIONS or lower.endswith("n't"):
        verb = _CONTRACTIONS.get(lower, lower[:-3])
        return [Token("word", verb, verb), Token("negation", "not", piece)]
    if lower in _OMISSIONS:
        return [Token("word", _OMISSIONS[0], piece)]
    if unit := _unit(piece, lower, previous):
        return [Token("unit", unit, piece)]
    if not (piece.isalpha() and piece[1:].islower()) and (piece in _DATE_PARTS or _CODE_LIKE.search(piece)):
        return [Token("identifier", piece, piece)]
    if lower in NEGATIONS or lower == "non":
        return [Token("negation", "not", piece)]
    if lower in NUMBER_WORDS:
        # "One" is a pronoun too often to raise an alarm by leaving.
        return [Token("word" if lower == "one" else "number", NUMBER_WORDS[lower], piece)]
    return [Token("word", lower.replace("'", ""), piece)]


def _unit(piece: str, lower: str, previous: Token | None) -> str | None:
    measures = previous is not None and (previous.role == "number" or previous.key in ("in", "per", "°"))
    if piece in UNIT_SYMBOLS or (measures and piece in SHORT_UNITS):
        return UNIT_SYMBOLS.get(piece) or SHORT_UNITS[piece]
    if piece == "MM" or (previous is not None and previous.key in _NOT_A_UNIT_AFTER.get(lower, ())):
        return None
    return UNITS.get(lower) or (UNITS.get(lower[:-1]) if lower.endswith("s") else None)
