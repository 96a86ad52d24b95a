"""Finds the new spelling of each value of an enum, and the values that stand for true and false."""

import re
from collections.abc import Callable

from mcpver.diff.conversions import evidence
from mcpver.diff.conversions.schema_field import SchemaField
from mcpver.diff.conversions.suggestion import Operation
from mcpver.diff.wording.terms import find_opposites, stem_word
from mcpver.migrations.declarations import ValueChange
from mcpver.support.json_value import as_text
from mcpver.support.phrasing import show_value
from mcpver.support.words import split_words

_SHORT_FORMS = {
    "asc": "ascending",
    "desc": "descending",
    "md": "markdown",
    "txt": "text",
    "jpg": "jpeg",
    "yml": "yaml",
    "min": "minimum",
    "max": "maximum",
    "avg": "average",
    "med": "medium",
    "warn": "warning",
    "err": "error",
    "prod": "production",
    "dev": "development",
    "dir": "directory",
    "grey": "gray",
}
_BRITISH_SPELLINGS = (("our", "or"), ("ise", "ize"), ("isation", "ization"), ("lled", "led"), ("tre", "ter"))
_TRUE_AND_FALSE = (
    ("true", "false"),
    ("yes", "no"),
    ("on", "off"),
    ("enabled", "disabled"),
    ("enable", "disable"),
    ("always", "never"),
)
_UNFILTERED = ("all", "any", "both")
_INCLUDING = ("include", "show", "with")
_EXCLUDING = ("exclude", "ignore", "skip", "omit", "hide", "without")
# These words of a name say how a setting is given, and not which setting it is.
_SETTING_WORDS = frozenset({"is", "use", "enable", "enabled", "mode", "state", "setting", "policy", "flag"})
_WORDS_ONLY = re.compile(r"[^\W\d_][^\W_]*(?:[_ -][^\W_]+)*")
_ABSENCE_MEANS_ALL = re.compile(
    r"\b(?:by default|if omitted|when omitted|if not \w+|defaults? to|default:|omit (?:it )?(?:for|to \w+)),? "
    r"(?:returns? |lists? |includes? )?(?:all|both|any)\b",
    re.IGNORECASE,
)


def convert_enum(old: SchemaField, new: SchemaField, *, may_omit: bool) -> list[Operation]:
    """Replaces the old values that the new enum lacks. With `may_omit`, "all" may become no value."""
    lost = [value for value in _list_texts(old) if value not in new.choices]
    gained = [value for value in _list_texts(new) if value not in old.choices]
    respelled = pair_values(lost, gained) or _pair_initials(lost, _list_texts(new))
    changes = [ValueChange(value, respelled[value]) for value in lost if value in respelled]
    lost = [value for value in lost if value not in respelled]
    gained = [value for value in gained if value not in respelled.values()]
    if may_omit and is_unfiltered_when_absent(new):
        changes += [ValueChange(value) for value in lost if value.lower() in _UNFILTERED]
        lost = [value for value in lost if ValueChange(value) not in changes]
    operations = [Operation(values=tuple(changes))] if changes else []
    if len(lost) == len(gained) == 1:
        doubt = f"nothing says that {show_value(gained[0])} means what {show_value(lost[0])} meant"
        operations.append(Operation(values=(*changes, ValueChange(lost[0], gained[0])), doubt=doubt))
    return operations


def pair_values(old_values: list[str], new_values: list[str]) -> dict[str, str]:
    """Pairs the values that are one word in two spellings. The closest spellings are paired first."""
    pairs: dict[str, str] = {}
    for spell in (str.casefold, _spell_without_separators, _spell_by_stems):
        old_left = [value for value in old_values if value not in pairs]
        taken = set(pairs.values())
        pairs |= _pair_by_spelling(old_left, [value for value in new_values if value not in taken], spell)
    return pairs or _pair_by_common_prefix(old_values, new_values)


def _pair_initials(old: list[str], new: list[str]) -> dict[str, str]:
    """Recognises "d", "w" and "m" as "day", "week" and "month". Fewer than three could be chance."""
    by_initial = _index_by(new, lambda value: value[:1])
    if len(old) < 3 or any(len(by_initial.get(value, ())) != 1 for value in old):
        return {}
    return {value: by_initial[value][0] for value in old}


def _pair_by_spelling(old: list[str], new: list[str], spell: Callable[[str], str]) -> dict[str, str]:
    old_index, new_index = _index_by(old, spell), _index_by(new, spell)
    return {
        values[0]: new_index[spelling][0]
        for spelling, values in old_index.items()
        if len(values) == len(new_index.get(spelling, ())) == 1
    }


def _index_by(values: list[str], spell: Callable[[str], str]) -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for value in values:
        index.setdefault(spell(value), []).append(value)
    return index


def _spell_without_separators(value: str) -> str:
    """Signs and digits carry meaning, as in "-created", "c++" and "1-10", so such values keep their spelling."""
    if not _WORDS_ONLY.fullmatch(value):
        return value
    return re.sub(r"(?<!\d)[_ -]|[_ -](?!\d)", "", value).casefold()


def _spell_by_stems(value: str) -> str:
    if not _WORDS_ONLY.fullmatch(value):
        return value
    words = split_words(value)
    if len(words) > 1 and words[-1] == "at":
        # "created" and "created_at" name the same order.
        words = words[:-1]
    return " ".join(map(_standardise_word, words))


def _standardise_word(word: str) -> str:
    """Keeps the ending of a verb, because "closing" and "closed" are two states."""
    word = _SHORT_FORMS.get(word, word)
    for british, american in _BRITISH_SPELLINGS:
        if word.endswith(british) and len(word) > len(british) + 2:
            word = word.removesuffix(british) + american
    is_plural = word.endswith("s") and word not in ("https", "news", "ftps", "wss", "smtps", "imaps", "ldaps")
    return stem_word(word) if is_plural and len(word) > 3 else word


