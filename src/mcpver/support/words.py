"""Splits names, such as `listPullRequests` or `api-key`, into their words."""

import re

# Two lower-case letters must follow, so that the plural in "userIDs" stays with its acronym.
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LOWER_CASE_WORD = re.compile(r"[a-z]+|\d+|[^\W\d_a-z]+")
_ASCII_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_WORD_WITH_SEPARATOR = re.compile(r"(?:[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+|.)[\W_]*", re.DOTALL)
# Japanese and Chinese, which put no spaces between words, start at this code point.
_FIRST_UNSPACED_CHARACTER = "\u3040"


def split_words(text: str) -> list[str]:
    """Split a name or a sentence, in any language, into lower-case words.

    `getUserIDs` gives get, user and ids. Each Chinese or Japanese character counts as a word.
    """
    found: list[str] = _LOWER_CASE_WORD.findall(_CAMEL_CASE_BOUNDARY.sub(" ", text).lower())
    if text.isascii():
        return found
    words: list[str] = []
    for word in found:
        if is_unspaced_script(word):
            words.extend(word)
        else:
            words.append(word)
    return words


def split_ascii_words(name: str) -> list[str]:
    """Split a name into its ASCII words and its numbers, keeping their case and dropping the rest.

    `HTTPProxy_v2` gives HTTP, Proxy, v and 2.
    """
    return _ASCII_WORD.findall(name)


def split_keeping_separators(name: str) -> list[str]:
    """Split a name into pieces that give the name back when joined. `get_userId` gives get_, user and Id."""
    return _WORD_WITH_SEPARATOR.findall(name)


def is_unspaced_script(word: str) -> bool:
    """Tell whether a word starts in a script that puts no spaces between words."""
    return word[0] >= _FIRST_UNSPACED_CHARACTER
