"""The rules that `mcpver check` applies on top of those of a diff.

In an example, `before` is the last release, and the keys other than `tools` are those of mcpver.toml.
"""

from mcpver.findings.rules.examples import COUNT, tools, with_input
from mcpver.findings.rules.record import NOTHING_TO_DO, RuleRecord
from mcpver.support.json_value import Json, JsonObject


def _aliased(**fields: Json) -> JsonObject:
    rename = {"from": "get_parcel", "to": "track_parcel", "mode": "forward", **fields}
    return {**tools("track_parcel"), "rename": [rename]}


def _deprecated(**fields: Json) -> JsonObject:
    return {**tools("quote"), "deprecate": [{"tool": "quote", **fields}]}


_ALIASED = _aliased(sunset="2099-01-01")
_RENAMED = _aliased(mode="error")

GATE_RULES = [
    RuleRecord(
        id="value-converted",
        command="check",
        level="breaking",
        bump="major",
        reason=(
            "A parameter or a field of the result has another form or meaning. The schemas do not show it, "
            "but a declared conversion does."
        ),
        remedy="Give it a new name as well, so that old calls can be told from new ones.",
        before=with_input(price=COUNT),
        after={
            **with_input(price=COUNT),
            "convert": [{"tool": "find_parcels", "param": "price", "scale": 100, "sunset": "2099-01-01"}],
        },
    ),
    RuleRecord(
        id="migration-ended",
        command="check",
        level="breaking",
        bump="major",
        reason=(
            "A released migration kept an old name working, or answered it with an explanation. It no "
            "longer does."
        ),
        remedy="Wait for its sunset date, then end it with mcpver retire in a major release.",
        before=_RENAMED,
        after=_aliased(mode="error", retired=True),
    ),
    RuleRecord(
        id="migration-changed",
        command="check",
        level="review",
        bump="major",
        reason=(
            "A released migration was edited. Callers of the old name now reach something else, or the "
            "sunset is earlier than they were promised."
        ),
        remedy="Leave a released migration as it is, or sign the change off.",
        before=_ALIASED,
        after=_aliased(sunset="2098-01-01"),
    ),
    RuleRecord(
        id="migration-added",
        command="check",
        level="compatible",
        bump="minor",
        reason="A tool is deprecated, or a name that had stopped working gets an alias. No call fails yet.",
        remedy=NOTHING_TO_DO,
        before=tools("quote"),
        after=_deprecated(sunset="2099-01-01"),
    ),
    RuleRecord(
        id="migration-misfit",
        command="check",
        level="breaking",
        bump="none",
        reason=(
            "A migration does not match the server. It names something that the server does not have, "
            "gives no value for a required parameter, forms a cycle, cannot be served, loses a caller's "
            "value, breaks a correct new call, or forwards a value in the wrong unit."
        ),
        remedy="Correct the migration with mcpver rename, convert or deprecate, or edit mcpver.toml.",
        before=_RENAMED,
        after={**_RENAMED, **tools("track_parcel"), "surface": {"acme": {"tools": {"book": "reserve"}}}},
    ),
    RuleRecord(
        id="name-reused",
        command="check",
        level="breaking",
        bump="none",
        reason=(
            "The server lists a tool under the old name of a renamed tool. Old callers would reach a "
            "different tool, and old permission rules would apply to it."
        ),
        remedy="Choose a name that was never used.",
        before={**_RENAMED, **tools("track_parcel", "get_parcel")},
        after={**_RENAMED, **tools("track_parcel", "get_parcel")},
    ),
    RuleRecord(
        id="sunset-missing",
        command="check",
        level="breaking",
        bump="none",
        reason="A deprecation or an alias has no sunset date, so users cannot plan for its end.",
        remedy="Give it a sunset date.",
        before=_deprecated(),
        after=_deprecated(),
    ),
    RuleRecord(
        id="sunset-too-soon",
        command="check",
        level="breaking",
        bump="none",
        reason=(
            "The notice period is shorter than policy.min_deprecation_days. It runs from the release that "
            "announces the sunset to the sunset date."
        ),
        remedy="Choose a later sunset date.",
        before=tools("quote"),
        after=_deprecated(sunset="2020-01-01"),
    ),
    RuleRecord(
        id="sunset-passed",
        command="check",
        level="breaking",
        bump="none",
        reason=(
            "The sunset date has passed. A running server never changes because of the date, so you must "
            "decide what happens next."
        ),
        remedy="Run mcpver retire, or choose a later sunset date.",
        before=_aliased(sunset="2020-01-01"),
        after=_aliased(sunset="2020-01-01"),
    ),
    RuleRecord(
        id="ended-early",
        command="check",
        level="breaking",
        bump="none",
        reason=(
            "A deprecated tool or an alias is removed before its announced sunset date, or while clients "
            "may still have it cached."
        ),
        remedy=(
            "Keep it until that time has passed. In an emergency, waive this finding with mcpver approve "
            "--waive."
        ),
        before=_ALIASED,
        after=_aliased(sunset="2099-01-01", retired=True),
    ),
    RuleRecord(
        id="version-too-small",
        command="check",
        level="breaking",
        bump="none",
        reason=(
            "The version bump is smaller than the changes require. Users who depend on a version range "
            "would get the changes without expecting them."
        ),
        remedy="Use the version that the report proposes.",
        before={**tools("quote"), "version": "1.0.0"},
        after={**tools("quote", "book"), "version": "1.0.1"},
    ),
    RuleRecord(
        id="manifest-stale",
        command="check",
        level="breaking",
        bump="none",
        reason=(
            "The manifest that ships with the server is out of date. It differs from the one that mcpver "
            "builds from mcpver.toml and the release history."
        ),
        remedy="Write it again with mcpver manifest -o.",
        before=tools("quote"),
        after={**tools("quote"), "server": {"name": "parcels", "manifest": "missing.json"}},
    ),
    RuleRecord(
        id="shim-stale",
        command="check",
        level="breaking",
        bump="none",
        reason=(
            "The shim that ships with the server is missing or out of date. It differs from the file that "
            "mcpver generates from mcpver.toml and the release history."
        ),
        remedy="Write it again with mcpver shim, and build the server.",
        before=tools("quote"),
        after={**tools("quote"), "server": {"name": "parcels", "shim": "missing.ts"}},
    ),
    RuleRecord(
        id="runtime-missing",
        command="check",
        level="breaking",
        bump="none",
        reason=(
            "mcpver.toml names a shim or a manifest, but the server as it ships does not use it. "
            "A call by an old name fails, whatever the release notes promise."
        ),
        remedy=(
            "Wrap the transport in withMigrations, or call mcpver.install, and build the server. "
            "If it only runs behind mcpver proxy, set server.behind_proxy."
        ),
        before=tools("quote"),
        after={**tools("quote"), "server": {"name": "parcels", "manifest": "never-installed.json"}},
    ),
    RuleRecord(
        id="runtime-stale",
        command="check",
        level="breaking",
        bump="none",
        reason=(
            "The server as it ships has other migrations than mcpver.toml, or does not list an old name that "
            "it should. It was probably built or started before its shim or manifest was last written."
        ),
        remedy="Build the server again. If it is at a URL, restart it too.",
        before=tools("quote"),
        after={**tools("quote"), "server": {"name": "parcels", "manifest": "newer-than-the-build.json"}},
    ),
]
