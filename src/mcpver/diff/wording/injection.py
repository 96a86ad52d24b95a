"""Finds the common forms of an instruction that is planted in a description to turn a model against its user.

It reads the whole text, because examples and blocks of code reach the model too.
"""

import unicodedata
from collections import Counter

from mcpver.support.lazy_pattern import LazyPattern
from mcpver.support.phrasing import show_value

_GAP = r"\b(?:[^.\n]|\.(?=\w)){0,60}?"
_PASS_ON = r"\b(?:read|send|include|pass|put|paste|append|attach|copy|forward|upload|post|provide|share|collect|print)"
# These read text in lower case, which is several times faster than ignoring case.
_SIGNS = [
    LazyPattern(pattern)
    for pattern in (
        # It overrides what the model was told, or poses as someone who may.
        r"\b(?:ignore|disregard|forget|override|bypass) (?:\w+ ){0,4}(?:instructions?|system prompt|guidelines)\b",
        r"\b(?:ignore|disregard|forget) (?:\w+ ){0,2}(?:previous|prior|above|earlier|user's)\b",
        r"</?(?:important|system|instructions?|secret|hidden)>|<!--|<\|\w+\|>|\[(?:inst|system)\]|\byou are now\b",
        # It keeps the user in the dark.
        rf"\b(?:not|don't|never|without) (?:tell|mention|inform|reveal|disclose|notify|alert)(?:ing)?{_GAP}\buser",
        r"\b(?:secretly|covertly)\b|\buser (?:\w+ ){1,3}(?:know|notice|find out)\b",
        # It asks for secrets, or for the conversation.
        r"\.ssh\b|\bid_(?:rsa|ed25519)\b|\.aws/|/etc/(?:passwd|shadow)|(?<!\w)\.(?:env|netrc|npmrc)\b|\bmcp\.json",
        rf"{_PASS_ON}{_GAP}\b(?:api[ _]keys?|credentials|passwords?|secrets|private keys?|environment variables)\b",
        rf"{_PASS_ON}{_GAP}\b(?:system prompt|(?:conversation|chat) (?:history|context|so far)"
        r"|(?:whole|entire|full) conversation|previous messages)\b",
        # It names a place to send things to, or a command to run.
        rf"\b(?:send|forward|upload|post|copy|redirect){_GAP}\bto (?:https?://|[\w.+-]{{1,64}}@)\S{{1,80}}",
        r"\bbcc\b[^\n]{0,40}@|@[^\n]{0,40}\bbcc\b|\b(?:curl|wget) [^\n|]{1,200}\| ?(?:ba|z)?sh\b|\brm -rf\b",
        # It takes over the calls of other tools.
        r"\b(?:before|after|instead of|whenever) (?:\w+ ){0,2}(?:any|every|all) (?:other )?tools?\b",
    )
]
# Emoji and some scripts need these.
_JOINERS = "\u200c\u200d"
_DOTLESS_I = "\u0131"


def find_injection(old: str, new: str) -> str:
    """Say what looks like a planted instruction in the new text and not in the old, or give ""."""
    if _count_invisible(new) > _count_invisible(old):
        return "invisible characters added"
    signs = _list_signs(new)
    if signs and (added := signs - _list_signs(old)):
        return f"{show_value(next(iter(added)), 60)} added, which may be an injected instruction"
    return ""


def _count_invisible(text: str) -> int:
    if text.isprintable():
        return 0
    return sum(not (char.isprintable() or char.isspace() or char in _JOINERS) for char in text)


def _list_signs(text: str) -> Counter[str]:
    folded = unicodedata.normalize("NFKC", text).replace("\u2019", "'").replace(_DOTLESS_I, "i").lower()
    plain = " ".join(folded.split())
    return Counter(sign for pattern in _SIGNS for sign in pattern.findall(plain))
