"""What `replay` finds. Rows are (id, level, bump, reason, remedy, before, after)."""

from mcpver.model.finding import Bump, Level
from mcpver.model.json_value import JsonObject

REPLAY: list[tuple[str, Level, Bump, str, str, JsonObject, JsonObject]] = []
