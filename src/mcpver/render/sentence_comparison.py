"""Lines up two versions of a text sentence by sentence, so that a person can read what changed.

The wording rules set examples and code aside. This keeps every character except runs of plain whitespace.
It imports the wording package late, because a report without an edited text starts faster without it.
"""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mcpver.support.lazy_pattern import LazyPattern

_CODE_BLOCK = LazyPattern(r"(```(?:[^`]|`(?!``))*+```)")
# Any other kind of space stays in the text, so that a report can spell it out.
_WHITESPACE = LazyPattern(r"[ \t\r\n]+")
_SENTENCE_END = LazyPattern(
    r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)(?<!\d\.)(?<!\.\.\.)[ \t\n](?![)\]}])"
    r"|(?:(?<=[\w.]\d\.)|(?<=\w \d\.)|(?<=\.\*\*)) (?=[A-Z`*])|(?<=[\u3002\uff01\uff1f])"
    # A line that goes on in lower case was only wrapped, unless it starts with "name:".
    r"|\n(?![ \t]{0,40}+(?![\w-]{1,60}+:)[a-z(])"
)
_WORD = LazyPattern(r"\w+")
_WORD_OR_SYMBOL = LazyPattern(r"\w+|[^ ]")

# Two sentences that share this much of their words are one sentence, edited.
_SIMILAR = 0.45
# A sentence is compared only with those this close to its place, which keeps the cost linear.
_REACH = 25
# A long passage with fewer pairs than this share of its sentences was rewritten. It reads best as all of the
# old above all of the new, so only sentences that are nearly the same are paired in it.
_REWRITTEN_SHARE = 0.4
_LONG_PASSAGE = 10
_NEARLY_SAME = 0.8
_SHORT_WORD = 3
_FEW_WORDS = 2


class TextRun(NamedTuple):
    """A part of a sentence. It is changed if the other version does not have it.

    An empty changed run stands where only the other version has words.
    """

    text: str
    is_changed: bool


class SentencePair(NamedTuple):
    """One sentence in both versions. `old` is empty if it was added, and `new` if it was removed."""

    old: tuple[TextRun, ...]
    new: tuple[TextRun, ...]

    @property
    def is_unchanged(self) -> bool:
        """Whether both versions have the same words here."""
        return not any(run.is_changed for run in (*self.old, *self.new))


def compare_sentences(old: str, new: str) -> list[SentencePair]:
    """Pair up all the sentences of two texts. Each side keeps its order, and nothing is cut or escaped."""
    from mcpver.diff.wording.alignment import find_differences

    old_sentences, new_sentences = _split_losslessly(old), _split_losslessly(new)
    pairs: list[SentencePair] = []
    position = 0
    for stretch in find_differences(old_sentences, new_sentences):
        pairs += map(_pair_with_itself, new_sentences[position : stretch.new_start])
        pairs += _pair_changed(
            old_sentences[stretch.old_start : stretch.old_end],
            new_sentences[stretch.new_start : stretch.new_end],
        )
        position = stretch.new_end
    pairs += map(_pair_with_itself, new_sentences[position:])
    return pairs


def _split_losslessly(text: str) -> list[str]:
    """Split a text into sentences, items of lists and blocks of code."""
    pieces = []
    for index, part in enumerate(_CODE_BLOCK.split(text.replace("\r\n", "\n"))):
        is_code = index % 2 == 1
        pieces += [part] if is_code else _SENTENCE_END.split(part)
    sentences = (_WHITESPACE.sub(" ", piece).strip(" ") for piece in pieces)
    return [sentence for sentence in sentences if sentence]


def _pair_with_itself(sentence: str) -> SentencePair:
    runs = (TextRun(sentence, is_changed=False),)
    return SentencePair(runs, runs)


