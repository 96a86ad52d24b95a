"""How alike two keys of servers are."""

import re
from difflib import SequenceMatcher

_GENERIC_WORDS = {"mcp", "server", "servers"}
# What Claude Code puts before the name of a plugin's server, and of a claude.ai connector.
_ORIGIN_PREFIX = re.compile(r"(plugin|claude_ai)_")
_TYPO_LIKENESS = 0.85


def list_distinctive_words(name: str) -> frozenset[str]:
    """List the words of a name that are not in the name of every other server."""
    return frozenset(re.findall("[a-z0-9]+", name.lower())) - _GENERIC_WORDS


def has_words_of(name: str, key: str) -> bool:
    """Tell whether a name has all the distinctive words of a key, as `shop-prod` has those of `shop-mcp`."""
    key_words = list_distinctive_words(key)
    return bool(key_words) and key_words <= list_distinctive_words(name)


def has_origin_prefix(key: str) -> bool:
    """Tell whether a key is in the form for a plugin's server or for a connector."""
    return _ORIGIN_PREFIX.match(key) is not None


def is_other_spelling(first: str, second: str) -> bool:
    """Tell whether two keys differ only by case, punctuation, generic words, a typo, or a prefix for the origin."""
    return _is_spelling_of(first, second) or _is_spelling_of(second, first)


def are_similar_keys(first: str, second: str) -> bool:
    """Tell whether two keys may well mean one server, as `shop` and `shop-prod` may."""
    first_name, second_name = (_strip_origin(key) for key in (first, second))
    return (
        is_other_spelling(first, second)
        or has_words_of(first_name, second_name)
        or has_words_of(second_name, first_name)
    )


def _is_spelling_of(key: str, other: str) -> bool:
    name, other_name = _join_words(_strip_origin(key)), _join_words(_strip_origin(other))
    if not name or not other_name:
        return False
    if name == other_name:
        return True
    # A plugin's name may have underscores too, so only the end of the key is sure to be the server's.
    if key.startswith("plugin_") and _join_words(key, "_").endswith(f"_{_join_words(other, '_')}"):
        return True
    # Keys that differ in a number, as `shop1` and `shop2` do, are two servers.
    has_same_numbers = re.findall(r"\d+", name) == re.findall(r"\d+", other_name)
    return has_same_numbers and SequenceMatcher(None, name, other_name).ratio() >= _TYPO_LIKENESS


def _strip_origin(key: str) -> str:
    """Remove the connector's prefix, the plugin's name, or the publisher of `io.github.acme/shop`."""
    name = re.sub(r"^(claude_ai_|plugin_[^_]+_)", "", key)
    publisher, _, last = name.rpartition("/")
    return last if list_distinctive_words(last) else publisher


def _join_words(name: str, separator: str = "") -> str:
    return separator.join(
        word for word in re.findall("[a-z0-9]+", name.lower()) if word not in _GENERIC_WORDS
    )
