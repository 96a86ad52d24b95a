"""Scores how much an added tool looks like a removed one under a new name, from 0 to 1."""

from mcpver.diff.renames.profile import TermVectors, TermWeights, ToolProfile
from mcpver.diff.wording.terms import cosine_similarity, find_opposites, measure_coverage, normalise_word

# A guess is never certain.
MAX_CONFIDENCE = 0.99


def score_rename(old: ToolProfile, new: ToolProfile, weights: TermWeights, *, has_unique_text: bool) -> float:
    """Score the guess that `old` was renamed to `new`.

    `has_unique_text` says that no other removed or added tool has the old description.
    """
    if old.name_words == new.name_words:
        return MAX_CONFIDENCE
    old_vectors, new_vectors = weights.weigh(old), weights.weigh(new)
    subject = cosine_similarity(old_vectors.subject, new_vectors.subject)
    if not old.subject:
        # A bare verb, such as `query`, leaves its subject to the description.
        subject = max(subject, 0.6 * measure_coverage(new_vectors.subject, old.text_terms))
    name = 0.75 * subject + 0.25 * _score_verbs(old, new)
    if _has_plural_of(old, new) or _has_plural_of(new, old):
        name *= 0.7
    text = cosine_similarity(old_vectors.text, new_vectors.text)
    has_parameters = bool(old.parameters or new.parameters)
    parameters = _score_parameters(old_vectors, new_vectors) if has_parameters else (name + text) / 2
    score = 0.35 * name + 0.4 * text + 0.25 * parameters
    if old.description == new.description and len(old.text_terms) > 1 and has_unique_text:
        return min(0.8 + 0.2 * score, MAX_CONFIDENCE)
    return min(_apply_penalties(score, old, new, subject), MAX_CONFIDENCE)


def _score_verbs(old: ToolProfile, new: ToolProfile) -> float:
    if old.verbs & new.verbs:
        return 1
    return 0.6 if old.action and old.action == new.action else 0.4


def _score_parameters(old: TermVectors, new: TermVectors) -> float:
    similarity = cosine_similarity(old.parameters, new.parameters)
    by_name = (similarity + measure_coverage(old.parameters, new.parameters)) / 2
    return max(by_name, cosine_similarity(old.parameter_terms, new.parameter_terms))


def _has_plural_of(tool: ToolProfile, other: ToolProfile) -> bool:
    """Recognise `list_users` beside `get_user`: they have one subject, and are still two tools."""
    return any(f"{word}s" in tool.name_words for word in other.name_words)


def _apply_penalties(score: float, old: ToolProfile, new: ToolProfile, subject_score: float) -> float:
    """Lower the score for each sign that these are two different tools."""
    if _differ_in_action(old, new):
        score *= 0.4
    are_both_marked = isinstance(old.read_only, bool) and isinstance(new.read_only, bool)
    if are_both_marked and old.read_only != new.read_only:
        score *= 0.7
    if subject_score < 0.15:
        score *= 0.8
    old_has_own, new_has_own = _has_own_subject(old, new), _has_own_subject(new, old)
    if not old_has_own and not new_has_own:
        return score
    if (old_has_own and new_has_own) or _is_about_a_part(old, new) or _is_about_a_part(new, old):
        return score * 0.42
    return score * 0.85


def _differ_in_action(old: ToolProfile, new: ToolProfile) -> bool:
    if old.action and new.action and old.action != new.action:
        return True
    old_words, new_words = set(old.name_words), set(new.name_words)
    return find_opposites(old_words - new_words, new_words - old_words) is not None


def _has_own_subject(tool: ToolProfile, other: ToolProfile) -> bool:
    """Tell whether the tool is about something that the other tool never mentions."""
    unmentioned = tool.subject - other.vocabulary
    if tool.text_terms:
        return bool(unmentioned & tool.text_terms)
    return bool(unmentioned) and unmentioned == tool.subject


def _is_about_a_part(whole: ToolProfile, part: ToolProfile) -> bool:
    """Recognise `get_issue_comments` beside `get_issue`."""
    extra_words = part.name_words[len(whole.name_words) :]
    if not extra_words or part.name_words[: len(whole.name_words)] != whole.name_words:
        return False
    return extra_words[-1].endswith("s") and normalise_word(extra_words[-1]) not in whole.vocabulary


def is_near_copy(old: ToolProfile, new: ToolProfile) -> bool:
    """Tell whether two tools have the same parameters and most of the same name, and no sign of doing otherwise."""
    if not old.parameters or old.parameters != new.parameters:
        return False
    shared = old.name_terms & new.name_terms
    if len(shared) * 2 <= max(len(old.name_terms), len(new.name_terms)) or _differ_in_action(old, new):
        return False
    # Siblings such as `get_cpu_usage` and `get_disk_usage` easily share a single parameter.
    if len(old.parameters) == 1 and _has_own_subject(old, new) and _has_own_subject(new, old):
        return False
    if _has_plural_of(old, new) or _has_plural_of(new, old):
        return False
    return not (_is_about_a_part(old, new) or _is_about_a_part(new, old))
