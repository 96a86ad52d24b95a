"""What `check` adds to a diff. Rows are (id, level, bump, reason, remedy, before, after).

In an example, `before` is the last release, and the other keys are those of mcpver.toml.
"""

from mcpver.findings.finding import Level
from mcpver.findings.rules.examples import tools
from mcpver.support.bump import Bump
from mcpver.support.json_value import Json, JsonObject


def _aliased(**fields: Json) -> JsonObject:
    rename = {"from": "get_parcel", "to": "track_parcel", "mode": "forward", **fields}
    return {**tools("track_parcel"), "rename": [rename]}


def _deprecated(**fields: Json) -> JsonObject:
    return {**tools("quote"), "deprecate": [{"tool": "quote", **fields}]}


_ALIASED = _aliased(sunset="2099-01-01")
_RENAMED = _aliased(mode="error")

GATE_RULES: list[tuple[str, Level, Bump, str, str, JsonObject, JsonObject]] = [
    (
        "migration-ended",
        "breaking",
        "major",
        "An old name that a released migration kept working, or explained, no longer does.",
        "End it with mcpver retire once its sunset has come, in a major release.",
        _RENAMED,
        _aliased(mode="error", retired=True),
    ),
    (
        "migration-changed",
        "review",
        "major",
        "Callers of an old name now reach something else, or were promised a later sunset.",
        "Leave a released migration as it is, or sign the change off.",
        _ALIASED,
        _aliased(sunset="2098-01-01"),
    ),
    (
        "migration-added",
        "compatible",
        "minor",
        "A tool is deprecated, or a name that had stopped working gets an alias. No call fails yet.",
        "Nothing to do.",
        tools("quote"),
        _deprecated(sunset="2099-01-01"),
    ),
    (
        "migration-misfit",
        "breaking",
        "none",
        "A migration names what the server does not have, leaves a required parameter unmapped, or leads in a circle.",
        "Correct it with mcpver rename or mcpver deprecate, or in mcpver.toml.",
        _RENAMED,
        {**_RENAMED, **tools("track_parcel"), "surface": {"acme": {"tools": {"book": "reserve"}}}},
    ),
    (
        "name-reused",
        "breaking",
        "none",
        "The server lists a name that a rename gave up. Old callers and old rules would reach another tool.",
        "Choose a name that was never used.",
        {**_RENAMED, **tools("track_parcel", "get_parcel")},
        {**_RENAMED, **tools("track_parcel", "get_parcel")},
    ),
    (
        "sunset-missing",
        "breaking",
        "none",
        "A deprecation or an alias has no date, so users cannot plan for its end.",
        "Give it a sunset.",
        _deprecated(),
        _deprecated(),
    ),
    (
        "sunset-too-soon",
        "breaking",
        "none",
        "From the release that announces it to the sunset is less than policy.min_deprecation_days.",
        "Move the sunset back.",
        tools("quote"),
        _deprecated(sunset="2020-01-01"),
    ),
    (
        "sunset-passed",
        "breaking",
        "none",
        "The clock never changes a running server, so a sunset that has passed waits for a decision.",
        "Run mcpver retire, or move the sunset back.",
        _aliased(sunset="2020-01-01"),
        _aliased(sunset="2020-01-01"),
    ),
    (
        "ended-early",
        "breaking",
        "none",
        "A deprecated tool or an alias ends before the sunset that users were given, or while clients may cache it.",
        "Keep it until then. In an emergency, waive this with mcpver approve --waive.",
        _ALIASED,
        _aliased(sunset="2099-01-01", retired=True),
    ),
    (
        "version-too-small",
        "breaking",
        "none",
        "The version announces less than what changed, so users who trust version ranges get the change unasked.",
        "Use the version that the report proposes.",
        {**tools("quote"), "version": "1.0.0"},
        {**tools("quote", "book"), "version": "1.0.1"},
    ),
    (
        "manifest-stale",
        "breaking",
        "none",
        "The copy of the manifest that ships with the server differs from what mcpver.toml and the history give.",
        "Write it again with mcpver manifest -o.",
        tools("quote"),
        {**tools("quote"), "server": {"name": "parcels", "manifest": "missing.json"}},
    ),
]
