"""Scores how well each tool fits a prompt, by meaning and by shared words."""

import re
from functools import lru_cache
from statistics import fmean

from msgspec import Struct

from mcpver.diff.renames.profile import find_action
from mcpver.diff.wording.lexicon import ABBREVIATIONS, FILLER
from mcpver.diff.wording.sentences import split_sentences
from mcpver.diff.wording.terms import (
    TermRarity,
    cosine_similarity,
    extract_terms,
    measure_coverage,
    stem_word,
)
from mcpver.smoke.embedder import Embedder
from mcpver.smoke.offer import OfferedTool, ToolOffer
from mcpver.support.json_value import as_object, as_text
from mcpver.support.words import split_words

# Added to the mean of the four main measures, for a prompt whose every term is in the tool's parameters.
_PARAMETER_BONUS = 0.075
# "Which charts are installed?" asks for a tool that lists, and not for one that installs.
_QUESTION_PENALTY = 0.05
_MAX_CHARACTERS = 2_000

_QUESTION = re.compile(
    r"\s*(?:what|which|who|when|where|why|how|is|are|was|were|does|did|has|show|list|(?:do|have) (?:i|we|you))\b",
    re.IGNORECASE,
)
_URL = re.compile(r"https?://\S+|[\w.-]+\.(?:com|org|net|io)\b\S*")
_FILE_NAME = re.compile(r"[\w*/.-]+\.[a-z]{1,4}")
# A number, an identifier such as PX-1042, or a path. A term such as s3 or base64 is none.
_VALUE = re.compile(r"(?<![^\W_])\d|[a-z]/")
_QUOTATION = re.compile(r"""(?<!\w)(?:'[^']{1,200}'|"[^"]{1,200}")(?!\w)""")
_LONGEST_WORD = 200


class _ToolText(Struct, frozen=True):
    """The texts of one tool that are compared with a prompt. The first four include its name."""

    # With the first sentence of the description, which says what the tool does. The rest is often advice.
    summary: str
    summary_terms: frozenset[str]
    whole: str
    words: tuple[str, ...]
    parameter_terms: frozenset[str]
    # The verb of its name, or of its description, is one such as "create" or "delete".
    changes_something: bool


class RelevanceScorer:
    """Scores the tools of one offer. A higher score is a better fit, and 1 is about the highest."""

    def __init__(self, offer: ToolOffer, embedder: Embedder) -> None:
        self.offer = offer
        self._embedder = embedder
        self._texts = {
            name: _read_tool(name, tool.description[:_MAX_CHARACTERS], _describe_parameters(tool))
            for name, tool in offer.tools.items()
        }
        self._summary_rarity = TermRarity([text.summary_terms for text in self._texts.values()], [])
        self._summary_weights = {
            name: self._summary_rarity.weigh(text.summary_terms) for name, text in self._texts.items()
        }
        self._parameter_rarity = TermRarity([text.parameter_terms for text in self._texts.values()], [])

    def score_descriptions(self, prompt: str) -> dict[str, float]:
        """Scores each tool that has a description, by the meaning of that alone."""
        return {
            name: self._embedder.similarity(prompt, tool.description)
            for name, tool in self.offer.tools.items()
            if tool.description.strip()
        }

    def score_definitions(self, prompt: str) -> dict[str, float]:
        """Scores each tool by its name, its description and its parameters."""
        request = _remove_values(prompt)
        words, terms = _list_words(request), set(extract_terms(request))
        summary_weights = self._summary_rarity.weigh(terms)
        parameter_weights = self._parameter_rarity.weigh(terms)
        scores = {}
        for name, text in self._texts.items():
            measures = (
                self._embedder.similarity(request, text.summary),
                self._embedder.similarity(prompt, text.whole),
                self._embedder.match_words(words, text.words),
                cosine_similarity(summary_weights, self._summary_weights[name]),
            )
            score = fmean(measures) + _PARAMETER_BONUS * measure_coverage(
                parameter_weights, text.parameter_terms
            )
            if text.changes_something and _QUESTION.match(prompt):
                score -= _QUESTION_PENALTY
            scores[name] = score
        return scores


def _remove_values(prompt: str) -> str:
    """Keeps what a prompt asks for, without the values that it gives: "Read a.py, line 3" gives "Read file line"."""
    words = map(_generalise_word, _QUOTATION.sub("", prompt).split())
    return " ".join(word for word in words if word) or prompt


def _generalise_word(word: str) -> str:
    bare = word[:_LONGEST_WORD].strip(",.;:!?()`")
    if _URL.fullmatch(bare):
        return "URL"
    if _FILE_NAME.fullmatch(bare):
        return "file"
    if _VALUE.search(bare):
        return ""
    return " ".join(ABBREVIATIONS.get(stem_word(bare.lower()), (word,)))


# Most tools are the same on both sides of a change.
@lru_cache(maxsize=4_096)
def _read_tool(name: str, description: str, parameters: str) -> _ToolText:
    spoken_name = " ".join(split_words(name))
    sentences = split_sentences(description)
    summary = f"{spoken_name}: {sentences[0].text if sentences else ''}"
    whole = f"{spoken_name}: {description}"
    action = find_action(extract_terms(" ".join([name, *description.split()[:1]])))
    return _ToolText(
        summary=summary,
        summary_terms=frozenset(extract_terms(summary)),
        whole=whole,
        words=_list_words(whole),
        parameter_terms=frozenset(extract_terms(parameters)),
        changes_something=action not in ("get", None),
    )


def _describe_parameters(tool: OfferedTool) -> str:
    parts = []
    for name, schema in as_object(tool.schema.get("properties")).items():
        parts += [name, as_text(as_object(schema).get("description"))[:_MAX_CHARACTERS]]
        if isinstance(options := as_object(schema).get("enum"), list):
            parts += map(as_text, options)
    return " ".join(parts)


def _list_words(text: str) -> tuple[str, ...]:
    words = set(split_words(text[:_MAX_CHARACTERS])) - FILLER
    return tuple(sorted(word for word in words if not word.isdigit()))
