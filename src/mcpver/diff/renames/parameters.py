"""Guesses which property that came is the new name of one that went."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from mcpver.diff.renames.assignment import choose_best_pairs, find_plausible_pairs
from mcpver.diff.wording.lexicon import PARAMETER_SYNONYMS, REAL_WORDS
from mcpver.diff.wording.terms import (
    dice_similarity,
    extract_name_terms,
    extract_terms,
    find_opposites,
    split_words,
)
from mcpver.schema.diff.change_collector import PropertyProfile
from mcpver.support.field_path import FieldPath, format_path

_THRESHOLD = 0.5


class _Profile(Struct, frozen=True):
    source: PropertyProfile
    spelling: str
    name: frozenset[str]
    text: frozenset[str]

    @classmethod
    def of(cls, source: PropertyProfile) -> "_Profile":
        name = frozenset(extract_name_terms(source.name))
        return cls(
            source, "".join(split_words(source.name)), name, frozenset(extract_terms(source.description))
        )


def match_properties(
    declared: Mapping[str, str],
    path: FieldPath,
    gone: Sequence[PropertyProfile],
    fresh: Sequence[PropertyProfile],
) -> list[tuple[str, str, float]]:
    """`declared` has old paths and new ones. What it settles is certain, and the rest is guessed."""
    settled: dict[str, str] = {}
    for old in gone if declared else ():
        wanted = declared.get(format_path((*path, old.name)))
        # Under a parent that was renamed too, only the last step can be compared.
        steps = (wanted, wanted.rpartition(".")[2]) if wanted and (path or "." in old.name) else (wanted,)
        if found := next((p.name for p in fresh if p.name in steps), None):
            settled[old.name] = found
    gone = [p for p in gone if format_path((*path, p.name)) not in declared] if declared else gone
    fresh = [p for p in fresh if p.name not in settled.values()]
    return [(old, new, 1) for old, new in settled.items()] + _guess(gone, fresh)


def _guess(gone: Sequence[PropertyProfile], fresh: Sequence[PropertyProfile]) -> list[tuple[str, str, float]]:
    olds, news = [_Profile.of(p) for p in gone], [_Profile.of(p) for p in fresh]
    alone = len(olds) == len(news) == 1
    alone_required = sum(p.required for p in gone) == sum(p.required for p in fresh) == 1
    features = ([{p.spelling, *p.name, *p.text} for p in side] for side in (olds, news))
    scores = {
        (i, j): _likeness(olds[i], news[j], alone, alone_required) for i, j in find_plausible_pairs(*features)
    }
    return [(gone[i].name, fresh[j].name, score) for i, j, score in choose_best_pairs(scores, _THRESHOLD)]


def _likeness(old: _Profile, new: _Profile, alone: bool, alone_required: bool) -> float:
    if old.spelling == new.spelling and old.spelling:
        return 0.99
    name = _name_likeness(old, new)
    described = bool(old.text and new.text)
    # A successor's description often extends the old one, so containment counts as well as overlap.
    contained = len(old.text & new.text) / max(min(len(old.text), len(new.text)), 2)
    text = (
        (
            dice_similarity(old.text | old.name, new.text | new.name)
            + max(contained, dice_similarity(old.text, new.text))
        )
        / 2
        if described
        else 0
    )
    evidence = 1 - (1 - 0.75 * name) * (1 - 0.85 * text) * (
        1 - 0.7 * dice_similarity(old.source.members, new.source.members)
    )
    both_required = old.source.required and new.source.required
    if both_required and alone_required:
        # The call still needs exactly one thing that it did not name before.
        evidence += (0.3 if described else 0.5 if alone else 0.35) * (1 - evidence)
    elif alone:
        evidence += 0.15 * (1 - evidence)
    if old.source.types.isdisjoint(new.source.types):
        evidence *= 0.65
    if find_opposites(
        *(
            set(split_words(a.source.name)) - set(split_words(b.source.name))
            for a, b in ((old, new), (new, old))
        )
    ):
        evidence *= 0.4
    if _name_different_things(old, new):
        evidence *= 0.7
    return min(evidence, 0.98)


def _name_likeness(old: _Profile, new: _Profile) -> float:
    if old.spelling in PARAMETER_SYNONYMS and PARAMETER_SYNONYMS[old.spelling] == PARAMETER_SYNONYMS.get(
        new.spelling
    ):
        return 0.75
    shared = sum(any(_abbreviates(a, b) for b in new.name) for a in old.name)
    shorter, longer = sorted((len(old.name), len(new.name)))
    if any(
        _abbreviates(a.spelling, b.spelling) or (len(a.spelling) > 3 and b.spelling.endswith(a.spelling))
        for a, b in ((old, new), (new, old))
    ):
        return max(0.75, shared / max(longer, 1))
    return min(shared / shorter + shared / longer, 2) / 2 if shorter else 0


def _abbreviates(a: str, b: str) -> bool:
    short, long = sorted((a, b), key=len)
    # "repo" is short for "repository", but "name" is not short for "namespace".
    return a == b or (bool(short) and long.startswith(short) and short not in REAL_WORDS)


def _name_different_things(old: _Profile, new: _Profile) -> bool:
    """`user_id`, "The user's ID", against `team_id`, "The team's ID": alike, but for their subjects."""
    ours, theirs = old.name - new.name, new.name - old.name
    if not (ours and theirs) or any(_abbreviates(a, b) for a in ours for b in theirs):
        return False
    return (
        ours.isdisjoint(new.text)
        and theirs.isdisjoint(old.text)
        and bool(ours & old.text and theirs & new.text)
    )
