"""Damages texts and JSON values, and watches for a cost that grows too fast."""

import tempfile
import time

from helpers.running import ROOT

PIECES = [
    *"\"'`\\{}[]()<>,:;=.*?|&!#$%@^+-_/ \t\r\n\0\x85\u2028\ufeffé😀01a",
    *("\r\n", '"""', "'''", "/*", "*/", "//", "${{", "}}", "---\n", "- ", "<<: ", "&a ", "*a", "\\u", "\\ud800"),
    *("null", "true", "1e999", "NaN", "9" * 5000, "[]", "{}", '""', "mcp__", "shop", "refund", "data:", "--"),
]  # fmt: skip
ODD_VALUES = [
    *(None, True, False, 0, -1, 1.5, 1e308, -1e308, 5e-324, 2**63, 10**400, float("nan"), float("inf")),
    *("", "a", "0", "\0", "\ud800", "(", "#", "#/", "²", "9" * 5000, "2027-02-30", "0001-01-01T00:00:00+23:00"),
    *("2027-01-01T10:00:00Z", "3 kg", "$1,200.50", "a1b2c3d4e5f6a7b8", [], {}, [[]], [None], [{}], {"": {}}),
]  # fmt: skip
SCRATCH = tempfile.TemporaryDirectory()
STORED = ROOT / "tests/stored"


def mutated(chance, text):
    for _ in range(chance.choice([1, 1, 2, 4])):
        start, other = (chance.randint(0, len(text)) for _ in range(2))
        piece = chance.choice(["", chance.choice(PIECES), text[other : other + chance.randint(1, 40)]])
        text = text[:start] + piece + text[start + chance.choice([0, 0, 1, 2, 9]) :]
    return text


def bent(chance, value):
    """A copy of a JSON value, with one odd value somewhere in it."""
    if not isinstance(value, dict | list) or not value or chance.random() < 0.1:
        is_edited = isinstance(value, str) and chance.random() < 0.4
        return mutated(chance, value) if is_edited else chance.choice(ODD_VALUES)
    copy, key = value.copy(), chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[key] = bent(chance, value[key])
    return copy


def try_text(chance, text, check):
    check(text := mutated(chance, text))
    if chance.random() < 0.05:
        at = chance.randint(0, len(text))
        piece = chance.choice([text[at : at + chance.randint(1, 30)], "".join(chance.sample(PIECES, 2))])
        piece = chance.choice([piece, piece[:1], piece[:2], chance.choice(PIECES)]) or " "
        small, large = (
            seconds_for(check, text[:at] + piece * (size // len(piece)) + text[at:])
            for size in (4_000, 24_000)
        )
        assert large < 0.1 or large < 18 * small, f"superlinear in {piece!r} after {text[:at][-40:]!r}"


def seconds_for(check, text):
    start = time.process_time()
    check(text)
    return time.process_time() - start
