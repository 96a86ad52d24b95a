"""How much a tool that came looks like one that went, from 0 to 1."""

from mcpver.diff.renames.profile import TermWeights, ToolProfile, find_action, find_verbs
from mcpver.diff.wording.lexicon import UMBRELLAS
from mcpver.diff.wording.terms import (
    cosine_similarity,
    extract_name_terms,
    find_opposites,
    measure_coverage,
    normalise_word,
    split_words,
)

# A guess is never certain.
MAX_CONFIDENCE = 0.99


def score_rename(
    old: ToolProfile, new: ToolProfile, weights: TermWeights, *, distinctive_text: bool
) -> float:
    """`distinctive_text`: no other tool that went or came has the old description."""
    if old.name_words == new.name_words:
        return MAX_CONFIDENCE
    ours, theirs = weights.of(old), weights.of(new)
    subject = cosine_similarity(ours.subject, theirs.subject)
    if not old.subject:
        # A bare verb, such as `query`, leaves its subject to the description.
        subject = max(subject, 0.6 * measure_coverage(theirs.subject, old.text_terms))
    name = 0.75 * subject + 0.25 * _verb_agreement(old, new)
    if _differ_in_number(old, new):
        name *= 0.7
    text = cosine_similarity(ours.text, theirs.text)
    if old.parameters or new.parameters:
        by_name = (
            cosine_similarity(ours.parameters, theirs.parameters)
            + measure_coverage(ours.parameters, new.parameters)
        ) / 2
        parameters = max(by_name, cosine_similarity(ours.parameter_terms, theirs.parameter_terms))
    else:
        parameters = (name + text) / 2
    score = 0.35 * name + 0.4 * text + 0.25 * parameters
    if old.description == new.description and len(old.text_terms) > 1 and distinctive_text:
        return min(0.8 + 0.2 * score, MAX_CONFIDENCE)
    if _differ_in_action(old, new):
        score *= 0.4
    if (old.read_only is True and new.read_only is False) or (
        old.read_only is False and new.read_only is True
    ):
        score *= 0.7
    if subject < 0.15:
        score *= 0.8
    # A word of one name that the other tool never mentions suggests another subject.
    strangers = _has_stranger(old, new) + _has_stranger(new, old)
    if strangers and (_is_about_a_part(old, new) or _is_about_a_part(new, old)):
        strangers = 2
    return min(score * (1, 0.85, 0.42)[strangers], MAX_CONFIDENCE)


def _is_about_a_part(whole: ToolProfile, part: ToolProfile) -> bool:
    """`get_issue_comments` beside `get_issue`."""
    extra = part.name_words[len(whole.name_words) :]
    return (
        part.name_words[: -len(extra)] == whole.name_words
        and extra[-1].endswith("s")
        and normalise_word(extra[-1]) not in whole.vocabulary
    )


def _differ_in_action(old: ToolProfile, new: ToolProfile) -> bool:
    ours, theirs = set(old.name_words), set(new.name_words)
    return bool(
        (old.action and new.action and old.action != new.action)
        or find_opposites(ours - theirs, theirs - ours)
    )


def _verb_agreement(old: ToolProfile, new: ToolProfile) -> float:
    if old.verbs & new.verbs:
        return 1
    return 0.6 if old.action and old.action == new.action else 0.4


def _differ_in_number(old: ToolProfile, new: ToolProfile) -> bool:
    """`get_user` and `list_users` are about one subject, and are still two tools."""
    return any(f"{word}s" in b.name_words for a, b in ((old, new), (new, old)) for word in a.name_words)


def _has_stranger(own: ToolProfile, other: ToolProfile) -> bool:
    strangers = own.subject - other.vocabulary
    return bool(
        strangers & own.text_terms if own.text_terms else strangers and own.subject - strangers == set()
    )


def score_fixed_argument(old: ToolProfile, new: ToolProfile, value: str, weights: TermWeights) -> float:
    """How well the new name, with this value of a parameter, spells out the old name."""
    chosen = extract_name_terms(value)
    action = find_action(chosen)
    same_action = old.action is not None and old.action == action
    if (old.name_terms.isdisjoint(chosen) and not same_action) or (action and old.action and not same_action):
        return 0
    if not action and old.action and new.action and old.action != new.action:
        return 0
    spelled = new.name_terms.union(chosen)
    if (
        not old.subject <= spelled | new.vocabulary
        and len(old.subject - spelled) >= len(old.subject & spelled) - 1
    ):
        return 0
    if old.subject and old.subject.isdisjoint(spelled | new.text_terms):
        return 0
    # `list_sub_issues` is `get_sub_issues`: the verbs differ, and do the same.
    verbs = find_verbs(spelled) | old.verbs if old.action == (action or new.action) else frozenset()
    ours = weights.of(old)
    explained = (
        sum(measure_coverage(ours.name, spelled.union(more)) for more in ((), verbs, new.vocabulary)) / 3
    )
    wanted = weights.names.vector(set(chosen))
    exact = (
        sum(measure_coverage(wanted, verbs.union(old.name_terms, more)) for more in ((), old.text_terms)) / 2
    )
    carried = measure_coverage(ours.parameters, new.parameters) if old.parameters else 1
    return min(0.55 * explained + 0.3 * exact + 0.15 * carried, MAX_CONFIDENCE)


def is_on_topic(old: ToolProfile, new: ToolProfile, value: str) -> bool:
    """`browser_close` is not `browser_tabs` with "close": it never spoke of tabs."""
    subject = new.subject.difference(map(normalise_word, UMBRELLAS))
    return len(subject - old.vocabulary) * 2 < max(len(subject), 1) or split_words(value) == old.name_words


def takes_its_arguments(old: ToolProfile, new: ToolProfile) -> bool:
    return len(old.parameters - new.parameters) <= 2 + len(old.parameters & new.parameters)


def is_special_case(old: ToolProfile, new: ToolProfile, known: frozenset[str] = frozenset()) -> bool:
    """A merge with no enum: `get_user_by_email` beside a `get_user` that has learnt to take an email.

    `known` is the vocabulary that a tool had already, if it is not new.
    """
    if not (new.subject and new.subject <= old.name_terms and new.action in (old.action, None)):
        return False
    speciality = old.subject - new.subject
    takes_its_parameters = not known and bool(old.parameters) and old.parameters <= new.parameters
    return takes_its_parameters or (bool(speciality) and speciality <= new.parameter_terms - known)
