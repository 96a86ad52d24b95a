"""The rules that `mcpver check` applies to a server's profiles.

In an example, `tools` are those of the default profile, and each table in `profile` has its own `tools`.
"""

from mcpver.findings.rules.examples import tools
from mcpver.findings.rules.record import NOTHING_TO_DO, RuleRecord
from mcpver.support.json_value import JsonObject

_FIND = tools("find_parcels", annotations={"readOnlyHint": True})["tools"]
_CANCEL = tools("cancel_parcel")["tools"]
_WITHOUT_PROFILES = {"tools": _FIND + _CANCEL}


def _with_profile(name: str, listed: list[JsonObject], **keys: bool) -> JsonObject:
    return {**_WITHOUT_PROFILES, "profile": {name: {**keys, "tools": listed}}}


PROFILE_RULES = [
    RuleRecord(
        id="tool-not-read-only",
        command="check",
        level="breaking",
        bump="none",
        reason=(
            "A profile with only_read_only lists a tool whose readOnlyHint is not true. Users choose such a "
            "profile so that an agent can change nothing, and often allow all of its tools."
        ),
        remedy="Keep the tool out of the profile, or mark it read-only if it changes nothing.",
        before=_with_profile("read-only", _FIND, only_read_only=True),
        after=_with_profile("read-only", _FIND + _CANCEL, only_read_only=True),
    ),
    RuleRecord(
        id="profile-removed",
        command="check",
        level="review",
        bump="major",
        reason=(
            "A released profile was deleted from mcpver.toml. Either the server can no longer be configured "
            "that way, or changes for those users now go unchecked."
        ),
        remedy="Restore the profile, or sign the change off. If the server still supports it, lower the bump.",
        before=_with_profile("tracking", _FIND),
        after=_WITHOUT_PROFILES,
    ),
    RuleRecord(
        id="tool-entered-profile",
        command="check",
        level="compatible",
        bump="minor",
        reason="A profile now lists a tool that only other profiles had, so its users' agents can do more.",
        remedy="Check that this is meant. To keep a profile read-only, set only_read_only.",
        before=_with_profile("tracking", _FIND),
        after=_with_profile("tracking", _FIND + _CANCEL),
    ),
    RuleRecord(
        id="profile-added",
        command="check",
        level="compatible",
        bump="patch",
        reason="A profile is new in mcpver.toml. The next release records it, and it is compared from then on.",
        remedy=NOTHING_TO_DO,
        before=_WITHOUT_PROFILES,
        after=_with_profile("tracking", _FIND),
    ),
]
