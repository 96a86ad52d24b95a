"""Finds which added property is the new name of a removed one."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from mcpver.diff.renames.assignment import choose_best_pairs, find_plausible_pairs
from mcpver.diff.wording.lexicon import PARAMETER_SYNONYMS, REAL_WORDS
from mcpver.diff.wording.terms import dice_similarity, extract_name_terms, extract_terms, find_opposites
from mcpver.schema.diff.change_collector import PropertyProfile
from mcpver.support.field_path import FieldPath, format_path
from mcpver.support.words import split_words

_THRESHOLD = 0.5


class _PropertyTerms(Struct, frozen=True):
    source: PropertyProfile
    # The name in lower case, without separators.
    spelling: str
    # The terms of the name, and of the description.
    name: frozenset[str]
    text: frozenset[str]

    @property
    def features(self) -> set[str]:
        return {self.spelling, *self.name, *self.text}


def match_properties(
    declared: Mapping[str, str],
    path: FieldPath,
    removed: Sequence[PropertyProfile],
    added: Sequence[PropertyProfile],
) -> list[tuple[str, str, float]]:
    """Match the properties of the object at `path`, as (old name, new name, confidence).

    `declared` maps old paths to new ones. Those matches are certain, and the rest are guesses.
    """
    certain: dict[str, str] = {}
    undeclared = []
    for old in removed:
        new_path = declared.get(format_path((*path, old.name), quote=False))
        if new_path is None:
            undeclared.append(old)
            continue
        wanted = [new_path]
        if path or "." in old.name:
            # Under a parent that was renamed too, only the last step can be compared.
            wanted.append(new_path.rpartition(".")[2])
        if new_name := next((new.name for new in added if new.name in wanted), None):
            certain[old.name] = new_name
    unclaimed = [new for new in added if new.name not in certain.values()]
    return [(old, new, 1) for old, new in certain.items()] + guess_matches(undeclared, unclaimed)


def guess_matches(
    removed: Sequence[PropertyProfile], added: Sequence[PropertyProfile]
) -> list[tuple[str, str, float]]:
    """Guess the new name of each removed property, as (old name, new name, confidence)."""
    olds, news = list(map(_extract_property_terms, removed)), list(map(_extract_property_terms, added))
    is_only_pair = len(olds) == len(news) == 1
    has_one_required_pair = _count_required(removed) == _count_required(added) == 1
    scores = {}
    for i, j in find_plausible_pairs([old.features for old in olds], [new.features for new in news]):
        is_only_required_pair = has_one_required_pair and removed[i].required and added[j].required
        scores[i, j] = _score_pair(olds[i], news[j], is_only_pair, is_only_required_pair)
    return [(removed[i].name, added[j].name, score) for i, j, score in choose_best_pairs(scores, _THRESHOLD)]


def _extract_property_terms(source: PropertyProfile) -> _PropertyTerms:
    return _PropertyTerms(
        source=source,
        spelling="".join(split_words(source.name)),
        name=frozenset(extract_name_terms(source.name)),
        text=frozenset(extract_terms(source.description)),
    )


def _count_required(properties: Sequence[PropertyProfile]) -> int:
    return sum(1 for each in properties if each.required)


def _score_pair(
    old: _PropertyTerms, new: _PropertyTerms, is_only_pair: bool, is_only_required_pair: bool
) -> float:
    if old.spelling and old.spelling == new.spelling:
        return 0.99
    name, text = _score_names(old, new), _score_descriptions(old, new)
    members = dice_similarity(old.source.members, new.source.members)
    # Each kind of evidence removes a share of the doubt that remains.
    score = 1 - (1 - 0.75 * name) * (1 - 0.85 * text) * (1 - 0.7 * members)
    score += _weigh_lack_of_rivals(old, new, is_only_pair, is_only_required_pair) * (1 - score)
    if old.source.types.isdisjoint(new.source.types):
        score *= 0.65
    old_words, new_words = set(split_words(old.source.name)), set(split_words(new.source.name))
    if find_opposites(old_words - new_words, new_words - old_words):
        score *= 0.4
    if _have_different_subjects(old, new):
        score *= 0.7
    return min(score, 0.98)


def _weigh_lack_of_rivals(
    old: _PropertyTerms, new: _PropertyTerms, is_only_pair: bool, is_only_required_pair: bool
) -> float:
    if not is_only_required_pair:
        return 0.15 if is_only_pair else 0
    # The call still needs exactly one thing that it did not name before.
    if old.text and new.text:
        return 0.3
    return 0.5 if is_only_pair else 0.35


def _score_descriptions(old: _PropertyTerms, new: _PropertyTerms) -> float:
    if not old.text or not new.text:
        return 0
    # A successor's description often extends the old one, so containment counts as well as overlap.
    containment = len(old.text & new.text) / max(min(len(old.text), len(new.text)), 2)
    with_names = dice_similarity(old.text | old.name, new.text | new.name)
    return (with_names + max(containment, dice_similarity(old.text, new.text))) / 2


def _score_names(old: _PropertyTerms, new: _PropertyTerms) -> float:
    meaning = PARAMETER_SYNONYMS.get(old.spelling)
    if meaning is not None and meaning == PARAMETER_SYNONYMS.get(new.spelling):
        return 0.75
    shared = sum(1 for term in old.name if any(_is_abbreviation(term, other) for other in new.name))
    shorter, longer = sorted((len(old.name), len(new.name)))
    if _is_part_of_other(old.spelling, new.spelling):
        return max(0.75, shared / max(longer, 1))
    if not shorter:
        return 0
    return min(shared / shorter + shared / longer, 2) / 2


def _is_part_of_other(left: str, right: str) -> bool:
    """Tell whether one name abbreviates the other, or is its end, as `path` is of `filepath`."""
    short, long = sorted((left, right), key=len)
    return _is_abbreviation(left, right) or (len(short) > 3 and long.endswith(short))


def _is_abbreviation(left: str, right: str) -> bool:
    """Tell whether two words are equal, or one is short for the other."""
    short, long = sorted((left, right), key=len)
    # "repo" is short for "repository", but "name" is not short for "namespace".
    return left == right or (bool(short) and long.startswith(short) and short not in REAL_WORDS)


def _have_different_subjects(old: _PropertyTerms, new: _PropertyTerms) -> bool:
    """Recognise a pair such as `user_id`, "The user's ID", and `team_id`, "The team's ID"."""
    only_old, only_new = old.name - new.name, new.name - old.name
    if any(_is_abbreviation(left, right) for left in only_old for right in only_new):
        return False
    each_describes_its_own = bool(only_old & old.text) and bool(only_new & new.text)
    return each_describes_its_own and only_old.isdisjoint(new.text) and only_new.isdisjoint(old.text)
