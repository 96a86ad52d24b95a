"""Tells a corrected spelling from another word."""

from mcpver.diff.wording.lexicon import REAL_WORDS
from mcpver.diff.wording.terms import find_opposites, stem_word
from mcpver.diff.wording.tokens import Token


def is_respelling(old: list[Token], new: list[Token]) -> bool:
    if len(old) == len(new):
        return all(map(_is_typo, old, new))
    # "e-mail" and "email", "white space" and "whitespace".
    is_prose = all(token.role in ("word", "unit") for token in old + new)
    return is_prose and "".join(t.text for t in old).lower() == "".join(t.text for t in new).lower()


def _is_typo(old: Token, new: Token) -> bool:
    a, b = old.text.lower(), new.text.lower()
    if {a, b} == {"a", "an"} or old.key == new.key:
        return True
    if old.role == "word" and new.role == "negation" and sorted(a) == sorted(b) and a[0] == b[0]:
        return True
    if old.role == new.role != "word" or {"number", "negation"} & {old.role, new.role}:
        return False
    if a == b:
        return True
    if "identifier" in (old.role, new.role) or old.text.isupper() or not (a + b).isalpha():
        return False
    if (
        stem_word(a) == stem_word(b)
        or find_opposites([a], [b])
        or {a.removesuffix("s"), b.removesuffix("s")} <= REAL_WORDS
    ):
        return False
    if sorted(a) == sorted(b) and _distance(a, b) == 1:
        return True
    shortest = min(len(a), len(b))
    allowed = 2 if shortest >= 8 else 1 if shortest >= 4 or (len(a) != len(b) and shortest == 3) else 0
    return a[0] == b[0] and abs(len(a) - len(b)) <= allowed and shortest < 40 and _distance(a, b) <= allowed


def _distance(a: str, b: str) -> int:
    """Edits between two words, where swapping neighbours is one."""
    rows = [list(range(len(b) + 1))]
    for i, left in enumerate(a, 1):
        row = [i]
        for j, right in enumerate(b, 1):
            cost = min(row[-1] + 1, rows[-1][j] + 1, rows[-1][j - 1] + (left != right))
            swapped = i > 1 and j > 1 and left == b[j - 2] and right == a[i - 2]
            row.append(min(cost, rows[-2][j - 2] + 1) if swapped else cost)
        rows.append(row)
    return rows[-1][-1]