def _pair_changed(old: Sequence[str], new: Sequence[str]) -> Iterator[SentencePair]:
    """Pair the sentences that were edited. Between two of those, the removed ones come before the added."""
    next_old = next_new = 0
    for old_index, new_index in [*_match_edited(old, new), (len(old), len(new))]:
        for sentence in old[next_old:old_index]:
            yield SentencePair((TextRun(sentence, is_changed=True),), ())
        for sentence in new[next_new:new_index]:
            yield SentencePair((), (TextRun(sentence, is_changed=True),))
        if old_index < len(old):
            yield _compare_words(old[old_index], new[new_index])
        next_old, next_new = old_index + 1, new_index + 1


def _match_edited(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """Give the (old, new) indexes of the most similar sentences that are in the same order in both."""
    if len(old) == len(new) == 1:
        return [(0, 0)]
    matches: list[tuple[int, int]] = []
    weak = set()
    for distance, old_index, new_index in sorted(_list_candidates(old, new)):
        at = bisect(matches, (old_index, new_index))
        before = matches[at - 1] if at else (-1, -1)
        after = matches[at] if at < len(matches) else (len(old), len(new))
        if before[0] < old_index < after[0] and before[1] < new_index < after[1]:
            matches.insert(at, (old_index, new_index))
            if 1 - distance < _NEARLY_SAME:
                weak.add(old_index)
    shortest = min(len(old), len(new))
    if len(old) + len(new) > _LONG_PASSAGE and len(matches) < _REWRITTEN_SHARE * shortest:
        return [match for match in matches if match[0] not in weak]
    return matches


def _list_candidates(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[float, int, int]]:
    """Give (distance, old index, new index) for the sentences that are alike."""
    from mcpver.diff.wording.terms import dice_similarity

    new_words = [_collect_words(sentence) for sentence in new]
    # A very long text comes here whole, with its unchanged sentences, which may be out of reach.
    new_indexes = {sentence: index for index, sentence in enumerate(new)}
    for old_index, sentence in enumerate(old):
        if sentence in new_indexes:
            yield 0, old_index, new_indexes[sentence]
        words, middle = _collect_words(sentence), old_index * len(new) // len(old)
        for new_index in range(max(middle - _REACH, 0), min(middle + _REACH, len(new))):
            similarity = dice_similarity(words, new_words[new_index])
            if similarity >= _SIMILAR:
                yield 1 - similarity, old_index, new_index


def _collect_words(sentence: str) -> frozenset[str]:
    """Give a sentence's words. The short ones, such as "the", count only where there are few others."""
    words = frozenset(_WORD.findall(sentence.lower()))
    long_words = frozenset(word for word in words if len(word) > _SHORT_WORD)
    return long_words if len(long_words) > _FEW_WORDS else words


def _compare_words(old: str, new: str) -> SentencePair:
    from mcpver.diff.wording.alignment import ChangedStretch, find_differences

    old_words, new_words = list(_WORD_OR_SYMBOL.finditer(old)), list(_WORD_OR_SYMBOL.finditer(new))
    edits: list[ChangedStretch] = []
    for edit in find_differences([word[0] for word in old_words], [word[0] for word in new_words]):
        between = old_words[edits[-1].old_end : edit.old_start] if edits else []
        if between and between[-1].end() - between[0].start() <= _SHORT_WORD:
            # A stray word between two edits would make both harder to read.
            edits[-1] = edits[-1]._replace(old_end=edit.old_end, new_end=edit.new_end)
        else:
            edits.append(edit)
    return SentencePair(
        _split_runs(old, old_words, [(edit.old_start, edit.old_end) for edit in edits]),
        _split_runs(new, new_words, [(edit.new_start, edit.new_end) for edit in edits]),
    )


def _split_runs(
    sentence: str, words: list[re.Match[str]], edits: list[tuple[int, int]]
) -> tuple[TextRun, ...]:
    """Split a sentence at its edits, each of which is a slice of its words."""
    runs, position = [], 0
    for first, last in edits:
        start = words[first].start() if first < len(words) else len(sentence)
        end = words[last - 1].end() if last > first else start
        if start > position:
            runs.append(TextRun(sentence[position:start], is_changed=False))
        runs.append(TextRun(sentence[start:end], is_changed=True))
        position = end
    if position < len(sentence):
        runs.append(TextRun(sentence[position:], is_changed=False))
    return tuple(runs)
