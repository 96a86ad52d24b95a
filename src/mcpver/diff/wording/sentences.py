"""Splits a description into sentences, and sets its examples aside, because they promise nothing."""

import re
import unicodedata
from functools import lru_cache

from msgspec import Struct

from mcpver.diff.wording.lexicon import EMPTY_WORDS, NEGATIONS, PARAPHRASES
from mcpver.diff.wording.terms import extract_terms, normalise_word

# Most sentences are in both versions of a text, and many recur in other tools. So what is read from one is cached.
CACHED_SENTENCES = 4_096

_CODE_BLOCK = re.compile(r"```(?:[^`]|`(?!``))*+```|<examples?>(?:[^<]|<(?!/?examples?>))*+</examples?>")
# A list under a heading such as "Examples:".
_EXAMPLE_LIST = re.compile(
    r"^[ \t#*]{0,40}+(?:\w{1,20} )?examples?:[ *]{0,4}+(?:\n[ \t]{0,40}+[-*\u2022] .*+)++",
    re.IGNORECASE | re.MULTILINE,
)
_BULLET = re.compile(r"^[ \t]{0,40}+(?:\d{1,3}[.)]|[-*\u2022]) ", re.MULTILINE)
_EMPHASIS = re.compile(r"\*\*(?![/.*])")
# A line that goes on in lower case was only wrapped, unless it starts a list of "name: text".
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)(?<!\d\.)\s|(?<=\d\.)\s(?=[A-Z`*])|(?<=[。！？])"  # noqa: RUF001
    r"|\n(?=[ \t]{0,40}+(?:[^a-z(]|[\w-]{1,60}+(?: \([^)\n]{0,40}\))?:))"
)
# From "e.g." to the end of its bracket, or of the sentence.
_EXAMPLE = re.compile(
    r"\b(?:e\.g\b\.?|eg[.:]|for (?:example|instance)|(?:usage |prompt )?examples?:|such as|like (?=[\"'`]))"
    r"(?:\([^()]{0,200}+\)|[^();]){0,400}+",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(
    r"[;()\u2014]|[,:]\s| - |\b(?=(?:but|and|if|when|unless|so|because|while|otherwise)\b)"
)
_IGNORED_TERMS = frozenset(map(normalise_word, EMPTY_WORDS | NEGATIONS))
_PARAPHRASES = {normalise_word(word): normalise_word(leader) for word, leader in PARAPHRASES.items()}


class Sentence(Struct, frozen=True):
    """One sentence, or one item of a list."""

    # As it was written, with each run of whitespace as one space.
    text: str
    # The same without its examples.
    claim: str
    # The terms of the claim.
    terms: frozenset[str]


@lru_cache(maxsize=64)
def split_sentences(text: str) -> tuple[Sentence, ...]:
    """Split a text into its sentences, leaving out blocks of code or of examples."""
    prose = _CODE_BLOCK.sub("\n\n", unicodedata.normalize("NFC", text))
    prose = _EXAMPLE_LIST.sub("\n\n", prose)
    prose = _EMPHASIS.sub("", _BULLET.sub("\n\n", prose)).replace("\u2019", "'")
    sentences = map(_read_sentence, _SENTENCE_END.split(prose))
    return tuple(sentence for sentence in sentences if sentence)


@lru_cache(maxsize=CACHED_SENTENCES)
def _read_sentence(piece: str) -> Sentence | None:
    written = " ".join(piece.split())
    if not any(char.isalnum() for char in written):
        return None
    claim = _EXAMPLE.sub("", written)
    return Sentence(written, claim, collect_terms(claim))


@lru_cache(maxsize=CACHED_SENTENCES)
def split_clauses(claim: str) -> tuple[str, ...]:
    """Split a sentence at its punctuation, and before words such as "but" and "if"."""
    return tuple(clause.strip() for clause in _CLAUSE_END.split(claim) if clause.strip())


def list_terms(text: str) -> list[str]:
    """List the terms of a text in order, without its negations and the words that say little."""
    terms = extract_terms(text.replace("n't", " not"))
    return [_PARAPHRASES.get(term, term) for term in terms if term not in _IGNORED_TERMS]


@lru_cache(maxsize=CACHED_SENTENCES)
def collect_terms(text: str) -> frozenset[str]:
    """Give the terms of a text, without its negations."""
    return frozenset(list_terms(text))


def select_absent(sentences: tuple[Sentence, ...], others: tuple[Sentence, ...]) -> tuple[Sentence, ...]:
    """Give each of the sentences that is not among the others, once."""
    known = {sentence.text.rstrip(".") for sentence in others}
    return tuple(dict.fromkeys(sentence for sentence in sentences if sentence.text.rstrip(".") not in known))


def join_claims(sentences: tuple[Sentence, ...]) -> str:
    """Join what the sentences claim, one on each line."""
    return "\n".join(sentence.claim for sentence in sentences)


def unite_terms(sentences: tuple[Sentence, ...]) -> frozenset[str]:
    """Give the terms of all the sentences."""
    return frozenset[str]().union(*(sentence.terms for sentence in sentences))
