"""Finds a list, or a whole result, that had something in it and is now empty every time."""

from mcpver.replay.field_kinds import words_of
from mcpver.replay.results.evidence import CallEvidence, DraftFinding, ResultPair
from mcpver.replay.results.outcome import says_nothing_found
from mcpver.support.json_value import Json, JsonObject

# A list of such things runs empty in ordinary use.
_BACKLOG_WORDS = frozenset(
    {"pending", "queue", "queued", "waiting", "unread", "inbox", "open", "active", "running", "overdue"}
    | {
        "unresolved",
        "unassigned",
        "upcoming",
        "recent",
        "today",
        "draft",
        "notification",
        "alert",
        "incident",
    }
    | {"error", "warning", "failed", "failure", "diagnostic", "problem", "conflict", "violation"}
)


class EmptinessObserver:
    """Watches whether one list still has items. In a list of texts, "No results" is no item."""

    def __init__(self, tool: str, field: str, *, is_of_texts: bool) -> None:
        self._is_of_texts = is_of_texts
        # The first word of `open_file` is a verb.
        tool_words = [word for place, word in enumerate(words_of(tool)) if place or word != "open"]
        field_words = words_of(field) if field != tool else ()
        self._is_named_as_a_backlog = not _BACKLOG_WORDS.isdisjoint([*tool_words, *field_words])
        self._is_always_asked_for_a_backlog = True
        self._evidence = CallEvidence()
        self._distinct_calls = 0
        self._is_ever_filled = False

    def observe(self, old: list[Json], new: list[Json], pair: ResultPair) -> None:
        """Takes in the list of one call."""
        if self._is_filled(new):
            self._is_ever_filled = True
        elif self._is_filled(old):
            # What skipped writes would have made may be all that there was.
            is_affected = len(old) <= pair.skipped_writes and (
                pair.is_affected or bool(pair.doubt_about(old))
            )
            self._evidence.add_pair(pair, old, new, is_affected=is_affected)
            self._is_always_asked_for_a_backlog &= _asks_for_a_backlog(pair.call.arguments)
            if not pair.is_repeat:
                self._distinct_calls += 1

    def conclude(self) -> DraftFinding | None:
        """Returns a finding if several different calls became empty, and none has items."""
        # One query may simply have no matches any more.
        if self._is_ever_filled or self._distinct_calls < 2:
            return None
        is_a_backlog = self._is_named_as_a_backlog or self._is_always_asked_for_a_backlog
        rule = "backlog-emptied" if is_a_backlog else "result-emptied"
        return DraftFinding(rule, "is now empty in every call", self._evidence)

    def _is_filled(self, items: list[Json]) -> bool:
        return any(
            not (self._is_of_texts and isinstance(item, str) and says_nothing_found(item)) for item in items
        )


def _asks_for_a_backlog(arguments: JsonObject) -> bool:
    """Whether a call has a filter such as `status: "pending"` or `unread_only: true`."""
    for name, value in arguments.items():
        if (
            value is True
            and not _BACKLOG_WORDS.isdisjoint(words_of(name))
            and "include" not in words_of(name)
        ):
            return True
        if isinstance(value, str) and value.lower() in _BACKLOG_WORDS:
            return True
    return False
