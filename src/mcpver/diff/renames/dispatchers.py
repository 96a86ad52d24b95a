"""Recognises tools that moved behind a dispatcher: one tool that takes a name and an object of arguments."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mcpver.diff.renames.merges import GuessedSuccessor
from mcpver.diff.renames.profile import ToolProfile
from mcpver.migrations.schema_lookup import branches_at, keyword_at, types_at
from mcpver.support.field_path import EACH_VALUE, format_path
from mcpver.support.json_value import as_text
from mcpver.support.words import split_words

# The last word of the name of each of the two parameters.
_NAME_WORDS = frozenset({"name", "tool", "operation", "op", "action", "method", "command", "function", "id"})
_ARGUMENTS_WORDS = frozenset(
    {"arguments", "args", "parameters", "params", "input", "inputs", "payload", "kwargs"}
)
_SPEAKS_OF_TOOLS = re.compile(r"(?<!this )\btools?\b|\boperations?\b", re.IGNORECASE)
_IDENTIFIER = re.compile(r"\w(?:[\w.-]*\w)?")
# The confidence if the dispatcher has the old name in its enum, in its text, or nowhere.
_LISTED = 0.95
_MENTIONED = 0.85
_UNLISTED = 0.5


class _Dispatcher(NamedTuple):
    tool: ToolProfile
    name_parameter: str
    arguments_parameter: str

    @property
    def listed_names(self) -> list[str]:
        """The enum of its name parameter. Empty if it takes any name."""
        return self.tool.list_enum_values(self.tool.properties[self.name_parameter])

    @property
    def text(self) -> str:
        parameter_text = as_text(keyword_at(self.tool.schema, (self.name_parameter,), "description"))
        return f"{self.tool.description} {parameter_text}"


def guess_dispatched_tools(
    removed: list[ToolProfile],
    added: list[ToolProfile],
    kept: list[ToolProfile],
    guesses: dict[str, GuessedSuccessor],
) -> dict[str, GuessedSuccessor]:
    """Give the removed tools that are now called through a dispatcher. `guesses` are those made so far."""
    found: dict[str, GuessedSuccessor] = {}
    dispatchers = [dispatcher for tool in added + kept for dispatcher in _read_as_dispatcher(tool)]
    for dispatcher in dispatchers:
        for old, value, confidence in _find_named_tools(dispatcher, removed, guesses):
            rival = found.get(old.name) or guesses.get(old.name)
            if rival is None or rival.name == dispatcher.tool.name or rival.confidence < confidence:
                found[old.name] = _make_guess(dispatcher, old, value, confidence)
    open_ended = [d for d in dispatchers if d.tool in added and _takes_any_tool(d)]
    if len(open_ended) == 1:
        dispatcher = open_ended[0]
        for old in _list_unexplained(dispatcher, removed, guesses | found, found):
            found[old.name] = _make_guess(dispatcher, old, old.name, _UNLISTED)
    return found


def select_dispatchers(tools: Iterable[ToolProfile]) -> list[ToolProfile]:
    """Select the tools that take a name and an object of arguments."""
    return [dispatcher.tool for tool in tools for dispatcher in _read_as_dispatcher(tool)]


def find_dispatcher(name: str, tools: Iterable[ToolProfile]) -> str | None:
    """Name the dispatcher that could run a tool which is not listed, and prefer one that can write."""
    able = [
        dispatcher.tool
        for tool in tools
        for dispatcher in _read_as_dispatcher(tool)
        if name in dispatcher.listed_names or _takes_any_tool(dispatcher)
    ]
    able.sort(key=lambda tool: tool.read_only is True)
    return able[0].name if able else None


def _read_as_dispatcher(tool: ToolProfile) -> Iterator[_Dispatcher]:
    holders = [name for name in _find_parameters(tool, _ARGUMENTS_WORDS) if _is_free_form(tool, name)]
    if len(holders) != 1:
        return
    names = [
        name for name in _find_parameters(tool, _NAME_WORDS) if "string" in types_at(tool.schema, (name,))
    ]
    if len(names) > 1:
        names = [name for name in names if name in tool.operation_choices or "tool" in split_words(name)]
    if len(names) == 1:
        yield _Dispatcher(tool, names[0], holders[0])


def _find_parameters(tool: ToolProfile, last_words: frozenset[str]) -> list[str]:
    return [name for name in tool.properties if not last_words.isdisjoint(split_words(name)[-1:])]


def _is_free_form(tool: ToolProfile, name: str) -> bool:
    branches = branches_at(tool.schema, (name,))
    is_closed = any(b.get("properties") or b.get("additionalProperties") is False for b in branches)
    return "object" in types_at(tool.schema, (name,)) and not is_closed


def _find_named_tools(
    dispatcher: _Dispatcher, removed: list[ToolProfile], guesses: dict[str, GuessedSuccessor]
) -> Iterator[tuple[ToolProfile, str, float]]:
    """Yield each tool that the dispatcher names, with the value that names it and the confidence."""
    listed = set(dispatcher.listed_names)
    mentioned = set() if listed else set(_IDENTIFIER.findall(dispatcher.text))
    for old in removed:
        if dispatcher.arguments_parameter in old.properties and dispatcher.name_parameter in old.properties:
            continue  # It was a dispatcher itself.
        guess = guesses.get(old.name)
        if old.name in listed:
            yield old, old.name, _LISTED
        elif old.name in mentioned and len(old.name_words) > 1:
            yield old, old.name, _MENTIONED
        elif (
            guess
            and guess.name == dispatcher.tool.name
            and dispatcher.name_parameter in guess.fixed_arguments
        ):
            yield old, guess.fixed_arguments[dispatcher.name_parameter], guess.confidence


def _takes_any_tool(dispatcher: _Dispatcher) -> bool:
    words = (
        f"{dispatcher.text} {' '.join(dispatcher.tool.name_words + split_words(dispatcher.name_parameter))}"
    )
    return not dispatcher.listed_names and bool(_SPEAKS_OF_TOOLS.search(words))


def _list_unexplained(
    dispatcher: _Dispatcher,
    removed: list[ToolProfile],
    guesses: dict[str, GuessedSuccessor],
    dispatched: dict[str, GuessedSuccessor],
) -> list[ToolProfile]:
    """One tool that goes as a dispatcher comes may be chance. Several are not."""
    unexplained = [
        old
        for old in removed
        if old.name not in dispatched
        and dispatcher.arguments_parameter not in old.properties
        and (old.name not in guesses or guesses[old.name].name == dispatcher.tool.name)
    ]
    return unexplained if len(unexplained) + len(dispatched) > 1 else []


def _make_guess(dispatcher: _Dispatcher, old: ToolProfile, value: str, confidence: float) -> GuessedSuccessor:
    """A parameter that the dispatcher requires itself, such as a workspace, stays at the top."""
    holder = dispatcher.arguments_parameter
    required = dispatcher.tool.schema.get("required")
    own = set(required) if isinstance(required, list) and all(isinstance(n, str) for n in required) else set()
    staying = (own - {holder, dispatcher.name_parameter}) & old.properties.keys()
    if staying:
        moved = [name for name in old.properties if name not in staying]
        params = {format_path((name,)): format_path((holder, name)) for name in moved}
    else:
        params = {"*": format_path((holder, EACH_VALUE))}
    return GuessedSuccessor(
        dispatcher.tool.name,
        confidence,
        merge=True,
        fixed_argument=(dispatcher.name_parameter, value),
        params=tuple(params.items()),
    )