def _pair_by_common_prefix(old: list[str], new: list[str]) -> dict[str, str]:
    """Recognises "open" and "closed" as "STATE_OPEN" and "STATE_CLOSED", in either direction."""
    if len(old) < 2 or len(new) < 2:
        return {}
    old_names, new_names = _strip_common_prefix(old), _strip_common_prefix(new)
    if not old_names.keys() <= new_names.keys():
        return {}
    return {value: new_names[name] for name, value in old_names.items()} if len(old_names) == len(old) else {}


def _strip_common_prefix(values: list[str]) -> dict[tuple[str, ...], str]:
    """Only a prefix in capitals is stripped. That is how generated enums name their type."""
    spellings = {tuple(split_words(value)): value for value in values}
    while all(value.isupper() and len(words) > 1 for words, value in spellings.items()):
        first_words = {words[0] for words in spellings}
        if len(first_words) > 1 or first_words & {"not", "no", "non"}:
            break
        spellings = {words[1:]: value for words, value in spellings.items()}
    return spellings


def is_unfiltered_when_absent(field: SchemaField) -> bool:
    """Whether a call that leaves the field out gets what all of its values would give."""
    if field.is_required:
        return False
    default = field.keyword("default")
    if default is None:
        return bool(_ABSENCE_MEANS_ALL.search(field.text))
    return default in field.choices and as_text(default).lower() in _UNFILTERED


def convert_boolean_to_enum(old: SchemaField, new: SchemaField) -> list[Operation]:
    """Replaces true and false by the values that say the same."""
    meanings = find_boolean_meanings(old, new)
    if meanings:
        return [Operation(values=(ValueChange(True, meanings[0]), ValueChange(False, meanings[1])))]
    if value := find_mentioned_value(old, new):
        doubt = f"nothing says which value of {new.place} stands for false"
        return [Operation(values=(ValueChange(True, value), ValueChange(False)), doubt=doubt)]
    return []


def find_mentioned_value(boolean: SchemaField, enum: SchemaField) -> str | None:
    """Gives the one value of an enum that is a word of a boolean's name."""
    words = set(map(_standardise_word, boolean.words))
    mentioned = [value for value in _list_texts(enum) if _spell_by_stems(value) in words]
    return mentioned[0] if len(mentioned) == 1 else None


def find_exclusive_value(boolean: SchemaField, enum: SchemaField) -> str | None:
    """Recognises `only_errors` as `level = "error"`, and `drafts_only` as `drafts = "only"`."""
    if "only" not in (*boolean.words[:1], *boolean.words[-1:]):
        return None
    subject = [word for word in boolean.words if word != "only"]
    name = "only" if subject == enum.words else "_".join(word for word in subject if word not in enum.words)
    named = [
        value for value in _list_texts(enum) if value and _spell_by_stems(value) == _spell_by_stems(name)
    ]
    return named[0] if len(named) == 1 else None


def convert_enum_to_boolean(old: SchemaField, new: SchemaField) -> list[Operation]:
    """Replaces the values that say true and false by those."""
    meanings = find_boolean_meanings(new, old)
    if meanings is None:
        return []
    return [Operation(values=(ValueChange(meanings[0], True), ValueChange(meanings[1], False)))]


def find_boolean_meanings(boolean: SchemaField, enum: SchemaField) -> tuple[str, str] | None:
    """Gives the values of an enum that stand for true and for false, if the names or the description settle that."""
    values = _list_texts(enum)
    subject = [word for word in boolean.words if word not in _SETTING_WORDS]
    if subject == [word for word in enum.words if word not in _SETTING_WORDS]:
        by_spelling = {value.lower(): value for value in values}
        for true, false in _TRUE_AND_FALSE:
            if true in by_spelling and false in by_spelling:
                return by_spelling[true], by_spelling[false]
    return (
        _find_value_named_by(boolean, enum)
        or _find_inclusion_values(boolean, enum)
        or evidence.find_described_meanings(boolean, values)
    )


def _find_inclusion_values(boolean: SchemaField, enum: SchemaField) -> tuple[str, str] | None:
    """Recognises `ignore_drafts = true` as `drafts = "skip"`, beside `drafts = "include"`."""
    if not enum.words or boolean.words[1:] != enum.words:
        return None
    including = [value for value in _list_texts(enum) if value.lower() in _INCLUDING]
    excluding = [value for value in _list_texts(enum) if value.lower() in _EXCLUDING]
    if len(including) != 1 or len(excluding) != 1:
        return None
    if boolean.words[0] in _INCLUDING:
        return including[0], excluding[0]
    return (excluding[0], including[0]) if boolean.words[0] in _EXCLUDING else None


def _find_value_named_by(boolean: SchemaField, enum: SchemaField) -> tuple[str, str] | None:
    """Recognises `private = true` as `visibility = "private"`, and `sort_desc` as `sort = "desc"`."""
    values = _list_texts(enum)
    whole_name = [word for word in boolean.words if word != "is"]
    names = {_spell_by_stems("_".join(whole_name))}
    names.add(_spell_by_stems("_".join(word for word in whole_name if word not in enum.words)))
    named = [value for value in values if value and _spell_by_stems(value) in names]
    if len(named) != 1:
        return None
    others = [value for value in values if value != named[0]]
    if len(others) > 1:
        others = [value for value in others if find_opposites(split_words(named[0]), split_words(value))]
    return (named[0], others[0]) if len(others) == 1 else None


def _list_texts(field: SchemaField) -> list[str]:
    return list(dict.fromkeys(value for value in field.choices if isinstance(value, str)))
