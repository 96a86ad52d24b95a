"""Makes the findings about one tool, prompt, resource or server."""

from collections.abc import Container, Sequence

from msgspec import Struct
from msgspec.structs import replace

from mcpver.findings.finding import Finding, Side, Witness, WordDiff
from mcpver.findings.fingerprints import compute_fingerprint
from mcpver.findings.rules import RULES
from mcpver.protocol.contract import EntryKind
from mcpver.support.json_value import Json, JsonObject, encode_json, is_empty, normalise_numbers, same_json
from mcpver.support.phrasing import join_names


def narrow_fingerprints(finding: Finding, scope: Sequence[object]) -> Finding:
    """Ties a finding's fingerprints to the clients or profiles that it concerns, where that is not all of them."""
    fingerprint, *others = (compute_fingerprint(f"{one} {scope}".encode()) for one in finding.fingerprints)
    return replace(finding, fingerprint=fingerprint, other_fingerprints=tuple(others))


def reclassify_finding(finding: Finding, rule: str) -> Finding:
    """Puts a finding under a more exact rule. It keeps its fingerprint, which stored sign-offs name."""
    return replace(finding, rule=rule, level=RULES[rule].level, bump=RULES[rule].bump)


class FindingSubject(Struct, frozen=True):
    """What a group of findings is about, such as the input schema of one tool."""

    kind: EntryKind
    name: str
    side: Side | None = None

    def finding(
        self,
        rule: str,
        message: str,
        *,
        path: str = "",
        place: str = "",
        old: Json = None,
        new: Json = None,
        witness: Witness | None = None,
        word_diff: WordDiff = (),
    ) -> Finding:
        """Makes a finding about this subject, with the level and the bump of its rule.

        `old` and `new` are the values that changed. They go only into the fingerprint.
        """
        # The message is left out, so that a sign-off still applies after mcpver rewords its own text.
        change = encode_json(
            [rule, self.kind, self.name, self.side, path, normalise_numbers(old), normalise_numbers(new)]
        )
        return Finding(
            rule=rule,
            level=RULES[rule].level,
            bump=RULES[rule].bump,
            kind=self.kind,
            name=self.name,
            side=self.side,
            path=path,
            place=place,
            detail=message,
            fingerprint=compute_fingerprint(change),
            witness=witness,
            word_diff=word_diff,
        )

    def metadata(
        self, old: JsonObject, new: JsonObject, *compared_elsewhere: str, prefix: str = ""
    ) -> list[Finding]:
        """Compares the fields that no call depends on, and gives at most one finding for all of them.

        Those are all fields except `compared_elsewhere`. `prefix` goes before each name in the message.
        """
        if all(key in compared_elsewhere for key in (*old, *new)):
            return []
        old = _select_metadata(old, compared_elsewhere)
        new = _select_metadata(new, compared_elsewhere)
        changed = sorted(key for key in old.keys() | new.keys() if not same_json(old.get(key), new.get(key)))
        if not changed:
            return []
        if old.keys().isdisjoint(changed):
            verb = "added"
        elif new.keys().isdisjoint(changed):
            verb = "removed"
        else:
            verb = "changed"
        old_values = {prefix + key: old.get(key) for key in changed}
        new_values = {prefix + key: new.get(key) for key in changed}
        message = f"{join_names(list(old_values))} {verb}"
        return [self.finding("metadata-changed", message, old=old_values, new=new_values)]


def _select_metadata(fields: JsonObject, excluded: Container[str]) -> JsonObject:
    return {key: value for key, value in fields.items() if key not in excluded and not is_empty(value)}
